package aggregate

import (
	"github.com/weirsql/weir/engine/internal/value"
)

// A window spends most of its time adding to cells, and merging, packing and clearing them. These columns do
// that for the commonest accumulators with one dynamic call, where a plain slab makes several.

type counts struct{ slab[count, *count] }

func newCounts() column { return new(counts) }

func (k *counts) reset(cell Cell)                     { k.get(cell).n = 0 }
func (k *counts) add(_ *call, cell Cell)              { k.get(cell).n++ }
func (k *counts) merge(_ *call, into, from Cell)      { k.get(into).n += k.get(from).n }
func (k *counts) combine(_ *call, into, a, b Cell)    { k.get(into).n = k.get(a).n + k.get(b).n }
func (k *counts) pack(cell Cell, dst []byte) []byte   { return k.get(cell).pack(dst) }
func (k *counts) unpack(cell Cell, src []byte) []byte { return k.get(cell).unpack(src) }

type sums struct{ slab[sum, *sum] }

func newSums() column { return new(sums) }

func (s *sums) reset(cell Cell)                     { s.get(cell).reset() }
func (s *sums) add(c *call, cell Cell)              { s.get(cell).add(c, &c.in) }
func (s *sums) merge(_ *call, into, from Cell)      { s.get(into).absorb(s.get(from)) }
func (s *sums) pack(cell Cell, dst []byte) []byte   { return s.get(cell).pack(dst) }
func (s *sums) unpack(cell Cell, src []byte) []byte { return s.get(cell).unpack(src) }

func (s *sums) combine(_ *call, into, a, b Cell) {
	both := s.get(into)
	*both = *s.get(a)
	both.absorb(s.get(b))
}

type extremes struct{ slab[extreme, *extreme] }

func newExtremes() column { return new(extremes) }

func (e *extremes) reset(cell Cell)        { e.get(cell).reset() }
func (e *extremes) add(c *call, cell Cell) { e.get(cell).add(c, &c.in) }

func (e *extremes) merge(c *call, into, from Cell) {
	best := &e.get(into).best
	if other := &e.get(from).best; replaces(c, other, best) {
		best.Set(other.Get())
	}
}

func (e *extremes) combine(c *call, into, a, b Cell) {
	best := &e.get(a).best
	if other := &e.get(b).best; replaces(c, other, best) {
		best = other
	}
	e.get(into).best.Set(best.Get())
}

func (e *extremes) pack(cell Cell, dst []byte) []byte   { return e.get(cell).pack(dst) }
func (e *extremes) unpack(cell Cell, src []byte) []byte { return e.get(cell).unpack(src) }

// replaces reports whether one cell's minimum or maximum beats another's.
func replaces(c *call, other, best *value.Held) bool {
	v, b := other.Get(), best.Get()
	if v.Kind() == value.KindFloat && b.Kind() == value.KindFloat {
		return c.variant == highest && v.Float() > b.Float() || c.variant == lowest && v.Float() < b.Float()
	}
	return b.IsNull() || preference(c, v, b) > 0
}
