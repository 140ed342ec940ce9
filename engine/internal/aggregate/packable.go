package aggregate

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// packable is an accumulator with a short form that is quick to write and to read.
// That form is exact, and is never part of a snapshot.
type packable interface {
	pack(dst []byte) []byte
	// unpack overwrites the accumulator, and returns what follows it.
	unpack(src []byte) (rest []byte)
	// usualBytes is what pack writes at most for a few rows of ordinary numbers.
	usualBytes() int
}

func nextCount(src []byte) (n int64, rest []byte) {
	for i := 0; ; i++ { // binary.Uvarint would also check what Pack has written
		n |= int64(src[i]&0x7f) << (7 * i & 63)
		if src[i] < 0x80 {
			return n, src[i+1:]
		}
	}
}

func appendCount(dst []byte, n int64) []byte { return binary.AppendUvarint(dst, uint64(n)) }

// appendFloats appends two floats without their trailing zero bytes, of which zero and a rounding error have many.
func appendFloats(dst []byte, a, b float64) []byte {
	x, y := math.Float64bits(a), math.Float64bits(b)
	xSize, ySize := 8-bits.TrailingZeros64(x)/8, 8-bits.TrailingZeros64(y)/8
	dst = append(dst, byte(xSize<<4|ySize))
	dst = binary.BigEndian.AppendUint64(dst, x)[:len(dst)+xSize]
	return binary.BigEndian.AppendUint64(dst, y)[:len(dst)+ySize]
}

func nextFloats(src []byte) (a, b float64, rest []byte) {
	xSize, ySize := src[0]>>4, src[0]&0xf
	return leadingBytesOfFloat(src[1:][:xSize]), leadingBytesOfFloat(src[1+xSize:][:ySize]), src[1+xSize+ySize:]
}

func leadingBytesOfFloat(src []byte) float64 {
	if len(src) == 8 {
		return math.Float64frombits(binary.BigEndian.Uint64(src))
	}
	var x uint64
	for i, b := range src {
		x |= uint64(b) << (56 - 8*i)
	}
	return math.Float64frombits(x)
}

func nextHeld(h *value.Held, src []byte) (rest []byte) {
	v, rest := state.NextValue(src)
	h.Set(v)
	return rest
}

func (*count) usualBytes() int          { return 1 }
func (k *count) pack(dst []byte) []byte { return appendCount(dst, k.n) }

func (k *count) unpack(src []byte) (rest []byte) {
	k.n, rest = nextCount(src)
	return rest
}

func (*sum) usualBytes() int { return 15 }

func (s *sum) pack(dst []byte) []byte {
	return appendFloats(binary.AppendVarint(appendCount(dst, s.n), s.whole), s.float, s.lost)
}

func (s *sum) unpack(src []byte) []byte {
	s.n, src = nextCount(src)
	s.whole, src = nextCount(src)
	s.whole = int64(uint64(s.whole)>>1) ^ -(s.whole & 1) // as binary.Varint reads it
	s.float, s.lost, src = nextFloats(src)
	return src
}

func (*moments) usualBytes() int { return 27 }

func (m *moments) pack(dst []byte) []byte {
	return appendFloats(appendFloats(appendCount(dst, m.n), m.origin, 0), m.mean, m.squares)
}

func (m *moments) unpack(src []byte) []byte {
	m.n, src = nextCount(src)
	m.origin, _, src = nextFloats(src)
	m.mean, m.squares, src = nextFloats(src)
	return src
}

func (*verdict) usualBytes() int { return 1 }

func (v *verdict) pack(dst []byte) []byte {
	return append(dst, byte(value.Bool(v.anyTrue).Int()|value.Bool(v.anyFalse).Int()<<1))
}

func (v *verdict) unpack(src []byte) []byte {
	v.anyTrue, v.anyFalse = src[0]&1 != 0, src[0]&2 != 0
	return src[1:]
}

func (*extreme) usualBytes() int            { return 9 }
func (e *extreme) pack(dst []byte) []byte   { return state.AppendValue(dst, e.best.Get()) }
func (e *extreme) unpack(src []byte) []byte { return nextHeld(&e.best, src) }

func (*pick) usualBytes() int { return 22 }

func (p *pick) pack(dst []byte) []byte {
	return state.AppendValue(appendCount(appendCount(dst, p.time), p.seq), p.x.Get())
}

func (p *pick) unpack(src []byte) []byte {
	p.time, src = nextCount(src)
	p.seq, src = nextCount(src)
	return nextHeld(&p.x, src)
}

func (*argument) usualBytes() int { return 22 }

func (g *argument) pack(dst []byte) []byte {
	return state.AppendValue(state.AppendValue(appendCount(dst, g.seq), g.x.Get()), g.by.Get())
}

func (g *argument) unpack(src []byte) []byte {
	g.seq, src = nextCount(src)
	return nextHeld(&g.by, nextHeld(&g.x, src))
}
