package aggregate

import (
	"encoding/binary"
	"slices"
)

// MergesExactly reports whether the merge of two shares of the rows, whichever they are, gives what all of them would.
func (s *Spec) MergesExactly() bool {
	names := []string{"count", "count_if", "sum", "avg", "min", "max", "bool_and", "bool_or"}
	return !s.distinct && s.user.prototype == nil && slices.Contains(names, s.name)
}

// AppendEncoded appends the accumulators of a cell whose aggregates can be packed.
func (t *Table) AppendEncoded(dst []byte, cell Cell) []byte {
	cell = t.readable(cell)
	dst = binary.AppendUvarint(dst, uint64(t.first.get(cell)))
	for i := range t.calls {
		dst = t.calls[i].cells.pack(cell, dst)
	}
	return dst
}

// MergeEncoded is Merge from what AppendEncoded gave.
func (t *Table) MergeEncoded(into Cell, encoded []byte) {
	if t.scratch == Empty {
		t.scratch = t.New()
	}
	t.Merge(into, t.decode(t.scratch, encoded))
}

// decode overwrites a cell with encoded accumulators, and returns it.
func (t *Table) decode(into Cell, src []byte) Cell {
	first, src := nextCount(src)
	t.first.set(into, first)
	for i := range t.calls {
		src = t.calls[i].cells.unpack(into, src)
	}
	return into
}
