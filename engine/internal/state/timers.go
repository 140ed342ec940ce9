package state

import (
	"container/heap"
	"iter"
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

// TakeRoom gives empty Timers the memory of others, whose timers must be zeroed before they are set again.
func (t *Timers[T]) TakeRoom(from *Timers[T]) {
	clear(from.heap)
	t.heap = from.heap[:0]
	*from = Timers[T]{}
}

// Stop removes a timer, if it is set.
func (t *Timers[T]) Stop(timer *Timer[T]) {
	timer.isSet = false
	if t.urgent == timer {
		t.urgent = nil
	}
	if timer.position > 0 {
		heap.Remove(&t.heap, int(timer.position-1))
	}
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

// settle puts every timer into the heap.
func (t *Timers[T]) settle() {
	if t.urgent != nil {
		t.heap.put(t.urgent)
		t.urgent = nil
	}
}

// All yields the timers that are set, in no order.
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

type timerHeap[T any] []timerPlace[T]

func (h *timerHeap[T]) put(timer *Timer[T]) {
	if at := int(timer.position - 1); at < 0 {
		heap.Push(h, timer)
	} else if (*h)[at] != timer.place() {
		(*h)[at] = timer.place()
		heap.Fix(h, at)
	}
}

func (h timerHeap[T]) Len() int           { return len(h) }
func (h timerHeap[T]) Less(i, j int) bool { return h[i].before(h[j]) }

func (h timerHeap[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].timer.position, h[j].timer.position = int32(i+1), int32(j+1)
}

func (h *timerHeap[T]) Push(x any) {
	timer := x.(*Timer[T])
	*h = append(*h, timer.place())
	timer.position = int32(len(*h))
}

func (h *timerHeap[T]) Pop() any {
	last := len(*h) - 1
	timer := (*h)[last].timer
	(*h)[last], *h, timer.position = timerPlace[T]{}, (*h)[:last], 0
	return timer
}
