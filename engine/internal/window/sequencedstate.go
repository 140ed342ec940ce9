package window

import (
	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
)

func (w *sequenced) Transfer(a *state.Archive) {
	w.transferParts(a)
	a.Section("sequence", sequenceVersion)
	transferInts(a, &w.seen, &w.reached, &w.forwarded, &w.missing.from, &w.missing.to)
	a.Bool(&w.flushing)
	a.Bool(&w.rewinding)
	w.sizes.transfer(a)
	w.refused.transfer(a)
	w.table.Transfer(a)
	w.lanes.Transfer(a, func(e *laneEntry) { w.transferLane(a, e) })
	w.transferClosed(a)
}

func transferInts(a *state.Archive, numbers ...*int64) {
	for _, n := range numbers {
		a.Int(n)
	}
}

func (w *sequenced) transferLane(a *state.Archive, e *laneEntry) {
	l := &e.State
	if a.Restoring() {
		w.equip(e)
	}
	transferInts(a, &l.rows, &l.first, &l.latest, &l.from, &l.start, &l.skipped, &l.born, &l.lostAt, &l.refusedAt, &l.sweepAt)
	w.timers.Transfer(a, &l.timer)
	l.pending.Transfer(a, func(t *trigger) {
		transferInts(a, &t.from, &t.start, &t.end)
		a.Bool(&t.includesEnd)
		a.Bool(&t.isFirstPart)
		if a.Restoring() {
			w.ctx.Budget.Grow(triggerBytes)
		}
	})
	if w.shares == nil {
		w.transferShare(a, &l.only)
		return
	}
	for i := range a.Count(len(l.shares)) {
		var key []byte
		if !a.Restoring() {
			key = l.shares[i].entry.Key()
		}
		a.Bytes(&key)
		if a.Restoring() {
			w.addShare(l, key)
		}
		w.transferShare(a, l.shares[i])
	}
}

func (w *sequenced) transferShare(a *state.Archive, s *share) {
	transferInts(a, &s.folded, &s.summed, &s.lostAt)
	s.panes.Transfer(a, func(p *slice) {
		transferInts(a, &p.at, &p.time)
		w.transferCell(a, &p.cell)
	})
	if s.summed > 0 {
		w.transferCell(a, &s.sum)
	}
}

func (w *sequenced) transferCell(a *state.Archive, cell *aggregate.Cell) {
	w.table.TransferCell(a, cell)
	if a.Restoring() {
		w.ctx.Budget.Grow(w.paneBytes())
	}
}

func (w *sequenced) transferClosed(a *state.Archive) {
	a.Bytes(&w.closed.keys)
	groups := w.closed.groups[w.closed.sent:]
	state.List(a, &groups, func(group *closedGroup) {
		transferInts(a, &group.start, &group.end, &group.at, &group.keyStart, &group.keyEnd)
		isWhole := group.cell != aggregate.Empty
		for _, flag := range []*bool{&group.isEarly, &group.isLast, &isWhole} {
			a.Bool(flag)
		}
		if isWhole {
			w.transferCell(a, &group.cell)
		}
	})
	if a.Restoring() {
		w.closed.groups = groups
	}
}

// Inherit implements flow.Heir.
func (w *sequenced) Inherit(former flow.Operator, sources typed.Sources) {
	before := former.(*sequenced)
	w.inheritTable(before.grouper, sources)
	w.lanes.Inherit(before.lanes)
	w.shares, w.timers, w.refused, w.missing = before.shares, before.timers, before.refused, before.missing
	w.seen, w.reached = before.seen, before.reached
	if w.shares != nil {
		w.shares.Recharge()
	}
	for e := range w.lanes.All() {
		w.ctx.Budget.Grow(triggerBytes * len(e.State.pending.All()))
	}
	for cell := range w.cells {
		*cell = w.table.InheritCell(before.table, *cell)
		w.ctx.Budget.Grow(w.paneBytes())
	}
}

// cells yields the place of each cell of every lane.
func (w *sequenced) cells(yield func(*aggregate.Cell) bool) {
	for e := range w.lanes.All() {
		for _, s := range e.State.shares {
			for cell := range s.cells {
				if !yield(cell) {
					return
				}
			}
		}
	}
}

// AddIncomplete implements flow.Covered.
func (w *sequenced) AddIncomplete(set map[*typed.Part]bool) {
	w.coverage.AddIncomplete(set, func(yield func(int64) bool) {
		w.cells(func(cell *aggregate.Cell) bool { return yield(w.table.First(*cell)) })
	})
}
