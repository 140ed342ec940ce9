package state

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"github.com/weirsql/weir/engine/internal/value"
)

var (
	seed    = maphash.MakeSeed()
	secrets = [...]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64()}
)

// TextKeyHead is the number of bytes that AppendShortText puts before the text.
const TextKeyHead = 2

// Hash returns a hash of key that differs from process to process, so that no sender can choose keys that collide.
func Hash(key []byte) uint32 {
	if len(key) < TextKeyHead {
		return hash(0, value.View(key))
	}
	return hash(binary.LittleEndian.Uint16(key), value.View(key[TextKeyHead:]))
}

// HashText returns the Hash of the key that AppendShortText makes of a text, without making it.
func HashText(text string) uint32 {
	return hash(uint16(value.KindText)|uint16(len(text))<<8, text)
}

// IsTextKey reports whether AppendShortText makes key of a text.
func IsTextKey(key []byte, text string) bool {
	return len(key) == TextKeyHead+len(text) && key[0] == byte(value.KindText) && key[1] == byte(len(text)) && string(key[TextKeyHead:]) == text
}

// hash mixes a short key as wyhash does, which costs less than the calls to maphash.
func hash(head uint16, rest string) uint32 {
	var first, last uint64
	lengthAndHead := uint64(len(rest))<<16 | uint64(head)
	switch n := len(rest); {
	case n > 16:
		first = maphash.String(seed, rest)
	case n >= 8:
		first, last = value.WordOf(rest), value.WordOf(rest[n-8:])
	case n >= 4:
		first, last = uint64(value.HalfWordOf(rest)), uint64(value.HalfWordOf(rest[n-4:]))
	case n > 0:
		first = uint64(rest[0]) | uint64(rest[n/2])<<8 | uint64(rest[n-1])<<16
	}
	return uint32(mix(mix(first^secrets[0], last^secrets[1]), secrets[2]^lengthAndHead))
}

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}
