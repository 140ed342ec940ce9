package engine

import (
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/plan"
	"github.com/weirsql/weir/engine/internal/value"
)

// Limits bound a pipeline's state. Zero means no limit. A row that needs
// more is rejected with ReasonStateFull, after any window that it closes has fired.
type Limits struct {
	// MaxKeys counts a key once, however many windows it has open.
	MaxKeys int
	// MaxStateBytes bounds [Stats.StateBytes].
	MaxStateBytes int64
}

// Stats counts what a pipeline has done since it started or was restored.
// In is always Used plus Filtered plus the sum of Rejected.
type Stats struct {
	In, Used, Filtered int64
	Rejected           map[Reason]int64
	// Out counts results, and RejectedResults those that could not be computed.
	Out, RejectedResults int64
	// Invalid counts divisions by zero and values of the wrong type, which gave NULL or were skipped.
	Invalid int64
	// Unfinished counts the used rows whose counting or global window was dropped, by a flush or by STATETTL.
	Unfinished int64
	// Expired counts the keys that STATETTL forgot.
	Expired int64
	// Keys and StateBytes are the state held now. The bytes are an estimate.
	Keys       int
	StateBytes int64
}

// Pipeline is one running instance of a Query. It starts no goroutine, reads
// no clock, and is not safe for concurrent use.
//
// Push, Advance and Flush report whether they are done, which they always are
// unless [Sink.Full] paused them. Call again when there is room: each first
// finishes whatever was paused, and does nothing else until then.
type Pipeline struct {
	plan  *plan.Plan
	sink  Sink
	ctx   flow.Context
	clock *flow.Clock
	// operators runs from the first to the last, and steppers the other way: no operator gets more work than it has room for.
	operators []flow.Operator
	steppers  []flow.Stepper
	timed     []flow.Timed
	row       flow.Row

	watermark int64 // the last one signalled
	paused    bool
	flushing  bool
	inWindow  bool // a result has gone out since the last end of a window
	stats     Stats
}

// Start returns a pipeline with no state.
func (q *Query) Start(sink Sink, limits Limits) *Pipeline {
	p := &Pipeline{plan: q.plan, sink: sink, clock: flow.NewClock(q.plan.Timing), watermark: flow.Dawn}
	p.row.Values = make([]value.Value, q.plan.Shape.Slots())
	p.stats.Rejected = map[Reason]int64{}
	p.ctx.Budget.MaxKeys, p.ctx.Budget.MaxBytes = limits.MaxKeys, limits.MaxStateBytes
	p.ctx.Emit, p.ctx.EndWindow, p.ctx.RejectResult = p.emit, p.endWindow, p.rejectResult
	p.ctx.Env.Random.Seed(binary.LittleEndian.Uint64(q.plan.Fingerprint[:]), binary.LittleEndian.Uint64(q.plan.Fingerprint[8:]))
	var operator flow.Operator
	for _, stage := range slices.Backward(q.plan.Stages) {
		operator = stage.Start(&p.ctx, operator)
		p.operators = slices.Insert(p.operators, 0, operator)
		if stepper, ok := operator.(flow.Stepper); ok {
			p.steppers = append(p.steppers, stepper)
		}
		if timed, ok := operator.(flow.Timed); ok {
			p.timed = append(p.timed, timed)
		}
	}
	return p
}

// Push advances to the batch's time, then takes its rows in order. taken counts those
// that were used, filtered or rejected; after a pause, push the others again.
func (p *Pipeline) Push(batch Batch) (taken int, done bool) {
	if !p.Advance(batch.Now) {
		return 0, false
	}
	defer p.letGo()
	for i := range batch.Rows {
		if !p.take(&batch.Rows[i], i) {
			return i, false
		}
		if !p.drain() {
			return i + 1, false
		}
	}
	return len(batch.Rows), true
}

// Advance tells the pipeline the time, and fires what that makes due.
func (p *Pipeline) Advance(now time.Time) (done bool) {
	if p.paused && !p.drain() {
		return false
	}
	p.ctx.Env.Now = nanos(now)
	p.clock.Tick(p.ctx.Env.Now)
	p.signalWatermark()
	return p.drain()
}

// Skip tells the pipeline that the time up to now was not silence, for
// IDLETIMEOUT: the process was down, or was holding its input back.
func (p *Pipeline) Skip(now time.Time) { p.clock.Skip(nanos(now)) }

// Deadline returns when Advance should next be called if no row arrives. It is false if time alone can change nothing.
func (p *Pipeline) Deadline() (time.Time, bool) {
	if p.paused {
		return time.Unix(0, p.clock.Reading()), true
	}
	due := int64(flow.Never)
	for _, operator := range p.timed {
		due = min(due, operator.Due())
	}
	at := p.clock.Reaches(due)
	return time.Unix(0, at), at != flow.Never
}

