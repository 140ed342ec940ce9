package match

import (
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/value"
)

// perKey is the operator with a watermark for each partition.
type perKey struct{ *operator }

func (o perKey) Row(row *flow.Row) flow.Outcome {
	o.Ctx.Env.Row = row.Values
	read := o.read
	used := o.clocks.Passes(&o.Ctx.Env)
	if !used {
		read = o.readKey
	}
	if rejection := o.Ctx.Failed(); rejection != nil {
		return flow.Decline(rejection)
	}
	time, rejection := read(row)
	e := o.partitions.Get(&o.key)
	if ttl := o.spec.Idleness.TTL; rejection == nil && e != nil && ttl > 0 &&
		value.AddClamped(e.State.clock.Highest, int64(ttl)) <= value.AddClamped(time, -int64(o.clocks.Disorder)) {
		o.retireNow(e)
		e = nil
	}
	if rejection == nil && used {
		rejection = o.admit(e, time)
	}
	if rejection != nil && used {
		return flow.Decline(rejection)
	}
	if rejection != nil { // of a row that WHERE has removed
		return flow.Decline(nil)
	}
	e = o.use(e, o.clocks.Awake)
	o.clocks.Observe(&e.State.clock, time)
	if used {
		o.note(&e.State)
		o.insert(e, time)
	}
	if e.State.activity != nil {
		o.arm(&e.State)
	}
	if !used {
		return flow.Decline(nil)
	}
	return flow.Use()
}

func (o perKey) Signal(signal flow.Signal) {
	switch signal.Kind {
	case flow.Watermark, flow.Resume, flow.Rewind:
		o.Outlet.Signal(signal) // for STATETTL there
	default:
		o.operator.Signal(signal)
	}
}

func (o perKey) Due() int64 { return o.Outlet.Due() }

func (o perKey) Tick(now int64) {
	o.clocks.Tick(now)
	o.watermark = o.clocks.Awake
}

func (o perKey) Skip(now int64) { o.clocks.Skip(now) }

// Settle has nothing to do, since a pattern has no grace.
func (perKey) Settle() {}

func (o perKey) Deadline() int64 {
	if o.Ctx.Source.CatchingUp {
		return flow.Never
	}
	return o.clocks.Reading(o.firstWork())
}
