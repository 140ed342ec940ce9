package engine

import (
	"encoding/hex"
	"slices"
	"time"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/plan"
)

// Fingerprint is the same for two queries if, and only if, one can restore the other's snapshots.
func (q *Query) Fingerprint() string { return hex.EncodeToString(q.plan.Fingerprint[:]) }

// Interchangeable reports whether a pipeline of q does just what one of other would, so that it needs no
// snapshot to go on for it. It is false if either has a table or a user's function, which may have changed.
func (q *Query) Interchangeable(other *Query) bool {
	selfContained := func(q *Query) bool { return len(q.plan.Tables)+len(q.streamTables) == 0 && !q.plan.CallsUsers }
	return selfContained(q) && selfContained(other) && q.plan.Fingerprint == other.plan.Fingerprint &&
		q.plan.Fallbacks == other.plan.Fallbacks && q.IgnoresDisorder() == other.IgnoresDisorder() && q.streamPath == other.streamPath && slices.Equal(q.Streams(), other.Streams())
}

// SetLimits changes the limits from the next call on. State that is past them stays, or is evicted, as [Limits] says.
// It only stores them, so it may be called before every batch. To replay a pipeline, set the same limits at the same points.
func (p *Pipeline) SetLimits(limits Limits) {
	joinsChanged := p.ctx.JoinKeys != limits.JoinMaxKeys || p.ctx.JoinRows != limits.JoinMaxRows
	p.ctx.Budget.MaxKeys, p.ctx.Budget.MaxBytes = limits.MaxKeys, limits.MaxStateBytes
	p.ctx.JoinKeys, p.ctx.JoinRows = limits.JoinMaxKeys, limits.JoinMaxRows
	if joinsChanged || p.ctx.Budget.Over(&p.ctx.Evictable) {
		p.drained = false
	}
}

// OnEventTime reports whether the query's rows bring their own time.
func (q *Query) OnEventTime() bool {
	return slices.ContainsFunc(q.plan.Inputs, func(in *plan.Input) bool { return in.Timing.Timestamp != nil })
}

// Watermark returns the event time up to which every stream is taken to be
// complete. It is false on arrival time, and until each stream has a time.
func (p *Pipeline) Watermark() (time.Time, bool) {
	lowest := int64(flow.Never)
	for _, clock := range p.ctx.Clocks {
		if clock.Timestamp != nil && !clock.Superseded {
			lowest = min(lowest, clock.Watermark())
		}
	}
	return time.Unix(0, lowest), lowest != flow.Never && lowest != flow.Dawn
}
