package window

import (
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/value"
)

// The methods here tell a pipeline's trace about windows. Call them only if there is one.

// traceKey is for the row last read.
func (g *grouper) traceKey(time int64) {
	g.ctx.Trace.Group(g.key, len(g.spec.Keys))
	if !g.spec.Batch {
		g.ctx.Trace.Date(time)
	}
}

// traceTaken is for the row last read, which has been stored at a position.
func (w *keys) traceTaken(e *entry, position int64) {
	trace := w.ctx.Trace
	if w.spec.Batch {
		return
	}
	g := w.panes
	if g == nil {
		s := e.State.spans()[e.State.endingAfter(position)]
		trace.Enter(w.traced(e, w.startOf(s), s.end()))
		return
	}
	p := g.place(position)
	for end := p.first; end <= p.last && !trace.IsFull; end = value.AddClamped(end, g.slide) {
		start := g.windowStart(end)
		if !w.closed(end) && w.grid.time(start) != w.grid.time(end) {
			trace.Enter(w.traced(e, start, end))
		}
	}
}

// traced returns a key's window between two positions, or nil for a batch.
func (w *keys) traced(e *entry, start, end int64) *flow.TracedWindow {
	if w.spec.Batch {
		return nil
	}
	name := flow.WindowName{Operator: w.spec.ID}
	if w.panes == nil || w.spec.PerKey != nil {
		name.Key = string(w.tracks.Key(e))
	}
	if w.panes == nil {
		return w.ctx.Trace.Session(name, len(w.spec.Keys), w.grid.time(start), w.grid.time(end), w.lateness > 0)
	}
	name.Number = end
	return w.ctx.Trace.Window(name, len(w.spec.Keys), w.grid.time(start), w.grid.time(end))
}

// traced returns the run of the key last read.
func (w *triggered) traced(r *run) *flow.TracedWindow {
	name := flow.WindowName{Operator: w.spec.ID, Key: string(w.key), Number: r.opened}
	return w.ctx.Trace.Window(name, len(w.spec.Keys), r.earliest, r.latest)
}

// traceWatermark is for the key last read.
func (w *perKey) traceWatermark() {
	watermark := int64(flow.Dawn)
	if e := w.tracks.Find(w.key); e != nil {
		watermark = w.Watermark(&e.State.clock)
	}
	w.ctx.Trace.OwnWatermark(watermark)
}
