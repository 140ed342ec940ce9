package rawjson

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// word is how many bytes are tested at a time.
const word = 8

func wordAt(data []byte, i int) uint64 { return binary.LittleEndian.Uint64(data[i : i+word : i+word]) }

// specialBytes is 0 if w has no quote, backslash, control character or non-ASCII byte.
// Otherwise its lowest set bit lies in the first of them.
func specialBytes(w uint64) uint64 {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	return (w | (w - ones*' ') | ((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones)) & tops
}

// SkipPlain returns the position of the first quote, backslash, control
// character or non-ASCII byte from i on, or len(data) if there is none.
func SkipPlain(data []byte, i int) int {
	for ; i+word <= len(data); i += word {
		if special := specialBytes(wordAt(data, i)); special != 0 {
			return i + bits.TrailingZeros64(special)>>3
		}
	}
	for ; i < len(data); i++ {
		if c := data[i]; c < ' ' || c >= utf8.RuneSelf || c == '"' || c == '\\' {
			break
		}
	}
	return i
}
