package window

import (
	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// missing is what the time windows know of lost rows. A window that one of them belongs to is rejected when it fires.
//
// A key that is held has its own list, so no other key's loss can cost it a result.
// The ledger also covers keys that are not held, and is read when one is admitted.
type missing struct {
	byKey  map[*entry]losses
	ledger ledger
	// anyKey holds the losses of earlier operators whose keys are not known.
	anyKey losses
	// These are the latest positions, since the last flush, at which a new key and any row were refused.
	keyRefusedAt, rowRefusedAt int64
	recalled                   []loss // scratch
}

func newMissing(size int64) missing {
	return missing{ledger: newLedger(size), keyRefusedAt: flow.Dawn, rowRefusedAt: flow.Dawn}
}

func (m *missing) of(e *entry) losses {
	if len(m.byKey) == 0 {
		return nil
	}
	return m.byKey[e]
}

func (m *missing) set(e *entry, lost losses) {
	if m.byKey == nil {
		m.byKey = map[*entry]losses{}
	}
	m.byKey[e] = lost
}

func (m *missing) forget(e *entry) {
	if m.byKey == nil {
		return
	}
	delete(m.byKey, e)
	if len(m.byKey) == 0 {
		m.byKey = nil
	}
}

func (m *missing) transfer(a *state.Archive) {
	m.ledger.transfer(a)
	m.anyKey.transfer(a)
	a.Int(&m.keyRefusedAt)
	a.Int(&m.rowRefusedAt)
}

func (m *missing) transferKey(a *state.Archive, e *entry) {
	lost := m.of(e)
	lost.transfer(a)
	if a.Restoring() && len(lost) > 0 {
		m.set(e, lost)
	}
}

// lossHorizon returns the position before which a lost row belongs to no window that a new key could have.
func (w *keys) lossHorizon() int64 {
	if w.spec.PerKey != nil || w.carries() && w.spec.Idleness.TTL == 0 {
		return flow.Dawn
	}
	horizon := w.oldestOpen(w.watermark)
	if w.carries() {
		horizon = value.AddClamped(horizon, -int64(w.spec.Idleness.TTL))
	}
	return horizon
}

// oldestOpen returns the earliest position whose row would not be late at a watermark.
func (w *keys) oldestOpen(watermark int64) int64 {
	closed := value.AddClamped(watermark, -w.lateness)
	if closed != w.clamp(closed) {
		return flow.Dawn
	}
	if g := w.panes; g != nil {
		return g.windowStart(g.firstEnd(closed))
	}
	return closed - int64(w.spec.Size) + 1
}

// clamp returns the nearest position whose windows have bounds that an int64 can hold.
func (w *keys) clamp(t int64) int64 {
	margin := int64(w.spec.Size + w.spec.Slide)
	return min(max(t, flow.Dawn+margin), flow.Never-margin)
}

// reach is how far after a row another of its session may begin. A row in a pane has no such reach.
func (w *keys) reach() int64 {
	if w.spec.Kind == syntax.Session {
		return int64(w.spec.Size) - 1
	}
	return 0
}

// Lose implements flow.Loser.
func (w *keys) Lose(row flow.LostRow) {
	e, lost := w.tracks.Find(row.Key), loss{row.Time, row.Time, row.Weights}
	switch {
	case e == nil && w.spec.PerKey != nil:
		lost.from = flow.Dawn // the row would have moved its key's watermark
	case e == nil:
		w.missing.keyRefusedAt = max(w.missing.keyRefusedAt, row.Time)
	case w.savesExtras:
		e.State.last = max(e.State.last, row.Time) // the key is not idle
	}
	w.missing.rowRefusedAt = max(w.missing.rowRefusedAt, row.Time)
	w.noteLoss(e, row.Key, lost)
	w.passLoss(row.Key, true, row.Time, row.Time, row.Watermark)
}

// takeLoss handles the Loss signal of an earlier operator.
func (w *keys) takeLoss(signal flow.Signal) {
	lost := loss{w.grid.position(signal.From), w.grid.position(signal.Time), allWeights}
	key, known := w.keyOfLoss(signal)
	if known {
		w.noteLoss(w.tracks.Find(key), key, lost)
	} else {
		w.missing.anyKey.add(lost, int64(w.spec.Size))
	}
	w.passLoss(key, known, lost.from, lost.to, flow.Dawn)
}

// passLoss signals the results, after a watermark, that rows from one position to another belong to.
func (w *keys) passLoss(key []byte, known bool, from, to, watermark int64) {
	first, last := w.endsFor(w.clamp(max(from, watermark)), w.clamp(to))
	if w.spec.Kind == syntax.Session {
		first = min(first, last) // a row behind the watermark still ends its session
	}
	if first <= last {
		w.signalLoss(key, known, value.AddClamped(w.grid.time(first), -1), value.AddClamped(w.grid.time(last), -1))
	}
}

// noteLoss remembers a key's loss. e is its entry, or nil.
func (w *keys) noteLoss(e *entry, key []byte, lost loss) {
	if e == nil || w.spec.PerKey == nil { // with a watermark of its own, a key stays held
		w.missing.ledger.note(key, lost, w.lossHorizon())
	}
	if e == nil {
		return
	}
	k, all := &e.State, w.missing.of(e)
	all.add(lost, int64(w.spec.Size))
	w.missing.set(e, all)
	if len(k.spans()) == 0 && w.mayRest {
		w.dismiss(e)
		return
	}
	// What only incomplete results would read makes room for the other keys.
	for _, s := range k.spans()[k.endingAfter(lost.from):] {
		if w.startOf(s) > value.AddClamped(lost.to, w.reach()) {
			break
		}
		w.table.DropKept(s.cell, 0)
	}
	if w.lateness == 0 && k.next != flow.Never {
		w.shed(e, k.next-1)
		w.reserve(k)
	}
}

// shed drops a key's oldest panes while every window that may still read them, after now, is incomplete.
// It leaves a pane in each of those windows, so that they fire and are reported.
func (w *keys) shed(e *entry, now int64) {
	k, lost := &e.State, w.missing.of(e)
	g := w.panes
	if len(lost) == 0 || g == nil || w.carries() {
		return
	}
	held := len(k.spans())
	for len(k.spans()) > 1 {
		oldest := w.startOf(k.spans()[0])
		end := g.firstEnd(max(oldest, value.AddClamped(now, -w.lateness)))
		if k.spans()[1].end() > end || !lost.overlap(oldest, end-1) {
			break
		}
		w.dropOldest(k)
	}
	if len(k.spans()) < held && w.isFolded {
		k.folds.clear(&w.foldCells)
	}
	if len(k.spans()) < held/2 && k.annex != nil {
		k.list.Trim()
	}
}

// expireLosses forgets a key's losses once no window can hold them after now.
func (w *keys) expireLosses(e *entry, now int64) {
	lost, spans := w.missing.of(e), e.State.spans()
	if len(lost) == 0 || w.carries() || w.closing {
		return
	}
	latest := lost[len(lost)-1].to
	if latest < w.oldestOpen(now) && (len(spans) == 0 || value.AddClamped(latest, w.reach()) < w.startOf(spans[0])) {
		w.missing.forget(e)
	}
}

// lastIncompleteWindow returns the last window that a key's lost rows belong to, or Dawn.
func (w *keys) lastIncompleteWindow(e *entry) int64 {
	lost := w.missing.of(e)
	if len(lost) == 0 {
		return flow.Dawn
	}
	latest := w.clamp(lost[len(lost)-1].to)
	_, last := w.endsFor(latest, latest)
	return last
}

// forgetLosses follows a flush, after which windows start afresh. But with FILL a lost row must still not
// pass for silence, and with a watermark for each key it stands for the watermark that its key would have.
func (w *keys) forgetLosses() {
	w.missing.rowRefusedAt = flow.Dawn
	if !w.spec.Fill && w.spec.PerKey == nil {
		w.missing = newMissing(int64(w.spec.Size))
	}
}

// lossesBeforeRow returns those of the key of the row last read, whose entry is e or nil.
// They are valid until the next call, and for a key that is not held they may overlap.
func (w *keys) lossesBeforeRow(e *entry) losses {
	if e != nil {
		return w.missing.of(e)
	}
	if w.missing.ledger.isEmpty() {
		return nil
	}
	w.missing.recalled, _ = w.missing.ledger.recall(w.missing.recalled[:0], w.key, w.lossHorizon())
	return w.missing.recalled
}

// inheritLosses gives a new key what the ledger knows of it.
func (w *keys) inheritLosses(e *entry) {
	var own losses
	for _, lost := range w.lossesBeforeRow(nil) {
		own.add(lost, int64(w.spec.Size))
	}
	if len(own) == 0 {
		return
	}
	w.missing.set(e, own)
	if w.carries() {
		e.State.last = own[len(own)-1].to // STATETTL counts from the lost rows too
	}
	if w.spec.PerKey != nil {
		w.missing.ledger.remove(w.key)
	}
}

// judgeRow reports whether the first of the windows of a row at t is incomplete, and whether all are.
func (w *keys) judgeRow(lost losses, t int64) (first, all bool) {
	g := w.panes
	if g == nil {
		all = lost.overlap(t-w.reach(), t+w.reach())
		return all, all
	}
	p := g.place(t)
	return lost.overlap(g.windowStart(p.first), p.first-1), lost.overlap(p.start, p.end-1)
}

// isIncomplete reports whether a key's group in the window from start to end may lack a row. Its cell is bounded already.
func (w *keys) isIncomplete(e *entry, cell aggregate.Cell, start, end int64) bool {
	own, anyKey := w.missing.of(e), w.missing.anyKey
	if len(own)+len(anyKey) == 0 {
		return false
	}
	from := value.AddClamped(start, -w.reach())
	if own.overlap(from, end-1) || anyKey.overlap(from, end-1) {
		return true
	}
	return w.carries() && (w.lacksCarry(own, cell, start) || w.lacksCarry(anyKey, cell, start))
}

// lacksCarry reports whether a lost value would have been carried into a window.
func (w *keys) lacksCarry(lost losses, cell aggregate.Cell, start int64) bool {
	for bit, since := range w.table.Lookbacks(cell) {
		if lost.overlapWeight(w.grid.position(since), start-1, bit) {
			return true
		}
	}
	return false
}
