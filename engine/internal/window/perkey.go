package window

import (
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// perKey runs the time windows by a watermark for each key. A key stays after its
// last window, since without its watermark it would take late rows. Each group is a window of its own.
type perKey struct {
	*keys
	*flow.KeyClocks
	// timers order the keys by the waking time of their next work or, in a flush, by its position.
	timers   state.Timers[*entry]
	flushing bool
}

func newPerKey(g *grouper) flow.Operator {
	w := &perKey{KeyClocks: flow.NewKeyClocks(g.spec.PerKey)}
	w.keys = newKeys(g, func(*entry) {}) // Row and Step arm the key once its clock is set
	return w
}

func (w *perKey) Row(row *flow.Row) flow.Outcome {
	outcome := w.takeRow(row)
	if w.ctx.Trace != nil && (outcome.Rejection == nil || outcome.Rejection.Reason == flow.Late) { // or its key may not have been read
		w.traceWatermark()
	}
	return outcome
}

func (w *perKey) takeRow(row *flow.Row) flow.Outcome {
	w.ctx.Env.Row = row.Values
	passes := w.Passes(&w.ctx.Env)
	if rejection := w.ctx.Failed(); rejection != nil || !passes {
		if rejection == nil && w.readKey(row) == nil {
			w.observe(w.tracks.Find(w.key), row.Time)
		}
		return flow.Decline(rejection)
	}
	position, rejection := w.read(row)
	if rejection != nil {
		return flow.Decline(rejection)
	}
	e := w.tracks.Find(w.key)
	watermark, leaves := w.focusBefore(e), value.AddClamped(w.Credit(row.Time), -int64(w.Disorder))
	front := watermark
	if e != nil {
		front = w.Front(&e.State.clock, watermark)
	}
	mayDefer := e != nil && w.spec.Direct && w.ctx.MayDefer && leaves > front
	if mayDefer && (len(e.State.changed) > 0 && leaves >= e.State.earlyAt || w.lapsesBy(e, leaves)) {
		w.observe(e, row.Time)
		return flow.Outcome{Verdict: flow.Deferred}
	}
	w.table.Settle(value.AddClamped(watermark, -w.lateness))
	taken, rejection := w.take(e, position)
	switch {
	case taken != nil:
		if k := &taken.State; w.spec.Every > 0 && w.noteChange(k, position) && len(k.changed) == 1 {
			k.earlyAt = w.multiple(max(front, leaves), 1)
		}
		w.observe(taken, row.Time)
		return flow.Use()
	case rejection == nil || rejection.Reason == flow.StateFull:
		w.observe(e, row.Time)
		if mayDefer && rejection != nil {
			return flow.Outcome{Verdict: flow.Deferred} // the windows that it closes may make room
		}
	}
	return flow.Decline(rejection)
}

// focusBefore makes the windows see the watermark of a key that is about to take a row, and returns it.
func (w *perKey) focusBefore(e *entry) int64 {
	watermark := int64(flow.Dawn)
	w.sealed = flow.Dawn
	if e != nil {
		w.sealed = e.State.sealed
		// An earlier part of the same input row may have moved it past windows that have yet to fire.
		watermark = min(w.Own(&e.State.clock), value.AddClamped(w.grid.time(w.due(e)), -1))
	}
	w.watermark = w.grid.position(watermark)
	return watermark
}

// observe moves a key's time. One that has no entry gets one if there is room.
func (w *perKey) observe(e *entry, t int64) {
	if e == nil {
		if w.checkNewKey(w.ownBytes, 0) != nil {
			return
		}
		e = w.adopt(t)
		w.reserve(&e.State)
	}
	w.Observe(&e.State.clock, t)
	w.setTimer(e)
}

// silence returns the waking time at which STATETTL closes a key's windows and forgets it, or Never.
func (w *perKey) silence(k *track) int64 {
	if w.spec.Idleness.TTL == 0 {
		return flow.Never
	}
	return value.AddClamped(k.clock.Heard, int64(w.spec.Idleness.TTL))
}

func (w *perKey) setTimer(e *entry) {
	k := &e.State
	due := w.due(e)
	if w.flushing {
		if len(k.spans()) == 0 {
			w.timers.Stop(&k.timer)
		} else {
			w.timers.Set(&k.timer, due, k.birth)
		}
		return
	}
	due = min(w.Reaches(&k.clock, w.grid.time(due)), w.silence(k))
	if len(k.changed) > 0 {
		due = min(due, w.FrontReaches(&k.clock, k.earlyAt))
	}
	if due == flow.Never {
		w.timers.Stop(&k.timer)
	} else {
		w.timers.Set(&k.timer, due, k.birth)
	}
}

func (w *perKey) Signal(signal flow.Signal) {
	switch signal.Kind {
	case flow.Watermark, flow.Resume, flow.Rewind:
		w.next.Signal(signal) // for STATETTL there
	case flow.Flush:
		w.flushing = true
		for e := range w.tracks.All() {
			e.State.horizon = max(w.lastWindowOf(&e.State), w.lastIncompleteWindow(e))
			e.State.sealed = w.sealAtFlush(e.State.sealed, w.grid.position(w.Own(&e.State.clock)))
			w.setTimer(e)
		}
	case flow.Loss:
		w.takeLoss(signal)
	case flow.WindowEnd, flow.Gap:
	}
}

func (w *perKey) Due() int64 { return w.next.Due() }

func (w *perKey) Settle() {
	if w.Grace == 0 {
		return
	}
	for e := range w.tracks.All() {
		w.KeyClocks.Settle(&e.State.clock)
		w.setTimer(e)
	}
}

func (w *perKey) Deadline() int64 {
	if timer := w.timers.First(); timer != nil && !w.ctx.Source.CatchingUp {
		return w.Reading(timer.Due)
	}
	return flow.Never
}

func (w *perKey) Step() bool {
	switch timer := w.timers.First(); {
	case timer != nil && (w.flushing || timer.Due <= w.Awake):
		w.work(timer.Owner)
	case w.flushing:
		w.flushing = false
		for e := range w.tracks.All() {
			w.watermark, w.horizon = w.grid.position(w.Watermark(&e.State.clock)), e.State.horizon
			e.State.changed = e.State.changed[:0]
			w.reopen(e)
			w.setTimer(e)
		}
		w.forgetLosses()
		w.next.Signal(flow.Signal{Kind: flow.Flush})
	default:
		return false
	}
	return true
}

// work does a key's next piece of work.
func (w *perKey) work(e *entry) {
	k := &e.State
	watermark := w.Watermark(&k.clock)
	w.watermark, w.horizon = w.grid.position(watermark), w.lastWindowOf(k)
	switch due, isSilent := w.due(e), w.silence(k) <= w.Awake; {
	case due <= w.watermark || (w.flushing || isSilent) && len(k.spans()) > 0:
		w.closing, w.closedTo = due > w.watermark, flow.Dawn
		if w.fires(k, due) {
			w.fire(e, due)
			w.endWindow()
			k.next = flow.Dawn
		}
		w.expire(e, due)
		if k.next == flow.Dawn {
			k.next = w.following(k, due)
		}
		w.closing = false
		w.Close(&k.clock, w.grid.time(w.closedTo))
		w.reserve(k)
	case isSilent:
		w.timers.Stop(&k.timer)
		w.remove(e)
		w.ctx.Expired++
		return
	default:
		watermark = w.Front(&k.clock, watermark)
		w.front = w.grid.position(watermark)
		if end := w.changedWindow(k); end != flow.Never {
			w.giveEarly(e, end, watermark)
			w.endWindow()
		} else if w.noteTime(k) {
			k.earlyAt = w.multiple(watermark, 1)
		}
	}
	w.setTimer(e)
}

func (w *perKey) Transfer(a *state.Archive) {
	w.transferParts(a)
	w.KeyClocks.Transfer(a)
	a.Bool(&w.flushing)
	w.transfer(a, w.setTimer)
}
