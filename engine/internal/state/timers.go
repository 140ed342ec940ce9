package state

import "container/heap"

// Timer is an owner's place among Timers. Of those due at one time, the lowest Order comes first.
type Timer[T any] struct {
	Owner      T
	Due, Order int64
	position   int // in the heap, plus one; 0 while it is not set
}

// IsSet reports whether the timer is among Timers.
func (t *Timer[T]) IsSet() bool { return t.position > 0 }

// Timers gives the timer that is due first. The zero Timers is empty.
type Timers[T any] struct{ heap timerHeap[T] }

// First returns that timer, or nil.
func (t *Timers[T]) First() *Timer[T] {
	if len(t.heap) == 0 {
		return nil
	}
	return t.heap[0]
}

// Set adds a timer, or moves it.
func (t *Timers[T]) Set(timer *Timer[T], due, order int64) {
	moves := timer.Due != due || timer.Order != order
	if timer.Due, timer.Order = due, order; !timer.IsSet() {
		heap.Push(&t.heap, timer)
	} else if moves {
		heap.Fix(&t.heap, timer.position-1)
	}
}

// Stop removes a timer, if it is set.
func (t *Timers[T]) Stop(timer *Timer[T]) {
	if timer.IsSet() {
		heap.Remove(&t.heap, timer.position-1)
	}
}

// Transfer saves or restores one timer.
func (t *Timers[T]) Transfer(a *Archive, timer *Timer[T]) {
	isSet := timer.IsSet()
	if a.Bool(&isSet); !isSet {
		return
	}
	a.Int(&timer.Due)
	a.Int(&timer.Order)
	t.Set(timer, timer.Due, timer.Order)
}

// TransferAll saves or restores timers that nothing else holds, and calls each for every owner.
func (t *Timers[T]) TransferAll(a *Archive, each func(*T)) {
	for i := range a.Count(len(t.heap)) {
		timer := new(Timer[T])
		if !a.Restoring() {
			timer = t.heap[i]
		}
		t.Transfer(a, timer)
		each(&timer.Owner)
	}
}

type timerHeap[T any] []*Timer[T]

func (h timerHeap[T]) Len() int { return len(h) }

func (h timerHeap[T]) Less(i, j int) bool {
	return h[i].Due < h[j].Due || h[i].Due == h[j].Due && h[i].Order < h[j].Order
}

func (h timerHeap[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].position, h[j].position = i+1, j+1
}

func (h *timerHeap[T]) Push(x any) {
	timer := x.(*Timer[T])
	*h = append(*h, timer)
	timer.position = len(*h)
}

func (h *timerHeap[T]) Pop() any {
	last := len(*h) - 1
	timer := (*h)[last]
	(*h)[last], *h, timer.position = nil, (*h)[:last], 0
	return timer
}
