package window

import (
	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
)

// run is the open counting or global window of one key. Its bounds are the earliest and latest time of its rows.
type run struct {
	cell     aggregate.Cell
	reserved state.Reservation
	// rows counts those that were used, and lost those that were refused.
	rows, lost       int64
	earliest, latest int64
	// opened numbers its first row among all that the operator has seen.
	opened int64
	// since is the time from which a row that an earlier operator lost would have belonged to it.
	since        int64
	isIncomplete bool
}

// triggered runs the windows that a row closes: counting and global.
type triggered struct {
	*grouper
	runs *flow.Expiring[run]
	gaps
	// closing is set while the flush before an edit gives the unfinished windows, which must not be late for the watermark that has been passed on.
	closing   bool
	forwarded int64
}

func newTriggered(g *grouper) *triggered {
	w := &triggered{grouper: g, gaps: newGaps(g), forwarded: flow.Dawn}
	g.holder = w
	w.runs = flow.NewExpiring(g.ctx, &g.ctx.Budget, g.spec.Idleness, func(r *run) {
		g.ctx.Unfinished += r.rows
		w.release(r)
	})
	return w
}

func (w *triggered) heldKeys() int                { return w.runs.Len() + w.resting.Len() }
func (w *triggered) entryBytes(keyLength int) int { return w.runs.KeyBytes(keyLength) }
func (*triggered) hasManySpans() bool             { return false }

func (w *triggered) keyBytes(growth int) int64 {
	return int64(w.table.CellBytes()) + max(int64(growth), w.sizes.typical())
}

func (w *triggered) release(r *run) {
	w.table.Free(r.cell)
	w.ctx.Budget.Grow(-w.table.CellBytes())
	w.ctx.Budget.Reserve(&r.reserved, 0)
	*r = run{}
}

func (w *triggered) Row(row *flow.Row) flow.Outcome {
	if rejection := w.read(row); rejection != nil {
		return flow.Decline(rejection)
	}
	w.ctx.ConfirmRefusals()
	w.runs.Advance(row.Time)
	w.seen++
	hasGaps := !w.hasNoGaps()
	if hasGaps || w.resting.Len() > 0 {
		w.expireGaps(row.Time)
	}
	entry := w.runs.Find(w.key)
	if entry == nil {
		return w.open(row.Time, hasGaps)
	}
	r := &entry.State
	if rejection := w.checkOrder(r.cell); rejection != nil {
		return flow.Decline(rejection)
	}
	w.runs.Use(entry, w.key)
	r.earliest, r.latest = min(r.earliest, row.Time), max(r.latest, row.Time)
	if hasGaps || r.isIncomplete {
		w.inspect(r)
	}
	if !w.table.MayGrow() {
		w.add(entry, 0)
		return flow.Use()
	}
	growth := w.table.Growth(r.cell)
	if err := w.ctx.Budget.Check(0, growth); err != nil {
		w.skip(entry)
		return flow.Decline(w.refuse(err))
	}
	w.add(entry, growth)
	return flow.Use()
}

// open begins a run with the row last read.
func (w *triggered) open(t int64, hasGaps bool) flow.Outcome {
	r := run{earliest: t, latest: t, opened: w.seen, since: w.runs.Horizon()}
	wasResting := w.resting.Len() > 0 && w.resume(&r)
	if hasGaps && (w.spec.Fires != nil || w.spec.Count > 1) { // a window of one row can lack none
		if !wasResting {
			w.recallRefusals(&r)
		}
		w.inspect(&r)
	}
	growth := w.table.Growth(aggregate.Empty)
	var err error
	if wasResting {
		err = w.ctx.Budget.Check(0, w.entryBytes(len(w.key))+w.table.CellBytes()+growth)
	} else {
		err = w.checkNewKey(w.table.CellBytes(), growth)
	}
	if err != nil {
		w.noteRefusedKey(t)
		return flow.Decline(w.refuse(err))
	}
	if hasGaps {
		w.refused.remove(w.key)
	}
	entry := w.runs.Use(nil, w.key)
	r.cell = w.table.New()
	entry.State = r
	w.ctx.Budget.Grow(w.table.CellBytes())
	w.ctx.Budget.Reserve(&entry.State.reserved, w.sizes.typical())
	w.add(entry, growth)
	return flow.Use()
}

