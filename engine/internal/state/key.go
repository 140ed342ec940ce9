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

// WordsOf returns up to 16 bytes as two little-endian words, padded with zeros.
func WordsOf(s string) (low, high uint64) {
	if len(s) >= 8 {
		return wordsOfLonger(s)
	}
	return wordOfShorter(s), 0
}

// wordsOfLonger is WordsOf for eight bytes or more.
func wordsOfLonger(s string) (low, high uint64) {
	b := value.Bytes(s)
	return binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[len(b)-8:]) >> (8 * uint(16-len(b)))
}

// wordOfShorter is WordsOf for fewer.
func wordOfShorter(s string) uint64 {
	switch n := uint(len(s)); {
	case n >= 4:
		return uint64(value.HalfWordOf(s)) | uint64(value.HalfWordOf(s[n-4:]))<<(8*(n-4)&63)
	case n > 0:
		return uint64(s[0]) | uint64(s[n/2])<<(8*(n/2)&63) | uint64(s[n-1])<<(8*(n-1)&63)
	default:
		return 0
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
	low, high := WordsOf(value.View(encoded))
	k.setShort(low, high, len(encoded))
}

// SetText makes k the key of one text. A short one goes straight into its words.
func (k *Key) SetText(text string) {
	if len(text) > shortKeyBytes-TextKeyHead {
		k.Set(AppendValue(k.Buffer(), value.Text(text)))
		return
	}
	var low, high uint64
	if len(text) >= 8 {
		low, high = wordsOfLonger(text)
	} else {
		low = wordOfShorter(text)
	}
	k.setShort(uint64(value.KindText)|uint64(len(text))<<8|low<<16, low>>48|high<<16, TextKeyHead+len(text))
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
