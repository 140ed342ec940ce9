package aggregate

import "github.com/weirsql/weir/engine/internal/scalar"

// Version is that of the section of each aggregate in a snapshot.
const Version = 1

// Inherit takes the cells of the table before an edit, in place of its own. from has, for each aggregate, the index of
// the former one whose accumulators it takes, or -1. Each cell that holds rows must then go through InheritCell.
func (t *Table) Inherit(former *Table, from []int) {
	t.samePacking = len(from) == len(former.calls)
	for i, source := range from {
		t.samePacking = t.samePacking && source == i
	}
	if t.samePacking {
		t.packed, t.packedCells = former.packed, former.packedCells
	} else if former.packedCells > 0 && former.scratch == Empty {
		former.scratch = former.New()
	}
	own := t.cellCount()
	t.first, t.free, t.scratch, t.seq, t.sized = former.first, former.free, former.scratch, former.seq, t.sized || former.sized
	for i, source := range from {
		c := &t.calls[i]
		if source >= 0 {
			c.cells = former.calls[source].cells
			c.convertInstances(&former.calls[source], t.cellCount())
			continue
		}
		for range t.cellCount() - own {
			c.cells.extend()
		}
	}
	t.sortPlainCalls()
}

// InheritCell charges what a cell of the former table has grown by, and returns what stands for it now. A packed one may no longer be.
func (t *Table) InheritCell(former *Table, cell Cell) Cell {
	if cell.IsPacked() && !t.samePacking {
		former.unpack(t.scratch, cell) // into the accumulators that the two share
		t.first.set(t.scratch, former.first.get(t.scratch))
		cell = t.New()
		t.Merge(cell, t.scratch)
	}
	t.budget.Grow(t.Size(cell))
	return cell
}

// Rows returns the number that the table gave its last row. First gives such numbers.
func (t *Table) Rows() int64 { return t.seq }

// Inherit is that of Table, for the same aggregate.
func (s *Single) Inherit(former *Single) {
	s.Table.Inherit(former.Table, []int{0})
	s.spare = former.spare
}

// convertInstances gives the state of a user's aggregate to the function that has been registered in its place, as a snapshot would.
func (c *call) convertInstances(former *call, cells int) {
	if c.user.prototype == nil || c.replay != nil || scalar.IsSame(c.user.prototype, former.user.prototype) {
		return
	}
	for cell := range Cell(cells) {
		u := c.cells.at(cell).(*user)
		before := u.instance
		if before == nil {
			continue
		}
		u.instance = nil
		u.run(c, func() error {
			saved, err := before.(Mergeable).MarshalBinary()
			if err != nil {
				return err
			}
			return u.instance.(Mergeable).UnmarshalBinary(saved)
		})
	}
}
