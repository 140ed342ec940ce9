package window

import (
	"iter"
	"math"

	"github.com/weirsql/weir/engine/internal/state"
)

// entry is one key of a time window. A gateway holds very many, so it takes 64 bytes, and refers to others by number.
type entry struct {
	State track
	// seen is the position of the latest row, where keys may rest.
	seen int64
	// newer is the entry that was added next. chain is the next in the same bucket, or among the spare entries.
	newer, chain entryID
}

// entryID numbers the entries from 1. 0 stands for none.
type entryID int32

// keyPlace is the length of a key and, above that, the index of its slot among those of that length.
type keyPlace uint32

const (
	lengthBits   = 6
	mostKeySlots = 1 << (32 - lengthBits)
	// inAnnex is the place of a key that is too long for a slot, and nowhere that of an entry which has been deleted.
	inAnnex keyPlace = 1<<lengthBits - 1
	nowhere keyPlace = math.MaxUint32
)

func (p keyPlace) length() int   { return int(p & inAnnex) }
func (p keyPlace) index() uint32 { return uint32(p >> lengthBits) }

// pageEntries makes a page 512 bytes. Go puts a header on any larger object that has pointers, and rounds that up.
const pageEntries = 8

// tracks maps encoded keys to their entries, in the order in which they were added, and charges them to a budget.
// It is a state.Keyed of half the size, which has no order of use.
type tracks struct {
	budget  *state.Budget
	pages   []*[pageEntries]entry
	buckets []entryID
	keys    []state.Slots // by length
	// count is that of the keys, and made that of the entries in the pages.
	count, made int
	// The list from oldest to newest still has so many deleted entries, which become spare at the next sweep.
	oldest, newest, spare entryID
	deleted               int
	annexes               []*annex // spare ones
}

func newTracks(budget *state.Budget) *tracks {
	return &tracks{budget: budget, buckets: make([]entryID, 1)}
}

func (t *tracks) at(id entryID) *entry {
	index := uint32(id - 1)
	return &t.pages[index/pageEntries][index%pageEntries]
}

// Len returns the number of keys.
func (t *tracks) Len() int { return t.count }

// KeyBytes returns what a key of that length is charged, with its entry. The span inside the entry is charged as any other.
func (t *tracks) KeyBytes(length int) int {
	const entryBytes, pageAndBucket, slice = 64, 4, 24
	bytes := entryBytes + pageAndBucket - spanBytes + length
	if length >= inAnnex.length() {
		bytes += annexBytes + slice
	}
	return bytes
}

// Key returns an entry's key, which is valid until the entry is deleted.
func (t *tracks) Key(e *entry) []byte {
	place := e.State.key
	if place == inAnnex {
		return *e.State.longKey
	}
	length := place.length()
	return t.keys[length].At(place.index(), max(length, state.SmallestSlot))[:length]
}

// bucketOf keeps the order of hashes, whatever the number of buckets.
func (t *tracks) bucketOf(hash uint32) int { return int(uint64(hash) * uint64(len(t.buckets)) >> 32) }

func (t *tracks) bucket(key []byte) *entryID { return &t.buckets[t.bucketOf(state.Hash(key))] }

// Find returns the entry for key, or nil.
func (t *tracks) Find(key []byte) *entry {
	for id := *t.bucket(key); id != 0; {
		e := t.at(id)
		if string(t.Key(e)) == string(key) {
			return e
		}
		id = e.chain
	}
	return nil
}

// FindText is Find for the key that state.AppendShortText makes of a text.
func (t *tracks) FindText(text string) *entry {
	for id := t.buckets[t.bucketOf(state.HashText(text))]; id != 0; {
		e := t.at(id)
		if state.IsTextKey(t.Key(e), text) {
			return e
		}
		id = e.chain
	}
	return nil
}

// Add copies a key that is not present. The track of the new entry is what a deleted one left.
func (t *tracks) Add(key []byte, seen int64) *entry {
	t.makeRoom()
	id := t.spare
	e := t.at(id)
	t.spare = e.chain
	t.storeKey(&e.State, key)
	first := t.bucket(key)
	e.seen, e.newer, e.chain, *first = seen, 0, *first, id
	e.State.alarm = unarmed(id)
	if t.newest == 0 {
		t.oldest = id
	} else {
		t.at(t.newest).newer = id
	}
	t.newest = id
	t.count++
	t.budget.Keys++
	t.budget.Grow(t.KeyBytes(len(key)))
	return e
}

// makeRoom sees to it that there is a spare entry, and enough buckets.
func (t *tracks) makeRoom() {
	const sweptShare, fewBuckets = 8, 1 << 14
	if t.deleted > t.count/sweptShare {
		t.sweep()
	}
	if t.spare == 0 {
		if t.made%pageEntries == 0 {
			t.pages = append(t.pages, new([pageEntries]entry))
		}
		t.made++
		t.spare = entryID(t.made)
	}
	switch buckets := len(t.buckets); {
	case buckets < fewBuckets && 2*t.count >= buckets:
		t.rehash(2 * buckets)
	case t.count > buckets+buckets/2: // many keys save memory, at the cost of a longer search
		t.rehash(t.count)
	}
}

