package join

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/weirsql/weir/engine/internal/state"
)

// Format 1 hashed some text as itself which now equals a value of another type: 'true', a number
// with a line end after it, or a time with its zone's letters. Its rows are given today's hash keys.

// hashKeyOf returns the hash key of a stored row, whose old one is given.
func (p *Pairing) hashKeyOf(data, old []byte) []byte {
	if isNullKey(old) {
		return old
	}
	return p.appendHashKey(nil, new(state.Keyer), data)
}

// rehash moves the rows of each key that has another hash key today.
func (s *side) rehash() {
	for _, e := range slices.Collect(s.keys.All()) {
		key := s.join.hashKeyOf(e.State.All()[0].data, e.Key())
		if bytes.Equal(key, e.Key()) {
			continue
		}
		for _, row := range slices.Clone(s.unite(e).All()) {
			s.add(state.KeyOf(key), &row)
			slices.SortFunc(s.unite(s.keys.Find(key)).All(), byAge) // add puts a row after those of its time
			s.removeFirst(e)
		}
	}
}

func byAge(a, b stored) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.seq, b.seq)) }
