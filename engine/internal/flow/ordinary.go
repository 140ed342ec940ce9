package flow

import "github.com/weirsql/weir/engine/internal/value"

// Nearly every row is ordinary: it is not ahead of the clock, its stream is not idle, and nothing holds the time back.
// All its time then counts. These methods do for such a row what Date, Begin, Observe and Announce would.

// DateOrdinary returns the time of a row whose timestamp is a number like the last, and is not ahead of the clock.
func (c *Clock) DateOrdinary(row []value.Value) (t int64, ok bool) {
	if uint(c.slot) >= uint(len(row)) {
		return c.highest, c.Timestamp == nil
	}
	t, ok = c.scale.Time(&row[c.slot])
	return t, ok && t <= c.reading
}

// BeginOrdinary is Begin if a row at t is ordinary, and reports whether it is. The stream must be on event time.
func (c *Clock) BeginOrdinary(t int64) bool {
	isHeldBack := c.bound != Never || len(c.ctx.Source.waiting) > 0 || c.lead != 0 && c.inBacklog()
	if isHeldBack || t > c.reading || t == Undated || c.Superseded || c.signalled > c.floor || c.idleFrom == Dawn || c.isIdle() {
		return false
	}
	c.ctx.TimeLimit = max(c.credible, t)
	return true
}

// EndOrdinary is Observe for that row and then, if announces is set, Announce.
func (c *Clock) EndOrdinary(t int64, announces bool) {
	source := &c.ctx.Source
	source.noteRise(t, c.highest)
	c.highest, c.credible = max(c.highest, t), max(c.credible, t)
	c.floor = max(c.floor, value.Earlier(c.credible, int64(c.Disorder+c.Grace)))
	c.idleFrom, c.silence, c.hasTicked = c.highest, 0, c.hasTicked && !source.CatchingUp
	if !announces {
		return
	}
	lead := int64(0)
	if c.Grace > 0 && c.floor != Dawn {
		lead = max(min(value.Earlier(c.credible, int64(c.Disorder)), c.floor+int64(c.Grace))-c.floor, 0)
	}
	if c.floor != c.signalled || lead > c.signalledLead {
		c.signalled, c.signalledLead = c.floor, lead
		c.next.Signal(Signal{Kind: Watermark, Time: c.floor, Lead: lead})
	}
}