// refuse returns the rejection of a row whose loss has been noted, and which therefore must not come again.
func (w *triggered) refuse(err error) *flow.Rejection {
	w.ctx.MayRetry = false
	return flow.Reject(flow.StateFull, err)
}

func (w *triggered) add(entry *state.Entry[run], growth int) {
	r := &entry.State
	w.table.Add(r.cell, growth)
	w.ctx.Budget.Draw(&r.reserved, growth)
	r.rows++
	if trace := w.ctx.Trace; trace != nil {
		trace.Enter(w.traced(r))
	}
	if w.complete(r) {
		w.fire(entry)
	}
}

func (w *triggered) fire(entry *state.Entry[run]) {
	r := &entry.State
	if trace := w.ctx.Trace; trace != nil {
		defer trace.Give(w.traced(r), false)()
	}
	at := r.latest
	if w.closing {
		at = max(at, w.forwarded)
	}
	if r.isIncomplete {
		w.rejectIncomplete(w.key, r.earliest, r.latest, at)
	} else {
		w.sizes.note(w.table.Size(r.cell), w.seen)
		w.emit(w.key, r.cell, r.earliest, r.latest, at)
	}
	w.endWindow()
	opened, latest := r.opened, r.latest
	w.release(r)
	w.runs.Delete(entry)
	if !w.hasNoGaps() {
		w.rest(opened, latest)
	}
}

func (w *triggered) complete(r *run) bool {
	if w.spec.Fires == nil {
		return r.rows+r.lost >= w.spec.Count
	}
	w.fill(w.key, r.cell, r.earliest, r.latest, w.spec.TriggerReads)
	w.ctx.Env.Row = w.out.Values
	fires := w.spec.Fires(&w.ctx.Env)
	if rejection := w.ctx.Failed(); rejection != nil {
		w.rejectResult(rejection)
		return false
	}
	return fires
}

func (w *triggered) Signal(signal flow.Signal) {
	switch signal.Kind {
	case flow.Watermark:
		w.runs.Reach(signal.Time)
		w.resting.Reach(signal.Time)
		w.forwarded = signal.Time
	case flow.Flush:
		if w.ctx.Editing {
			w.closing = true
			return
		}
		w.runs.Clear()
		w.clearGaps()
	case flow.Resume, flow.Rewind, flow.Gap:
	case flow.WindowEnd:
		return
	case flow.Loss:
		w.takeLoss(signal)
		return
	}
	w.next.Signal(signal)
}

func (w *triggered) Step() bool {
	switch {
	case !w.closing:
		return false
	case w.runs.Len() > 0:
		w.key = append(w.key[:0], w.runs.Oldest().Key()...)
		w.fire(w.runs.Oldest())
	default:
		w.closing = false
		w.clearGaps()
		w.next.Signal(flow.Signal{Kind: flow.Flush})
	}
	return true
}

func (w *triggered) Due() int64 { return min(w.runs.Due(), w.resting.Due(), w.next.Due()) }

func (w *triggered) Transfer(a *state.Archive) {
	w.transferParts(a)
	w.table.Transfer(a)
	w.runs.Transfer(a, func(entry *state.Entry[run]) {
		r := &entry.State
		w.table.TransferCell(a, &r.cell)
		a.Int(&r.rows)
		a.Int(&r.earliest)
		a.Int(&r.latest)
		if a.Restoring() {
			r.since = flow.Dawn
			w.ctx.Budget.Grow(w.table.CellBytes())
		}
		if a.Version() >= 2 {
			a.Int(&r.lost)
			a.Int(&r.opened)
			a.Int(&r.since)
			a.Bool(&r.isIncomplete)
			w.ctx.Budget.TransferReservation(a, &r.reserved)
		}
	})
	if a.Version() >= 2 {
		a.Bool(&w.closing)
		a.Int(&w.forwarded)
		w.sizes.transfer(a)
		w.transferGaps(a, &w.ctx.Budget)
	}
}
