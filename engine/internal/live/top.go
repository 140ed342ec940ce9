package live

import (
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
)

// top ranks the rows of a stream. No row leaves, so one that is past the limit is let go.
type top struct {
	*keys[ladder]
	ladders *ladders
}

// NewTop returns the operator for a Ranking of a stream.
func NewTop(ctx *flow.Context, next flow.Operator, port *Port, spec *Ranking) flow.Operator {
	t := &top{ladders: newLadders(ctx, next, port, spec)}
	t.keys = newKeys(ctx, next, spec.Idleness, false, t.release)
	return t
}

func (t *top) release(p *ladder) {
	t.ladders.cut(p, 0)
	p.staleFrom = 0
}

func (t *top) Row(row *flow.Row) flow.Outcome {
	l := t.ladders
	t.read(row, l.spec.Partition)
	l.encode(l.arrivals + 1)
	if rejection := t.ctx.Failed(); rejection != nil || l.spec.Limit == 0 {
		return flow.Decline(rejection)
	}
	entry := t.find(row.Time)
	growth := rungBytes + recordBytes(l.record)
	if entry != nil {
		p := &entry.State
		if l.isPastLimit(p, l.record) {
			t.Use(entry, t.key)
			return flow.Decline(nil)
		}
		if l.spec.LimitBy == RowNumber && len(p.top) == int(l.spec.Limit) {
			growth -= rungBytes + recordBytes(l.recordOf(p.top[len(p.top)-1]))
		}
	}
	if rejection := t.admit(entry, row.Time, growth); rejection != nil {
		return flow.Decline(rejection)
	}
	l.arrive(t.ctx)
	l.add(t.Use(entry, t.key))
	return flow.Use()
}

func (t *top) Commit() { t.ladders.Commit() }

func (t *top) Transfer(a *state.Archive) {
	a.Section("top", 1)
	t.ladders.transferRows(a)
	t.transfer(a, func(entry *state.Entry[ladder]) { t.ladders.transferLadder(a, entry) })
}

func (t *top) Inherit(former flow.Operator, sources typed.Sources) {
	before, l := former.(*top), t.ladders
	rewrite := l.inherit(before.ladders.records, sources)
	t.inherit(before.keys)
	l.rows.Slab = before.ladders.rows.Slab
	for id, row := range l.rows.All() {
		row.record = rewrite(row.record)
		l.rows.Touch(id)
		t.ctx.Budget.Grow(rungBytes + recordBytes(row.record))
	}
	for entry := range t.All() {
		l.renumber(&entry.State, 0) // the limit may be lower, and other numbers may be read
	}
}

func (t *top) AddIncomplete(set map[*typed.Part]bool) {
	t.ladders.addIncomplete(set, func(yield func([]byte) bool) {
		for _, row := range t.ladders.rows.All() {
			if !yield(row.record) {
				return
			}
		}
	})
}
