package source

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weirsql/weir/internal/stream"
)

// mostLanes bounds the lanes whose furthest message is remembered. A node remembers as many.
const mostLanes = 16 << 10

// furthest is the last message of a lane that any node may have had. It is never rewound.
type furthest struct {
	Offset [2]uint64 `json:"offset"`
	// Batch orders the lanes by their last use.
	Batch int64 `json:"batch"`
}

func (f furthest) offset() stream.Offset {
	return stream.Offset{Major: f.Offset[0], Minor: f.Offset[1]}
}

// beforeSending marks the entries that a node may have had. After an error, they must not be sent.
//
// An array must hold no such entry, since a node takes all of a message or none. So with arrays, the disk hears of the entries first.
func (h *Host) beforeSending(entries []entry, arrays bool) error {
	s := h.position
	if s == nil || len(entries) == 0 {
		return nil
	}
	s.findJobs()
	if _, isLost := s.anchorOfLost(); isLost {
		return errNodeLost
	}
	s.sending = true
	s.markRepeats(entries)
	if !arrays {
		return nil
	}
	s.noteSent()
	return s.write(h.Syncs())
}

func (s *storedPosition) markRepeats(entries []entry) {
	s.batches++
	for start, end := 0, 0; start < len(entries); start = end {
		origin := entries[start].Position.Origin
		had, isKnown := s.sent[origin]
		reached := had.offset()
		for ; end < len(entries) && entries[end].Position.Origin == origin; end++ {
			e := &entries[end]
			if isKnown && e.Position.Offset.Compare(had.offset()) <= 0 {
				e.mayRepeat = true
			} else {
				reached = e.Position.Offset
			}
		}
		if origin != 0 {
			s.sent[origin] = furthest{[2]uint64{reached.Major, reached.Minor}, s.batches}
		}
	}
	s.forgetOldLanes()
}

func (s *storedPosition) forgetOldLanes() {
	if len(s.sent) <= mostLanes {
		return
	}
	oldestFirst := slices.SortedFunc(maps.Keys(s.sent), func(a, b stream.Origin) int { return cmp.Compare(s.sent[a].Batch, s.sent[b].Batch) })
	for _, origin := range oldestFirst[:len(oldestFirst)-mostLanes*3/4] {
		delete(s.sent, origin)
	}
}

// noteSent has the next write store the lanes that were used since the last call.
func (s *storedPosition) noteSent() {
	for origin, f := range s.sent {
		if f.Batch > s.notedBatches {
			put(&s.unwritten.Sent, origin, f)
		}
	}
	s.notedBatches = s.batches
}
