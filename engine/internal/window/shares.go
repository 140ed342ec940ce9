package window

import (
	"cmp"
	"slices"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
)

// share is one group's part of a lane: a queue of panes, of which a window is always the newest few.
//
// So that a window costs the same however many panes it has, they are kept as two stacks. Each of the first folded
// panes also holds the rows of the later ones among them. The summed panes after those have a copy of their rows in sum.
type share struct {
	// entry is nil for the only share of a lane.
	entry          *state.Entry[share]
	panes          state.Deque[slice]
	folded, summed int64
	sum            aggregate.Cell
	// lostAt is the place of the last row that it may have lost, or Dawn.
	lostAt int64
}

// slice is a pane of a share. It begins at a place in the lane, and time is that of its first row.
type slice struct {
	at, time int64
	cell     aggregate.Cell
}

const sliceBytes = 32

// newCell returns an empty cell, and charges it.
func (w *sequenced) newCell() aggregate.Cell {
	w.ctx.Budget.Grow(w.paneBytes())
	return w.table.New()
}

func (w *sequenced) freeCell(cell aggregate.Cell) {
	w.ctx.Budget.Grow(-w.paneBytes())
	w.table.Free(cell)
}

func (w *sequenced) paneBytes() int { return sliceBytes + w.table.CellBytes() }

// cellAt returns the cell of the pane that begins at a place, or Empty if there is none yet.
func (s *share) cellAt(at int64) aggregate.Cell {
	if panes := s.panes.All(); len(panes) > 0 && panes[len(panes)-1].at == at {
		return panes[len(panes)-1].cell
	}
	return aggregate.Empty
}

// addPane begins a pane, which makes the one before it complete.
func (w *sequenced) addPane(s *share, at, time int64) aggregate.Cell {
	const fewEnoughToMerge = 4
	if panes := s.panes.All(); len(panes) > fewEnoughToMerge && !w.table.Keeps() { // a sum would copy the values that an aggregate keeps
		if s.sum == aggregate.Empty {
			s.sum = w.newCell()
		}
		for _, p := range panes[s.folded+s.summed:] {
			w.table.Absorb(s.sum, p.cell)
			s.summed++
		}
	}
	cell := w.newCell()
	s.panes.Append(slice{at, time, cell})
	return cell
}

// trim drops the panes that begin before a place.
func (w *sequenced) trim(s *share, from int64) {
	for panes := s.panes.All(); len(panes) > 0 && panes[0].at < from; panes = s.panes.All() {
		if s.folded == 0 && s.summed > 0 {
			w.fold(s, from)
		}
		w.freeCell(panes[0].cell)
		s.panes.Remove(0)
		s.folded = max(s.folded-1, 0)
	}
}

// fold turns the summed panes into folded ones, but for those before a place, which are about to go.
func (w *sequenced) fold(s *share, from int64) {
	if !w.table.Keeps() {
		panes := s.panes.All()
		for i := s.summed - 2; i >= 0 && panes[i].at >= from; i-- {
			w.table.Absorb(panes[i].cell, panes[i+1].cell)
		}
		s.folded = s.summed
	}
	w.freeCell(s.sum)
	s.sum, s.summed = aggregate.Empty, 0
}

// firstFrom returns the index of the first pane that begins at or after a place.
func (s *share) firstFrom(from int64) int {
	index, _ := slices.BinarySearchFunc(s.panes.All(), from, func(p slice, from int64) int { return cmp.Compare(p.at, from) })
	return index
}

// copyFrom returns a new cell with the rows of the panes from an index on.
func (w *sequenced) copyFrom(s *share, index int) aggregate.Cell {
	cell, panes, next := w.newCell(), s.panes.All(), int64(index)
	if next < s.folded {
		w.table.Merge(cell, panes[next].cell)
		next = s.folded
	}
	if next == s.folded && s.summed > 0 {
		w.table.Merge(cell, s.sum)
		next += s.summed
	}
	for _, p := range panes[next:] {
		w.table.Merge(cell, p.cell)
	}
	w.ctx.Budget.Grow(w.table.Size(cell))
	return cell
}

// empty drops all the panes.
func (w *sequenced) empty(s *share) { w.trim(s, flow.Never) }

// cells yields the place of each cell.
func (s *share) cells(yield func(*aggregate.Cell) bool) {
	for i := range s.panes.All() {
		if !yield(&s.panes.All()[i].cell) {
			return
		}
	}
	if s.sum != aggregate.Empty {
		yield(&s.sum)
	}
}
