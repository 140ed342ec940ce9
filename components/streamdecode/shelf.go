package streamdecode

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rulego/rulego/api/types"
)

// slot is what a later message must share with a kept one to take its place.
type slot struct{ key, mergeValue string }

// keptForm is how far something kept has come through the stages. The numbers are stored, so they never change.
type keptForm uint8

const (
	keptPayload keptForm = iota
	keptRow
	// keptPart is a row that is to be merged with the others of its key.
	keptPart
)

// kept is a payload or a decoded row that awaits the end of the interval.
type kept struct {
	slot
	form keptForm
	data []byte
	// from is the message that brought it, without its data.
	from    types.RuleMsg
	arrival int64
	bytes   int64
}

// shelf holds the latest of each slot.
type shelf struct {
	bySlot          map[slot]*kept
	arrivals, bytes int64
}

func (s *shelf) put(k *kept) {
	if s.bySlot == nil {
		s.bySlot = map[slot]*kept{}
	}
	s.bytes += s.growth(k)
	s.arrivals++
	k.arrival, s.bySlot[k.slot] = s.arrivals, k
}

func (s *shelf) growth(k *kept) int64 {
	if former := s.bySlot[k.slot]; former != nil {
		return k.bytes - former.bytes
	}
	return k.bytes
}

// sizeWith returns the slots and bytes that the shelf would have. The arrivals' slots all differ.
func (s *shelf) sizeWith(arrivals []*kept) (slots int, bytes int64) {
	slots, bytes = len(s.bySlot), s.bytes
	for _, k := range arrivals {
		bytes += s.growth(k)
		if s.bySlot[k.slot] == nil {
			slots++
		}
	}
	return slots, bytes
}

func (s *shelf) oldestFirst() []*kept {
	return slices.SortedFunc(maps.Values(s.bySlot), func(a, b *kept) int { return cmp.Compare(a.arrival, b.arrival) })
}

// newKept borrows data.
func newKept(at slot, form keptForm, data []byte, from types.RuleMsg) *kept {
	// About what a kept message and a metadata entry take besides their text.
	const overhead, entryOverhead = 512, 48
	size := overhead + len(data) + len(at.key) + len(at.mergeValue) + len(from.Type)
	for key, value := range from.Metadata.GetReadOnlyValues() {
		size += entryOverhead + len(key) + len(value)
	}
	from.Data = nil
	return &kept{slot: at, form: form, data: data, from: from, bytes: int64(size)}
}
