package window

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/value"
)

// counter cuts a counting window: at each multiple of the step, the last so many rows, once there are that many.
type counter struct {
	*sequenced
	paneRows int64
}

func (counter) judge(*lane) bool         { return true }
func (counter) due(*lane) int64          { return flow.Never }
func (c counter) wake(e *laneEntry) bool { return c.wakeUnfinished(e) }

func (c counter) before(e *laneEntry, t int64) (place, pane int64) {
	l := &e.State
	if l.rows == 0 {
		l.from = (c.spec.Step - c.spec.Count%c.spec.Step) % c.spec.Step
	}
	if l.rows < l.from {
		return l.rows, flow.Never
	}
	if l.rows == l.from {
		l.start = t
	}
	if c.paneRows == c.spec.Count {
		return l.rows, l.from
	}
	return l.rows, l.rows - l.rows%c.paneRows
}

func (c counter) after(e *laneEntry) bool {
	l := &e.State
	if l.rows-l.from < c.spec.Count {
		return true
	}
	c.close(e, c.openBounds(l))
	l.from += c.spec.Step
	c.trimLane(l, l.from)
	// A lane that may pass for one that was refused stays, or each of its windows would be taken for the first.
	return c.overlaps() || len(c.laneKey) == 0 || !c.refused.isEmpty()
}

// conditions cuts a state window. A lane is there only while its window is open.
type conditions struct {
	*sequenced
	// holds is set if the row under way meets the condition that ends the open window.
	holds bool
}

func (*conditions) due(*lane) int64          { return flow.Never }
func (c *conditions) wake(e *laneEntry) bool { return c.wakeUnfinished(e) }

func (c *conditions) judge(l *lane) bool {
	env := &c.ctx.Env
	switch {
	case l == nil:
		c.holds = false
		return c.spec.Opening(env)
	case c.spec.Closing != nil:
		c.holds = c.spec.Closing(env)
	default:
		c.holds = c.spec.Opening(env)
	}
	return true
}

func (c *conditions) before(e *laneEntry, t int64) (place, pane int64) {
	l := &e.State
	if c.holds && c.spec.Closing == nil {
		c.close(e, bounds{from: l.from, start: l.start, end: t, at: t})
		c.restart(l, t, t)
	}
	return l.rows, l.from
}

func (c *conditions) after(e *laneEntry) bool {
	if !c.holds || c.spec.Closing == nil {
		return true
	}
	c.close(e, c.openBounds(&e.State))
	return false
}

// restart begins the lane's next window with a row at t.
func (w *sequenced) restart(l *lane, start, t int64) {
	l.from, l.start, l.first = l.rows, start, t
	w.trimLane(l, l.from)
}

// capper cuts a session at a silence, or at its longest duration.
//
// With an Anchor, that duration is checked only at its multiples. On event time it then
// takes a later row to cut the session, and a row that comes just one gap later still belongs to it.
type capper struct{ *sequenced }

func (capper) judge(*lane) bool      { return true }
func (capper) after(*laneEntry) bool { return true }

func (c capper) waitsForRow() bool { return c.spec.Anchor != 0 && !c.spec.Idleness.OnArrival }

// lapse returns the end of the gap after the last row, which time spent not listening does not use up.
func (c capper) lapse(l *lane) int64 {
	lapse := value.AddClamped(l.latest, int64(c.spec.Size))
	if c.spec.Idleness.OnArrival {
		return value.AddClamped(lapse, max(c.ctx.Skipped-l.skipped, 0))
	}
	return lapse
}

// cut returns when the session has lasted its longest.
func (c capper) cut(l *lane) int64 {
	longest := int64(c.spec.Longest)
	if c.spec.Anchor == 0 {
		return value.AddClamped(l.first, longest)
	}
	origin := c.spec.Units.Multiple(l.first, int64(c.spec.Anchor), 0)
	multiple := value.AddClamped(origin+value.FloorTo(l.first-origin, longest), longest)
	if multiple-l.first == longest && !c.waitsForRow() {
		return multiple
	}
	return value.AddClamped(multiple, longest)
}

func (c capper) due(l *lane) int64 {
	switch {
	case c.waitsForRow():
		return value.AddClamped(c.lapse(l), 1)
	case l.from == l.rows:
		return c.lapse(l)
	default:
		return min(c.lapse(l), c.cut(l))
	}
}

func (c capper) before(e *laneEntry, t int64) (place, pane int64) {
	l := &e.State
	lapse := c.lapse(l)
	hasLapsed := t > lapse || t == lapse && !c.waitsForRow()
	if l.from < l.rows && (hasLapsed || t >= c.cut(l)) {
		c.end(e, min(lapse, c.cut(l)))
	}
	if l.from == l.rows {
		l.first = t
		if hasLapsed || c.spec.Anchor == 0 {
			l.start = t
		}
	}
	return l.rows, l.from
}

