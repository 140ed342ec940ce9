package window

import (
	"cmp"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// Cuts describes what decides the edges of a window that takes its rows in order.
type Cuts struct {
	// Partition reads the key of a row's lane, if the window is shared. Otherwise each group is a lane.
	Partition []eval.Func
	// Opening and Closing are the conditions of a state window, and Triggers that of a trailing one. Each may be nil.
	Opening, Closing, Triggers func(*eval.Env) bool
	// Takes, unless it is nil, chooses the rows that go into the groups. The others still count for the edges.
	Takes func(*eval.Env) bool
	// Units is the grid of the window's Anchor.
	Units Grid
}

// sequenced runs the windows that cut a sequence of rows: counting windows with a step, state windows,
// trailing windows, and sessions with a longest duration. On event time its rows come sorted, where time decides the edges.
type sequenced struct {
	*grouper
	cutter cutter
	lanes  *flow.Expiring[lane]
	// shares holds the groups by the key of their lane and their own. It is nil where each lane has only one.
	shares *state.Keyed[share]
	timers state.Timers[*laneEntry]
	closed closedGroups

	// seen counts the rows. flushing is set while a flush closes the lanes, and rewinding if that is for a step back of the clock.
	seen, reached, forwarded int64
	flushing, rewinding      bool

	// refused holds the lanes that were not admitted, and missing covers the losses of earlier operators.
	refused ledger
	missing loss

	// These describe the row under way.
	laneKey, shareKey []byte
	isTaken           bool
	recalled          []loss
}

// lane is a sequence of rows that share their windows. A row's place in it is its time for a trailing window, and otherwise its number.
type lane struct {
	// rows counts them. first and latest are the times of the first in the open window, and of the last.
	rows, first, latest int64
	// from is the place at which the only open window begins, and start its time.
	from, start int64
	// skipped is Context.Skipped at the last row.
	skipped int64
	// born is the number of its first row among all that the operator has seen.
	born int64
	// lostAt is the place of the last row that any group may have lost, and refusedAt of the last whose group was not admitted.
	lostAt, refusedAt int64

	// pending holds the trailing windows that have been triggered, in order of their ends. Old panes are next dropped at sweepAt.
	pending state.Deque[trigger]
	sweepAt int64
	timer   state.Timer[*laneEntry]

	only   share
	shares []*share
	// traced holds the rows that a trace may yet see in a window.
	traced []tracedRow
}

type laneEntry = state.Entry[lane]

// cutter is what differs between the windows: where they begin and end.
type cutter interface {
	// judge evaluates the conditions on a row, whose lane may be nil, and reports whether it concerns any window. It changes no lane.
	judge(l *lane) bool
	// before closes the windows that end before a row at t. It returns the row's place, and that of its pane or Never if it is in no window.
	before(e *laneEntry, t int64) (place, pane int64)
	// after closes the windows that end with the row, and reports whether the lane goes on.
	after(e *laneEntry) bool
	// due returns the watermark at which the lane next has work, or Never.
	due(l *lane) int64
	// wake does that work or, in a flush, the next piece of any that is left. It reports whether the lane goes on.
	wake(e *laneEntry) bool
}

func newSequenced(g *grouper) *sequenced {
	w := &sequenced{grouper: g, reached: flow.Dawn, forwarded: flow.Dawn, missing: noLoss}
	g.holder = w
	idleness := g.spec.Idleness
	switch g.spec.Kind {
	case syntax.Stepped:
		w.cutter = counter{w, g.spec.PaneRows()}
	case syntax.State:
		w.cutter = &conditions{sequenced: w}
	case syntax.Trailing:
		w.cutter, idleness.TTL = &trailer{sequenced: w}, 0
	default:
		w.cutter, idleness.TTL = capper{w}, 0
	}
	w.refused = newLedger(int64(cmp.Or(g.spec.Size, idleness.TTL, anyLength)))
	w.lanes = flow.NewExpiring(g.ctx, &g.ctx.Budget, idleness, w.abandon)
	if g.spec.IsShared && len(g.spec.Keys) > 0 {
		w.shares = state.NewKeyed[share](&g.ctx.Budget)
	}
	return w
}

var noLoss = loss{from: flow.Never, to: flow.Dawn}

func (w *sequenced) heldKeys() int {
	if w.shares != nil {
		return w.shares.Len()
	}
	return w.lanes.Len()
}

func (w *sequenced) entryBytes(keyLength int) int {
	if w.shares != nil {
		return w.shares.KeyBytes(keyLength)
	}
	return w.lanes.KeyBytes(keyLength)
}

func (w *sequenced) keyBytes(growth int) int64 {
	return int64(w.paneBytes()) + max(int64(growth), w.sizes.typical())
}

func (w *sequenced) hasManySpans() bool { return w.overlaps() }

// overlaps reports whether a row can be in several windows.
func (w *sequenced) overlaps() bool {
	return w.spec.Kind == syntax.Trailing || w.spec.Kind == syntax.Stepped && w.spec.Step < w.spec.Count
}

func (w *sequenced) Row(row *flow.Row) flow.Outcome {
	if rejection := w.readRow(row); rejection != nil {
		return flow.Decline(rejection)
	}
	w.lanes.Advance(row.Time)
	e := w.lanes.Oldest()
	if len(w.laneKey) > 0 { // or there is only one lane
		e = w.lanes.Find(w.laneKey)
	}
	var l *lane
	if e != nil {
		l = &e.State
	}
	concerns := w.cutter.judge(l)
	if rejection := w.ctx.Failed(); rejection != nil || !concerns {
		return flow.Decline(rejection)
	}
	w.ctx.ConfirmRefusals()
	w.seen++
	if e == nil {
		if err := w.checkNewLane(); err != nil {
			return w.refuseLane(row.Time, err)
		}
		e = w.newLane(row.Time)
	} else {
		w.lanes.Use(e, w.laneKey)
	}
	return w.take(e, row.Time)
}

// readRow evaluates all that a row contributes, but for the conditions that depend on its lane.
func (w *sequenced) readRow(row *flow.Row) *flow.Rejection {
	env := &w.ctx.Env
	env.Row = row.Values
	w.laneKey = value.Recycle(w.laneKey)
	for _, key := range w.spec.Partition {
		w.laneKey = env.Keyer.Append(w.laneKey, key(env))
	}
	if rejection := w.ctx.Failed(); rejection != nil {
		return rejection
	}
	w.isTaken = w.spec.Takes == nil || w.spec.Takes(env)
	if !w.isTaken {
		return w.ctx.Failed()
	}
	rejection := w.read(row)
	if !w.spec.IsShared {
		w.laneKey = append(w.laneKey, w.key...)
	}
	return rejection
}

func (w *sequenced) checkNewLane() error {
	if w.shares != nil || !w.isTaken {
		return w.ctx.Budget.Check(min(len(w.spec.Partition), 1), w.lanes.KeyBytes(len(w.laneKey)))
	}
	return w.checkNewKey(w.paneBytes(), w.table.Growth(aggregate.Empty))
}

func (w *sequenced) newLane(t int64) *laneEntry {
	e := w.lanes.Use(nil, w.laneKey)
	l := &e.State
	l.first, l.start, l.latest, l.born = t, t, t, w.seen
	l.lostAt, l.refusedAt, l.only.lostAt, l.sweepAt = flow.Dawn, flow.Dawn, flow.Dawn, flow.Never
	w.equip(e)
	if !w.refused.isEmpty() {
		w.recallRefusal(l, t)
	}
	return e
}

// equip sets what a lane has that points to itself.
func (w *sequenced) equip(e *laneEntry) {
	e.State.timer.Owner = e
	if w.shares == nil {
		e.State.shares = append(e.State.shares, &e.State.only)
	}
}

func (w *sequenced) take(e *laneEntry, t int64) flow.Outcome {
	l := &e.State
	if w.spec.EndsByTime() {
		t = max(t, l.latest)
	}
	place, pane := w.cutter.before(e, t)
	l.rows++
	l.latest, l.skipped = t, w.ctx.Skipped
	outcome := flow.Use()
	if w.isTaken && pane != flow.Never {
		outcome = w.store(e, place, pane)
	}
	w.proceed(e, w.cutter.after(e))
	return outcome
}

// proceed sets the timer of a lane that goes on, and removes one that does not.
func (w *sequenced) proceed(e *laneEntry, goesOn bool) {
	l := &e.State
	if !goesOn {
		w.release(l)
		w.lanes.Delete(e)
	} else if due := w.cutter.due(l); due < l.timer.Due || !l.timer.IsSet() && due != flow.Never {
		w.timers.Set(&l.timer, due, l.born)
	}
}

// store adds the row last read to its group.
func (w *sequenced) store(e *laneEntry, place, pane int64) flow.Outcome {
	l := &e.State
	s, err := w.shareOf(l)
	if err != nil {
		l.refusedAt = place
		return w.refuse(l.latest, err)
	}
	if !w.overlaps() && max(s.lostAt, l.lostAt) >= l.from { // its window gives no result anyway
		s.lostAt = place
		return flow.Use()
	}
	cell, fixed := s.cellAt(pane), 0
	if cell == aggregate.Empty {
		fixed = w.paneBytes()
	}
	growth := w.table.Growth(cell)
	if err := w.ctx.Budget.Check(0, fixed+growth); err != nil {
		s.lostAt = place
		w.empty(s)
		return w.refuse(l.latest, err)
	}
	if cell == aggregate.Empty {
		cell = w.addPane(s, pane, l.latest)
	}
	w.table.Add(cell, growth)
	if w.ctx.Trace != nil {
		w.traceRow(e, place)
	}
	return flow.Use()
}

// shareOf returns the share of the row last read, which it adds if there is room.
func (w *sequenced) shareOf(l *lane) (*share, error) {
	if w.shares == nil {
		return &l.only, nil
	}
	w.shareKey = append(state.AppendBytes(value.Recycle(w.shareKey), w.laneKey), w.key...)
	if entry := w.shares.Find(w.shareKey); entry != nil {
		return &entry.State, nil
	}
	if err := w.checkNewKey(w.paneBytes(), w.table.Growth(aggregate.Empty)); err != nil {
		return nil, err
	}
	s := w.addShare(l, w.shareKey)
	s.lostAt = l.refusedAt
	return s, nil
}

func (w *sequenced) addShare(l *lane, key []byte) *share {
	entry := w.shares.Add(key, 0)
	entry.State = share{entry: entry, panes: entry.State.panes}
	l.shares = append(l.shares, &entry.State)
	return &entry.State
}

// keyOf returns the key of a share's group.
func (w *sequenced) keyOf(e *laneEntry, s *share) []byte {
	switch {
	case s.entry != nil:
		_, key := state.NextBytes(s.entry.Key())
		return key
	case w.spec.IsShared:
		return nil
	default:
		return e.Key()
	}
}

// trimLane drops all that lies before a place, and reports whether anything is left.
func (w *sequenced) trimLane(l *lane, from int64) (holdsAny bool) {
	kept := l.shares[:0]
	for _, s := range l.shares {
		w.trim(s, from)
		isNeeded := len(s.panes.All()) > 0 || s.lostAt >= from
		holdsAny = holdsAny || isNeeded
		if isNeeded || s.entry == nil {
			kept = append(kept, s)
		} else {
			w.shares.Delete(s.entry)
		}
	}
	clear(l.shares[len(kept):])
	l.shares = kept
	for len(l.traced) > 0 && l.traced[0].place < from {
		l.traced = l.traced[1:]
	}
	return holdsAny || max(l.lostAt, l.refusedAt) >= from
}

func (w *sequenced) release(l *lane) {
	w.trimLane(l, flow.Never)
	w.timers.Stop(&l.timer)
	w.ctx.Budget.Grow(-triggerBytes * len(l.pending.All()))
	l.pending.Truncate(0)
	*l = lane{pending: l.pending, only: share{panes: l.only.panes}, shares: value.Recycle(l.shares)} // the next lane reuses their room
}

// abandon is release for a lane whose rows are in a window that never ends.
func (w *sequenced) abandon(l *lane) {
	w.ctx.Unfinished += w.unfinishedRows(l)
	w.release(l)
}

func (w *sequenced) unfinishedRows(l *lane) int64 {
	if w.spec.Kind == syntax.Stepped && l.rows >= w.spec.Count {
		return min(l.rows%w.spec.Step, l.rows-min(l.from, l.rows))
	}
	return max(l.rows-l.from, 0)
}

// wakeUnfinished is wake for the windows that only a row can end. The flush before an edit gives them as they are.
func (w *sequenced) wakeUnfinished(e *laneEntry) bool {
	l := &e.State
	if !w.ctx.Editing {
		w.ctx.Unfinished += w.unfinishedRows(l)
	} else if w.unfinishedRows(l) > 0 {
		w.close(e, w.openBounds(l))
	}
	return false
}

func (w *sequenced) Signal(signal flow.Signal) {
	switch signal.Kind {
	case flow.Watermark:
		w.reached = max(w.reached, signal.Time)
		w.lanes.Reach(signal.Time)
	case flow.Flush:
		w.flushing = true
	case flow.Loss:
		w.missing = w.missing.union(loss{from: signal.From, to: signal.Time})
		w.next.Signal(flow.Signal{Kind: flow.Loss, From: signal.From, Time: value.AddClamped(signal.Time, w.reach())})
	case flow.Resume:
		w.reached, w.forwarded = min(w.reached, signal.Time), min(w.forwarded, signal.Time)
		w.next.Signal(signal)
	case flow.Rewind:
		w.reached, w.rewinding = signal.Time, true
	case flow.Gap:
		w.next.Signal(signal)
	case flow.WindowEnd:
	}
}

func (w *sequenced) Step() bool {
	closesAll := w.flushing || w.rewinding && w.spec.EndsByTime()
	switch first := w.timers.First(); {
	case w.closed.hasAny():
		w.giveNext()
	case first != nil && (first.Due <= w.reached || closesAll):
		w.wake(first.Owner, closesAll)
	case closesAll && w.lanes.Len() > 0:
		w.wake(w.lanes.Oldest(), true)
	case w.rewinding:
		w.rewinding, w.forwarded = false, flow.Dawn
		w.next.Signal(flow.Signal{Kind: flow.Rewind, Time: w.reached})
	case w.flushing:
		w.flushing, w.missing = false, noLoss
		w.refused.clear()
		w.next.Signal(flow.Signal{Kind: flow.Flush})
	case w.forwarded < w.reached:
		w.forwarded = w.reached
		w.next.Signal(flow.Signal{Kind: flow.Watermark, Time: w.reached})
	default:
		return false
	}
	return true
}

// wake only sets the timer again if that was early, so that windows close in order of their ends.
func (w *sequenced) wake(e *laneEntry, closesAll bool) {
	l := &e.State
	due := w.cutter.due(l)
	isEarly := l.timer.IsSet() && due > l.timer.Due || due > w.reached && !closesAll
	w.timers.Stop(&l.timer)
	w.proceed(e, isEarly || w.cutter.wake(e))
}

func (w *sequenced) Due() int64 {
	due := min(w.lanes.Due(), w.next.Due())
	isHeld := w.spec.Kind == syntax.Capped && w.spec.Idleness.OnArrival && w.ctx.Source.CatchingUp
	if first := w.timers.First(); first != nil && !isHeld {
		due = min(due, first.Due)
	}
	return due
}
