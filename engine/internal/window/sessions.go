package window

import (
	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/flow"
)

// sessions is the geometry in which each span is one window, from its first row to its last plus the gap.
type sessions struct{ *keys }

func (g sessions) add(e *entry, t int64) (_ *entry, rejection *flow.Rejection) {
	end, at, joins := t+int64(g.spec.Size), 0, false
	if e != nil && g.prolongs(&e.State, t, end) {
		s := &e.State.only[0]
		if rejection := g.addTo(e, t, s.cell); rejection != nil {
			return nil, rejection
		}
		*s, e.State.next = newSpan(end, s.cell), end
		return e, nil
	}
	if e != nil {
		at = e.State.endingAfter(t)
		joins = at < len(e.State.spans()) && g.startOf(e.State.spans()[at]) < end
	}
	switch {
	case joins:
		rejection = g.join(e, at, t, end)
	case g.closed(end):
		rejection = g.late(t)
	default:
		e, rejection = g.open(e, at, t, t, end)
	}
	if rejection != nil {
		return nil, rejection
	}
	if end := e.State.spans()[at].end(); end <= g.watermark {
		g.fire(e, end)
		g.endWindow()
	}
	g.schedule(e, g.watermark)
	return e, nil
}

// prolongs reports whether a row does no more than move the end of its key's only session on, as nearly all do. The key's timer can stay.
func (g sessions) prolongs(k *track, t, end int64) bool {
	s := k.only[0]
	return s.cell != aggregate.Empty && s.cell != listed && t < s.end() && end >= s.end() && t >= g.starts[s.cell] &&
		end > g.watermark && k.isArmed() && k.due <= end && !g.spec.Fill
}

// join adds the row to a session, which may then reach the one after it.
func (g sessions) join(e *entry, at int, start, end int64) *flow.Rejection {
	k := &e.State
	spans := k.spans()
	s := spans[at]
	if rejection := g.addTo(e, start, s.cell); rejection != nil {
		return rejection
	}
	start, end = min(g.startOf(s), start), max(s.end(), end)
	if at+1 < len(spans) && g.startOf(spans[at+1]) < end {
		s.cell, end = g.table.Unite(s.cell, spans[at+1].cell), spans[at+1].end()
		spans[at].cell = s.cell
		g.removeSpan(k, at+1)
		g.reserve(k)
	}
	k.spans()[at] = newSpan(end, s.cell)
	g.setStart(s, start)
	return nil
}

func (sessions) lastWindow(s span) int64 { return s.end() }

func (g sessions) endsFor(from, to int64) (first, last int64) {
	return from + int64(g.spec.Size), to + int64(g.spec.Size)
}

func (sessions) windowAfter(k *track, t int64) int64 {
	if at := k.endingAfter(t); at < len(k.spans()) {
		return k.spans()[at].end()
	}
	return flow.Never
}

func (sessions) windowOf(s span, t int64) int64 {
	if s.end() > t {
		return s.end()
	}
	return flow.Never
}

func (g sessions) firstRow(k *track, end int64) int64 {
	_, cell := g.contents(k, end)
	return g.table.First(cell)
}

func (g sessions) contents(k *track, end int64) (int64, aggregate.Cell) {
	s := k.spans()[k.endingAfter(end-1)]
	return g.startOf(s), s.cell
}
