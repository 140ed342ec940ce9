package state

// Ring is a queue whose elements move only when it grows. It does not clear those that have left. The zero Ring is empty.
type Ring[T any] struct {
	items       []T
	head, count int
}

// Len returns the number of elements.
func (r *Ring[T]) Len() int { return r.count }

// First returns the oldest element. There must be one.
func (r *Ring[T]) First() *T { return &r.items[r.head] }

// Pop removes that element.
func (r *Ring[T]) Pop() {
	r.count--
	r.head++
	if r.head == len(r.items) {
		r.head = 0
	}
}

// Push adds an element at the end, and returns it for the caller to set.
func (r *Ring[T]) Push() *T {
	if r.count == len(r.items) {
		r.grow()
	}
	at := r.head + r.count
	if at >= len(r.items) {
		at -= len(r.items)
	}
	r.count++
	return &r.items[at]
}

// grow adds a quarter, so that the heap stays close to what is charged.
func (r *Ring[T]) grow() {
	items := make([]T, r.count+r.count/4+4)
	copy(items[copy(items, r.items[r.head:]):], r.items[:r.head])
	r.items, r.head = items, 0
}
