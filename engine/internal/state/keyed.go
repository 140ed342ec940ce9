package state

import (
	"iter"
	"math/bits"
)

// Entry is the state of one key.
type Entry[T any] struct {
	// State of a new entry is what a deleted one left, so that its buffers are used again.
	State T

	key          []byte
	seen         int64
	older, newer *Entry[T]
	// An entry knows its hash and chains to the next in its bucket, so it leaves without a lookup. With a Go map, keys that come and go cost twice as much.
	hash  uint32
	chain *Entry[T]
}

// Key returns the encoded key, which is valid until the entry is deleted.
func (e *Entry[T]) Key() []byte { return e.key }

// Seen returns the time given to Add or the last Touch.
func (e *Entry[T]) Seen() int64 { return e.seen }

// See raises that time, and leaves the order of use as it is.
func (e *Entry[T]) See(now int64) { e.seen = max(e.seen, now) }

// Keyed maps encoded keys to state, in order of last use, and charges them to a Budget.
// Deleted entries are reused, so that keys which come and go cost no allocation.
type Keyed[T any] struct {
	budget         *Budget
	buckets        []*Entry[T] // a power of two, and no fewer than the keys
	count          int
	entryBytes     int
	oldest, newest *Entry[T]
	spare          *Entry[T]
}

// NewKeyed returns an empty Keyed.
func NewKeyed[T any](budget *Budget) *Keyed[T] {
	const sizeClass, bucketAndRounding = 16, 16
	return &Keyed[T]{budget: budget, buckets: make([]*Entry[T], 1), entryBytes: roundUp(SizeOf[Entry[T]](), sizeClass) + bucketAndRounding}
}

// KeyBytes returns what a key of that length is charged, with its entry.
func (k *Keyed[T]) KeyBytes(length int) int { return k.entryBytes + length }

// Find returns the entry for key, or nil.
func (k *Keyed[T]) Find(key []byte) *Entry[T] { return k.Get(KeyOf(key)) }

// Key is an encoded key with its hash, for one that is looked up more than once.
type Key struct {
	Bytes []byte
	hash  uint32
}

// KeyOf borrows key.
func KeyOf(key []byte) Key { return Key{key, Hash(key)} }

// Use returns the entry for key, which it adds if need be, and makes it the newest.
func (k *Keyed[T]) Use(key Key, now int64) *Entry[T] {
	e := k.Get(key)
	if e == nil {
		return k.add(key.Bytes, key.hash, now)
	}
	k.Touch(e, now)
	return e
}

// Get is Find for a Key.
func (k *Keyed[T]) Get(key Key) *Entry[T] {
	e := *k.bucket(key.hash)
	for e != nil && (e.hash != key.hash || string(e.key) != string(key.Bytes)) {
		e = e.chain
	}
	return e
}

func (k *Keyed[T]) bucket(hash uint32) **Entry[T] { return &k.buckets[hash&uint32(len(k.buckets)-1)] }

func (k *Keyed[T]) place(e *Entry[T]) {
	first := k.bucket(e.hash)
	e.chain, *first = *first, e
}

// Add copies a key that is not present, and makes it the newest.
func (k *Keyed[T]) Add(key []byte, now int64) *Entry[T] { return k.add(key, Hash(key), now) }

func (k *Keyed[T]) add(key []byte, hash uint32, now int64) *Entry[T] {
	e := k.spare
	if e == nil {
		e = new(Entry[T])
	}
	k.spare = e.older
	e.key, e.hash = append(e.key[:0], key...), hash
	k.count++
	if k.count > len(k.buckets) {
		k.buckets = make([]*Entry[T], 2*len(k.buckets))
		for other := range k.All() {
			k.place(other)
		}
	}
	k.place(e)
	k.link(e, now)
	k.budget.Keys++
	k.budget.Grow(k.KeyBytes(len(key)))
	return e
}

// Touch makes e the newest.
func (k *Keyed[T]) Touch(e *Entry[T], now int64) {
	e.seen = now
	older, newer := e.older, e.newer
	if newer == nil {
		return
	}
	if older == nil {
		k.oldest = newer
	} else {
		older.newer = newer
	}
	newer.older, e.older, e.newer = older, k.newest, nil
	k.newest.newer, k.newest = e, e
}

// Delete removes e.
func (k *Keyed[T]) Delete(e *Entry[T]) {
	link := k.bucket(e.hash)
	for *link != e {
		link = &(*link).chain
	}
	*link, e.chain = e.chain, nil
	k.count--
	k.unlink(e)
	k.budget.Keys--
	k.budget.Grow(-k.KeyBytes(len(e.key)))
	const keptBytes = 160
	if cap(e.key) > keptBytes {
		e.key = nil
	}
	e.older, e.newer, k.spare = k.spare, nil, e
}

// Recharge charges the keys to a budget that has been emptied.
func (k *Keyed[T]) Recharge() {
	k.budget.Keys += k.count
	for e := range k.All() {
		k.budget.Grow(k.KeyBytes(len(e.key)))
	}
}

// SeeAll sets the time of every key.
func (k *Keyed[T]) SeeAll(now int64) {
	for e := range k.All() {
		e.seen = now
	}
}

// Len returns the number of keys.
func (k *Keyed[T]) Len() int { return k.count }

// Shrink lets go of the room of deleted keys. There must be no others.
func (k *Keyed[T]) Shrink() { k.buckets, k.spare = make([]*Entry[T], 1), nil }

// Oldest returns the least recently used entry, or nil.
func (k *Keyed[T]) Oldest() *Entry[T] { return k.oldest }

// All yields the entries from the oldest on. The loop may delete the one it was given.
func (k *Keyed[T]) All() iter.Seq[*Entry[T]] {
	return func(yield func(*Entry[T]) bool) {
		for e := k.oldest; e != nil; {
			next := e.newer
			if !yield(e) {
				return
			}
			e = next
		}
	}
}

// Position is a place among the keys that stays where it is, however they come and go. It holds within one process.
type Position uint32

// Scan visits the entries from a position on, in the order of their hashes read backwards, until about when visit returns
// false. It returns the position of the others, or 0 at the end. That order is the same for any number of buckets.
func (k *Keyed[T]) Scan(from Position, visit func(*Entry[T]) (more bool)) Position {
	const end = 1 << 32
	step := end / uint64(len(k.buckets))
	at := uint64(from) / step * step
	for more := true; more && at < end; at += step {
		for e := *k.bucket(bits.Reverse32(uint32(at))); e != nil; e = e.chain {
			if Position(bits.Reverse32(e.hash)) >= from {
				more = visit(e) && more
			}
		}
	}
	return Position(at % end)
}

func (k *Keyed[T]) link(e *Entry[T], now int64) {
	e.seen, e.older, e.newer = now, k.newest, nil
	if k.newest == nil {
		k.oldest = e
	} else {
		k.newest.newer = e
	}
	k.newest = e
}

func (k *Keyed[T]) unlink(e *Entry[T]) {
	if e.older == nil {
		k.oldest = e.newer
	} else {
		e.older.newer = e.newer
	}
	if e.newer == nil {
		k.newest = e.older
	} else {
		e.newer.older = e.older
	}
}

// Transfer saves or restores every key, and calls each for its state.
func (k *Keyed[T]) Transfer(a *Archive, each func(*Entry[T])) {
	e := k.oldest
	for range a.Count(k.count) {
		if a.Restoring() {
			var key []byte
			a.Bytes(&key)
			e = k.Add(key, 0)
		} else {
			a.Bytes(&e.key)
		}
		a.Int(&e.seen)
		each(e)
		e = e.newer
	}
}
