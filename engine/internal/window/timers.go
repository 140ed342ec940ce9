package window

// timers is a heap of keys by due time. Every key leaves and joins it at every firing,
// so it spares them the dynamic calls of container/heap.
type timers []*entry

func (h *timers) push(e *entry) {
	*h = append(*h, e)
	h.raise(e, len(*h)-1)
}

// advance moves a key whose due time has become earlier.
func (h timers) advance(e *entry) { h.raise(e, int(e.State.position-1)) }

func (h *timers) pop() *entry {
	first := (*h)[0]
	h.remove(first)
	return first
}

func (h *timers) remove(e *entry) {
	at, last := int(e.State.position-1), len(*h)-1
	moved := (*h)[last]
	*h, e.State.position = (*h)[:last], 0
	if at < last {
		h.raise(moved, h.lower(moved, at))
	}
}

// raise puts e in the place at, or above it.
func (h timers) raise(e *entry, at int) {
	for at > 0 && e.State.due < h[(at-1)/2].State.due {
		h.put(h[(at-1)/2], at)
		at = (at - 1) / 2
	}
	h.put(e, at)
}

// lower moves up the keys below the place at that are due before e, and returns the place that this leaves for e.
func (h timers) lower(e *entry, at int) int {
	for child := 2*at + 1; child < len(h); child = 2*at + 1 {
		if child+1 < len(h) && h[child+1].State.due < h[child].State.due {
			child++
		}
		if h[child].State.due >= e.State.due {
			break
		}
		h.put(h[child], at)
		at = child
	}
	return at
}

func (h timers) put(e *entry, at int) { h[at], e.State.position = e, int32(at+1) }
