package flow

import (
	"slices"
	"time"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// eventTime is how far a stream's rows have come. Its times only rise.
//
// The watermark trails the highest time by Disorder and Grace. The grace then passes with the clock. A time
// that is ahead of the clock, or of a partition that has rows waiting, does not count until those have caught up.
type eventTime struct {
	// credible is the part of the highest time that counts, as far as the clock goes.
	credible int64
	// floor is the watermark that the rows themselves have brought.
	floor int64
	// lead is how far the rows have lately been ahead of the clock, and leadFor how much more listening that is remembered for.
	lead, leadFor int64
	// backlogFor is how much more listening it takes to be sure that no backlog is left of a time that was skipped.
	backlogFor int64
	// In a silence, time is presumed to move on from idleFrom.
	idleFrom, silence int64
}

// leadMemory outlasts the silences of a device that seldom reports.
const leadMemory = int64(25 * time.Hour)

func (c *Clock) inBacklog() bool { return c.ctx.Source.CatchingUp || c.backlogFor > 0 }

func (c *Clock) obeysClock() bool { return c.MaxFuture >= 0 && c.reading >= trustedFrom }

// ceiling returns the watermark that the clock and the partitions allow.
func (c *Clock) ceiling() int64 {
	limit := c.hold()
	if c.obeysClock() {
		limit = min(limit, c.reading)
	}
	if limit == Never {
		return Never
	}
	return value.AddClamped(limit, -int64(c.Disorder+c.Grace))
}

func (c *Clock) hold() int64 {
	if len(c.ctx.Source.waiting) == 0 {
		return c.bound
	}
	return c.holdForPartitions()
}

func (c *Clock) holdForPartitions() int64 { return min(c.bound, c.ctx.Source.hold(c.ctx)) }

// target returns where the watermark comes to once the grace has passed.
func (c *Clock) target() int64 {
	return value.Earlier(min(c.credible, c.hold()), int64(c.Disorder))
}

func (c *Clock) raiseFloor() {
	c.floor = max(c.floor, value.Earlier(min(c.credible, c.hold()), int64(c.Disorder+c.Grace)))
}

func (c *Clock) tickEventTime(elapsed int64) {
	c.backlogFor = max(c.backlogFor-elapsed, 0)
	if c.idleFrom == Dawn {
		return
	}
	c.silence = value.AddClamped(c.silence, elapsed)
	switch {
	case !c.obeysClock():
		c.credible = c.highest
	case !c.inBacklog():
		c.credible = max(c.credible, min(c.highest, c.reading))
		c.leadFor = max(c.leadFor-elapsed, 0)
		if c.leadFor == 0 {
			c.lead = 0
		}
	}
	if elapsed > 0 && c.floor != Dawn {
		c.floor = max(c.floor, min(value.AddClamped(c.floor, elapsed), c.target(), c.ceiling()))
	}
	c.raiseFloor()
}

// credit returns how much of a row's time counts. In a backlog the clock says little, since every row
// is behind it. So the rows are then taken to be as far ahead of their real time as they have lately been.
func (c *Clock) credit(t int64) int64 {
	switch {
	case !c.obeysClock():
		return t
	case !c.inBacklog():
		return min(t, c.reading)
	case t-c.lead > c.reading+int64(DefaultGrace):
		return Dawn
	}
	return min(t-c.lead, c.reading)
}

// Begin comes before a row at t goes on. A stream that was presumed idle goes on from its own time.
func (c *Clock) Begin(t int64) {
	if c.Timestamp == nil {
		return
	}
	if c.signalled > c.floor {
		c.resume()
	}
	if !c.Superseded {
		c.ctx.TimeLimit = min(max(c.credible, c.credit(t)), c.hold())
	}
}

func (c *Clock) resume() {
	c.signalled, c.signalledLead, c.hasTicked = c.floor, 0, false
	c.next.Signal(Signal{Kind: Resume, Time: c.floor})
}

// Observe notes the time of a row that counts.
func (c *Clock) Observe(t int64) {
	if c.Timestamp == nil || t == Undated {
		return
	}
	if c.idleFrom == Dawn || c.isIdle() {
		c.wakePartners(t)
	}
	if !c.Superseded {
		c.ctx.Source.observe(t, c.highest)
	}
	c.reach(t)
	c.idleFrom, c.silence = c.highest, 0
	c.hasTicked = c.hasTicked && c.ctx.Source.isSteady()
}

func (c *Clock) reach(t int64) {
	if t > c.reading && c.obeysClock() && !c.inBacklog() {
		c.lead = max(c.lead, t-c.reading)
		if t-c.reading > c.lead/2 {
			c.leadFor = leadMemory
		}
	}
	c.highest, c.credible = max(c.highest, t), max(c.credible, c.credit(t))
	c.raiseFloor()
}

// wakePartners gives the streams that are waited for together with this one a new start.
// When one speaks after a silence of them all, the others' rows may be just behind its own.
func (c *Clock) wakePartners(t int64) {
	for _, other := range c.ctx.Clocks {
		if other == c || other.Timestamp == nil || other.idleFrom != Dawn && !other.isIdle() || !slices.Contains(c.Partners, other.ID) {
			continue
		}
		other.idleFrom, other.silence, other.hasTicked = max(other.highest, t), 0, false
		if other.signalled > other.floor {
			other.resume()
		}
	}
}

func (c *Clock) isIdle() bool { return c.Idle > 0 && c.silence >= int64(c.Idle) }

// Credible returns the part of the highest time that counts, or Dawn.
func (c *Clock) Credible() int64 { return c.credible }

// Lead returns how far the rows have lately been ahead of the clock.
func (c *Clock) Lead() int64 { return c.lead }

// SetLead takes the Lead of a clock that dated the same rows before.
func (c *Clock) SetLead(lead int64) { c.lead, c.leadFor = lead, leadMemory }

// Bound keeps the times after t from counting until it is raised. It is not saved.
func (c *Clock) Bound(t int64) { c.bound, c.hasTicked = t, false }

// EndBacklog says that the source has caught up.
func (c *Clock) EndBacklog() { c.backlogFor, c.hasTicked = 0, false }

// Settle lets the grace pass, because no row is to come for now.
func (c *Clock) Settle() {
	if c.Timestamp != nil {
		c.EndBacklog()
		c.tickEventTime(0)
		c.floor = max(c.floor, c.target())
	}
}

// Watermark returns the time up to which the stream is taken to be complete.
func (c *Clock) Watermark() int64 {
	switch {
	case c.Timestamp == nil:
		return c.highest
	case !c.isIdle() || c.ctx.Source.CatchingUp:
		return c.floor
	}
	presumed := min(value.AddClamped(c.idleFrom, c.silence), Never-1)
	return max(c.floor, min(value.AddClamped(presumed, -int64(c.Disorder)), c.ceiling()))
}

// Announce signals the watermark if it has moved, and reports whether it has.
func (c *Clock) Announce() bool {
	watermark, lead := max(c.floor, c.signalled), int64(0)
	if c.Timestamp == nil || c.isIdle() {
		watermark = max(c.Watermark(), c.signalled)
	}
	if c.Grace > 0 && watermark != Dawn {
		lead = max(min(c.target(), watermark+int64(c.Grace))-watermark, 0)
	}
	if watermark == c.signalled && lead <= c.signalledLead {
		return false
	}
	c.signalled, c.signalledLead = watermark, lead
	c.next.Signal(Signal{Kind: Watermark, Time: watermark, Lead: lead})
	return true
}

// Deadline returns the clock reading at which the watermark next gives an operator work if no row arrives, or Never.
func (c *Clock) Deadline() int64 {
	due := c.next.Due()
	if c.Timestamp == nil || due == Never {
		return due
	}
	needed := value.AddClamped(due, int64(c.Disorder))
	if due <= c.signalled || c.idleFrom == Dawn || c.ctx.Source.CatchingUp || needed > c.hold() {
		return Never
	}
	wait := int64(Never)
	if needed <= c.highest && c.floor != Dawn {
		wait = value.AddClamped(due, -c.floor)
	}
	if c.Idle > 0 && value.AddClamped(needed, int64(c.Grace)) <= c.hold() {
		wait = min(wait, max(int64(c.Idle), value.AddClamped(needed, -c.idleFrom))-c.silence)
	}
	if wait == Never {
		return Never
	}
	at := value.AddClamped(c.reading, wait)
	if !c.obeysClock() {
		return at
	}
	allowed := value.AddClamped(needed, int64(c.Grace))
	if allowed <= c.highest { // the watermark follows the clock there
		at = min(at, c.reading+c.backlogFor)
	}
	return max(at, allowed)
}

func (c *Clock) transferEventTime(a *state.Archive) {
	if a.Version() >= 2 {
		for _, n := range []*int64{&c.credible, &c.floor, &c.lead, &c.leadFor, &c.idleFrom, &c.backlogFor, &c.signalledLead} {
			a.Int(n)
		}
		return
	}
	// Format 1 has one time, and a flag for a stream that has had no row and only knows when another began.
	var isMute bool
	a.Bool(&isMute)
	if c.Timestamp == nil {
		return
	}
	c.idleFrom = c.highest
	if isMute {
		c.highest = Dawn
	}
	c.credible, c.floor = c.highest, value.AddClamped(c.highest, -int64(c.Disorder))
}

// DefaultGrace is the disorder that a time window allows unless the query says otherwise.
const DefaultGrace = time.Second
