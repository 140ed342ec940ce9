package state

import (
	"iter"
	"math/bits"
	"unsafe"
)

// Entry is the state of one key.
type Entry[T any] struct {
	// State of a new entry is what a deleted one left, so that its buffers are used again.
	State T

	// The key lies in short or, if it does not fit there, in long.
	short      shortKey
	size, hash uint32
	// An entry knows its hash and chains to the next in its bucket, so it leaves without a lookup. With a Go map, keys that come and go cost twice as much.
	chain        *Entry[T]
	seen         int64
	older, newer *Entry[T]
	long         *byte
}

// Key returns the encoded key, which is valid until the entry is deleted.
func (e *Entry[T]) Key() []byte {
	if e.size > shortKeyBytes {
		return unsafe.Slice(e.long, e.size)
	}
	return e.short[:e.size:e.size]
}

// setLongKey copies a key that is not short. It reuses the room of the entry's last key, if that was about as long.
func (e *Entry[T]) setLongKey(key []byte) {
	const granule = 8
	if room := roundUp(len(key), granule); e.long == nil || room != roundUp(int(e.size), granule) {
		e.long = unsafe.SliceData(make([]byte, room))
	}
	copy(unsafe.Slice(e.long, len(key)), key)
}

// Seen returns the time given to Add or the last Touch.
func (e *Entry[T]) Seen() int64 { return e.seen }

// See raises that time, and leaves the order of use as it is.
func (e *Entry[T]) See(now int64) { e.seen = max(e.seen, now) }

// Keyed maps encoded keys to state, in order of last use, and charges them to a Budget.
// Deleted entries are reused, so that keys which come and go cost no allocation.
type Keyed[T any] struct {
	budget         *Budget
	buckets        []*Entry[T] // a power of two, and at least twice the keys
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

// Use returns the entry for key, which it adds if need be, and makes it the newest.
func (k *Keyed[T]) Use(key *Key, now int64) *Entry[T] {
	e := k.Get(key)
	if e == nil {
		return k.AddKey(key, now)
	}
	k.Touch(e, now)
	return e
}

// Get is Find for a key that has been hashed.
func (k *Keyed[T]) Get(key *Key) *Entry[T] {
	if key.size > shortKeyBytes {
		return k.getLong(key)
	}
	low, high := key.short.words()
	for e := *k.bucket(key.hash); e != nil; e = e.chain {
		if l, h := e.short.words(); l == low && h == high && e.size == key.size {
			return e
		}
	}
	return nil
}

func (k *Keyed[T]) getLong(key *Key) *Entry[T] {
	e := *k.bucket(key.hash)
	for e != nil && (e.hash != key.hash || string(e.Key()) != string(key.buffer)) {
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
func (k *Keyed[T]) Add(key []byte, now int64) *Entry[T] { return k.AddKey(KeyOf(key), now) }

// AddKey is Add for a Key.
func (k *Keyed[T]) AddKey(key *Key, now int64) *Entry[T] {
	e := k.spare
	if e == nil {
		e = new(Entry[T])
	}
	k.spare = e.older
	if key.size > shortKeyBytes {
		e.setLongKey(key.buffer)
	} else if e.long != nil {
		e.long = nil
	}
	e.short.setWords(key.short.words())
	e.size, e.hash = key.size, key.hash
	k.count++
	if 2*k.count > len(k.buckets) {
		k.grow()
	}
	k.place(e)
	k.link(e, now)
	k.budget.Keys++
	k.budget.Grow(k.KeyBytes(int(key.size)))
	return e
}

func (k *Keyed[T]) grow() {
	k.buckets = make([]*Entry[T], 2*len(k.buckets))
	for e := range k.All() {
		k.place(e)
	}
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
	k.budget.Grow(-k.KeyBytes(int(e.size)))
	const keptBytes = 160
	if e.size > keptBytes {
		e.long, e.size = nil, 0
	}
	e.older, e.newer, k.spare = k.spare, nil, e
}

// Recharge charges the keys to a budget that has been emptied.
func (k *Keyed[T]) Recharge() {
	k.budget.Keys += k.count
	for e := range k.All() {
		k.budget.Grow(k.KeyBytes(int(e.size)))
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
			key := e.Key()
			a.Bytes(&key)
		}
		a.Int(&e.seen)
		each(e)
		e = e.newer
	}
}
