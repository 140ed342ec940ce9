package streamsql

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"iter"
	"time"
)

// prints are the fingerprints of a row.
type prints struct {
	// identity is that of its cursor and its key, and content that of the columns which tell tied rows apart.
	identity, content uint64
}

// entry is what is remembered of a row that was read.
type entry struct {
	prints
	// number is the row's offset: its place among those that were read, from 1. It is 0 for a row from before the start.
	number int64
}

// entries are in their stored form, and in the order of their numbers.
type entries []byte

const entrySize = 24

func (e entries) len() int { return len(e) / entrySize }

func (e entries) with(next entry) entries {
	e = binary.BigEndian.AppendUint64(e, next.identity)
	e = binary.BigEndian.AppendUint64(e, next.content)
	return binary.BigEndian.AppendUint64(e, uint64(next.number))
}

func (e entries) at(i int) entry {
	stored := e[i*entrySize:]
	return entry{prints{binary.BigEndian.Uint64(stored), binary.BigEndian.Uint64(stored[8:])}, int64(binary.BigEndian.Uint64(stored[16:]))}
}

func (e entries) all() iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for i := 0; i < e.len() && yield(e.at(i)); i++ {
		}
	}
}

// last returns the highest number, or 0.
func (e entries) last() int64 {
	if len(e) == 0 {
		return 0
	}
	return e.at(e.len() - 1).number
}

// tally is a multiset, because a table without a key can hold the same row twice.
type tally[K comparable] map[K]int32

func tallyOf[K comparable](e entries, key func(prints) K) tally[K] {
	counts := make(tally[K], e.len())
	for each := range e.all() {
		counts[key(each.prints)]++
	}
	return counts
}

func byIdentity(p prints) uint64 { return p.identity }
func byBoth(p prints) prints     { return p }

// take removes one, and reports whether there was one.
func (t tally[K]) take(key K) bool {
	if t[key] <= 0 {
		return false
	}
	t[key]--
	return true
}

// fingerprint is part of the stored format. It passes over NULL, so that a column that is added changes nothing.
func fingerprint(names []string, values []any, places []int) uint64 {
	hash := fnv.New64a()
	var buffer [128]byte
	for _, at := range places {
		cell := append(append(buffer[:0], names[at]...), 0)
		switch v := values[at].(type) {
		case nil:
			continue
		case []byte:
			cell = append(cell, v...)
		case string:
			cell = append(cell, v...)
		case time.Time:
			cell = v.UTC().AppendFormat(cell, time.RFC3339Nano)
		default:
			cell = fmt.Append(cell, v)
		}
		_, _ = hash.Write(binary.BigEndian.AppendUint32(cell, uint32(len(cell)))) // a hash cannot fail
	}
	return hash.Sum64()
}
