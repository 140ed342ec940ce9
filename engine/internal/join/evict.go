package join

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// lossBuckets bounds what is remembered of evicted rows. Keys that share a bucket share the doubt.
const lossBuckets = 4096

// losses remembers how late a side's missing rows can be, so that their absence is never taken for "no match".
type losses struct {
	// evicted is in order of bucket.
	evicted []loss
	// upstream is the latest time of a row, of any key, that an earlier operator may have failed to give.
	upstream int64
}

var noLosses = losses{upstream: flow.Dawn}

// loss is the latest time evicted among the keys that hash to one bucket.
type loss struct{ bucket, time int64 }

func (l *losses) find(key []byte) (bucket int64, at int, found bool) {
	bucket = int64(crc32.ChecksumIEEE(key) % lossBuckets)
	at, found = slices.BinarySearchFunc(l.evicted, bucket, func(e loss, bucket int64) int { return cmp.Compare(e.bucket, bucket) })
	return bucket, at, found
}

func (l *losses) note(key []byte, t int64) {
	if bucket, at, found := l.find(key); found {
		l.evicted[at].time = max(l.evicted[at].time, t)
	} else {
		l.evicted = slices.Insert(l.evicted, at, loss{bucket, t})
	}
}

// since reports whether a row of this key, at or after t, may be missing.
func (l *losses) since(key []byte, t int64) bool {
	return max(l.upstream, l.latestEvicted(key)) >= max(t, flow.Dawn+1)
}

// latestEvicted returns the latest time that an evicted row of this key may have had, or Dawn.
func (l *losses) latestEvicted(key []byte) int64 {
	if _, at, found := l.find(key); found {
		return l.evicted[at].time
	}
	return flow.Dawn
}

func (l *losses) transfer(a *state.Archive) {
	a.Int(&l.upstream)
	state.List(a, &l.evicted, func(e *loss) {
		a.Int(&e.bucket)
		a.Int(&e.time)
	})
}

func (s *side) hasTooManyKeys() bool {
	return s.join.ctx.JoinKeys > 0 && s.keys.Len() > s.join.ctx.JoinKeys
}

// isPastLimit reports whether the side holds more than a limit of its own allows.
func (s *side) isPastLimit() bool {
	return s.hasTooManyKeys() || s.join.ctx.JoinRows > 0 && s.rows > s.join.ctx.JoinRows
}

// keepWithinLimits evicts one row of the first side that is past a limit.
func (j *Streams) keepWithinLimits() {
	s := j.sides[Left]
	if !s.isPastLimit() {
		s = s.other
	}
	if s.hasTooManyKeys() {
		s.evict(s.keys.Oldest(), "joinMaxKeys")
	} else {
		s.evict(s.oldest().entry, "joinMaxRows")
	}
}

func (s *side) lastUse() int64 {
	if s.rows == 0 {
		return flow.Never
	}
	return s.keys.Oldest().Seen()
}

// LastUse implements flow.Evictor.
func (j *Streams) LastUse() int64 { return min(j.sides[Left].lastUse(), j.sides[Right].lastUse()) }

// Evict implements flow.Evictor.
func (j *Streams) Evict() {
	s := j.sides[Left]
	if s.other.lastUse() < s.lastUse() {
		s = s.other
	}
	s.evict(s.keys.Oldest(), "maxKeys or maxStateBytes")
}

// evict drops the first row of a key before its time.
func (s *side) evict(e *entry, limit string) {
	row := &e.State.All()[0]
	s.evicted++
	s.losses.note(e.Key(), row.time)
	switch {
	case s.join.spec.Batch:
		s.lose(row, "the batch passes the limit of "+limit+", so its results are incomplete")
	case s.owesResult(row):
		s.lose(row, "this row was evicted at the limit of "+limit+", before it was known whether it has a match")
	}
	s.removeFirst(e)
}

// lose rejects a row whose result cannot be known.
func (s *side) lose(row *stored, why string) {
	s.join.ctx.RejectResult(flow.Reject(flow.StateFull, fmt.Errorf("%s: %s", s.join.spec.Name, why)), s.join.describe(s.index, row.data))
	s.signalLoss(row.time, row.time)
}

// signalLoss tells later operators that the results of this side's rows from one time to another are missing.
func (s *side) signalLoss(from, to int64) {
	s.join.next.Signal(flow.Signal{Kind: flow.Loss, From: from, Time: value.AddClamped(to, max(0, s.reach))})
}

// signalLostPairs tells later operators if a row that has just arrived may have had a partner among the evicted.
// An evicted row costs no pair until then.
func (s *side) signalLostPairs(key []byte, t int64) {
	latest := s.other.losses.latestEvicted(key)
	if latest != flow.Dawn && latest >= value.AddClamped(t, s.from) {
		s.join.next.Signal(flow.Signal{Kind: flow.Loss, From: t, Time: max(t, min(latest, value.AddClamped(t, s.reach)))})
	}
}
