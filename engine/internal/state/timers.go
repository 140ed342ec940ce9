package state

import (
	"iter"
	"math"
)

// Timer is an owner's place among Timers. Of those due at one time, the lowest Order comes first.
type Timer[T any] struct {
	Owner      T
	Due, Order int64
	position   int32 // in the heap, plus one; 0 while it is not there
	isSet      bool
}

// IsSet reports whether the timer is among Timers.
func (t *Timer[T]) IsSet() bool { return t.isSet }

// Timers gives the timer that is due first. The zero Timers is empty.
type Timers[T any] struct {
	heap timerHeap[T]
	// urgent was set earlier than all in the heap, where it may keep its old place. That spares the
	// heap the commonest moves: a row makes its key due at once, and then due as it was before.
	urgent *Timer[T]
}

// First returns that timer, or nil.
func (t *Timers[T]) First() *Timer[T] {
	if len(t.heap) == 0 || t.urgent != nil && t.urgent.place().before(t.heap[0]) {
		return t.urgent
	}
	return t.heap[0].timer
}

// Set adds a timer, or moves it.
func (t *Timers[T]) Set(timer *Timer[T], due, order int64) {
	timer.Due, timer.Order, timer.isSet = due, order, true
	if t.urgent == timer {
		t.urgent = nil
	}
	if len(t.heap) == 0 || timer.place().before(t.heap[0]) {
		timer, t.urgent = t.urgent, timer
	}
	if timer != nil {
		t.heap.put(timer)
	}
}

// Park is Set for a timer that is never due. Timers forgets it, and so spends nothing on it, until it is Set again.
func (t *Timers[T]) Park(timer *Timer[T], order int64) {
	timer.Due, timer.Order, timer.isSet = math.MaxInt64, order, true
	t.dequeue(timer)
}

// dequeue takes a timer out of the order, if it is there.
func (t *Timers[T]) dequeue(timer *Timer[T]) {
	if t.urgent == timer {
		t.urgent = nil
	}
	if timer.position > 0 {
		t.heap.remove(int(timer.position - 1))
	}
}

// TakeRoom gives empty Timers the memory of others, whose timers must be zeroed before they are set again.
func (t *Timers[T]) TakeRoom(from *Timers[T]) {
	clear(from.heap)
	t.heap = from.heap[:0]
	*from = Timers[T]{}
}

// Stop removes a timer, if it is set.
func (t *Timers[T]) Stop(timer *Timer[T]) {
	timer.isSet = false
	t.dequeue(timer)
}

// Transfer saves or restores one timer.
func (t *Timers[T]) Transfer(a *Archive, timer *Timer[T]) {
	isSet := timer.isSet
	a.Bool(&isSet)
	if !isSet {
		return
	}
	a.Int(&timer.Due)
	a.Int(&timer.Order)
	if a.Restoring() {
		t.Set(timer, timer.Due, timer.Order)
	}
}

// settle puts the urgent timer into the heap.
func (t *Timers[T]) settle() {
	if t.urgent != nil {
		t.heap.put(t.urgent)
		t.urgent = nil
	}
}

// All yields the timers that are set and not parked, in no order.
func (t *Timers[T]) All() iter.Seq[*Timer[T]] {
	t.settle()
	return func(yield func(*Timer[T]) bool) {
		for i := 0; i < len(t.heap) && yield(t.heap[i].timer); i++ {
		}
	}
}

// TransferAll saves or restores timers that nothing else holds, and calls each for every owner.
func (t *Timers[T]) TransferAll(a *Archive, each func(*T)) {
	t.settle()
	for i := range a.Count(len(t.heap)) {
		timer := new(Timer[T])
		if !a.Restoring() {
			timer = t.heap[i].timer
		}
		t.Transfer(a, timer)
		each(&timer.Owner)
	}
}

// timerPlace repeats a timer's time, so that ordering places touches no timer.
type timerPlace[T any] struct {
	due, order int64
	timer      *Timer[T]
}

func (t *Timer[T]) place() timerPlace[T] { return timerPlace[T]{t.Due, t.Order, t} }

func (p timerPlace[T]) before(other timerPlace[T]) bool {
	return p.due < other.due || p.due == other.due && p.order < other.order
}

// timerHeap is a binary heap, without the dynamic calls of container/heap.
type timerHeap[T any] []timerPlace[T]

func (h *timerHeap[T]) put(timer *Timer[T]) {
	if at := int(timer.position - 1); at < 0 {
		*h = append(*h, timerPlace[T]{})
		h.sift(timer.place(), len(*h)-1)
	} else if (*h)[at] != timer.place() {
		h.sift(timer.place(), at)
	}
}

func (h *timerHeap[T]) remove(at int) {
	last := len(*h) - 1
	moved := (*h)[last]
	(*h)[at].timer.position = 0
	(*h)[last], *h = timerPlace[T]{}, (*h)[:last]
	if at < last {
		h.sift(moved, at)
	}
}

// sift puts p at an index, or as far below or above it as the order demands.
func (h timerHeap[T]) sift(p timerPlace[T], at int) {
	for child := 2*at + 1; child < len(h); child = 2*at + 1 {
		if child+1 < len(h) && h[child+1].before(h[child]) {
			child++
		}
		if !h[child].before(p) {
			break
		}
		h.set(at, h[child])
		at = child
	}
	for at > 0 && p.before(h[(at-1)/2]) {
		h.set(at, h[(at-1)/2])
		at = (at - 1) / 2
	}
	h.set(at, p)
}

func (h timerHeap[T]) set(at int, p timerPlace[T]) { h[at], p.timer.position = p, int32(at+1) }
