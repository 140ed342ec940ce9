package window

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
)

// multiple returns the last multiple of EMITEVERY at or before a watermark, or one that is so many later.
func (w *keys) multiple(watermark, later int64) int64 {
	return w.multiples.Multiple(watermark, int64(w.spec.Every), later)
}

// noteChange marks the span at t as changed, and reports whether that is news.
func (w *keys) noteChange(k *track, t int64) bool {
	s := k.spans()[k.endingAfter(t)]
	at, _ := slices.BinarySearch(k.changed, w.startOf(s))
	if at < len(k.changed) && k.changed[at] < s.end() {
		return false
	}
	k.changed = slices.Insert(k.changed, at, w.startOf(s))
	return true
}

// noteTime marks every span as changed where time alone changes a result, and reports whether it did.
func (w *keys) noteTime(k *track) bool {
	if !w.table.Weighs() || w.closing {
		return false
	}
	for _, s := range k.spans() {
		k.changed = append(k.changed, w.startOf(s))
	}
	return len(k.changed) > 0
}

// changedWindow returns a key's first open window that has changed since its last early result, or Never.
func (w *keys) changedWindow(k *track) int64 {
	for done, t := range k.changed {
		if at := k.endingAfter(t); at < len(k.spans()) && w.startOf(k.spans()[at]) <= t {
			if end := w.windowOf(k.spans()[at], max(k.emittedTo, w.front)); end != flow.Never {
				k.changed = slices.Delete(k.changed, 0, done)
				return end
			}
		}
	}
	k.changed, k.emittedTo = k.changed[:0], flow.Dawn
	return flow.Never
}

func (w *keys) giveEarly(e *entry, end, watermark int64) {
	w.give(e, end, w.multiple(watermark, 0))
	e.State.emittedTo = end
}

// early gives the early results of all keys together, window by window.
type early struct {
	*keys
	// at is the watermark at which they are due, and Never while nothing has changed.
	at int64
	// timers order the changed keys by window and rank. One may be too early until it comes first.
	timers state.Timers[*entry]
}

// note takes a row's change, and the watermark as the row leaves it.
func (y *early) note(e *entry, t, watermark int64) {
	if y.at == flow.Never {
		y.at = y.multiple(watermark, 1)
	}
	if y.noteChange(&e.State, t) {
		y.arm(e)
	}
}

func (y *early) arm(e *entry) {
	if len(e.State.changed) > 0 {
		y.timers.Set(&e.State.timer, flow.Dawn, 0)
	}
}

// first returns the timer of the next group to emit, or nil.
func (y *early) first() *state.Timer[*entry] {
	for timer := y.timers.First(); timer != nil; timer = y.timers.First() {
		k := &timer.Owner.State
		switch end := y.changedWindow(k); end {
		case flow.Never:
			y.timers.Stop(timer)
		case timer.Due:
			return timer
		default:
			y.timers.Set(timer, end, y.rank(k, end))
		}
	}
	y.at = flow.Never
	return nil
}

func (y *early) step(watermark int64) {
	if timer := y.first(); timer != nil {
		end := timer.Due
		y.giveEarly(timer.Owner, end, watermark)
		timer = y.first()
		if timer == nil || timer.Due != end || y.spec.Kind == syntax.Session {
			y.endWindow()
		}
	}
	if y.at != flow.Never || !y.table.Weighs() {
		return
	}
	for e := range y.tracks.All() {
		if y.noteTime(&e.State) {
			y.at = y.multiple(watermark, 1)
			y.arm(e)
		}
	}
}
