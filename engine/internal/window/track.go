package window

import (
	"math"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
)

// span is a half-open stretch of time that holds rows of one key: a pane or a session.
// A long sliding window has very many, so it is small: keys.startOf gives its start.
type span struct {
	// These are the halves of its end. An int64 would be padded.
	low, high uint32
	cell      aggregate.Cell
}

func newSpan(end int64, cell aggregate.Cell) span { return span{uint32(end), uint32(end >> 32), cell} }

func (s span) end() int64 { return int64(s.high)<<32 | int64(s.low) }

// track is one key's spans, which are disjoint and in order, and its timer.
type track struct {
	*annex // nil for a key that needs none
	// next is the end of the next window to fire, or Never.
	next int64
	// due is never later than the track's next work. It may be earlier: a session grows without touching its timer.
	due int64
	// only is the span of a key that has one. Its cell is Empty while the key has none, and listed while it has more.
	only     [1]span
	alarm    timerPlace
	reserved state.Reservation
	key      keyPlace
}

const listed aggregate.Cell = math.MaxInt32

// annex is what most keys of most queries do without.
type annex struct {
	list    state.Deque[span]
	*extras // nil in a query that needs none
	longKey *[]byte
}

// annexOf returns a key's annex, which it gives the key if need be.
func (t *tracks) annexOf(k *track) *annex {
	switch last := len(t.annexes) - 1; {
	case k.annex != nil:
	case last >= 0:
		k.annex, t.annexes = t.annexes[last], t.annexes[:last]
	default:
		k.annex = new(annex)
	}
	return k.annex
}

// releaseAnnex takes back the annex of a key with at most one span, unless it holds something else.
func (t *tracks) releaseAnnex(k *track) {
	if k.annex != nil && k.extras == nil && k.key != inAnnex {
		k.annex, t.annexes = nil, append(t.annexes, k.annex)
	}
}

// insertSpan adds one at an index of the key's spans.
func (t *tracks) insertSpan(k *track, at int, s span) {
	if k.only[0].cell == aggregate.Empty {
		k.only[0] = s
		return
	}
	if k.only[0].cell != listed {
		t.annexOf(k).list.Append(k.only[0])
		k.only[0].cell = listed
	}
	k.list.Insert(at, s)
}

// removeSpan deletes the one at an index of the key's spans.
func (t *tracks) removeSpan(k *track, at int) {
	if k.only[0].cell != listed {
		k.only[0] = span{}
		return
	}
	k.list.Remove(at)
	if rest := k.list.All(); len(rest) == 1 {
		k.only[0] = rest[0]
		k.list.Remove(0)
		t.releaseAnnex(k)
	}
}

// extras is what only some queries keep for a key.
type extras struct {
	folds folds
	// foldGrowth is what each fold is taken to have grown by, and foldsCharged what they are all charged.
	foldGrowth, foldsCharged int64

	// birth numbers the keys, and last is the position of the latest row.
	birth, last int64
	// fillFrom is where FILL begins, or Never.
	fillFrom int64
	// carry holds the last values of the spans that have gone.
	carry aggregate.Cell

	// changed holds a position in each span that has changed since the last early results, which have now got to emittedTo.
	changed   []int64
	emittedTo int64
	timer     state.Timer[*entry]

	// With a watermark of its own, a key has its own time for early results, its own horizon in a flush, and its own keys.sealed.
	clock                    flow.KeyClock
	earlyAt, horizon, sealed int64
}

func (k *track) hasExtras() bool { return k.annex != nil && k.extras != nil }

func (x *extras) transfer(a *state.Archive, table *aggregate.Table) {
	for _, n := range []*int64{&x.birth, &x.last, &x.fillFrom, &x.emittedTo, &x.earlyAt, &x.horizon} {
		a.Int(n)
	}
	x.clock.Transfer(a)
	if a.Version() >= 2 {
		a.Int(&x.sealed)
	}
	state.List(a, &x.changed, a.Int)
	carries := x.carry != aggregate.Empty
	a.Bool(&carries)
	if carries {
		table.TransferCell(a, &x.carry)
	}
}

// spans are valid until one is inserted or removed.
func (k *track) spans() []span {
	switch k.only[0].cell {
	case aggregate.Empty:
		return nil
	case listed:
		return k.list.All()
	default:
		return k.only[:]
	}
}

// endingAfter returns the index of the first span that ends after t.
func (k *track) endingAfter(t int64) int {
	spans := k.spans()
	low, high := 0, len(spans)
	switch {
	case high == 0 || spans[0].end() > t: // windows start here
		return 0
	case high > 1 && spans[high-2].end() <= t: // and rows in order land here
		low = high - 1
	case high > 2 && spans[high-3].end() <= t: // as does the end of a window that the next pane has closed
		return high - 2
	}
	for low < high {
		if middle := int(uint(low+high) >> 1); spans[middle].end() > t {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}
