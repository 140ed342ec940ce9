package aggregate

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// Unsettled is how many of a group's latest values are kept apart, whatever the watermark, so that a row can still come between them.
const Unsettled = 16

const pointBytes = 18

// weighing is what a table's time-weighted aggregates know of the window at work.
type weighing struct {
	// settled is the time before which no more rows are expected, and kept how many points stay apart even so.
	settled int64
	kept    int
	// With bounded, a result covers start to end, and begins with the values in carried. Otherwise it covers its rows.
	bounded    bool
	start, end int64
	carried    Cell
	// uniting is set while the merged cell will take more rows.
	uniting bool
}

// The variants of weighted.
const (
	average = iota
	secondsTrue
)

// stretch is the time from one value to a later one. area is that under the values less origin, which keeps a steady value exact.
type stretch struct {
	started            bool
	from, to           int64
	origin, last, area float64
}

type point struct {
	time int64
	x    float64
}

func (p point) stretch() stretch { return stretch{true, p.time, p.time, p.x, p.x, 0} }

func lengthOf(from, to int64) float64 { return float64(uint64(to - from)) }

// then returns s with a later stretch after it.
func (s stretch) then(later stretch) stretch {
	switch {
	case !later.started:
	case !s.started:
		return later
	default:
		s.area += float64((s.last-s.origin)*lengthOf(s.to, later.from)) + later.area + float64((later.origin-s.origin)*lengthOf(later.from, later.to))
		s.to, s.last = later.to, later.last
	}
	return s
}

// weighted holds each value until the next. points are the latest values, in order of time, and past all before them.
type weighted struct {
	past   stretch
	points []point
}

func (w *weighted) reset()    { *w = weighted{points: recycle(w.points)} }
func (w *weighted) size() int { return pointBytes * len(w.points) }

func (w *weighted) whole() stretch {
	s := w.past
	for _, p := range w.points {
		s = s.then(p.stretch())
	}
	return s
}

func (w *weighted) after(t int64) int {
	return sort.Search(len(w.points), func(i int) bool { return w.points[i].time > t })
}

func (w *weighted) growth(c *call, in *input) int {
	settled := w.after(c.settled)
	if in.time <= c.settled {
		settled++
	}
	return pointBytes * (1 - max(0, min(settled, len(w.points)+1-c.kept)))
}

func (w *weighted) add(c *call, in *input) {
	x := in.x.Float()
	if c.variant == secondsTrue {
		x = float64(in.x.Int())
	}
	w.points = slices.Insert(state.Grow(w.points, 1), w.after(in.time), point{in.time, x})
	settled := max(0, min(w.after(c.settled), len(w.points)-c.kept))
	for _, p := range w.points[:settled] {
		w.past = w.past.then(p.stretch())
	}
	w.points = slices.Delete(w.points, 0, settled)
}

// merge takes a stretch of time that does not overlap its own.
func (w *weighted) merge(c *call, other accumulator) {
	earlier, later := *w, *other.(*weighted)
	if a, b := earlier.whole(), later.whole(); b.started && b.from < a.from || !a.started {
		earlier, later = later, earlier
	}
	switch {
	case !c.uniting:
		w.past, w.points = earlier.whole().then(later.whole()), w.points[:0]
	case later.past.started:
		w.past, w.points = earlier.whole().then(later.past), slices.Clone(later.points)
	default:
		w.past, w.points = earlier.past, slices.Concat(earlier.points, later.points)
	}
}

func (w *weighted) result(c *call) value.Value {
	s := w.whole()
	if c.bounded {
		if carried := c.cells.at(c.carried).(*weighted).past; carried.started && (!s.started || s.from > c.start) {
			s = point{c.start, carried.last}.stretch().then(s)
		}
		if s.started && c.end > s.to {
			s = s.then(point{c.end, s.last}.stretch())
		}
	}
	switch length := lengthOf(s.from, s.to); {
	case !s.started:
		return value.Null
	case c.variant == secondsTrue:
		return value.Float((s.origin*length + s.area) / float64(time.Second))
	case length == 0:
		return value.Float(s.last)
	default:
		return value.Float(s.origin + s.area/length)
	}
}

func (w *weighted) transfer(_ *call, a *state.Archive) {
	a.Bool(&w.past.started)
	if w.past.started {
		a.Int(&w.past.from)
		a.Int(&w.past.to)
		a.Float(&w.past.origin)
		a.Float(&w.past.last)
		a.Float(&w.past.area)
	}
	state.List(a, &w.points, func(p *point) {
		a.Int(&p.time)
		a.Float(&p.x)
	})
}

func newWeighing() weighing { return weighing{settled: math.MaxInt64, kept: Unsettled} }

// Weighs reports whether any aggregate weighs its values by time.
func (t *Table) Weighs() bool { return len(t.weighted) > 0 }

// Settle says that no more rows are expected before a time.
func (t *Table) Settle(before int64) { t.settled = before }

// Bound makes the next results cover a stretch of time, which begins with the values that Carry has put in a cell.
func (t *Table) Bound(start, end int64, carried Cell) {
	t.bounded, t.start, t.end, t.carried = true, start, end, carried
}

// Carry keeps in a cell, which is not charged, the last values of a later one.
func (t *Table) Carry(into, from Cell) {
	for _, i := range t.weighted {
		cells := t.calls[i].cells
		if s := cells.at(from).(*weighted).whole(); s.started {
			cells.at(into).(*weighted).past = point{s.to, s.last}.stretch()
		}
	}
}

// Misses reports whether the row last read belongs among values of a cell that are no longer apart.
func (t *Table) Misses(cell Cell) bool {
	return slices.ContainsFunc(t.weighted, func(i int) bool {
		c := &t.calls[i]
		past := &c.cells.at(cell).(*weighted).past
		return !c.skip && past.started && c.in.time < past.to
	})
}
