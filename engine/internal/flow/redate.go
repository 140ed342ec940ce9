package flow

import (
	"cmp"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// Redating describes an operator that gives rows another time.
type Redating struct {
	Timing
	// ByWindow says that the rows are the results of windows.
	ByWindow bool
	// Computed is set for a time that a subquery computes. A row for which that is NULL keeps the time that it has.
	Computed bool
	// Joined says that the rows come from a join of streams, which may give them long after later ones.
	Joined bool
}

// redate gives rows another time, and a watermark that follows from it, as a stream's clock does.
type redate struct {
	*Clock
	spec *Redating
	// inWindow holds the watermark until the end of a window, whose results come in any order.
	inWindow bool
	// lag is the most that a new time has been before the old one, or Dawn. differs is set once the two have differed.
	lag     int64
	differs bool
	out     Row
}

// NewRedate dates rows afresh.
func NewRedate(ctx *Context, next Operator, spec *Redating) Operator {
	r := &redate{Clock: NewClock(ctx, spec.Timing, next), spec: spec, lag: Dawn}
	if spec.Joined {
		r.bound = Dawn
	}
	return r
}

func (r *redate) Row(row *Row) Outcome {
	ctx, env := r.ctx, &r.ctx.Env
	var rejection *Rejection
	env.Row, r.out.Values = row.Values, row.Values
	r.out.Time, rejection = r.date(row)
	rejection = cmp.Or(ctx.Failed(), rejection)
	if rejection != nil {
		return Decline(rejection)
	}
	streamTime, hasStreamTime, limit := env.StreamTime, env.HasStreamTime, ctx.TimeLimit
	if r.spec.Computed {
		env.StreamTime, env.HasStreamTime = r.out.Time, r.out.Time != Undated
	}
	r.Begin(r.out.Time)
	outcome := r.next.Row(&r.out)
	env.StreamTime, env.HasStreamTime, ctx.TimeLimit = streamTime, hasStreamTime, limit
	if outcome.MovesTime() {
		r.note(row.Time)
	}
	return outcome
}

func (r *redate) date(row *Row) (int64, *Rejection) {
	env := &r.ctx.Env
	if !r.spec.Computed {
		return r.Date(env)
	}
	v := r.Timestamp(env)
	if v.IsNull() && row.Time != Undated {
		if r.TooFar(row.Time) {
			return 0, r.future(value.Time(row.Time), r.reading)
		}
		return row.Time, nil
	}
	return r.dateValue(v, env)
}

// note takes the time of the row that has gone on, and the one that it came with.
func (r *redate) note(former int64) {
	before := r.floor
	r.Observe(r.out.Time)
	r.inWindow = r.spec.ByWindow
	r.ctx.Redated = r.ctx.Redated || r.floor > before
	r.differs = r.differs || former != r.out.Time
	if former != Undated && r.out.Time != Undated {
		r.lag = max(r.lag, value.AddClamped(former, -r.out.Time))
	}
}

func (r *redate) Signal(signal Signal) {
	r.inWindow = r.inWindow && signal.Kind == Loss
	switch signal.Kind {
	case Watermark:
		r.follow(signal.Time)
	case Resume, Rewind, Gap: // they are about the former time
	default:
		r.next.Signal(signal)
	}
}

// follow takes the watermark of the former time.
func (r *redate) follow(watermark int64) {
	switch {
	case !r.spec.Computed || r.lag == Dawn:
	case r.spec.Joined:
		r.bound = max(r.bound, value.AddClamped(value.AddClamped(watermark, -r.lag), int64(r.Disorder)))
		r.reach(value.AddClamped(watermark, -r.lag))
	case !r.differs: // so the rows that the subquery has removed move the time too
		r.reach(value.AddClamped(watermark, int64(r.Disorder)))
	}
}

func (r *redate) Step() bool { return !r.inWindow && r.Announce() }

func (r *redate) Due() int64 {
	due := r.next.Due()
	if !r.spec.Joined || r.lag == Dawn || due == Never {
		return Never
	}
	return value.AddClamped(value.AddClamped(due, r.lag), int64(r.Disorder))
}

func (r *redate) Transfer(a *state.Archive) {
	a.Section("time", 2)
	if r.spec.Computed && a.Version() < 2 { // which dated these rows by their stream alone
		return
	}
	r.Clock.Transfer(a)
	a.Int(&r.signalled)
	a.Bool(&r.inWindow)
	if r.spec.Computed {
		a.Int(&r.lag)
		a.Int(&r.bound)
		a.Bool(&r.differs)
	}
}

func (r *redate) Inherit(former Operator, _ typed.Sources) {
	before := former.(*redate)
	r.Follow(before.Clock)
	r.lag, r.differs = before.lag, before.differs
}
