package match

import (
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// arm sets a partition's timers. One with attempts has a timer even if it is never due, so that a flush finds it.
func (o *operator) arm(p *partition) {
	rows := p.rows.All()
	if len(rows) == 0 {
		o.deactivate(p)
		return
	}
	o.charge(p)
	due, order := int64(flow.Never), int64(0)
	if p.head < p.fed {
		order = rows[p.head-p.base].seq
		if o.spec.Within != syntax.NoSpan && !p.blocked {
			due = value.AddClamped(o.deadline(p), 1)
		}
	}
	if waiting := rows[p.released-p.base:]; len(waiting) > 0 && waiting[0].time < due {
		due, order = waiting[0].time, waiting[0].seq
	}
	if o.clocks != nil {
		due = o.clocks.Reaches(&p.clock, due)
	}
	switch {
	case order == 0:
		o.timers.Stop(&p.work)
	case due == flow.Never && !o.isEnding():
		o.timers.Park(&p.work, order)
		o.hasParked = true
	default:
		o.timers.Set(&p.work, due, order)
	}
	if !o.spec.Followed || o.clocks != nil {
		return
	}
	if earliest := o.earliestResult(p); earliest < p.released {
		o.holds.Set(&p.hold, p.row(earliest).time, 0)
	} else {
		o.holds.Stop(&p.hold)
	}
}

// earliestResult returns the first position that a result may still stand for.
func (o *operator) earliestResult(p *partition) int64 {
	if o.spec.AllRows || o.readsMatchNumber {
		return p.head
	}
	earliest := p.fed
	attempts := p.attempts.All()
	for i := range attempts {
		switch t := &attempts[i]; {
		case t.end != noMatch:
			earliest = min(earliest, t.end-1)
		case o.endsAtAnchor:
			earliest = min(earliest, max(p.head, t.at-1))
		default:
			earliest = min(earliest, t.at)
		}
	}
	return earliest
}

// lapse returns the watermark at which STATETTL forgets a partition, or Never.
func (o *operator) lapse(e *entry) int64 {
	if e == nil || o.spec.Idleness.TTL == 0 {
		return flow.Never
	}
	return value.AddClamped(e.Seen(), int64(o.spec.Idleness.TTL))
}

// retire ends an idle partition as a flush would, a match at a time, and then forgets it.
func (o *operator) retire(e *entry) (more bool) {
	if p := &e.State; p.activity != nil && o.work(p, moment{time: p.latest(), order: flow.Never, closing: true}) {
		o.charge(p)
		return true
	}
	o.forget(e)
	o.Ctx.Expired++
	return false
}

// retireNow retires a partition that a row has found idle.
func (o *operator) retireNow(e *entry) {
	for more := true; more; {
		more = o.retire(e)
	}
}

func (o *operator) forget(e *entry) {
	if e.State.activity != nil {
		o.deactivate(&e.State)
	}
	o.partitions.Delete(e)
}

func (o *operator) Signal(signal flow.Signal) {
	if signal.Kind != flow.Watermark {
		o.takeSignal(signal)
		return
	}
	o.watermark = max(o.watermark, value.AddClamped(signal.Time, -o.spec.Slack))
	o.highest = max(o.highest, value.AddClamped(o.watermark, int64(o.spec.Idleness.Disorder)))
}

// takeSignal takes any but a watermark.
func (o *operator) takeSignal(signal flow.Signal) {
	switch signal.Kind {
	case flow.Resume, flow.Rewind:
		o.watermark = min(o.watermark, value.AddClamped(signal.Time, -o.spec.Slack))
		o.forwarded = min(o.forwarded, o.watermark)
		o.Outlet.Signal(flow.Signal{Kind: signal.Kind, Time: o.forwarded})
	case flow.Flush:
		o.flushing = true
	case flow.Loss:
		from, to := signal.From, signal.Time
		if o.spec.Order != nil && !o.spec.Batch { // the rows' times here trail those that they came with, or are the end of their window
			from, to = value.AddClamped(from, -o.spec.Slack), value.AddClamped(to, 1)
		}
		o.signalLoss(from, to)
	case flow.Watermark, flow.WindowEnd, flow.Gap:
	}
}

// isEnding reports whether even the timers that are never due must run.
func (o *operator) isEnding() bool { return o.flushing || o.watermark == flow.Never }

func (o *operator) unpark() {
	for e := range o.partitions.All() {
		if p := &e.State; p.activity != nil && p.work.IsSet() {
			o.timers.Set(&p.work, p.work.Due, p.work.Order)
		}
	}
	o.hasParked = false
}

func (o *operator) Step() bool {
	if o.arrived != nil && o.stepArrival() {
		return true
	}
	if o.hasParked && o.isEnding() {
		o.unpark()
	}
	timer, idle := o.timers.First(), o.partitions.Oldest()
	switch lapse := o.lapse(idle); {
	case timer != nil && (timer.Due <= min(o.watermark, lapse) || o.flushing && lapse > o.watermark):
		// After a match the timer stays as it is, so that the next step goes on here.
		if p := &timer.Owner.entry.State; o.work(p, o.momentOf(p)) {
			o.charge(p)
		} else {
			o.arm(p)
		}
	case lapse <= o.watermark:
		o.retire(idle)
	case o.flushing:
		for o.flushing = false; o.spec.Batch && o.partitions.Len() > 0; {
			o.forget(o.partitions.Oldest())
		}
		o.Outlet.Signal(flow.Signal{Kind: flow.Flush})
	case o.isHeeded && o.clocks == nil && o.forwarded < o.settled():
		o.forwarded = o.settled()
		o.Outlet.Signal(flow.Signal{Kind: flow.Watermark, Time: o.forwarded})
	default:
		return false
	}
	return true
}

func (o *operator) momentOf(p *partition) moment {
	switch {
	case o.clocks == nil:
		return moment{p.work.Due, p.work.Order, o.flushing}
	case o.flushing:
		return moment{p.latest(), flow.Never, true}
	default:
		return moment{o.clocks.Watermark(&p.clock), flow.Never, false}
	}
}

// settled returns the time before which no result is still to come.
func (o *operator) settled() int64 {
	if hold := o.holds.First(); hold != nil {
		return min(o.watermark, hold.Due)
	}
	return o.watermark
}

func (o *operator) firstWork() int64 {
	o.enqueue()
	due := o.lapse(o.partitions.Oldest())
	if timer := o.timers.First(); timer != nil {
		due = min(due, timer.Due)
	}
	return due
}

func (o *operator) Due() int64 {
	due := o.firstWork()
	if later := o.Outlet.Due(); later > o.watermark { // or it is a partition that holds that back
		due = min(due, later)
	}
	return value.AddClamped(due, o.spec.Slack)
}