// end closes the open session. The lane is left with none.
func (c capper) end(e *laneEntry, end int64) {
	l := &e.State
	c.close(e, bounds{from: l.from, start: l.start, end: end, at: end - 1})
	c.restart(l, end, end)
}

// wake keeps a lane that was cut at a multiple until its gap has passed, since its next session starts at that multiple.
func (c capper) wake(e *laneEntry) bool {
	l := &e.State
	if l.from == l.rows {
		return false
	}
	end := c.lapse(l)
	if !c.waitsForRow() {
		end = min(end, c.cut(l))
	}
	c.end(e, end)
	return c.spec.Anchor != 0 && end < c.lapse(l)
}

// trailer cuts a window for each row that triggers one.
type trailer struct {
	*sequenced
	triggers bool
}

// trigger is a trailing window that has yet to close. It holds the rows from one time up to its end.
type trigger struct {
	from, start, end int64
	includesEnd      bool
	// isFirstPart is set for the first of two.
	isFirstPart bool
}

const triggerBytes = 40

func (r *trailer) judge(*lane) bool {
	r.triggers = r.spec.Triggers == nil || r.spec.Triggers(&r.ctx.Env)
	return r.triggers || r.isTaken
}

func (r *trailer) before(e *laneEntry, t int64) (place, pane int64) {
	l := &e.State
	for pending := l.pending.All(); len(pending) > 0 && (pending[0].end < t || pending[0].end == t && !pending[0].includesEnd); pending = l.pending.All() {
		r.closeFirst(e)
	}
	if len(l.shares) == 1 {
		r.trim(l.shares[0], r.horizon(l, t))
	}
	return t, t
}

func (r *trailer) after(e *laneEntry) bool {
	l := &e.State
	t := l.latest
	from, end := value.AddClamped(t, -int64(r.spec.Size)), value.AddClamped(t, int64(r.spec.Delay))
	switch {
	case !r.triggers:
	case r.spec.Twice:
		r.await(l, trigger{from: from + 1, start: from, end: t, includesEnd: true, isFirstPart: true})
		r.await(l, trigger{from: t + 1, start: t, end: end, includesEnd: true})
	default:
		r.await(l, trigger{from: from, start: from, end: end, includesEnd: end == t})
	}
	if pending := l.pending.All(); r.spec.Idleness.OnArrival && len(pending) > 0 && pending[0].end <= t {
		r.closeFirst(e)
	}
	if l.sweepAt == flow.Never {
		l.sweepAt = value.AddClamped(t, r.reach()+1)
	}
	return true
}

// await adds a window to those that are pending. One for which there is no room is rejected at once.
func (r *trailer) await(l *lane, window trigger) {
	if window.end > l.latest && r.ctx.Budget.Check(0, triggerBytes) != nil {
		r.addLost(window.bounds())
		return
	}
	pending := l.pending.All()
	at := len(pending)
	if at > 0 && pending[at-1].end > window.end {
		at = slices.IndexFunc(pending, func(other trigger) bool { return other.end > window.end })
	}
	l.pending.Insert(at, window)
	r.ctx.Budget.Grow(triggerBytes)
}

func (t trigger) bounds() bounds {
	at := t.end
	if !t.includesEnd {
		at--
	}
	return bounds{from: t.from, start: t.start, end: t.end, at: at, isEarly: t.isFirstPart}
}

func (r *trailer) closeFirst(e *laneEntry) {
	l := &e.State
	window := l.pending.All()[0]
	l.pending.Remove(0)
	r.ctx.Budget.Grow(-triggerBytes)
	if !r.spec.Twice {
		r.trimLane(l, window.from)
	}
	r.close(e, window.bounds())
}

// horizon returns the time before which no window reads a row, once time has reached now.
func (r *trailer) horizon(l *lane, now int64) int64 {
	horizon := value.AddClamped(now, -int64(r.spec.Size))
	if pending := l.pending.All(); len(pending) > 0 {
		return min(horizon, value.AddClamped(pending[0].end, -r.reach()))
	}
	return horizon
}

func (*trailer) due(l *lane) int64 {
	if pending := l.pending.All(); len(pending) > 0 {
		return min(pending[0].end, l.sweepAt)
	}
	return l.sweepAt
}

func (r *trailer) wake(e *laneEntry) bool {
	l := &e.State
	pending, closesAll := l.pending.All(), r.flushing || r.rewinding
	switch {
	case len(pending) > 0 && (pending[0].end <= l.sweepAt || closesAll):
		r.closeFirst(e)
		return true
	case closesAll:
		return false
	default:
		l.sweepAt = value.AddClamped(r.reached, r.reach()+1)
		return r.trimLane(l, r.horizon(l, r.reached)) || len(pending) > 0
	}
}
