package analytic

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// register holds a small value as it is, so that keeping it takes no encoding, and giving it back no decoding. The zero register is vacant.
//
// Its last byte has the kind, plus one, and below that the length of the text. Text lies at the start.
// Any other value has its bits there, and a float then has its spelling, which spares formatting it again.
type register [registerBytes]byte

const (
	registerBytes = 16
	tagAt         = registerBytes - 1
	spellingAt    = 8
)

// fitsRegister reports whether set takes v.
func fitsRegister(v value.Value) bool {
	if v.Kind() == value.KindText {
		return len(v.Text()) <= tagAt
	}
	return v.Kind() < value.KindText && !v.IsMarked()
}

func (r *register) isVacant() bool   { return r[tagAt] == 0 }
func (r *register) kind() value.Kind { return value.Kind(r[tagAt]>>4 - 1) }
func (r *register) length() int      { return int(r[tagAt] & 0xf) }
func (r *register) bits() uint64     { return binary.LittleEndian.Uint64(r[:]) }

// set takes the place of any other value.
func (r *register) set(v *value.Value) {
	text := v.Text()
	var low, high uint64
	switch {
	case v.Kind() == value.KindText:
		low, high = state.WordsOf(text)
	case len(text) <= tagAt-spellingAt:
		low = uint64(v.Int())
		high, _ = state.WordsOf(text)
	default:
		low, text = uint64(v.Int()), ""
	}
	tag := uint64(v.Kind()+1)<<4 | uint64(len(text))
	binary.LittleEndian.PutUint64(r[:], low)
	binary.LittleEndian.PutUint64(r[spellingAt:], high|tag<<56)
}

// get returns a value that borrows from the register.
func (r *register) get() value.Value {
	switch r.kind() {
	case value.KindFloat:
		return value.SpelledFloat(math.Float64frombits(r.bits()), value.View(r[spellingAt:][:r.length()]))
	case value.KindText:
		return value.Text(value.View(r[:r.length()]))
	case value.KindInt:
		return value.Int(int64(r.bits()))
	case value.KindBool:
		return value.Bool(r.bits() != 0)
	default:
		return value.Null
	}
}

// storedBytes returns the length of what appendStored appends.
func (r *register) storedBytes() int {
	switch r.kind() {
	case value.KindFloat:
		return 1 + 8
	case value.KindText:
		return 2 + r.length()
	case value.KindInt, value.KindBool:
		zigzag := r.bits()<<1 ^ uint64(int64(r.bits())>>63)
		return 1 + (bits.Len64(zigzag|1)+6)/7
	case value.KindNull:
		return 1
	default: // vacant
		return 0
	}
}

func (r *register) appendStored(dst []byte) []byte {
	if r.isVacant() {
		return dst
	}
	return state.AppendValue(dst, r.get())
}
