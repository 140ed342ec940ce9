package window

import (
	"cmp"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
)

// gaps is what counting and global windows know of lost rows.
//
// Only its own rows end such a window, so a loss matters until the key has finished a window
// after it, or STATETTL has passed. That window is rejected, and the next one starts whole.
// A counting window counts its refused rows, so that the later ones hold the rows that they would have.
type gaps struct {
	// refused holds the keys that were not admitted, and missing those whose rows an earlier operator lost.
	refused, missing ledger
	// anyKey holds the losses of earlier operators whose keys are not known.
	anyKey losses
	// resting holds the keys that are between two windows, while any loss is remembered.
	// It keeps their places from the keys that are being refused, and shows that their next window starts whole.
	resting *flow.Expiring[pause]
	// seen counts the rows, refused ones too.
	seen     int64
	recalled []loss // scratch
}

// pause is a key between two windows.
type pause struct {
	// since is the latest time of its last window, and until the count of rows at which it gives up its place.
	since, until int64
	reserved     state.Reservation
}

func newGaps(g *grouper) gaps {
	budget, period := &g.ctx.Budget, int64(cmp.Or(g.spec.Idleness.TTL, anyLength))
	return gaps{
		refused: newLedger(period), missing: newLedger(period),
		resting: flow.NewExpiring(g.ctx, budget, g.spec.Idleness, func(p *pause) { budget.Reserve(&p.reserved, 0) }),
	}
}

func (g *gaps) hasNoGaps() bool {
	return g.refused.isEmpty() && g.missing.isEmpty() && len(g.anyKey) == 0
}

func (g *gaps) clearGaps() {
	g.refused.clear()
	g.missing.clear()
	g.anyKey = nil
	g.resting.Clear()
}

func (g *gaps) transferGaps(a *state.Archive, budget *state.Budget) {
	g.refused.transfer(a)
	g.missing.transfer(a)
	g.anyKey.transfer(a)
	a.Int(&g.seen)
	g.resting.Transfer(a, func(entry *state.Entry[pause]) {
		a.Int(&entry.State.since)
		a.Int(&entry.State.until)
		budget.TransferReservation(a, &entry.State.reserved)
	})
}

// expireGaps forgets what a row at t makes too old.
func (w *triggered) expireGaps(t int64) {
	w.resting.Advance(t)
	for w.resting.Len() > 0 && w.resting.Oldest().State.until < w.seen {
		w.endPause(w.resting.Oldest())
	}
	horizon := w.runs.Horizon()
	w.refused.expire(horizon)
	w.missing.expire(horizon)
	if len(w.anyKey) > 0 && w.anyKey[len(w.anyKey)-1].to < horizon {
		w.anyKey = nil
	}
}

func (w *triggered) endPause(entry *state.Entry[pause]) {
	w.ctx.Budget.Reserve(&entry.State.reserved, 0)
	w.resting.Delete(entry)
}

// rest keeps the key of a finished run for twice as many of the operator's rows as that run, or a row from every key, took.
func (w *triggered) rest(opened, latest int64) {
	round := int64(w.heldKeys()) + w.refused.keys() + w.missing.keys() + 1
	w.resting.Advance(w.runs.Now())
	p := &w.resting.Use(nil, w.key).State
	*p = pause{since: latest, until: w.seen + 2*max(w.seen-opened, round)}
	w.ctx.Budget.Reserve(&p.reserved, w.keyBytes(0)+int64(w.entryBytes(0)-w.resting.KeyBytes(0)))
}

// resume ends the rest of a new run's key, and reports whether it was resting.
func (w *triggered) resume(r *run) (wasResting bool) {
	entry := w.resting.Find(w.key)
	if entry == nil {
		return false
	}
	r.since = entry.State.since
	w.endPause(entry)
	return true
}

// recallRefusals tells a new run of the rows that its key has lost before it.
func (w *triggered) recallRefusals(r *run) {
	w.recalled, r.lost = w.refused.recall(w.recalled[:0], w.key, r.since)
	if w.spec.Fires == nil && r.lost > 0 {
		r.lost %= w.spec.Count
	}
	r.isIncomplete, r.lost = r.lost != 0, max(0, r.lost)
}

// inspect marks a run as incomplete if an earlier operator has lost a row of it, and spares an incomplete one the row's values.
func (w *triggered) inspect(r *run) {
	if !r.isIncomplete && (len(w.anyKey) > 0 || !w.missing.isEmpty()) {
		w.recalled, _ = w.missing.recall(w.recalled[:0], w.key, r.since)
		r.isIncomplete = w.anyKey.overlap(r.since, r.latest) || losses(w.recalled).overlap(r.since, r.latest)
	}
	if r.isIncomplete {
		w.table.SkipKept(w.spec.TriggerReads)
	}
}

// noteRefusedKey remembers that the key of the row last read, at t, was not admitted.
func (w *triggered) noteRefusedKey(t int64) {
	latest := max(t, w.runs.Now())
	w.refused.note(w.key, loss{from: t, to: latest}, w.runs.Horizon())
	w.signalLoss(w.key, true, t, latest)
}

// skip passes over a row for which a run has no room. The row still counts towards the end of the run, if it can.
func (w *triggered) skip(entry *state.Entry[run]) {
	r := &entry.State
	r.isIncomplete = true
	r.lost++
	w.table.DropKept(r.cell, w.spec.TriggerReads)
	w.ctx.Budget.Reserve(&r.reserved, 0)
	w.table.SkipAll(w.spec.TriggerReads)
	if growth := w.table.Growth(r.cell); w.ctx.Budget.Check(0, growth) == nil {
		w.table.Add(r.cell, growth)
	} else {
		w.signalLoss(w.key, true, r.latest, r.latest) // the row might have fired it
	}
	if w.complete(r) {
		w.fire(entry)
	}
}

// takeLoss handles the Loss signal of an earlier operator.
func (w *triggered) takeLoss(signal flow.Signal) {
	lost := loss{from: signal.From, to: signal.Time}
	key, known := w.keyOfLoss(signal)
	if known {
		w.missing.note(key, lost, w.runs.Horizon())
	} else {
		w.anyKey.add(lost, 0)
	}
	w.signalLoss(key, known, signal.From, signal.Time)
}