func (t *tracks) sweep() {
	link := &t.oldest
	t.newest, t.deleted = 0, 0
	for id := *link; id != 0; id = *link {
		if e := t.at(id); e.State.key == nowhere {
			*link, e.chain, t.spare = e.newer, t.spare, id
		} else {
			link, t.newest = &e.newer, id
		}
	}
}

func (t *tracks) rehash(buckets int) {
	t.buckets = make([]entryID, buckets)
	for id := t.oldest; id != 0; id = t.at(id).newer {
		if e := t.at(id); e.State.key != nowhere {
			first := t.bucket(t.Key(e))
			e.chain, *first = *first, id
		}
	}
}

func (t *tracks) storeKey(k *track, key []byte) {
	length := len(key)
	for len(t.keys) <= min(length, inAnnex.length()-1) {
		t.keys = append(t.keys, state.Slots{})
	}
	if length >= inAnnex.length() || t.keys[length].Len() == mostKeySlots {
		a := t.annexOf(k)
		if a.longKey == nil {
			a.longKey = new([]byte)
		}
		k.key, *a.longKey = inAnnex, append((*a.longKey)[:0], key...)
		return
	}
	const checkedEvery = 4096
	slots, size := &t.keys[length], max(length, state.SmallestSlot)
	if slots.Len() == slots.Cap() && slots.Cap()%checkedEvery == 0 {
		t.dropUnusedLengths()
	}
	index := slots.Take(size)
	copy(slots.At(index, size), key)
	k.key = keyPlace(index<<lengthBits | uint32(length))
}

// dropUnusedLengths lets go of the slots of lengths that no key has, if the keys have moved on to others.
func (t *tracks) dropUnusedLengths() {
	room := 0
	for i := range t.keys {
		room += t.keys[i].Cap()
	}
	const wastedShare, worthFreeing = 3, 4096
	for i := range t.keys {
		if room > wastedShare*t.made+worthFreeing && t.keys[i].Len() == 0 {
			t.keys[i] = state.Slots{}
		}
	}
}

// Delete removes an entry that has no spans.
func (t *tracks) Delete(e *entry) {
	k, key := &e.State, t.Key(e)
	link := t.bucket(key)
	for t.at(*link) != e {
		link = &t.at(*link).chain
	}
	*link = e.chain
	const keptBytes = 160
	if k.key != inAnnex {
		t.keys[len(key)].Free(k.key.index(), max(len(key), state.SmallestSlot))
	} else if cap(key) > keptBytes {
		*k.longKey = nil
	}
	k.key = nowhere
	t.releaseAnnex(k)
	t.count--
	t.deleted++
	t.budget.Keys--
	t.budget.Grow(-t.KeyBytes(len(key)))
}

// Recharge charges the keys to a budget that has been emptied.
func (t *tracks) Recharge() {
	t.budget.Keys += t.count
	for e := range t.All() {
		t.budget.Grow(t.KeyBytes(len(t.Key(e))))
	}
}

// All yields the entries from the oldest on. The loop may delete them.
func (t *tracks) All() iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for id := t.oldest; id != 0; id = t.at(id).newer {
			if e := t.at(id); e.State.key != nowhere && !yield(e) {
				return
			}
		}
	}
}

// Scan is that of state.Keyed, in the order of the hashes.
func (t *tracks) Scan(from state.Position, visit func(*entry) (more bool)) state.Position {
	bucket, count := t.bucketOf(uint32(from)), uint64(len(t.buckets))
	for more := true; more && bucket < len(t.buckets); bucket++ {
		for id := t.buckets[bucket]; id != 0; id = t.at(id).chain {
			if e := t.at(id); state.Position(state.Hash(t.Key(e))) >= from {
				more = visit(e) && more
			}
		}
	}
	return state.Position((uint64(bucket)<<32 + count - 1) / count) // the lowest hash of that bucket, which wraps to 0 at the end
}

// Transfer saves or restores every key as state.Keyed does, and calls each for its state.
func (t *tracks) Transfer(a *state.Archive, each func(*entry)) {
	var key []byte
	next := t.oldest
	for range a.Count(t.count) {
		var e *entry
		if a.Restoring() {
			a.Bytes(&key)
			e = t.Add(key, 0)
		} else {
			for e == nil || e.State.key == nowhere {
				e = t.at(next)
				next = e.newer
			}
			key = t.Key(e)
			a.Bytes(&key)
		}
		a.Int(&e.seen)
		each(e)
	}
}
