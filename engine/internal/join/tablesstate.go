package join

import (
	"cmp"
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/live"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
)

func (j *tables) Transfer(a *state.Archive) {
	a.Section("live join", 1)
	a.Int(&j.arrivals)
	a.Int(&j.forwarded)
	j.pairs.Transfer(a, func(_ live.ID, p *pair) {
		for i := range p.rows {
			live.TransferID(a, &p.rows[i])
			live.TransferID(a, &p.places[i])
		}
		a.Bool(&p.hasFailed)
		if a.Restoring() {
			j.ctx.Budget.Grow(pairBytes)
		}
	})
	for _, s := range j.sides {
		s.transfer(a)
	}
}

func (s *tableSide) transfer(a *state.Archive) {
	budget := &s.join.ctx.Budget
	s.Transfer(a)
	s.coverage.Transfer(a, len(s.join.slots[s.index]), flow.ColumnVersion)
	s.rows.Transfer(a, func(_ live.ID, held *heldRow) {
		a.Bytes(&held.data)
		a.Int(&held.arrival)
		live.TransferIDs(a, &held.pairs)
		if a.Restoring() {
			budget.Grow(s.rowBytes(held.data))
		}
	})
	s.buckets.Transfer(a, func(bucket *state.Entry[[]live.ID]) {
		live.TransferIDs(a, &bucket.State)
		if !a.Restoring() || a.Failed() {
			return
		}
		budget.Grow(s.buckets.KeyBytes(len(bucket.Key())))
		for place, id := range bucket.State {
			held := s.rows.At(id)
			held.bucket, held.place = bucket, int32(place)
		}
	})
	s.ages.Transfer(a, func(age *state.Entry[live.ID]) { live.TransferID(a, &age.State) })
}

// Inherit takes the rows of the sides that are streams. A live table sends its own again.
func (j *tables) Inherit(former flow.Operator, sources typed.Sources) {
	before := former.(*tables)
	j.arrivals = before.arrivals
	for i, s := range j.sides {
		if !j.spec.IsLive[i] {
			s.inherit(before.sides[i], sources)
		}
	}
}

func (s *tableSide) inherit(former *tableSide, sources typed.Sources) {
	j := s.join
	s.coverage.Inherit(&former.coverage, sources, j.arrivals)
	rewriter := newRowRewriter(&j.ctx.Env, former.join.Pairing, j.Pairing, s.index, sources)
	var rows []*heldRow
	for _, held := range former.rows.All() {
		rows = append(rows, held)
	}
	slices.SortFunc(rows, func(a, b *heldRow) int { return cmp.Compare(a.arrival, b.arrival) })
	keepsAges := s.ages.TTL > 0 && former.ages.TTL > 0
	ids := make([]live.ID, len(rows))
	for i, held := range rows {
		ids[i] = s.store(held.bucket.Key(), rewriter.rewrite(held.data), held.arrival)
		held.data = nil
		if !keepsAges {
			s.age(ids[i])
		}
		if !j.spec.Appends() {
			s.pairUp(ids[i])
		}
	}
	if keepsAges {
		s.ages.Inherit(former.ages)
		for age := range s.ages.All() { // they are in order of arrival too
			age.State, ids = ids[0], ids[1:]
		}
	}
}

func (j *tables) AddIncomplete(set map[*typed.Part]bool) {
	for _, s := range j.sides {
		s.coverage.AddIncomplete(set, func(yield func(int64) bool) {
			for _, held := range s.rows.All() {
				if !yield(held.arrival) {
					return
				}
			}
		})
	}
}
