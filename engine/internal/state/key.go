package state

import (
	"encoding/binary"

	"github.com/weirsql/weir/engine/internal/value"
)

// shortKeyBytes is the longest key that is hashed, compared and copied as two words. It holds 14 bytes of text.
const shortKeyBytes = 16

// shortKey is such a key, padded with zeros.
type shortKey [shortKeyBytes]byte

func (s *shortKey) words() (low, high uint64) {
	return binary.LittleEndian.Uint64(s[:8]), binary.LittleEndian.Uint64(s[8:])
}

func (s *shortKey) setWords(low, high uint64) {
	binary.LittleEndian.PutUint64(s[:8], low)
	binary.LittleEndian.PutUint64(s[8:], high)
}

// wordsOf returns up to 16 bytes as the words of a shortKey.
func wordsOf(b []byte) (low, high uint64) {
	switch n := uint(len(b)); {
	case n >= 8:
		return binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[n-8:]) >> (8 * (16 - n))
	case n >= 4:
		return uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint32(b[n-4:]))<<(8*(n-4)), 0
	case n > 0:
		return uint64(b[0]) | uint64(b[n/2])<<(8*(n/2)) | uint64(b[n-1])<<(8*(n-1)), 0
	default:
		return 0, 0
	}
}

// Key is an encoded key, hashed for a Keyed.
type Key struct {
	short      shortKey
	size, hash uint32
	// buffer has what Set was last given, which is the key unless that is short.
	buffer []byte
}

// KeyOf borrows an encoded key.
func KeyOf(encoded []byte) *Key {
	k := new(Key)
	k.buffer = encoded
	k.digest(encoded)
	return k
}

// Buffer returns an empty buffer in which to encode the next key for Set.
func (k *Key) Buffer() []byte { return value.Recycle(k.buffer) }

// Set makes k an encoded key. The bytes become its buffer.
func (k *Key) Set(encoded []byte) {
	k.buffer = encoded
	k.digest(encoded)
}

func (k *Key) digest(encoded []byte) {
	if len(encoded) > shortKeyBytes {
		k.size, k.hash = uint32(len(encoded)), Hash(encoded)
		return
	}
	low, high := wordsOf(encoded)
	k.setShort(low, high, len(encoded))
}

// SetText makes k the key of one text. A short one goes straight into its words.
func (k *Key) SetText(text string) {
	const header = 2 // the kind and the length
	if len(text) > shortKeyBytes-header {
		k.Set(AppendValue(k.Buffer(), value.Text(text)))
		return
	}
	low, high := wordsOf(value.Bytes(text))
	k.setShort(uint64(value.KindText)|uint64(len(text))<<8|low<<16, low>>48|high<<16, header+len(text))
}

func (k *Key) setShort(low, high uint64, size int) {
	k.short.setWords(low, high)
	k.size, k.hash = uint32(size), uint32(mix(mix(low^secrets[0], high^secrets[1]), secrets[2]^uint64(size)))
}

// Bytes returns the encoded key, which is valid until k is next set.
func (k *Key) Bytes() []byte {
	if k.size > shortKeyBytes {
		return k.buffer
	}
	return k.short[:k.size]
}
