package match

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

func (o *operator) self() *operator { return o }

// Inherit implements flow.Heir. The pattern and its definitions are the same, so only the rows' columns can differ.
func (o *operator) Inherit(former flow.Operator, sources typed.Sources) {
	before := former.(interface{ self() *operator }).self()
	o.search.automaton = before.search.automaton // whose stages the attempts have
	o.partitions, o.watermark, o.highest = before.partitions, before.watermark, before.highest
	o.partitions.Recharge()
	o.timers.TakeRoom(&before.timers)
	o.holds.TakeRoom(&before.holds)
	o.coverage.Inherit(&before.coverage, sources, o.Ctx.Sequence)
	if o.clocks != nil {
		o.clocks.Follow(before.clocks)
	}
	rewriter := flow.NewRewriter(&o.Ctx.Env, slices.Concat(before.spec.Parts, before.spec.Keys), o.spec.Parts, sources)
	for e := range o.partitions.All() {
		p := &e.State
		if o.clocks != nil {
			o.clocks.Close(&p.clock, before.clocks.Own(&p.clock))
		}
		if p.activity == nil {
			continue
		}
		if !rewriter.LeavesAlone(len(before.spec.Parts)) {
			o.rewriteRows(p, rewriter)
		}
		p.work, p.hold, p.charged = state.Timer[*activity]{Owner: p.activity}, state.Timer[*activity]{Owner: p.activity}, 0
		o.arm(p)
	}
}

func (o *operator) rewriteRows(p *partition, rewriter *flow.Rewriter) {
	verdicts := len(o.spec.Symbols)
	var stored []value.Value
	for _, row := range p.rows.All() {
		stored = state.Values(state.Values(stored[:0], row.data[verdicts:]), p.entry.Key())
		o.data = state.AppendValues(o.data[:0], rewriter.Rewrite(stored))
		p.rowBytes += verdicts + len(o.data) - len(row.data)
		row.data = append(row.data[:verdicts], o.data...)
	}
}

// AddIncomplete implements flow.Covered.
func (o *operator) AddIncomplete(set map[*typed.Part]bool) {
	o.enqueue()
	o.coverage.AddIncomplete(set, func(yield func(int64) bool) {
		for e := range o.partitions.All() {
			if p := &e.State; p.activity != nil && !yield(p.firstToArrive(p.base, p.size())) {
				return
			}
		}
	})
}

// markUnknown marks the columns that any of the rows from one position up to another lacks. It returns the count for UnmarkUnknown.
func (o *operator) markUnknown(p *partition, from, to int64) (known int) {
	known = o.Ctx.UnknownCount()
	if o.coverage.HasGaps(1) {
		o.coverage.Mark(o.Ctx, p.firstToArrive(from, to))
	}
	return known
}

// firstToArrive returns the lowest number of the rows from one position up to another.
func (p *partition) firstToArrive(from, to int64) int64 {
	first := int64(flow.Never)
	for position := from; position < to; position++ {
		first = min(first, p.row(position).seq)
	}
	return first
}
