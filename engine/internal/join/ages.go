package join

import (
	"container/heap"
	"slices"

	"github.com/weirsql/weir/engine/internal/state"
)

// ticket repeats a row's place in time, so that ordering tickets touches no row.
type ticket struct {
	time, seq int64
	entry     *entry
}

func (t ticket) isBeforeRow(row *stored) bool { return t.before(ticket{time: row.time, seq: row.seq}) }

func (t ticket) before(other ticket) bool {
	return t.time < other.time || t.time == other.time && t.seq < other.seq
}

// ages gives the earliest ticket. Those that come in order, as nearly all do, pass the heap by.
type ages struct {
	inOrder state.Ring[ticket]
	// last is the latest that was added to inOrder.
	last   ticket
	others ticketHeap
}

func (a *ages) len() int { return a.inOrder.Len() + len(a.others) }

func (a *ages) add(t ticket) {
	if a.last.before(t) || a.inOrder.Len() == 0 {
		a.last.time, a.last.seq = t.time, t.seq
		*a.inOrder.Push() = t
		return
	}
	a.others = append(a.others, t)
	heap.Fix(&a.others, len(a.others)-1)
}

func (a *ages) first() *ticket {
	if len(a.others) == 0 {
		return a.inOrder.First()
	}
	return a.firstOfBoth()
}

func (a *ages) firstOfBoth() *ticket {
	if a.inOrder.Len() > 0 && a.inOrder.First().before(a.others[0]) {
		return a.inOrder.First()
	}
	return &a.others[0]
}

func (a *ages) dropFirst() {
	if len(a.others) == 0 || a.firstOfBoth() != &a.others[0] {
		a.inOrder.Pop()
		return
	}
	last := len(a.others) - 1
	a.others[0], a.others = a.others[last], a.others[:last]
	if last > 0 {
		heap.Fix(&a.others, 0)
	}
}

func (a *ages) drop(isStale func(ticket) bool) {
	for range a.inOrder.Len() {
		t := *a.inOrder.First()
		a.inOrder.Pop()
		if !isStale(t) {
			*a.inOrder.Push() = t
		}
	}
	a.others = slices.DeleteFunc(a.others, isStale)
	heap.Init(&a.others)
}

// ticketHeap is a container/heap. It changes through heap.Fix, since Push and Pop would allocate.
type ticketHeap []ticket

func (h ticketHeap) Len() int           { return len(h) }
func (h ticketHeap) Less(i, j int) bool { return h[i].before(h[j]) }
func (h ticketHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *ticketHeap) Push(x any)        { *h = append(*h, x.(ticket)) }

func (h *ticketHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
