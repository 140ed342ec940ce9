package flow

import (
	"errors"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// InOrderSpec describes an operator that sorts rows by time.
type InOrderSpec struct {
	// GroupsTies holds the rows of one time until the watermark has passed it, and ends a window after them.
	GroupsTies bool
	// IsForDisorder is set where it follows a stream, and not an outer join. With Passes it then leaves the order as it is.
	IsForDisorder, Passes bool
	// IsStrict rejects a row that is behind the watermark, which with Passes is all that it does.
	// Paces moves the watermark up to each row before that goes on, so that the windows which end between two rows close there.
	IsStrict, Paces bool
}

// inOrder holds each row until the watermark reaches its time.
type inOrder struct {
	Outlet
	InOrderSpec
	waiting state.Timers[[]byte]
	spare   *state.Timer[[]byte]
	// arrivals orders the rows of one time.
	arrivals, watermark, forwarded int64
	flushing                       bool
	out                            Row
}

const waitingBytes = 88

// NewInOrder sorts rows by time. One that comes behind the watermark goes on at once.
func NewInOrder(next Outlet, spec InOrderSpec) Operator {
	if spec.IsStrict && spec.Passes {
		return &punctual{next, Dawn}
	}
	return &inOrder{Outlet: next, InOrderSpec: spec, watermark: Dawn, forwarded: Dawn}
}

func (o *inOrder) Row(row *Row) Outcome {
	if o.IsStrict && row.Time < o.watermark {
		return Decline(o.Ctx.behind(row.Time, o.watermark))
	}
	if o.Passes || o.IsForDisorder && !o.GroupsTies && row.Time < o.forwarded {
		return o.Operator.Row(row)
	}
	if o.spare == nil {
		o.spare = new(state.Timer[[]byte])
	}
	held := o.spare
	held.Owner = value.Recycle(held.Owner)
	for _, v := range row.Values {
		held.Owner = state.AppendValue(held.Owner, v)
	}
	if err := o.Ctx.Budget.Check(0, waitingBytes+len(held.Owner)); err != nil {
		return Decline(o.Ctx.Refuse(Relay{o.Operator}, LostRow{Time: row.Time}, err))
	}
	o.Ctx.Budget.Grow(waitingBytes + len(held.Owner))
	o.spare, o.arrivals = nil, o.arrivals+1
	o.waiting.Set(held, row.Time, o.arrivals)
	if trace := o.Ctx.Trace; trace != nil {
		trace.Hold(held, 0)
	}
	return Use()
}

func (o *inOrder) Signal(signal Signal) {
	switch signal.Kind {
	case Watermark:
		o.watermark = max(o.watermark, signal.Time)
	case Resume:
		o.watermark, o.forwarded = min(o.watermark, signal.Time), min(o.forwarded, signal.Time)
		o.Outlet.Signal(signal)
	case Rewind:
		o.watermark, o.forwarded = Dawn, Dawn
		o.Outlet.Signal(signal)
	case Flush:
		o.flushing = true
	case Loss, Gap:
		o.Outlet.Signal(signal)
	case WindowEnd:
	}
}

func (o *inOrder) Step() bool {
	switch first := o.waiting.First(); {
	case first != nil && o.Paces && first.Due <= o.watermark && o.forwarded < first.Due-1:
		o.forwarded = first.Due - 1
		o.Outlet.Signal(Signal{Kind: Watermark, Time: o.forwarded})
	case first != nil && (o.dueAt(first.Due) <= o.watermark || o.flushing):
		o.waiting.Stop(first)
		o.Ctx.Budget.Grow(-waitingBytes - len(first.Owner))
		o.spare, o.out.Time, o.out.Values = first, first.Due, state.Values(o.out.Values[:0], first.Owner)
		o.release(first, &o.out)
		if next := o.waiting.First(); o.GroupsTies && (next == nil || next.Due != o.out.Time) {
			o.Outlet.Signal(Signal{Kind: WindowEnd})
		}
	case o.forwarded < o.watermark:
		o.forwarded = o.watermark
		o.Outlet.Signal(Signal{Kind: Watermark, Time: o.watermark})
	case o.flushing:
		o.flushing = false
		o.Outlet.Signal(Signal{Kind: Flush})
	default:
		return false
	}
	return true
}

// dueAt returns the watermark at which a row of some time goes on.
func (o *inOrder) dueAt(t int64) int64 {
	if o.GroupsTies {
		return value.AddClamped(t, 1)
	}
	return t
}

var errOrderUnknown = errors.New("the query was stopped or edited while this row waited for earlier ones, which an analytic function needs first")

func (o *inOrder) release(held *state.Timer[[]byte], row *Row) {
	if trace := o.Ctx.Trace; trace != nil {
		defer trace.Release(held, 0)()
	}
	o.Ctx.Env.StreamTime = row.Time
	if o.Ctx.Interrupted {
		o.Report(row, o.Ctx.Interrupt(errOrderUnknown))
	} else {
		o.Emit(row)
	}
}

func (o *inOrder) Due() int64 {
	if first := o.waiting.First(); first != nil {
		return min(o.dueAt(first.Due), o.Outlet.Due())
	}
	return o.Outlet.Due()
}

func (o *inOrder) Transfer(a *state.Archive) {
	if o.IsForDisorder && a.Format() < 2 { // which did not sort these rows
		return
	}
	a.Section("in order", 1)
	for _, n := range []*int64{&o.arrivals, &o.watermark, &o.forwarded} {
		a.Int(n)
	}
	a.Bool(&o.flushing)
	o.waiting.TransferAll(a, func(row *[]byte) {
		a.Bytes(row)
		if a.Restoring() {
			o.Ctx.Budget.Grow(waitingBytes + len(*row))
		}
	})
}

func (o *inOrder) Inherit(former Operator, _ typed.Sources) {
	before := former.(*inOrder)
	o.waiting, o.arrivals, o.watermark = before.waiting, before.arrivals, before.watermark
	for timer := range o.waiting.All() {
		o.Ctx.Budget.Grow(waitingBytes + len(timer.Owner))
	}
}
