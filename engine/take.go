package engine

import (
	"math/rand/v2"

	"github.com/weirsql/weir/engine/internal/flow"
)

// attempt is what has become of the input row under way.
type attempt struct {
	rejection      *flow.Rejection
	used, deferred bool
	// These are as they were before the row, in case it must come again.
	invalid int64
	random  rand.PCG
}

// take returns false if the pipeline paused before the row was settled.
func (p *Pipeline) take(row *Row, index int) bool {
	env := &p.ctx.Env
	env.Arena.Reset()
	a, inputs := attempt{invalid: env.Invalid, random: env.Random}, p.router.only
	if !p.router.isDecided() {
		inputs, a.rejection = p.router.route(row, env)
	}
	p.beginRow(row, len(inputs) == 1 && !p.hasDeferred)
	for _, in := range inputs {
		if in.isUnheard {
			p.hear(in)
		}
		p.apply(in, in.read(row, env, !p.hasDeferred), &a)
	}
	return p.endRow(row, index, inputs, &a)
}

func (p *Pipeline) beginRow(row *Row, mayDefer bool) {
	p.ctx.MayDefer, p.ctx.MayRetry, p.ctx.Redated, p.ctx.HasBegun = mayDefer, true, false, true
	p.ctx.Source.Enter(row.Partition)
}

// apply gives the operators the row that an input has read, unless reading it has brought a rejection.
func (p *Pipeline) apply(in *input, rejection *flow.Rejection, a *attempt) {
	in.outcome = flow.Decline(rejection)
	if rejection == nil {
		env := &p.ctx.Env
		env.StreamTime, env.HasStreamTime = in.row.Time, in.dated && in.row.Time != flow.Undated
		in.clock.Begin(in.row.Time)
		in.outcome = p.offer(in)
		env.HasStreamTime, p.ctx.TimeLimit = false, flow.Never
	}
	a.note(in.outcome)
}

func (a *attempt) note(outcome flow.Outcome) {
	a.used, a.deferred = a.used || outcome.Verdict == flow.Used, outcome.Verdict == flow.Deferred
	if a.rejection == nil {
		a.rejection = outcome.Rejection
	}
}

// endRow moves the time on, and then counts the row or takes it again.
func (p *Pipeline) endRow(row *Row, index int, inputs []*input, a *attempt) bool {
	env, mayRetry := &p.ctx.Env, p.ctx.MayRetry
	p.ctx.MayDefer, p.ctx.MayRetry, p.hasDeferred = false, false, a.deferred
	moved := (a.used || a.rejection == nil || a.rejection.Reason == flow.StateFull) && p.observe(inputs)
	if a.deferred || moved && !a.used && a.rejection != nil && mayRetry {
		// The results that this row causes come before it, or may make room for it.
		env.Invalid, env.Random = a.invalid, a.random
		p.ctx.CancelRefusals()
		return p.drain() && p.take(row, index)
	}
	p.ctx.ConfirmRefusals()
	if a.rejection != nil { // which ends no silence
		for _, in := range inputs {
			p.signalWatermark(in)
		}
		if !a.used {
			env.Random = a.random
		}
	}
	p.count(row, index, a.used, a.rejection)
	return true
}

// takeOrdinary is take for a row that one input reads, for the first time, with no field still awaited. It goes straight
// through while the row's time is ordinary and the row is used or filtered, and otherwise rejoins the steps of take.
func (p *Pipeline) takeOrdinary(in *input, row *Row, index int) bool {
	ctx, env, clock := &p.ctx, &p.ctx.Env, in.clock
	env.Arena.Reset()
	a := attempt{invalid: env.Invalid, random: env.Random}
	p.beginRow(row, true)
	rejection := in.fill(row, env)
	if rejection == nil {
		var isDated bool
		in.row.Time, isDated = clock.DateOrdinary(in.row.Values)
		if !isDated {
			rejection = in.date(env)
		}
	}
	isOnEventTime := clock.Timestamp != nil
	if rejection != nil || isOnEventTime && !clock.BeginOrdinary(in.row.Time) {
		p.apply(in, rejection, &a)
		return p.endRow(row, index, []*input{in}, &a)
	}
	env.StreamTime, env.HasStreamTime = in.row.Time, in.dated
	var outcome flow.Outcome
	if in.prepared == nil || in.prepared.progress == decoded {
		outcome = in.head.Row(&in.row)
	} else {
		outcome = p.offer(in)
	}
	env.HasStreamTime, ctx.TimeLimit = false, flow.Never
	if outcome.Rejection != nil || outcome.Verdict == flow.Deferred {
		in.outcome = outcome
		a.note(outcome)
		return p.endRow(row, index, []*input{in}, &a)
	}
	ctx.MayDefer, ctx.MayRetry = false, false
	if isOnEventTime {
		clock.EndOrdinary(in.row.Time, p.plan.Timed)
	}
	if ctx.Source.Rose {
		p.noteMover(in)
	}
	ctx.ConfirmRefusals()
	p.stats.In++
	if outcome.Verdict == flow.Used {
		p.stats.Used++
	} else {
		p.stats.Filtered++
	}
	return true
}

// count ends a row.
func (p *Pipeline) count(row *Row, index int, used bool, rejection *flow.Rejection) {
	p.stats.In++
	switch {
	case used:
		p.stats.Used++
		if rejection != nil { // by another reading of the same stream
			p.rejectResult(rejection, p.asJSON(row))
		}
	case rejection != nil:
		p.stats.Rejected[Reason(rejection.Reason)]++
		p.reject(rejection, p.asJSON(row), index)
	default:
		p.stats.Filtered++
	}
}

// observe moves the time of the inputs where the row counts, and reports whether a watermark moved.
func (p *Pipeline) observe(inputs []*input) (moved bool) {
	for _, in := range inputs {
		if in.outcome.Rejection != nil && in.outcome.Rejection.Reason != flow.StateFull {
			continue
		}
		in.clock.Observe(in.row.Time)
		if p.ctx.Source.Rose {
			p.noteMover(in)
		}
		moved = p.signalWatermark(in) || moved
	}
	return moved || p.ctx.Redated
}

// signalWatermark reports whether the watermark had moved. Only a plan that waits for it needs to hear.
func (p *Pipeline) signalWatermark(in *input) bool { return p.plan.Timed && in.clock.Announce() }
