package window

import (
	"cmp"
	"slices"
	"time"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// bounds describes a window that closes. It holds its lane's rows from a place on, and its results have the time at.
type bounds struct {
	from, start, end, at int64
	isEarly              bool
}

// closedGroups are the results that a sequenced window has yet to give.
type closedGroups struct {
	groups []closedGroup
	sent   int
	keys   []byte
}

type closedGroup struct {
	bounds
	keyStart, keyEnd int64
	// cell is Empty for a group that has lost a row.
	cell aggregate.Cell
	// isLast is set for the last of its window.
	isLast bool
	traced *flow.TracedWindow
}

func (c *closedGroups) hasAny() bool { return c.sent < len(c.groups) }

func (c *closedGroups) add(key []byte, group closedGroup) {
	group.keyStart = int64(len(c.keys))
	c.keys = append(c.keys, key...)
	group.keyEnd = int64(len(c.keys))
	c.groups = append(c.groups, group)
}

// addLost adds a window that gives no result, by the key of one of its groups.
func (w *sequenced) addLost(b bounds) {
	key := w.key
	if !w.isTaken {
		key = state.AppendValues(nil, make([]value.Value, len(w.spec.Keys)))
	}
	w.closed.add(key, closedGroup{bounds: b, isLast: true})
}

// openBounds returns those of the lane's open window, if it ended with its last row.
func (w *sequenced) openBounds(l *lane) bounds {
	b := bounds{from: l.from, start: l.start, end: l.latest, at: l.latest}
	if w.overlaps() {
		b.start = l.latest
		for _, s := range l.shares {
			if panes := s.panes.All(); len(panes) > 0 {
				b.start = min(b.start, panes[0].time)
			}
		}
	}
	return b
}

// close lines up the groups of one of a lane's windows, in order of their first rows.
func (w *sequenced) close(e *laneEntry, b bounds) {
	l, first := &e.State, len(w.closed.groups)
	isWhole := l.lostAt < b.from && !w.missing.overlaps(value.AddClamped(b.start, -w.gap()), b.end)
	traced := w.traceWindow(e, b)
	for _, s := range l.shares {
		group, index := closedGroup{bounds: b, traced: traced}, s.firstFrom(b.from)
		switch panes := s.panes.All(); {
		case s.lostAt >= b.from:
		case index == len(panes):
			continue
		case !isWhole:
		case len(panes) == 1 && !w.overlaps():
			group.cell = panes[0].cell
			s.panes.Remove(0)
		default:
			group.cell = w.copyFrom(s, index)
		}
		w.closed.add(w.keyOf(e, s), group)
	}
	if groups := w.closed.groups[first:]; len(groups) > 0 {
		slices.SortStableFunc(groups, func(a, b closedGroup) int { return cmp.Compare(w.table.First(a.cell), w.table.First(b.cell)) })
		groups[len(groups)-1].isLast = true
	}
}

// gap returns how long before a window's start a row would have changed it.
func (w *sequenced) gap() int64 {
	if w.spec.Kind == syntax.Capped {
		return int64(w.spec.Size)
	}
	return 0
}

// reach returns for how long after its time a row can matter to a window that ends by time.
func (w *sequenced) reach() int64 { return int64(w.spec.Size + w.spec.Delay) }

func (w *sequenced) giveNext() {
	c := &w.closed
	group := &c.groups[c.sent]
	if trace := w.ctx.Trace; trace != nil {
		defer trace.Give(group.traced, false)()
	}
	key, at := c.keys[group.keyStart:group.keyEnd], max(group.at, w.forwarded)
	if group.cell == aggregate.Empty {
		w.rejectIncomplete(key, group.start, group.end, at)
	} else {
		w.isEarly = group.isEarly
		w.sizes.note(w.table.Size(group.cell), w.seen)
		w.emit(key, group.cell, group.start, group.end, at)
		w.freeCell(group.cell)
	}
	if group.isLast {
		w.endWindow()
	}
	c.sent++
	if !c.hasAny() {
		c.groups, c.keys, c.sent = value.Recycle(c.groups), value.Recycle(c.keys), 0
	}
}

// anyLength stands for a time that no setting bounds.
const anyLength = 365 * 24 * time.Hour

// refuse returns the outcome of a row whose loss has been noted, and which therefore must not come again.
func (w *sequenced) refuse(t int64, err error) flow.Outcome {
	w.ctx.MayRetry = false
	w.signalLoss(w.key, w.isTaken, t, value.AddClamped(t, w.reach()))
	return flow.Decline(flow.Reject(flow.StateFull, err))
}

func (w *sequenced) refuseLane(t int64, err error) flow.Outcome {
	w.refused.note(w.laneKey, loss{from: t, to: t}, w.lossHorizon(t))
	return w.refuse(t, err)
}

// lossHorizon returns the time before which a refusal no longer matters to a row at t.
func (w *sequenced) lossHorizon(t int64) int64 {
	if w.spec.EndsByTime() {
		return value.AddClamped(t, -int64(w.spec.Size))
	}
	return w.lanes.Horizon()
}

// recallRefusal spoils the first windows of a new lane, if it may have been refused before.
func (w *sequenced) recallRefusal(l *lane, t int64) {
	w.refused.expire(w.lossHorizon(t))
	w.recalled, _ = w.refused.recall(w.recalled[:0], w.laneKey, w.lossHorizon(t))
	for _, lost := range w.recalled {
		if w.spec.Kind == syntax.Trailing {
			l.lostAt = max(l.lostAt, lost.to)
		} else {
			l.lostAt = 0
		}
	}
	w.refused.remove(w.laneKey)
}

// tracedRow is a row that a trace holds under a number, at its place in a lane.
type tracedRow struct{ place, number int64 }

// traceRow is for the row last stored. Which of the windows that overlap it is in shows only as they close.
func (w *sequenced) traceRow(e *laneEntry, place int64) {
	l := &e.State
	if w.overlaps() {
		w.ctx.Trace.Hold(w, w.seen)
		l.traced = append(l.traced, tracedRow{place, w.seen})
	} else {
		w.ctx.Trace.Enter(w.traceWindow(e, w.openBounds(l)))
	}
}

// traceWindow returns nil if there is no trace.
func (w *sequenced) traceWindow(e *laneEntry, b bounds) *flow.TracedWindow {
	trace, l := w.ctx.Trace, &e.State
	if trace == nil {
		return nil
	}
	name, parts := flow.WindowName{Operator: w.spec.ID, Key: string(e.Key()), Number: l.born + b.from}, len(w.spec.Keys)
	if w.spec.IsShared {
		parts = len(w.spec.Partition)
	}
	if w.overlaps() {
		name.Number = int64(len(trace.Windows))
	}
	window := trace.Window(name, parts, b.start, b.end)
	for _, row := range l.traced {
		if row.place >= b.from && !trace.IsFull {
			restore := trace.Release(w, row.number)
			trace.Enter(window)
			restore()
		}
	}
	return window
}

// Peek implements Peeker. A trailing window shows what a row at the watermark would find.
func (w *sequenced) Peek(to flow.Operator, from state.Position, most int) state.Position {
	defer w.divert(to)()
	var lanes []*laneEntry
	groups := 0
	next := w.lanes.Scan(from, func(e *laneEntry) bool {
		lanes, groups = append(lanes, e), groups+len(e.State.shares)
		return groups < most
	})
	slices.SortFunc(lanes, func(a, b *laneEntry) int { return cmp.Compare(a.State.born, b.State.born) })
	for _, e := range lanes {
		l := &e.State
		b := w.openBounds(l)
		if w.spec.Kind == syntax.Trailing {
			b.end = max(l.latest, w.reached)
			b.start = value.AddClamped(b.end, -int64(w.spec.Size))
			b.from = b.start
		}
		for _, s := range l.shares {
			if index := s.firstFrom(b.from); index < len(s.panes.All()) && max(s.lostAt, l.lostAt) < b.from {
				cell := w.copyFrom(s, index)
				w.emit(w.keyOf(e, s), cell, b.start, b.end, b.end)
				w.freeCell(cell)
			}
		}
		w.endWindow()
	}
	return next
}
