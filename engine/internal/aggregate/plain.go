package aggregate

import (
	"math"
	"slices"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/value"
)

// plainCalls are the calls of a table in which each counts rows, or takes a number from a slot, with no filter.
// They are sorted by the type of their column, so that a row of floats is added without a call.
type plainCalls struct {
	// isComplete is set if the table has no other calls.
	isComplete bool
	// slots are those that the calls read.
	slots    []int
	counts   []plainCall[int32]
	sums     []plainCall[narrowSum]
	extremes []plainCall[narrowValue]
	others   []*call
	// env is set if the table has calls with skipsPlainRows. They need every row for which it holds a postponed failure.
	env *eval.Env
	// left has room for every call. It lists those that addNarrow could not do.
	left []int32
}

type plainCall[T any] struct {
	cells *pages[T]
	// index is the call's in its table.
	index, slot int32
	// sign is the variant of a minimum or a maximum.
	sign float64
}

// sortPlainCalls follows any change of the table's columns.
func (t *Table) sortPlainCalls() {
	p := plainCalls{isComplete: true, left: make([]int32, len(t.calls))}
	for i := range t.calls {
		c := &t.calls[i]
		if c.skipsPlainRows {
			p.env = c.env
			continue
		}
		_, isCount := c.cells.(*counts)
		if c.numberSlot < 0 && (!isCount || c.x != nil || c.filter != nil) {
			t.plain = plainCalls{}
			return
		}
		if c.numberSlot >= 0 {
			p.slots = append(p.slots, c.numberSlot)
		}
		switch column := c.cells.(type) {
		case *counts:
			p.counts = append(p.counts, plainCall[int32]{cells: &column.n.narrow, index: int32(i)})
		case *sums:
			p.sums = append(p.sums, plainCall[narrowSum]{cells: &column.cells, index: int32(i), slot: int32(c.numberSlot)})
		case *extremes:
			p.extremes = append(p.extremes, plainCall[narrowValue]{&column.cells, int32(i), int32(c.numberSlot), float64(c.variant)})
		default:
			p.others = append(p.others, c)
		}
	}
	slices.Sort(p.slots)
	p.slots = slices.Compact(p.slots)
	t.plain = p
}

// AddPlain is Read and Add in one, for a cell that has rows. It reports false, and does
// nothing, unless all the calls are plain, the row has a number for each, and no cell can grow.
func (t *Table) AddPlain(cell Cell, row []value.Value, time int64) bool {
	p := &t.plain
	if !p.isComplete || t.sized || p.env != nil && p.env.HasPostponed() {
		return false
	}
	for _, slot := range p.slots {
		if !row[slot].IsPlainNumber() {
			return false
		}
	}
	t.seq++
	for _, index := range p.left[:p.addNarrow(cell, row)] {
		t.calls[index].addNumber(cell, row, time, t.seq)
	}
	for _, c := range p.others {
		c.addNumber(cell, row, time, t.seq)
	}
	return true
}

// addNarrow adds a row to the narrow columns where that is simple, and returns how many calls are left.
func (p *plainCalls) addNarrow(cell Cell, row []value.Value) (left int) {
	for _, c := range p.counts {
		if n := c.cells.get(cell); uint32(*n) < math.MaxInt32 {
			*n++
			continue
		}
		p.left[left], left = c.index, left+1
	}
	for _, c := range p.sums {
		if x, sum := &row[c.slot], c.cells.get(cell); x.Kind() == value.KindFloat && sum.hasRoom() {
			sum.addFloat(x.Float())
			continue
		}
		p.left[left], left = c.index, left+1
	}
	for _, c := range p.extremes {
		x, best := &row[c.slot], c.cells.get(cell)
		if x.Kind() == value.KindFloat {
			gain := (x.Float() - best.float()) * c.sign // NaN unless the best is a float
			if gain <= 0 {
				continue
			}
			if gain > 0 {
				*best = narrowFloat(x.Float())
				continue
			}
		}
		p.left[left], left = c.index, left+1
	}
	return left
}

func (c *call) addNumber(cell Cell, row []value.Value, time, seq int64) {
	c.in.time, c.in.seq = time, seq
	if c.numberSlot >= 0 {
		c.in.x = row[c.numberSlot]
	}
	c.cells.add(c, cell)
}
