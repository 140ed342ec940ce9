package window

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// Snapshots depend on these, and on the hash. Together they bound a ledger at about 200 KiB, which is not charged.
const (
	mostRecords = 2048
	mostFilters = 3
	filterShift = 18
	filterBits  = 1 << filterShift
	filterTries = 3
)

// ledger remembers which keys have lost rows, and when, without holding the keys.
//
// The first keys have a record each. Further ones go into a Bloom filter for each period of time.
// So it may name a key that has lost nothing, but never misses one that has.
// Its methods take a horizon, before which no loss matters any more.
type ledger struct {
	records []record // in order of hash
	filters []filter // in order of period
	period  int64
	// No record's loss ends before earliest, and no loss at all after latest.
	earliest, latest int64
}

// record is what one key has lost.
type record struct {
	hash uint64
	loss
	// rows counts the losses, or is uncounted.
	rows int64
}

const uncounted = -1

// filter holds the keys whose losses end in the period that begins at start, or in an earlier one that has no filter left.
type filter struct {
	start int64
	loss
	bits []byte
	// keys counts those that set a bit.
	keys int64
}

func newLedger(period int64) ledger {
	return ledger{period: period, earliest: flow.Dawn, latest: flow.Dawn}
}

func (l *ledger) isEmpty() bool { return len(l.records)+len(l.filters) == 0 }

func (l *ledger) clear() { *l = newLedger(l.period) }

// keys returns about how many it remembers.
func (l *ledger) keys() int64 {
	keys := int64(len(l.records))
	for _, f := range l.filters {
		keys += f.keys
	}
	return keys
}

// expire lets go of what is cheap to find among the losses before the horizon.
func (l *ledger) expire(horizon int64) {
	if l.latest < horizon {
		l.clear()
	}
	l.filters = slices.DeleteFunc(l.filters, func(f filter) bool { return f.to < horizon })
}

func (l *ledger) find(hash uint64) (at int, found bool) {
	return slices.BinarySearchFunc(l.records, hash, func(r record, hash uint64) int { return cmp.Compare(r.hash, hash) })
}

// note remembers a key's loss.
func (l *ledger) note(key []byte, lost loss, horizon int64) {
	l.expire(horizon)
	l.earliest, l.latest = min(l.earliest, lost.to), max(l.latest, lost.to)
	hash := xxhash.Sum64(key)
	at, found := l.find(hash)
	if found && l.records[at].to >= horizon {
		r := &l.records[at]
		r.loss = r.union(lost)
		if r.rows != uncounted {
			r.rows++
		}
		return
	}
	fresh := record{hash, lost, 1}
	if slices.ContainsFunc(l.filters, func(f filter) bool { return f.has(hash) }) {
		fresh.rows = uncounted
	}
	switch {
	case found:
		l.records[at] = fresh
	case l.makeRoom(horizon):
		at, _ = l.find(hash)
		l.records = slices.Insert(l.records, at, fresh)
	default:
		l.filterFor(lost).add(hash)
	}
}

// makeRoom reports whether another record fits.
func (l *ledger) makeRoom(horizon int64) bool {
	if len(l.records) == mostRecords && l.earliest < horizon {
		l.records = slices.DeleteFunc(l.records, func(r record) bool { return r.to < horizon })
		l.earliest = horizon
	}
	return len(l.records) < mostRecords
}

// filterFor returns the filter of a loss's period, which it makes cover the loss.
func (l *ledger) filterFor(lost loss) *filter {
	start := value.FloorTo(max(lost.to, flow.Dawn+l.period), l.period)
	at, found := slices.BinarySearchFunc(l.filters, start, func(f filter, start int64) int { return cmp.Compare(f.start, start) })
	switch {
	case found || at == 0 && len(l.filters) == mostFilters:
	case len(l.filters) < mostFilters:
		l.filters = slices.Insert(l.filters, at, filter{start: start, loss: lost, bits: make([]byte, filterBits/8)})
	default:
		l.filters[1].absorb(&l.filters[0])
		l.filters = slices.Delete(l.filters, 0, 1)
		return l.filterFor(lost)
	}
	f := &l.filters[at]
	f.loss = f.union(lost)
	return f
}

// recall appends what a key may have lost since the horizon. It also counts those losses, or returns uncounted.
func (l *ledger) recall(dst []loss, key []byte, horizon int64) (_ []loss, rows int64) {
	if l.isEmpty() {
		return dst, 0
	}
	hash := xxhash.Sum64(key)
	for _, f := range l.filters {
		if f.to >= horizon && f.has(hash) {
			dst, rows = append(dst, f.loss), uncounted
		}
	}
	if at, found := l.find(hash); found && l.records[at].to >= horizon {
		return append(dst, l.records[at].loss), l.records[at].rows
	}
	return dst, rows
}

// remove drops a key's record, once the key itself carries what that says. The filters cannot forget it.
func (l *ledger) remove(key []byte) {
	if len(l.records) == 0 {
		return
	}
	if at, found := l.find(xxhash.Sum64(key)); found {
		l.records = slices.Delete(l.records, at, at+1)
	}
}

func (l *ledger) transfer(a *state.Archive) {
	a.Int(&l.latest)
	state.List(a, &l.records, func(r *record) {
		hash := int64(r.hash)
		a.Int(&hash)
		r.hash = uint64(hash)
		r.transfer(a)
		a.Int(&r.rows)
	})
	state.List(a, &l.filters, func(f *filter) {
		a.Int(&f.start)
		f.transfer(a)
		a.Int(&f.keys)
		a.Bytes(&f.bits)
		if len(f.bits) != filterBits/8 {
			a.Fail(state.ErrDamaged)
		}
	})
}

// bitOf returns where the nth of a hash's bits lies in a filter.
func bitOf(hash uint64, nth int) (index uint64, mask byte) {
	bit := hash >> (nth * filterShift) % filterBits
	return bit / 8, 1 << (bit % 8)
}

func (f *filter) has(hash uint64) bool {
	for nth := range filterTries {
		if index, mask := bitOf(hash, nth); f.bits[index]&mask == 0 {
			return false
		}
	}
	return true
}

func (f *filter) add(hash uint64) {
	if !f.has(hash) {
		f.keys++
	}
	for nth := range filterTries {
		index, mask := bitOf(hash, nth)
		f.bits[index] |= mask
	}
}

func (f *filter) absorb(other *filter) {
	f.loss, f.keys = f.union(other.loss), f.keys+other.keys
	for i, bits := range other.bits {
		f.bits[i] |= bits
	}
}