// Flush advances to now, then closes every time window and session early.
// Unfinished counting and global windows are dropped, and counted in
// [Stats.Unfinished]. The pipeline goes on: later rows start their windows afresh.
func (p *Pipeline) Flush(now time.Time) (done bool) {
	if !p.Advance(now) {
		return false
	}
	p.flushing = true
	p.operators[0].Signal(flow.Signal{Kind: flow.Flush})
	return p.drain()
}

// Stats returns the counts so far.
func (p *Pipeline) Stats() Stats {
	stats := p.stats
	stats.Rejected = maps.Clone(stats.Rejected)
	stats.Invalid, stats.Unfinished, stats.Expired = p.ctx.Env.Invalid, p.ctx.Unfinished, p.ctx.Expired
	stats.Keys, stats.StateBytes = p.ctx.Budget.Keys, p.ctx.Budget.Bytes
	return stats
}

// nanos reads a clock that is out of range, such as the zero Time, as 1970.
func nanos(now time.Time) int64 {
	instant, _ := value.GoTime(now)
	return instant.Int()
}

// take returns false if the pipeline paused before the row was settled.
func (p *Pipeline) take(row *Row, index int) bool {
	invalid := p.ctx.Env.Invalid
	used, rejection := p.offer(row)
	if rejection == nil || rejection.Reason == flow.StateFull {
		p.clock.Observe(p.row.Time)
		if p.signalWatermark() && rejection != nil {
			// The windows that this row closes may make room for it.
			p.ctx.Env.Invalid = invalid
			return p.drain() && p.take(row, index)
		}
	}
	switch p.stats.In++; {
	case rejection != nil:
		p.stats.Rejected[Reason(rejection.Reason)]++
		p.reject(rejection, p.asJSON(row), index)
	case used:
		p.stats.Used++
	default:
		p.stats.Filtered++
	}
	return true
}

func (p *Pipeline) offer(row *Row) (used bool, rejection *flow.Rejection) {
	env := &p.ctx.Env
	env.Arena.Reset()
	var err error
	if row.Map != nil {
		err = p.plan.Shape.DecodeMap(row.Map, p.row.Values, &env.Arena)
	} else {
		err = p.plan.Shape.Decode(row.JSON, p.row.Values, &env.Arena)
	}
	if err != nil {
		return false, unreadable(err)
	}
	env.Row = p.row.Values
	if p.row.Time, rejection = p.clock.Date(env); rejection != nil {
		return false, rejection
	}
	return p.operators[0].Row(&p.row)
}

// letGo drops what the last row left behind, which may be as large as a message.
func (p *Pipeline) letGo() {
	p.ctx.Env.Arena.Reset()
	clear(p.row.Values)
}

func (p *Pipeline) asJSON(row *Row) []byte {
	if row.Map == nil {
		return row.JSON
	}
	object, _ := jsonrow.FromGo(row.Map, &p.ctx.Env.Arena) // a map that has no JSON gives none
	return value.Bytes(object.Text())
}

// signalWatermark reports whether the watermark had moved. Only operators that wait for it need to hear.
func (p *Pipeline) signalWatermark() bool {
	if len(p.timed) == 0 {
		return false
	}
	watermark := p.clock.Watermark()
	if watermark <= p.watermark {
		return false
	}
	p.watermark = watermark
	p.operators[0].Signal(flow.Signal{Kind: flow.Watermark, Time: watermark})
	return true
}

// drain steps the operators until none has work, and returns false if the sink filled first.
func (p *Pipeline) drain() bool {
	for {
		if p.paused = p.sink.Full != nil && p.sink.Full(); p.paused {
			return false
		}
		if !slices.ContainsFunc(p.steppers, flow.Stepper.Step) {
			p.flushing = false
			return true
		}
	}
}

func (p *Pipeline) emit(result []byte) {
	p.stats.Out++
	p.inWindow = true
	if p.sink.Result != nil {
		p.sink.Result(Result{JSON: result, Flushed: p.flushing})
	}
}

func (p *Pipeline) endWindow() {
	if p.inWindow && p.sink.WindowEnd != nil {
		p.sink.WindowEnd()
	}
	p.inWindow = false
}

func (p *Pipeline) rejectResult(rejection *flow.Rejection, group []byte) {
	p.stats.RejectedResults++
	p.reject(rejection, group, -1)
}

func (p *Pipeline) reject(rejection *flow.Rejection, row []byte, index int) {
	if p.sink.Reject != nil {
		p.sink.Reject(Rejection{Reason(rejection.Reason), rejection.Err, row, index})
	}
}
