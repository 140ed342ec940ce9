package window

// timerPlace is a key's index among the timers. While it is not among them, it is the negative of
// the key's own number, which the timers hold otherwise. An entry has no room for both.
type timerPlace int32

func unarmed(id entryID) timerPlace { return timerPlace(-id) }

func (k *track) isArmed() bool { return k.alarm >= 0 }

// timers is a heap of keys by due time. Every key leaves and joins it at every firing,
// so it spares them the dynamic calls of container/heap.
type timers struct {
	tracks *tracks
	heap   []entryID
}

func (h *timers) dueAt(at int) int64 { return h.tracks.at(h.heap[at]).State.due }

func (h *timers) push(e *entry) {
	id := entryID(-e.State.alarm)
	h.heap = append(h.heap, id)
	h.raise(id, e.State.due, len(h.heap)-1)
}

// advance moves a key whose due time has become earlier.
func (h *timers) advance(e *entry) { h.raise(h.heap[e.State.alarm], e.State.due, int(e.State.alarm)) }

func (h *timers) pop() *entry {
	first := h.tracks.at(h.heap[0])
	h.remove(first)
	return first
}

func (h *timers) remove(e *entry) {
	at, last := int(e.State.alarm), len(h.heap)-1
	moved, due := h.heap[last], h.dueAt(last)
	h.heap, e.State.alarm = h.heap[:last], unarmed(h.heap[at])
	if at < last {
		h.raise(moved, due, h.lower(due, at))
	}
}

// clear removes every key.
func (h *timers) clear() {
	for _, id := range h.heap {
		h.tracks.at(id).State.alarm = unarmed(id)
	}
	h.heap = h.heap[:0]
}

// raise puts a key in the place at, or above it.
func (h *timers) raise(id entryID, due int64, at int) {
	for at > 0 && due < h.dueAt((at-1)/2) {
		h.put(h.heap[(at-1)/2], at)
		at = (at - 1) / 2
	}
	h.put(id, at)
}

// lower moves up the keys below the place at that are due earlier, and returns the place that this leaves.
func (h *timers) lower(due int64, at int) int {
	for child := 2*at + 1; child < len(h.heap); child = 2*at + 1 {
		earliest := h.dueAt(child)
		if child+1 < len(h.heap) && h.dueAt(child+1) < earliest {
			child++
			earliest = h.dueAt(child)
		}
		if earliest >= due {
			break
		}
		h.put(h.heap[child], at)
		at = child
	}
	return at
}

func (h *timers) put(id entryID, at int) {
	h.heap[at], h.tracks.at(id).State.alarm = id, timerPlace(at)
}
