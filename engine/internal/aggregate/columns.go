package aggregate

import (
	"encoding/binary"
	"math"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// A window spends most of its time and its memory on the commonest accumulators. These columns hold them in a narrow
// form that fits ordinary readings, and work on that directly. What does not fit lies beside it, and only text is charged there.

// narrow is embedded by those columns.
type narrow struct{}

func (narrow) at(Cell) accumulator { return nil }

// fixedNarrow is narrow for accumulators that never grow.
type fixedNarrow struct{ narrow }

func (fixedNarrow) size(Cell) int          { return 0 }
func (fixedNarrow) growth(*call, Cell) int { return 0 }

type counts struct {
	fixedNarrow
	n integers
}

func newCounts() column { return new(counts) }

func (*counts) newReader() reader                       { return new(count) }
func (*counts) cellBytes() int                          { return state.SizeOf[int32]() }
func (*counts) usualBytes() int                         { return new(count).usualBytes() }
func (k *counts) extend()                               { k.n.narrow.extend() }
func (k *counts) reset(cell Cell)                       { *k.n.narrow.get(cell) = 0 }
func (k *counts) add(_ *call, cell Cell)                { k.increase(cell, 1) }
func (k *counts) increase(cell Cell, by int64)          { k.n.set(cell, k.n.get(cell)+by) }
func (k *counts) merge(_ *call, into, from Cell)        { k.increase(into, k.n.get(from)) }
func (k *counts) result(_ *call, cell Cell) value.Value { return value.Int(k.n.get(cell)) }
func (k *counts) pack(cell Cell, dst []byte) []byte     { return appendCount(dst, k.n.get(cell)) }

func (k *counts) combine(_ *call, into, a, b Cell) {
	x, y := int64(*k.n.narrow.get(a)), int64(*k.n.narrow.get(b))
	if x >= 0 && y >= 0 && isNarrow(x+y) {
		*k.n.narrow.get(into) = int32(x + y)
	} else {
		k.n.set(into, k.n.get(a)+k.n.get(b))
	}
}

func (k *counts) unpack(cell Cell, src []byte) []byte {
	n, rest := nextCount(src)
	k.n.set(cell, n)
	return rest
}

func (k *counts) transfer(_ *call, cell Cell, a *state.Archive) {
	n := k.n.get(cell)
	a.Int(&n)
	k.n.set(cell, n)
}

// narrowSum is a sum. If n is isWide, its two integers are in sums.wide.
type narrowSum struct {
	float, lost float64
	n, whole    int32
}

// hasRoom reports whether the sum stays narrow with one more float.
func (s *narrowSum) hasRoom() bool { return uint32(s.n) < math.MaxInt32 }

// addFloat is sum.add for a float, in a sum that has room.
func (s *narrowSum) addFloat(f float64) {
	s.n++
	s.float, s.lost = addCompensated(s.float, s.lost, f)
}

type sums struct {
	fixedNarrow
	cells pages[narrowSum]
	wide  sparse[struct{ n, whole int64 }]
}

func newSums() column { return new(sums) }

func (*sums) newReader() reader                { return new(sum) }
func (*sums) cellBytes() int                   { return state.SizeOf[narrowSum]() }
func (*sums) usualBytes() int                  { return new(sum).usualBytes() }
func (s *sums) extend()                        { s.cells.extend() }
func (s *sums) reset(cell Cell)                { *s.cells.get(cell) = narrowSum{} }
func (s *sums) merge(c *call, into, from Cell) { s.combine(c, into, into, from) }

func (s *sums) load(cell Cell, into *sum) {
	k := s.cells.get(cell)
	into.n, into.whole, into.float, into.lost = int64(k.n), int64(k.whole), k.float, k.lost
	if k.n == isWide {
		wide := s.wide.get(cell)
		into.n, into.whole = wide.n, wide.whole
	}
}

func (s *sums) store(cell Cell, from *sum) {
	k := s.cells.get(cell)
	*k = narrowSum{from.float, from.lost, int32(from.n), int32(from.whole)}
	if !isNarrow(from.n) || !isNarrow(from.whole) {
		wide := s.wide.get(cell)
		k.n, wide.n, wide.whole = isWide, from.n, from.whole
	}
}

func (s *sums) add(c *call, cell Cell) {
	k := s.cells.get(cell)
	if whole := int64(k.whole) + c.in.x.Int(); c.in.x.Kind() == value.KindInt && uint32(k.n) < math.MaxInt32 && isNarrow(whole) {
		k.n, k.whole = k.n+1, int32(whole)
		return
	}
	var total sum
	s.load(cell, &total)
	total.add(c, &c.in)
	s.store(cell, &total)
}

func (s *sums) combine(_ *call, into, a, b Cell) {
	x, y := s.cells.get(a), s.cells.get(b)
	n, whole := int64(x.n)+int64(y.n), int64(x.whole)+int64(y.whole)
	if x.n > 0 && y.n >= 0 && isNarrow(n) && isNarrow(whole) {
		float, lost := addCompensated(x.float, x.lost, y.float)
		*s.cells.get(into) = narrowSum{float, lost + y.lost, int32(n), int32(whole)}
		return
	}
	var both, other sum
	s.load(a, &both)
	s.load(b, &other)
	both.absorb(&other)
	s.store(into, &both)
}

func (s *sums) result(c *call, cell Cell) value.Value {
	var total sum
	s.load(cell, &total)
	return total.result(c)
}

func (s *sums) pack(cell Cell, dst []byte) []byte {
	var total sum
	s.load(cell, &total)
	return total.pack(dst)
}

func (s *sums) unpack(cell Cell, src []byte) []byte {
	var total sum
	src = total.unpack(src)
	s.store(cell, &total)
	return src
}

func (s *sums) transfer(c *call, cell Cell, a *state.Archive) {
	var total sum
	s.load(cell, &total)
	total.transfer(c, a)
	s.store(cell, &total)
}

// narrowValue is a value in the bits of a float. No value is NaN, so those patterns stand for the rest: NULL, an
// integer of 51 bits, or a value that lies elsewhere. The bits of a NaN are flipped, which makes the zero narrowValue NULL.
type narrowValue uint64

const (
	nanBits = 0x7ff8 << 48

	narrowNull      narrowValue = 0
	narrowElsewhere narrowValue = 1
	narrowInteger   narrowValue = 1 << 63
	integerShift                = 64 - 51
)

func narrowFloat(f float64) narrowValue { return narrowValue(math.Float64bits(f) ^ nanBits) }

// float returns NaN unless v is a float.
func (v narrowValue) float() float64 { return math.Float64frombits(uint64(v) ^ nanBits) }

// keepBest replaces a minimum, whose sign is -1, or a maximum by f if that beats it. It reports false, and does nothing, if v is not a float.
func (v *narrowValue) keepBest(sign, f float64) bool {
	gain := (f - v.float()) * sign
	if gain > 0 {
		*v = narrowFloat(f)
	}
	return !math.IsNaN(gain)
}

type extremes struct {
	narrow
	cells     pages[narrowValue]
	elsewhere sparse[value.Held]
	// transferred is scratch for snapshots.
	transferred value.Held
}

func newExtremes() column { return new(extremes) }

func (*extremes) newReader() reader                       { return new(extreme) }
func (*extremes) cellBytes() int                          { return state.SizeOf[narrowValue]() }
func (*extremes) usualBytes() int                         { return new(extreme).usualBytes() }
func (e *extremes) extend()                               { e.cells.extend() }
func (e *extremes) reset(cell Cell)                       { e.set(cell, value.Null) }
func (e *extremes) merge(c *call, into, from Cell)        { e.combine(c, into, into, from) }
func (e *extremes) result(_ *call, cell Cell) value.Value { return e.get(cell) }
func (e *extremes) size(cell Cell) int                    { return elsewhereBytes(e.get(cell)) }
func (e *extremes) pack(cell Cell, dst []byte) []byte     { return state.AppendValue(dst, e.get(cell)) }

func elsewhereBytes(v value.Value) int {
	const held = 24
	if v.Size() == 0 {
		return 0
	}
	return held + heldBytes(v)
}

func (e *extremes) get(cell Cell) value.Value {
	switch v := *e.cells.get(cell); {
	case !math.IsNaN(v.float()):
		return value.SpelledFloat(v.float(), "")
	case v == narrowNull:
		return value.Null
	case v == narrowElsewhere:
		return e.elsewhere.get(cell).Get()
	default:
		return value.Int(int64(v) << integerShift >> integerShift)
	}
}

func (e *extremes) set(cell Cell, v value.Value) {
	k := e.cells.get(cell)
	before := *k
	switch {
	case v.IsPlainFloat():
		*k = narrowFloat(v.Float())
	case v.IsNull() && !v.IsMarked():
		*k = narrowNull
	case v.Kind() == value.KindInt && !v.IsMarked() && v.Int()<<integerShift>>integerShift == v.Int():
		*k = narrowInteger | narrowValue(v.Int())<<integerShift>>integerShift
	default:
		*k = narrowElsewhere
		e.elsewhere.get(cell).Set(v)
		return
	}
	if before == narrowElsewhere {
		e.elsewhere.get(cell).Set(value.Null)
	}
}

// number returns NaN unless v is a float or an integer.
func (v narrowValue) number() float64 {
	if f := v.float(); !math.IsNaN(f) || v&narrowInteger == 0 {
		return f
	}
	return float64(int64(v) << integerShift >> integerShift)
}

func (e *extremes) add(c *call, cell Cell) {
	switch k, x := e.cells.get(cell), &c.in.x; {
	case *k == narrowNull && x.IsPlainFloat():
		*k = narrowFloat(x.Float())
	case x.IsNumber() && (x.Float()-k.number())*float64(c.variant) < 0: // rounding a large integer cannot take it past a float
	case improves(c, *x, e.get(cell)):
		e.set(cell, c.in.x)
	}
}

func (e *extremes) growth(c *call, cell Cell) int {
	if best := e.get(cell); preference(c, c.in.x, best) > 0 {
		return elsewhereBytes(c.in.x) - elsewhereBytes(best)
	}
	return 0
}

func (e *extremes) combine(c *call, into, a, b Cell) {
	both, other := *e.cells.get(a), e.cells.get(b).float()
	if k := e.cells.get(into); *k != narrowElsewhere && both.keepBest(float64(c.variant), other) {
		*k = both
		return
	}
	if best, v := e.get(a), e.get(b); replaces(c, v, best) {
		e.set(into, v)
	} else if into != a {
		e.set(into, best)
	}
}

func (e *extremes) unpack(cell Cell, src []byte) []byte {
	if k := e.cells.get(cell); value.Kind(src[0]) == value.KindFloat && *k != narrowElsewhere {
		*k = narrowFloat(math.Float64frombits(binary.LittleEndian.Uint64(src[1:])))
		return src[9:]
	}
	v, rest := state.NextValue(src)
	e.set(cell, v)
	return rest
}

func (e *extremes) transfer(_ *call, cell Cell, a *state.Archive) {
	e.transferred.Set(e.get(cell))
	a.Held(&e.transferred)
	if a.Restoring() {
		e.set(cell, e.transferred.Get())
	}
	e.transferred.Set(value.Null)
}
