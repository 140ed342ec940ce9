package state

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
)

var (
	seed    = maphash.MakeSeed()
	secrets = [...]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64()}
)

// Hash returns a hash of key that differs from process to process, so that no sender can choose keys that collide.
// A short key is mixed as by wyhash, which costs less than the calls to maphash.
func Hash(key []byte) uint32 {
	var head, tail uint64
	switch n := len(key); {
	case n > 16:
		return uint32(maphash.Bytes(seed, key))
	case n >= 8:
		head, tail = binary.LittleEndian.Uint64(key), binary.LittleEndian.Uint64(key[n-8:])
	case n >= 4:
		head, tail = uint64(binary.LittleEndian.Uint32(key)), uint64(binary.LittleEndian.Uint32(key[n-4:]))
	case n > 0:
		head = uint64(key[0]) | uint64(key[n/2])<<8 | uint64(key[n-1])<<16
	}
	return uint32(mix(mix(head^secrets[0], tail^secrets[1]), secrets[2]^uint64(len(key))))
}

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}
