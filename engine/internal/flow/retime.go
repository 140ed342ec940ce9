package flow

import (
	"cmp"

	"github.com/weirsql/weir/engine/internal/value"
)

// retime gives each row the time in one of its columns, which is known to be at most slack before the one that it has.
// So the watermark only trails by that much more, and no row becomes late.
type retime struct {
	next   Operator
	ctx    *Context
	timing *Timing
	slack  int64
	out    Row
}

// NewRetime returns that operator. A row for which the column is NULL, as on the missing side of an outer join, keeps its time.
func NewRetime(ctx *Context, next Operator, timing *Timing, slack int64) Operator {
	return &retime{next: next, ctx: ctx, timing: timing, slack: slack}
}

func (r *retime) Row(row *Row) Outcome {
	env := &r.ctx.Env
	env.Row, r.out = row.Values, *row
	var rejection *Rejection
	if v := r.timing.Timestamp(env); !v.IsNull() {
		r.out.Time, rejection = r.timing.readValue(v, env, env.Now, row.Time)
	}
	rejection = cmp.Or(r.ctx.Failed(), rejection)
	if rejection != nil {
		return Decline(rejection)
	}
	return r.next.Row(&r.out)
}

func (r *retime) Signal(signal Signal) {
	switch {
	case signal.Kind == Loss:
		signal.From = value.AddClamped(signal.From, -r.slack)
	case signal.Time != Never:
		signal.Time = value.AddClamped(signal.Time, -r.slack)
	}
	r.next.Signal(signal)
}

func (r *retime) Due() int64 { return value.AddClamped(r.next.Due(), r.slack) }
