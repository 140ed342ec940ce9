package window

import (
	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/value"
)

// panes is the geometry of tumbling and sliding windows: a row goes into one
// pane, however many windows hold it, and a window merges its panes.
type panes struct {
	*keys
	size, slide, length int64
	// folded is set where saving partial merges pays. With aggregates that keep their values it would copy them for every pane.
	folded bool
	merged aggregate.Cell
	// recent spares rows that come in order the divisions.
	recent placement
}

// placement is a pane and the windows that hold it. In a gap between windows, last is before first.
type placement struct{ start, end, first, last int64 }

func newPanes(w *keys) geometry {
	count := w.spec.Panes()
	const fewEnoughToMerge = 4
	g := &panes{
		keys: w, size: int64(w.spec.Size), slide: int64(w.spec.Slide), length: int64(w.spec.Size) / count,
		folded: count > fewEnoughToMerge && !w.table.Keeps(), merged: w.table.New(),
	}
	if g.folded {
		w.spanBytes *= 2
	}
	return g
}

// firstEnd returns the end of the first window that ends after t.
func (g *panes) firstEnd(t int64) int64 {
	return value.AddClamped(value.FloorTo(t-g.size, g.slide)+g.size, g.slide)
}

func (g *panes) lastWindow(s *span) int64 { return value.FloorTo(s.start, g.slide) + g.size }

func (g *panes) endsFor(from, to int64) (first, last int64) {
	return g.firstEnd(from), value.FloorTo(to, g.slide) + g.size
}

func (g *panes) place(t int64) placement {
	if t < g.recent.start || t >= g.recent.end {
		start := value.FloorTo(t, g.length)
		g.recent = placement{start, start + g.length, g.firstEnd(t), g.lastWindow(&span{start: start})}
	}
	return g.recent
}

func (g *panes) add(e *entry, t int64) (_ *entry, rejection *flow.Rejection) {
	p := g.place(t)
	if p.last < p.first {
		return nil, nil
	}
	if g.closed(p.last) {
		return nil, g.late(t)
	}
	at := 0
	if e != nil {
		at = e.State.endingAfter(t)
	}
	if e != nil && at < len(e.State.spans()) && e.State.spans()[at].start == p.start {
		if rejection := g.addTo(e, t, e.State.spans()[at].cell); rejection != nil {
			return nil, rejection
		}
	} else if e, rejection = g.open(e, at, t, p.start, p.end); rejection != nil {
		return nil, rejection
	} else {
		g.schedule(e, g.watermark)
	}
	if e.State.extras != nil {
		e.State.folds.invalidate(p)
	}
	if p.first <= g.watermark && g.lateness > 0 {
		g.fireAgain(e, p)
	}
	return e, nil
}

// fireAgain emits the key's group in each window that holds the pane, has fired, and is not closed.
func (g *panes) fireAgain(e *entry, p placement) {
	end := g.firstEnd(max(p.start, value.AddClamped(g.watermark, -g.lateness)))
	for ; end <= min(p.last, g.watermark); end = value.AddClamped(end, g.slide) {
		g.fire(e, end)
		g.endWindow()
	}
}

func (g *panes) windowAfter(k *track, t int64) int64 {
	spans := k.spans()
	end := g.firstEnd(max(t, spans[0].start))
	if at := k.endingAfter(end - g.size); at < len(spans) {
		return max(end, g.firstEnd(spans[at].start))
	}
	return flow.Never
}

func (g *panes) windowOf(s *span, t int64) int64 {
	if end := g.firstEnd(max(t, s.start)); end <= g.lastWindow(s) {
		return end
	}
	return flow.Never
}

func (g *panes) within(k *track, end int64) []span {
	return k.spans()[k.endingAfter(end-g.size):k.endingAfter(end)]
}

func (g *panes) firstRow(k *track, end int64) int64 {
	first := int64(flow.Never)
	consider := func(cell aggregate.Cell) {
		if seq := g.table.First(cell); seq != 0 {
			first = min(first, seq)
		}
	}
	if g.folded {
		before, after := g.fold(k, end)
		consider(before)
		consider(after)
		return first
	}
	for _, s := range g.within(k, end) {
		consider(s.cell)
	}
	return first
}

func (g *panes) contents(k *track, end int64) (int64, aggregate.Cell) {
	spans := g.within(k, end)
	switch len(spans) {
	case 0:
		return end - g.size, aggregate.Empty
	case 1:
		return end - g.size, spans[0].cell
	}
	if g.folded {
		before, after := g.fold(k, end)
		g.table.Combine(g.merged, before, after)
	} else {
		g.table.Clear(g.merged)
		for _, s := range spans {
			g.table.Merge(g.merged, s.cell)
		}
	}
	return end - g.size, g.merged
}
