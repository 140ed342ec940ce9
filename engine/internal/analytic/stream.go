package analytic

import (
	"cmp"
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// stream gives each row its results as it comes.
//
// The calls take a row only once the operators after them have. So a row that is rejected
// for a fault of its own changes nothing. Any other failure may come from what a call gave,
// and would come again with every row: it rejects the result, and the calls take the row.
type stream struct {
	ctx        *flow.Context
	next       flow.Operator
	spec       *Spec
	calls      []*call
	partitions []*partitions
	results    []value.Value
	failed     []bool // by Call.Result
	isPlain    bool
}

// NewStream returns the operator that sets Env.Analytic for each row.
func NewStream(ctx *flow.Context, next flow.Operator, spec *Spec) flow.Operator {
	o := &stream{
		ctx: ctx, next: next, spec: spec, calls: newCalls(ctx, spec, &ctx.Evictable),
		results: make([]value.Value, len(spec.Calls)), failed: make([]bool, len(spec.Calls)), isPlain: spec.isPlain(),
	}
	calls := make([][]*call, len(spec.Partitionings))
	for _, c := range o.calls {
		calls[c.Partitioning] = append(calls[c.Partitioning], c)
	}
	for i, by := range spec.Partitionings {
		p := newPartitions(ctx, by, spec.Idleness)
		p.setCalls(calls[i])
		o.partitions = append(o.partitions, p)
	}
	return withRecalls(o)
}

func (o *stream) Row(row *flow.Row) flow.Outcome {
	if o.ctx.HasUnknown() {
		defer o.ctx.UnmarkUnknown(o.ctx.UnknownCount())
	}
	o.ctx.Env.Row, o.ctx.Env.Analytic = row.Values, o.results
	var rejection *flow.Rejection
	isOwn, bound := false, false // to take the row
	if o.isPlain && !o.ctx.HasUnknown() {
		rejection, isOwn = o.runPlain(o.partitions[0].find(row.Time), row.Time)
	} else {
		rejection, isOwn = o.runAll(row.Time, &bound)
	}
	return o.finish(row, rejection, isOwn, bound)
}

// finish passes on a row whose results are set, unless a call has failed, and lets the calls take it.
func (o *stream) finish(row *flow.Row, rejection *flow.Rejection, isOwn, bound bool) flow.Outcome {
	if isOwn {
		return flow.Decline(handOn(rejection))
	}
	outcome, isTaken := flow.Outcome{Verdict: flow.Used, Rejection: rejection}, true
	if rejection == nil {
		outcome, isTaken = afterNext(o.next.Row(row), bound)
	}
	if isTaken {
		o.take(row.Time)
	}
	return outcome
}

// afterNext returns the outcome of a row, given that of the next operator, and whether the calls take the row.
func afterNext(outcome flow.Outcome, bound bool) (_ flow.Outcome, isTaken bool) {
	switch rejection := outcome.Rejection; {
	case outcome.Verdict == flow.Deferred:
		return outcome, false
	case rejection == nil:
		return outcome, true
	case outcome.Verdict == flow.Rejected && !bound && (rejection.Own || outcome.LacksRoom()):
		rejection.Own = rejection.Own && rejection.Reason == flow.Late // which a window says of the stream's time
		return outcome, false
	default:
		return flow.Outcome{Verdict: flow.Used, Rejection: rejection}, true
	}
}

// runAll sets the results, and returns the first failure. It stops at one that is the row's own, unless the calls are bound to take the row.
func (o *stream) runAll(time int64, bound *bool) (rejection *flow.Rejection, isOwn bool) {
	for _, p := range o.partitions {
		p.found = false
	}
	for _, c := range o.calls {
		failure := o.run(c, time, bound)
		o.failed[c.Result] = o.failed[c.Result] || failure != nil
		if failure != nil && failure.Own && !*bound {
			return failure, true
		}
		rejection = cmp.Or(rejection, failure)
	}
	return rejection, false
}

// handOn prepares a rejection for an earlier operator, whose results may be what failed here.
func handOn(rejection *flow.Rejection) *flow.Rejection {
	rejection.Own = false
	return rejection
}

// run sets a call's result. A call that fails, or reads one that has, rests.
func (o *stream) run(c *call, time int64, bound *bool) (rejection *flow.Rejection) {
	p := o.partitions[c.Partitioning]
	if !p.found {
		rejection = p.find(time)
		p.failed = p.failed || o.anyFailed(o.spec.KeyReads[c.Partitioning])
	}
	var memory []byte
	memory, p.unread = state.NextBytes(p.unread)
	o.failed[c.Result] = p.failed || o.anyFailed(c.Reads)
	isUnknown := o.ctx.HasUnknown() && o.ctx.IsUnknown(c.Part.Holds)
	if !o.failed[c.Result] && !isUnknown {
		rejection = o.prepare(c, time, memory, *bound)
	}
	if o.failed[c.Result] || rejection != nil || isUnknown {
		o.results[c.Result], c.rests, p.next = value.Null, true, state.AppendBytes(p.next, memory)
		if isUnknown {
			o.markUnknown(c)
		}
		return rejection
	}
	*bound = *bound || c.Irrevocable && !c.rests
	o.results[c.Result] = c.try(memory, p.slot)
	p.next = state.AppendBytes(p.next, c.next)
	return o.ctx.Failed()
}

// markUnknown follows a call that has passed over a value which an edit has left unknown.
func (o *stream) markUnknown(c *call) {
	o.ctx.MarkUnknown(c.Part)
	if c.leavesOut {
		o.results[c.Result] = value.Absent
	}
}

func (o *stream) anyFailed(results []int) bool {
	return slices.ContainsFunc(results, func(result int) bool { return o.failed[result] })
}

func (o *stream) prepare(c *call, time int64, memory []byte, bound bool) *flow.Rejection {
	if o.spec.Idleness.OnArrival { // the time between rows never goes back
		time += o.ctx.Rewound
	}
	last := c.lastTime(memory)
	if rejection := c.date(time, last); rejection != nil {
		return rejection
	}
	if rejection := c.checkOrder(last); rejection != nil {
		return rejection
	}
	c.in.ties = c.Order == nil || c.in.time == last
	if rejection := c.read(); rejection != nil || bound || !c.Irrevocable {
		return rejection
	}
	return rehearse(&o.ctx.Env, func() *flow.Rejection { return o.spec.check(o.ctx) })
}

func (o *stream) take(time int64) {
	o.ctx.Sequence++
	if o.isPlain && !o.partitions[0].failed {
		p := o.partitions[0]
		p.open(time)
		p.store()
		return
	}
	// The calls' arguments may borrow from any partition's memory, so that is replaced last.
	for _, p := range o.partitions {
		if !p.failed {
			p.open(time)
		}
	}
	for _, c := range o.calls {
		c.take(o.partitions[c.Partitioning].slot)
	}
	for _, p := range o.partitions {
		if !p.failed {
			p.store()
		}
	}
}

func (o *stream) Signal(signal flow.Signal) {
	if signal.Kind == flow.Watermark {
		for _, p := range o.partitions {
			p.Reach(signal.Time)
		}
	}
	o.next.Signal(signal)
}

func (o *stream) Due() int64 {
	due := o.next.Due()
	for _, p := range o.partitions {
		due = min(due, p.Due())
	}
	return due
}

func (o *stream) idlest() *partitions {
	return slices.MinFunc(o.partitions, func(a, b *partitions) int { return cmp.Compare(a.lastUse(), b.lastUse()) })
}

func (o *stream) LastUse() int64 { return o.idlest().lastUse() }

func (o *stream) Evict() {
	p := o.idlest()
	p.release(&p.Oldest().State)
	p.Delete(p.Oldest())
	o.ctx.Guards[flow.EvictedKey]++
}

func (o *stream) Transfer(a *state.Archive) {
	a.Section("analyze", 1)
	for _, p := range o.partitions {
		p.transfer(a)
	}
}
