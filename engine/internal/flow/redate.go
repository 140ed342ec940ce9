package flow

import (
	"cmp"

	"github.com/weirsql/weir/engine/internal/state"
)

// redate gives rows another time, and a watermark that follows from it, as a stream's clock does.
type redate struct {
	*Clock
	ctx       *Context
	next      Operator
	watermark int64 // the last one signalled
	// inWindow holds the watermark until the end of a window, whose results come in any order.
	byWindow, inWindow bool
	out                Row
}

// NewRedate dates rows afresh. byWindow says that they are the results of windows.
func NewRedate(ctx *Context, next Operator, timing Timing, byWindow bool) Operator {
	return &redate{Clock: NewClock(timing), ctx: ctx, next: next, watermark: Dawn, byWindow: byWindow}
}

func (r *redate) Row(row *Row) (used bool, rejection *Rejection) {
	r.ctx.Env.Row, r.out.Values = row.Values, row.Values
	r.out.Time, rejection = r.Date(&r.ctx.Env)
	if rejection = cmp.Or(r.ctx.Failed(), rejection); rejection != nil {
		return false, rejection
	}
	if used, rejection = r.next.Row(&r.out); used || rejection == nil {
		r.Observe(r.out.Time)
		r.inWindow = r.byWindow
	}
	return used, rejection
}

func (r *redate) Signal(signal Signal) {
	if signal.Kind == Loss {
		// What time the missing rows would have been given is not known.
		r.next.Signal(Signal{Kind: Loss, From: r.watermark, Time: max(signal.Time, r.highest)})
		return
	}
	r.inWindow = false
	if signal.Kind != Watermark {
		r.next.Signal(signal)
	}
}

func (r *redate) Step() bool {
	if r.inWindow || r.Watermark() <= r.watermark {
		return false
	}
	r.watermark = r.Watermark()
	r.next.Signal(Signal{Kind: Watermark, Time: r.watermark})
	return true
}

func (*redate) Due() int64 { return Never }

func (r *redate) Deadline() int64 { return r.Reaches(r.next.Due()) }

func (r *redate) Transfer(a *state.Archive) {
	r.Clock.Transfer(a)
	a.Int(&r.watermark)
	a.Bool(&r.inWindow)
}
