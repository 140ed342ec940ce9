package sparkplug

// The recent changes are bounded in number and in size. A source repeats at most its last batch.
const (
	mostRecent      = 4096
	mostRecentBytes = 8 << 20
)

// history is the sessions, with a memory of how the recent messages were read.
//
// A source sends messages again after a crash, or when a node could not take them. By then a later birth may have
// given their aliases to other metrics. So a repeat gets the view that it had the first time, and changes nothing.
type history struct {
	// current is settled with the recent changes applied.
	current, settled sessions
	// recent is oldest first, and dropped counts those that have left it.
	recent      []step
	dropped     int64
	recentBytes int64
	// numbers gives, by id, how many changes came before a recent one.
	numbers map[uint64]int64
}

// step is a change, with the view that its message had.
type step struct {
	change
	view view
}

func (s *step) size() int64 {
	return s.birth.size() + int64(len(s.group)+len(s.node)+len(s.device))
}

// recall returns the step of a message that has been here before, or nil.
func (h *history) recall(id uint64) *step {
	number, isRepeat := h.numbers[id]
	if !isRepeat {
		return nil
	}
	return &h.recent[number-h.dropped]
}

func (h *history) add(s step) {
	if h.numbers == nil {
		h.numbers = map[uint64]int64{}
	}
	if s.id != 0 {
		h.numbers[s.id] = h.dropped + int64(len(h.recent))
	}
	h.current.apply(&s.change)
	h.recent = append(h.recent, s)
	h.recentBytes += s.size()
	for len(h.recent) > mostRecent || h.recentBytes > mostRecentBytes && len(h.recent) > 1 {
		h.settleOldest()
	}
}

func (h *history) settleOldest() {
	oldest := &h.recent[0]
	h.settled.apply(&oldest.change)
	h.recentBytes -= oldest.size()
	delete(h.numbers, oldest.id)
	*oldest = step{}
	h.recent = h.recent[1:]
	h.dropped++
}

// changes yields some that would make this history from none.
func (h *history) changes(yield func(change) bool) {
	for c := range h.settled.changes {
		if !yield(c) {
			return
		}
	}
	for i := range h.recent {
		if !yield(h.recent[i].change) {
			return
		}
	}
}
