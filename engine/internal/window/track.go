package window

import (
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
	state.Deque[span]
	*extras // nil in a query that needs none
	// next is the end of the next window to fire, or Never.
	next int64
	// due is never later than the track's next work. It may be earlier: a session grows without touching its timer.
	due int64
	// position is the index in the timers, plus one; 0 when it is not among them.
	position int32
	reserved state.Reservation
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
	timer     state.Timer[*state.Entry[track]]

	// With a watermark of its own, a key has its own time for early results, its own horizon in a flush, and its own keys.sealed.
	clock                    flow.KeyClock
	earlyAt, horizon, sealed int64
}

func (k *track) more() *extras {
	if k.extras == nil {
		k.extras = new(extras)
	}
	return k.extras
}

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

type entry = state.Entry[track]

func (k *track) spans() []span { return k.All() }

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
