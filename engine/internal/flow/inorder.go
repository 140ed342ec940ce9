package flow

import (
	"errors"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// inOrder holds each row until the watermark reaches its time.
type inOrder struct {
	Outlet
	waiting state.Timers[[]byte]
	spare   *state.Timer[[]byte]
	// arrivals orders the rows of one time.
	arrivals, watermark, forwarded int64
	flushing                       bool
	out                            Row
}

const waitingBytes = 88

// NewInOrder sorts rows by time. They must not come behind the watermark.
func NewInOrder(next Outlet) Operator {
	return &inOrder{Outlet: next, watermark: Dawn, forwarded: Dawn}
}

func (o *inOrder) Row(row *Row) Outcome {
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
	case first != nil && (first.Due <= o.watermark || o.flushing):
		o.waiting.Stop(first)
		o.Ctx.Budget.Grow(-waitingBytes - len(first.Owner))
		o.spare, o.out.Time, o.out.Values = first, first.Due, state.Values(o.out.Values[:0], first.Owner)
		o.release(&o.out)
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

var errOrderUnknown = errors.New("the query was stopped or edited while this row waited for earlier ones, which an analytic function needs first")

func (o *inOrder) release(row *Row) {
	if o.Ctx.Interrupted {
		o.Report(row, o.Ctx.Interrupt(errOrderUnknown))
	} else {
		o.Emit(row)
	}
}

func (o *inOrder) Due() int64 {
	if first := o.waiting.First(); first != nil {
		return min(first.Due, o.Outlet.Due())
	}
	return o.Outlet.Due()
}

func (o *inOrder) Transfer(a *state.Archive) {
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
