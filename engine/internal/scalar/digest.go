package scalar

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/value"
)

var digestFunctions = map[string]native{
	"sha384":  taking("text", Doc{"s", "SHA-384 of text, in hexadecimal"}, strict(sha384Digest)),
	"crc32":   taking("text", Doc{"s", "CRC-32 of text, in eight hexadecimal digits"}, strict(crc32Digest)),
	"newuuid": {Doc{"", "A UUID of version 7, made of now() and the sequence of rand(), so that a replay gives the same"}, 0, 0, strict(newUUID)},
}

var (
	md5Digest    = digest(md5.New)
	sha1Digest   = digest(sha1.New)
	sha256Digest = digest(sha256.New)
	sha384Digest = digest(sha512.New384)
	sha512Digest = digest(sha512.New)
	crc32Digest  = digest(func() hash.Hash { return crc32.NewIEEE() })
)

func digest(newHash func() hash.Hash) body {
	return func(env *eval.Env, args []value.Value) value.Value {
		h := newHash()
		h.Write(value.Bytes(args[0].Text()))
		return env.KeepText(hex.AppendEncode(env.Draft(), h.Sum(nil)))
	}
}

// newUUID follows RFC 9562. Two machines with one query draw the same numbers, so it mixes in every digit of the clock.
func newUUID(env *eval.Env, _ []value.Value) value.Value {
	var seed [24]byte
	binary.BigEndian.PutUint64(seed[:], uint64(env.Now))
	binary.BigEndian.PutUint64(seed[8:], env.Random.Uint64())
	binary.BigEndian.PutUint64(seed[16:], env.Random.Uint64())
	id := sha256.Sum256(seed[:])
	const version, variant = 0x7000, 0x80
	binary.BigEndian.PutUint64(id[:], uint64(env.Now/int64(time.Millisecond))<<16|version|uint64(binary.BigEndian.Uint16(id[6:])>>4))
	id[8] = variant | id[8]>>2
	out := hex.AppendEncode(env.Draft(), id[:4])
	for _, group := range [...][]byte{id[4:6], id[6:8], id[8:10], id[10:16]} {
		out = hex.AppendEncode(append(out, '-'), group)
	}
	return env.KeepText(out)
}
