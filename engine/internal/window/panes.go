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
	// period is the time after which the starts of windows repeat.
	period int64
	// merged takes a window's rows, and passing the folds that are not kept.
	merged  aggregate.Cell
	passing [2]aggregate.Cell
	// recent spares rows that come in order the divisions.
	recent    placement
	recentEnd int64
}

// placement is a pane and the windows that hold it. In a gap between windows, last is before first.
type placement struct{ start, end, first, last int64 }

func newPanes(w *keys) *panes {
	return &panes{keys: w, size: int64(w.spec.Size), slide: int64(w.spec.Slide), length: w.spanLength, period: int64(w.spec.Period()), recentEnd: flow.Dawn}
}

// firstEnd returns the end of the first window that ends after t.
func (g *panes) firstEnd(t int64) int64 {
	return value.AddClamped(value.FloorTo(t-g.size, g.slide)+g.size, g.slide)
}

// windowStart returns that of the window with this end.
func (g *panes) windowStart(end int64) int64 {
	if g.spec.Cumulates {
		return value.FloorTo(end-1, g.size)
	}
	return end - g.size
}

// firstWindow returns the first window that ends after a pane's start.
func (g *panes) firstWindow(s span) int64 {
	if g.length == g.slide { // as is usual, which spares a division
		return s.end()
	}
	return g.firstEnd(s.end() - g.length)
}

func (g *panes) lastWindow(s span) int64 {
	start := s.end() - g.length
	if g.length == g.period {
		return start + g.size
	}
	return value.FloorTo(start, g.period) + g.size
}

func (g *panes) endsFor(from, to int64) (first, last int64) {
	return g.firstEnd(from), value.FloorTo(to, g.period) + g.size
}

func (g *panes) place(t int64) placement {
	if t < g.recent.start || t >= g.recent.end {
		start := value.FloorTo(t, g.length)
		g.recent = placement{start, start + g.length, g.firstEnd(t), g.lastWindow(newSpan(start+g.length, aggregate.Empty))}
	}
	return g.recent
}

// usualCell returns the cell of the key's latest pane, if a row at t belongs there and no window of it has fired. Otherwise it returns Empty.
func (g *panes) usualCell(k *track, t int64) aggregate.Cell {
	p := &g.recent
	if t < p.start || t >= p.end || p.first <= max(g.watermark, g.sealed) {
		return aggregate.Empty
	}
	if spans := k.spans(); len(spans) > 0 && spans[len(spans)-1].end() == p.end {
		return spans[len(spans)-1].cell
	}
	return aggregate.Empty
}

func (g *panes) add(e *entry, t int64) (*entry, *flow.Rejection) {
	if e != nil && !g.isFolded {
		if cell := g.usualCell(&e.State, t); cell != aggregate.Empty {
			if rejection := g.addTo(e, t, cell); rejection != nil {
				return nil, rejection
			}
			return e, nil
		}
	}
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
	var rejection *flow.Rejection
	switch {
	case e == nil || at == len(e.State.spans()) || e.State.spans()[at].end() != p.end:
		e, rejection = g.open(e, at, t, p.start, p.end)
		if rejection == nil && (at == 0 || e.State.next > p.first || g.spec.Fill) { // or its next window is as it was
			g.schedule(e, g.watermark)
		}
	case g.packedBytes > 0 && at < len(e.State.spans())-unpackedPanes:
		rejection = g.addToOld(e, at, t)
	default:
		rejection = g.addTo(e, t, e.State.spans()[at].cell)
	}
	if rejection != nil {
		return nil, rejection
	}
	if g.isFolded {
		e.State.folds.invalidate(&g.foldCells, p)
	}
	if p.first <= g.watermark && g.lateness > 0 {
		g.fireAgain(e, p)
	}
	return e, nil
}

// addToOld is addTo for a pane that is packed, or will be if the row makes it small enough.
func (g *panes) addToOld(e *entry, at int, t int64) *flow.Rejection {
	s := &e.State.spans()[at]
	if !s.cell.IsPacked() {
		if rejection := g.addTo(e, t, s.cell); rejection != nil {
			return rejection
		}
		g.pack(&e.State, at)
		return nil
	}
	cell := g.table.UnpackedCopy(s.cell)
	growth, rejection := g.admit(e, t, g.table.Size(cell)-g.table.Size(s.cell), cell)
	if rejection != nil {
		g.table.FreeCopy(cell)
		return rejection
	}
	g.table.Replace(s.cell, cell)
	g.table.Add(cell, growth)
	s.cell = g.table.Pack(cell)
	return nil
}

// fireAgain emits the key's group in each window that holds the pane, has fired, and is not closed.
func (g *panes) fireAgain(e *entry, p placement) {
	end := g.firstEnd(max(p.start, value.AddClamped(g.watermark, -g.lateness), g.sealed))
	for ; end <= min(p.last, g.watermark); end = value.AddClamped(end, g.slide) {
		g.fire(e, end)
		g.endWindow()
	}
}

// firstEndAfter is firstEnd for a time that many keys ask about in turn.
func (g *panes) firstEndAfter(t int64) int64 {
	if t >= g.recentEnd || g.recentEnd == flow.Never || uint64(g.recentEnd-t) > uint64(g.slide) {
		g.recentEnd = g.firstEnd(t)
	}
	return g.recentEnd
}

func (g *panes) windowAfter(k *track, t int64) int64 {
	spans := k.spans()
	end := g.firstWindow(spans[0])
	if end <= t {
		end = g.firstEndAfter(t)
	}
	if at := k.endingAfter(g.windowStart(end)); at < len(spans) {
		return max(end, g.firstWindow(spans[at]))
	}
	return flow.Never
}

func (g *panes) windowOf(s span, t int64) int64 {
	if end := g.firstEnd(max(t, s.end()-g.length)); end <= g.lastWindow(s) {
		return end
	}
	return flow.Never
}

func (g *panes) within(k *track, end int64) []span {
	return k.spans()[k.endingAfter(g.windowStart(end)):k.endingAfter(end)]
}

func (g *panes) firstRow(k *track, end int64) int64 {
	first := int64(flow.Never)
	consider := func(cell aggregate.Cell) {
		if seq := g.table.First(cell); seq != 0 {
			first = min(first, seq)
		}
	}
	if g.isFolded {
		parts := g.fold(k, end)
		consider(parts.before)
		consider(parts.after)
		return first
	}
	for _, s := range g.within(k, end) {
		consider(s.cell)
	}
	return first
}

func (g *panes) contents(k *track, end int64) (int64, aggregate.Cell) {
	if g.isFolded {
		parts := g.fold(k, end)
		if parts.before == aggregate.Empty {
			return g.windowStart(end), parts.after
		}
		g.table.Combine(g.merged, parts.before, parts.after)
		return g.windowStart(end), g.merged
	}
	spans := g.within(k, end)
	switch len(spans) {
	case 0:
		return g.windowStart(end), aggregate.Empty
	case 1:
		return g.windowStart(end), spans[0].cell
	}
	g.table.Clear(g.merged)
	for _, s := range spans {
		g.table.Merge(g.merged, s.cell)
	}
	return g.windowStart(end), g.merged
}
