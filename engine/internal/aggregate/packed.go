package aggregate

import (
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// A cell that is unlikely to take more rows can be packed: its accumulators become a few bytes
// in one slot. A packed cell is negative. It can be merged from, saved and freed, but not added to.

// Slots come in classes, whose sizes go up in small steps and then in large ones.
const (
	classBits   = 6
	smallStep   = 4
	smallSlots  = 128
	largeStep   = 32
	largestSlot = smallSlots + (1<<classBits-smallSlots/smallStep)*largeStep
	mostSlots   = 1 << (31 - classBits)
)

func classOf(bytes int) int {
	if bytes <= smallSlots {
		return (bytes - 1) / smallStep
	}
	return smallSlots/smallStep + (bytes-smallSlots-1)/largeStep
}

func slotBytes(class int) int {
	if class < smallSlots/smallStep {
		return (class + 1) * smallStep
	}
	return smallSlots + (class-smallSlots/smallStep+1)*largeStep
}

// IsPacked reports whether Pack gave the cell.
func (c Cell) IsPacked() bool { return c < 0 }

func (c Cell) place() (class int, index uint32) {
	return int(^c & (1<<classBits - 1)), uint32(^c >> classBits)
}

func (t *Table) slotOf(cell Cell) []byte {
	class, index := cell.place()
	return t.packed[class].At(index, slotBytes(class))
}

// UsualPackedBytes returns what a packed cell of a few rows of numbers takes at most, or 0 if the aggregates cannot be packed.
func (t *Table) UsualPackedBytes() int {
	const firstRowBytes = 4
	bytes := firstRowBytes
	for i := range t.calls {
		usual := t.calls[i].cells.usualBytes()
		if usual == 0 {
			return 0
		}
		bytes += usual
	}
	return slotBytes(classOf(bytes))
}

// Pack replaces a cell that rows were added to by a packed one, unless that would be no smaller, and returns what stands for it.
func (t *Table) Pack(cell Cell) Cell {
	packed := t.AppendEncoded(value.Recycle(t.packing), cell)
	t.packing = packed
	class := classOf(len(packed))
	size, unpackedSize := slotBytes(class), t.cellBytes+t.Size(cell)
	if size > largestSlot || size >= unpackedSize {
		return cell
	}
	for len(t.packed) <= class {
		t.packed = append(t.packed, state.Slots{})
	}
	s := &t.packed[class]
	if s.Len() == mostSlots {
		return cell
	}
	index := s.Take(size)
	copy(s.At(index, size), packed)
	t.packedCells++
	t.FreeCopy(cell)
	t.budget.Grow(size - unpackedSize)
	return ^Cell(index<<classBits | uint32(class))
}

// UnpackedCopy returns a new cell, which is not charged, with the rows of a packed one.
func (t *Table) UnpackedCopy(packed Cell) Cell { return t.unpack(t.New(), packed) }

// Replace frees a cell, and charges a copy in its place.
func (t *Table) Replace(cell, copied Cell) {
	t.Free(cell)
	t.budget.Grow(t.Size(copied))
}

// unpack overwrites a cell with the rows of a packed one, and returns it.
func (t *Table) unpack(into, packed Cell) Cell { return t.decode(into, t.slotOf(packed)) }

// readable returns the cell or, if it is packed, a copy that is valid until the next call.
func (t *Table) readable(cell Cell) Cell {
	if !cell.IsPacked() {
		return cell
	}
	return t.unpackToScratch(cell)
}

func (t *Table) unpackToScratch(packed Cell) Cell {
	if t.scratch == Empty {
		t.scratch = t.New()
	}
	return t.unpack(t.scratch, packed)
}

func (t *Table) freePacked(cell Cell) {
	class, index := cell.place()
	s := &t.packed[class]
	s.Free(index, slotBytes(class))
	t.packedCells--
	const worthFreeing = 1024
	if s.Len() == 0 && t.packedCells > s.Cap()/2 && s.Cap() > worthFreeing {
		*s = state.Slots{} // the cells have moved on to another size, as they do when the numbers grow
	}
}
