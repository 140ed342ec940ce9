package window

import (
	"time"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// These are the ways in which time does not simply go on.

// resume takes the watermark back, as far as no window has been closed by it.
func (w *timed) resume(to int64) {
	to = max(to, w.grid.time(w.closedTo))
	if to >= w.reached {
		return
	}
	w.setWatermark(to, to)
	if to < w.forwarded {
		w.forwarded = to
		w.next.Signal(flow.Signal{Kind: flow.Resume, Time: to})
	}
}

// rewind follows a clock that has been set back. The windows that the wrong clock has opened close now.
func (w *timed) rewind(to int64) {
	slide := int64(w.spec.Slide)
	staysInSlide := w.spec.Kind != syntax.Session && value.FloorTo(w.grid.position(to), slide) >= value.FloorTo(w.watermark, slide)
	if w.reached == flow.Dawn || w.closing { // it has heard of this step by another way
		return
	}
	w.setWatermark(flow.Dawn, flow.Dawn)
	if w.early != nil && w.early.at != flow.Never {
		w.early.at = w.multiple(to, 1)
	}
	w.closedTo, w.gapDone, w.forwarded = flow.Dawn, flow.Dawn, flow.Dawn
	if staysInSlide {
		w.next.Signal(flow.Signal{Kind: flow.Rewind, Time: to})
		return
	}
	w.closing, w.horizon, w.rewindTo = true, flow.Dawn, to
}

func (w *timed) finishRewind() {
	to, position := w.rewindTo, w.grid.position(w.rewindTo)
	w.closing, w.rewindTo = false, flow.Never
	for e := range w.tracks.All() {
		if !w.spec.Fill {
			w.forget(e)
			continue
		}
		k := &e.State
		w.dropCarry(k)
		k.last = min(k.last, position)
		if k.fillFrom != flow.Never {
			k.fillFrom = w.nextWholeWindow(position)
		}
		w.schedule(e, position)
	}
	w.forgetLosses()
	w.next.Signal(flow.Signal{Kind: flow.Rewind, Time: to})
}

// nextWholeWindow returns the fillFrom with which FILL begins at the first window that starts at a position or later.
func (w *timed) nextWholeWindow(position int64) int64 {
	return value.AddClamped(position, int64(w.spec.Size)-1)
}

// measuresSilence reports whether the windows end when a key has been silent on arrival time.
func (w *timed) measuresSilence() bool {
	return w.spec.Kind == syntax.Session && w.spec.Idleness.OnArrival
}

// bridge keeps a time in which the pipeline did not listen from passing for the keys' silence:
// sessions stay open for that much longer, and FILL gives no empty window that it overlaps.
// It visits every key, so it lets a gap pass that is a small part of a window.
func (w *timed) bridge(from, to int64) {
	size, length := int64(w.spec.Size), to-max(from, w.gapDone)
	switch {
	case w.measuresSilence() && length >= size/100:
		for e := range w.tracks.All() {
			w.prolongSession(e, length)
		}
	case w.spec.Fill && length >= max(size/10, int64(time.Second)):
		for e := range w.tracks.All() {
			w.skipEmptiesBefore(e, to, length)
		}
	default:
		return
	}
	w.gapDone = to
}

func (w *timed) prolongSession(e *entry, by int64) {
	spans := e.State.spans()
	if last := len(spans) - 1; last >= 0 && spans[last].end() > w.watermark {
		spans[last] = newSpan(value.AddClamped(spans[last].end(), by), spans[last].cell)
		w.schedule(e, w.watermark)
	}
}

func (w *timed) skipEmptiesBefore(e *entry, to, skipped int64) {
	k := &e.State
	if k.fillFrom != flow.Never {
		k.fillFrom, k.last = max(k.fillFrom, w.nextWholeWindow(w.grid.position(to))), value.AddClamped(k.last, skipped)
		w.schedule(e, w.watermark)
	}
}
