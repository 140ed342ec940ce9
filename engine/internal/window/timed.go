package window

import (
	"cmp"
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// timed runs the time windows by one watermark for all keys. Each key has a timer, so time costs nothing where there are no rows.
type timed struct {
	*keys
	timers timers
	early  *early
	// takesPlainRows is set if rows may go to addPlain, which adds numbers to a span that exists and skips all other work.
	takesPlainRows bool

	reached   int64 // the watermark, as a time
	forwarded int64 // the one last passed on
	isHeeded  bool  // that, by a later operator
	lead      int64 // of the last watermark
	// rewindTo is where the clock has stepped back to while the windows after it close, and otherwise Never.
	rewindTo int64
	// gapDone is the end of the last gap in listening that the keys have been given back.
	gapDone int64
	// firing holds the groups still to emit for the window that ends at firingEnd, the next one last.
	// It is not saved: after a restore their timers bring them back.
	firing    []ready
	firingEnd int64
}

type ready struct {
	entry *entry
	rank  int64
}

func newTimed(g *grouper) *timed {
	w := &timed{reached: flow.Dawn, forwarded: flow.Dawn, rewindTo: flow.Never, gapDone: flow.Dawn}
	w.keys = newKeys(g, w.arm)
	w.timers.tracks, w.isHeeded = w.tracks, flow.HeedsTime(g.next)
	w.mayRest = g.spec.Kind != syntax.Session && g.spec.Size == g.spec.Slide && !g.spec.Batch && !g.spec.Fill && !w.carries()
	w.dismiss, w.takesPlainRows = w.forget, w.isPlain()
	if g.spec.Every > 0 {
		w.early = &early{keys: w.keys, at: flow.Never}
	}
	return w
}

func (w *timed) Row(row *flow.Row) flow.Outcome {
	var e *entry
	if w.takesPlainRows && w.ctx.Trace == nil && !w.ctx.HasUnknown() {
		e = w.findPlain(row.Values)
		if e != nil && w.addPlain(e, row) {
			return flow.Use()
		}
	}
	return w.takeRow(row, e)
}

// takeRow takes any row. e is the entry of its key, if that has been found already.
func (w *timed) takeRow(row *flow.Row, e *entry) flow.Outcome {
	position, rejection := w.read(row)
	if rejection != nil {
		return flow.Decline(rejection)
	}
	watermark := w.reached + w.lead
	if w.savesExtras && w.spec.Direct {
		watermark = max(watermark, value.AddClamped(min(row.Time, w.ctx.TimeLimit), -int64(w.spec.Idleness.Disorder)))
	}
	if e == nil {
		e = w.tracks.Find(w.key)
	}
	if w.savesExtras && w.spec.Direct && w.ctx.MayDefer && (w.early != nil && watermark >= w.early.at || w.lapsesBy(e, watermark)) {
		return flow.Outcome{Verdict: flow.Deferred}
	}
	w.table.Settle(value.Earlier(w.reached, w.lateness))
	e, rejection = w.take(e, position)
	if e == nil {
		return flow.Decline(rejection)
	}
	if w.early != nil {
		w.early.note(e, position, watermark)
	}
	return flow.Use()
}

// arm makes sure that the key's timer is early enough.
func (w *timed) arm(e *entry) {
	k := &e.State
	switch due := w.due(e); {
	case !k.isArmed() && (due != flow.Never || len(k.spans()) > 0):
		k.due = due
		w.timers.push(e)
	case k.isArmed() && due < k.due:
		k.due = due
		w.timers.advance(e)
	}
}

func (w *timed) Signal(signal flow.Signal) {
	if signal.Kind != flow.Watermark {
		w.takeSignal(signal)
		return
	}
	front := max(w.reached+w.lead, signal.Time+signal.Lead)
	w.setWatermark(max(w.reached, signal.Time), front)
	if !w.missing.ledger.isEmpty() {
		w.noteClosed(w.watermark)
		w.missing.ledger.expire(w.lossHorizon())
	}
}

// takeSignal takes any but a watermark.
func (w *timed) takeSignal(signal flow.Signal) {
	switch signal.Kind {
	case flow.Resume:
		w.resume(signal.Time)
	case flow.Rewind:
		w.rewind(signal.Time)
	case flow.Gap:
		w.bridge(signal.From, signal.Time)
	case flow.Flush:
		w.closing, w.horizon = true, flow.Dawn
		if w.spec.Fill {
			w.horizon = w.lastWindowWithRows()
		}
		w.sealed = w.sealAtFlush(w.sealed, w.watermark)
		w.closeEmptyBatch()
	case flow.Loss:
		w.takeLoss(signal)
	case flow.Watermark, flow.WindowEnd:
	}
}

func (w *timed) setWatermark(watermark, front int64) {
	w.reached, w.lead, w.watermark = watermark, front-watermark, watermark
	if !w.grid.isIdentity() || w.early != nil {
		w.placeWatermark(front)
	}
}

func (w *timed) placeWatermark(front int64) {
	w.watermark = w.grid.position(w.reached)
	if w.early != nil {
		w.front = w.grid.position(front)
	}
}

// lastWindowWithRows returns the last window to which a row belongs, even a refused one.
func (w *timed) lastWindowWithRows() int64 {
	last := int64(flow.Dawn)
	if t := w.missing.rowRefusedAt; t != flow.Dawn {
		_, last = w.endsFor(t, t)
	}
	for e := range w.tracks.All() {
		last = max(last, w.lastWindowOf(&e.State))
	}
	return last
}

func (w *timed) Due() int64 {
	due := w.next.Due()
	if !w.ctx.Source.CatchingUp || !w.measuresSilence() {
		due = min(due, w.grid.time(w.firstTimer()))
	}
	if w.early != nil {
		due = min(due, w.early.at)
	}
	return due
}

func (w *timed) firstTimer() int64 {
	if len(w.timers.heap) == 0 {
		return flow.Never
	}
	return w.timers.dueAt(0)
}

func (w *timed) Step() bool {
	if len(w.firing) > 0 || w.closing || w.early != nil || w.isHeeded || w.firstTimer() <= w.watermark {
		return w.step()
	}
	w.forwarded = max(w.forwarded, w.reached)
	return false
}

func (w *timed) step() bool {
	switch {
	case len(w.firing) > 0:
		w.fireNext()
	case len(w.timers.heap) > 0 && (w.closing || w.firstTimer() <= w.watermark):
		w.wake(w.firstTimer())
	case w.early != nil && w.early.at != flow.Never && (w.early.at <= w.reached+w.lead || w.closing):
		w.early.step(w.reached + w.lead)
	case w.closing && w.rewindTo != flow.Never:
		w.finishRewind()
	case w.closing:
		w.closing = false
		for e := range w.tracks.All() {
			if w.spec.Fill {
				w.reopen(e)
			} else {
				w.forget(e)
			}
		}
		w.forgetLosses()
		w.next.Signal(flow.Signal{Kind: flow.Flush})
	case w.forwarded < w.reached:
		w.forwarded = w.reached
		if !w.isHeeded {
			return false
		}
		w.next.Signal(flow.Signal{Kind: flow.Watermark, Time: w.reached})
	default:
		return false
	}
	return true
}

// wake takes the timers that are due at now, and lines up the keys that have a window ending then.
func (w *timed) wake(now int64) {
	for len(w.timers.heap) > 0 && w.firstTimer() == now {
		switch e := w.timers.pop(); {
		case w.fires(&e.State, now):
			w.firing = append(w.firing, ready{e, w.rank(&e.State, now)})
		case w.closing && !w.spec.Fill && len(e.State.spans()) == 0:
			// It goes when the flush ends, as it would after a restore, which gives it no timer.
		case w.expire(e, now):
			w.arm(e)
		default:
			w.forget(e)
		}
	}
	slices.SortFunc(w.firing, func(a, b ready) int { return cmp.Compare(b.rank, a.rank) })
	w.firingEnd = now
}

func (w *timed) fireNext() {
	last := len(w.firing) - 1
	e := w.firing[last].entry
	w.firing = w.firing[:last]
	w.fire(e, w.firingEnd)
	held := len(e.State.spans())
	if w.expire(e, w.firingEnd) {
		w.schedule(e, w.firingEnd)
		if spans := e.State.spans(); held > 0 && len(spans) == held && spans[held-1].end() < w.firingEnd { // it is silent, and none of its spans has expired
			w.reserve(&e.State)
		}
	} else {
		w.forget(e)
	}
	if last == 0 || w.spec.Kind == syntax.Session { // each session is a window of its own
		w.endWindow()
	}
}

func (w *timed) forget(e *entry) {
	if e.State.isArmed() {
		w.timers.remove(e)
	}
	if w.early != nil {
		w.early.timers.Stop(&e.State.timer)
	}
	w.remove(e)
}

func (w *timed) Transfer(a *state.Archive) {
	w.transferParts(a)
	a.Int(&w.reached)
	a.Int(&w.forwarded)
	a.Bool(&w.closing)
	if w.early != nil {
		a.Int(&w.early.at)
	}
	if a.Version() >= 2 {
		for _, n := range []*int64{&w.lead, &w.closedTo, &w.sealed, &w.rewindTo, &w.gapDone} {
			a.Int(n)
		}
	} else {
		w.closedTo = w.grid.position(w.reached)
	}
	w.setWatermark(w.reached, w.reached+w.lead)
	w.transfer(a, func(e *entry) {
		w.arm(e)
		if w.early != nil {
			w.early.arm(e)
		}
	})
}
