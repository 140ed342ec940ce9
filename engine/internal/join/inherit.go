package join

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// rowRewriter gives the stored rows of one side the columns of an edited query. Their keys stay.
type rowRewriter struct {
	*flow.Rewriter
	former, next *Pairing
	side         int
	values       []value.Value
	data         []byte
}

func newRowRewriter(env *eval.Env, former, next *Pairing, side int, sources typed.Sources) *rowRewriter {
	stored := slices.Concat(former.Parts(side), former.KeyParts[side])
	return &rowRewriter{Rewriter: flow.NewRewriter(env, stored, next.Parts(side), sources), former: former, next: next, side: side}
}

// rewrite reuses the room of data.
func (r *rowRewriter) rewrite(data []byte) []byte {
	carried, spares := len(r.former.slots[r.side]), r.former.spares[r.side]
	if spares == nil && r.next.spares[r.side] == nil && r.LeavesAlone(carried) {
		return data
	}
	keys := len(r.former.Keys[r.side])
	rest := data
	r.values = r.values[:0]
	for range keys + carried {
		var v value.Value
		v, rest = state.NextValue(rest)
		r.values = append(r.values, v)
	}
	for _, column := range spares {
		r.values = append(r.values, spareIn(rest, column.Name))
	}
	r.values = append(r.values, r.values[:keys]...)
	columns := r.Rewrite(r.values[keys:])
	carried = len(r.next.slots[r.side])
	r.data = state.AppendValues(state.AppendValues(r.data[:0], r.values[:keys]), columns[:carried])
	for i, column := range r.next.spares[r.side] {
		r.data = column.append(r.data, columns[carried+i])
	}
	return append(data[:0], r.data...)
}

// Inherit implements flow.Heir.
func (j *Streams) Inherit(former flow.Operator, sources typed.Sources) {
	before := former.(*Streams)
	j.matched = before.matched
	for i, s := range j.sides {
		was := before.sides[i]
		s.Watermark, s.store, s.losses, s.unmatched, s.evicted = was.Watermark, was.store, was.losses, was.unmatched, was.evicted
		s.dropped = was.dropped
		s.keys.Recharge()
		s.coverage.Inherit(&was.coverage, sources, j.ctx.Sequence)
		rewriter := newRowRewriter(&j.ctx.Env, before.Pairing, j.Pairing, i, sources)
		for row := range s.all {
			row.data = rewriter.rewrite(row.data)
			s.budget.Grow(rowBytes + len(row.data))
		}
	}
}

// AddIncomplete implements flow.Covered.
func (j *Streams) AddIncomplete(set map[*typed.Part]bool) {
	for _, s := range j.sides {
		s.coverage.AddIncomplete(set, func(yield func(int64) bool) {
			s.all(func(row *stored) bool { return yield(row.seq) })
		})
	}
}

// Inherit implements flow.Heir.
func (u *upserts) Inherit(former flow.Operator, sources typed.Sources) {
	before := former.(*upserts)
	u.rows, u.byJoinKey = before.rows, before.byJoinKey
	u.rows.Recharge()
	u.upserted = before.upserted
	u.coverage.Inherit(&before.coverage, sources, u.upserted)
	rewriter := newRowRewriter(&u.ctx.Env, before.Pairing, u.Pairing, Right, sources)
	for entry := range u.rows.All() {
		entry.State.data = rewriter.rewrite(entry.State.data)
		u.ctx.Budget.Grow(entry.State.size())
	}
	u.trim()
}
