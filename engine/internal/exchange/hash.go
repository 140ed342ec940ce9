package exchange

import (
	"encoding/binary"
	"strconv"
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/split"
	"github.com/weirsql/weir/engine/internal/value"
)

// Stored state lies in the key groups that this file chooses, so its choices must never change.
//
// A key of one text or one whole number goes where Kafka's Java client puts a record with that
// text as its key. Rows of a topic that is keyed as the query needs then stay where they are read.

// appendKey appends the bytes that are hashed for the row in env.
func appendKey(dst []byte, keys []split.Key, env *eval.Env) []byte {
	for i, key := range keys {
		if i > 0 {
			dst = append(dst, 0)
		}
		v := key.Read(env)
		if key.Equate != nil {
			v = asID(key.Equate(v))
		}
		dst = appendPart(dst, v, env)
	}
	return dst
}

// asID undoes that a join reads a small number as milliseconds, since it may equal a timestamp.
func asID(v value.Value) value.Value {
	const millisecond = int64(time.Millisecond)
	if v.Kind() == value.KindInt && v.Int()%millisecond == 0 {
		return value.Int(v.Int() / millisecond)
	}
	return v
}

func appendPart(dst []byte, v value.Value, env *eval.Env) []byte {
	switch v.Kind() {
	case value.KindText:
		return append(dst, v.Text()...)
	case value.KindInt, value.KindTime:
		return strconv.AppendInt(dst, v.Int(), 10)
	case value.KindFloat:
		if whole, isWhole := v.Whole(); isWhole {
			return strconv.AppendInt(dst, whole, 10)
		}
	default:
	}
	return env.Keyer.Append(dst, v)
}

// groupOf returns the key group of a key's bytes, by MurmurHash2 with Kafka's seed.
func groupOf(key []byte, groups int) int {
	const seed, multiplier = 0x9747b28c, 0x5bd1e995
	hash := seed ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		word := binary.LittleEndian.Uint32(key) * multiplier
		word ^= word >> 24
		hash = hash*multiplier ^ word*multiplier
	}
	for i, b := range key {
		hash ^= uint32(b) << (8 * i)
	}
	if len(key) > 0 {
		hash *= multiplier
	}
	hash ^= hash >> 13
	hash *= multiplier
	hash ^= hash >> 15
	return int(hash & 0x7fffffff % uint32(groups))
}
