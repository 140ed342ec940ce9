package state

import "slices"

// Deque is a list whose first element is cheap to remove, and that reuses its room. The zero Deque is empty.
type Deque[T any] struct {
	items []T
	head  int
}

// DequeOf returns a Deque with a copy of some elements.
func DequeOf[T any](elements []T) *Deque[T] { return &Deque[T]{items: slices.Clone(elements)} }

// DequeIn returns an empty Deque whose elements lie in room, which must be zero, until they outgrow it.
func DequeIn[T any](room []T) Deque[T] { return Deque[T]{items: room[:0]} }

// All returns the elements, which are valid until the next change.
func (d *Deque[T]) All() []T { return d.items[d.head:] }

// Append adds an element at the end.
func (d *Deque[T]) Append(element T) {
	*d.Push() = element
}

// Push adds a zero element at the end, and returns it.
func (d *Deque[T]) Push() *T {
	if len(d.items) == cap(d.items) {
		d.makeRoom()
	}
	d.items = d.items[:len(d.items)+1] // whatever removes an element clears its room
	return &d.items[len(d.items)-1]
}

// makeRoom uses the room of removed elements if there is enough to pay for moving the others, and else grows.
func (d *Deque[T]) makeRoom() {
	const quickerOneByOne = 4
	switch all := d.All(); {
	case d.head == 0 || d.head < len(all)/8:
		d.items = grown(all, max(1, len(all)/4))
	case len(all) > quickerOneByOne:
		d.items = slices.Delete(d.items, 0, d.head)
	default:
		var gone T
		for i := range all {
			d.items[i] = all[i]
			all[i] = gone
		}
		d.items = d.items[:len(all)]
	}
	d.head = 0
}

// Trim lets go of the room of removed elements.
func (d *Deque[T]) Trim() { d.items, d.head = slices.Clone(d.All()), 0 }

// Insert adds an element at an index of All.
func (d *Deque[T]) Insert(at int, element T) {
	const fewEnoughToMove = 64
	length := len(d.All())
	if at == length {
		d.Append(element)
		return
	}
	if length < fewEnoughToMove || at > length/2 {
		if len(d.items) == cap(d.items) {
			d.makeRoom()
		}
		d.items = slices.Insert(d.items, d.head+at, element)
		return
	}
	// Move the shorter part, so that rows which come newest first cost no more than rows in order.
	if d.head == 0 {
		d.items, d.head = append(make([]T, length/2, 2*length), d.items...), length/2
	}
	d.head--
	copy(d.items[d.head:], d.items[d.head+1:][:at])
	d.items[d.head+at] = element
}

// Remove deletes the element at an index of All.
func (d *Deque[T]) Remove(at int) {
	if at > 0 {
		d.items = slices.Delete(d.items, d.head+at, d.head+at+1)
		return
	}
	d.Drop(1)
}

// Drop removes the first n elements.
func (d *Deque[T]) Drop(n int) {
	zero(d.items[d.head : d.head+n])
	d.head += n
	if d.head < len(d.items) {
		return
	}
	d.items, d.head = d.items[:0], 0
	const keptElements = 256
	if cap(d.items) > keptElements {
		d.items = nil
	}
}

// Truncate keeps the first n elements.
func (d *Deque[T]) Truncate(n int) {
	zero(d.items[d.head+n:])
	d.items = d.items[:d.head+n]
}

// zero is clear for a few elements, where its calls would cost more than the work. Counting down keeps the compiler from making them.
func zero[T any](elements []T) {
	var gone T
	for i := len(elements) - 1; i >= 0; i-- {
		elements[i] = gone
	}
}

// Transfer saves or restores the elements, by calling each for every one.
func (d *Deque[T]) Transfer(a *Archive, each func(*T)) {
	elements := d.All()
	List(a, &elements, each)
	if a.Restoring() {
		d.items = elements
	}
}
