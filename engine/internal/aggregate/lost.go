package aggregate

import (
	"iter"
	"math"
)

// A group that has lost a row gives no result, so the values that its aggregates keep are of no use.
// The methods here that take from leave the aggregates before that index alone, since a trigger reads them.

// SkipKept leaves the row last read out of the aggregates that keep their values.
func (t *Table) SkipKept(from int) {
	for i := from; i < len(t.calls); i++ {
		if c := &t.calls[i]; c.keeps {
			c.skip = true
		}
	}
}

// SkipAll leaves the row last read out of the aggregates.
func (t *Table) SkipAll(from int) {
	for i := from; i < len(t.calls); i++ {
		t.calls[i].skip = true
	}
}

// DropKept gives back the values that a cell's aggregates keep.
func (t *Table) DropKept(cell Cell, from int) {
	for i := from; i < len(t.calls); i++ {
		if c := &t.calls[i]; c.keeps {
			t.budget.Grow(-c.cells.size(cell))
			c.cells.reset(cell)
		}
	}
}

func weightBit(nth int) uint32 { return 1 << (nth % 32) }

// Weights returns a bit for each time-weighted aggregate to which the row last read gives a value.
func (t *Table) Weights() (bits uint32) {
	for nth, i := range t.weighted {
		if !t.calls[i].skip {
			bits |= weightBit(nth)
		}
	}
	return bits
}

// Lookbacks yields the bit of each time-weighted aggregate whose result for a cell depends on rows
// before the start that Bound gave, and the time from which it does: that of the value carried in, if there is one.
func (t *Table) Lookbacks(cell Cell) iter.Seq2[uint32, int64] {
	return func(yield func(uint32, int64) bool) {
		for nth, i := range t.weighted {
			cells := t.calls[i].cells
			own, carried := cells.at(cell).(*weighted).whole(), cells.at(t.carried).(*weighted).past
			if own.started && own.from <= t.start {
				continue
			}
			since := int64(math.MinInt64)
			if carried.started {
				since = carried.to
			}
			if !yield(weightBit(nth), since) {
				return
			}
		}
	}
}
