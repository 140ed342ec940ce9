package engine

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/weirsql/weir/engine/internal/census"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/plan"
	"github.com/weirsql/weir/engine/internal/value"
)

// Pipeline is one running instance of a Query. It starts no goroutine, reads
// no clock, and is not safe for concurrent use.
//
// Push, Advance, Edit and the flushes report whether they are done, which they always are
// unless [Sink.Full] paused them. Call again when there is room: each first
// finishes whatever was paused, and does nothing else until then. A pause is not silence.
type Pipeline struct {
	query *Query
	plan  *plan.Plan
	sink  Sink
	ctx   flow.Context
	graph
	// share is nil unless the pipeline is that of a Dealer or a KeyGroup.
	share   *share
	room    room
	mover   mover
	absence absence

	paused   bool
	drained  bool // the last drain ran to its end
	flushing bool
	inWindow bool // a result has gone out since the last end of a window
	// isDue is set from an edit until the next drain, since the new query may have work at once.
	isDue bool
	// hasDeferred is set until a row that was deferred has come again.
	hasDeferred bool
	stats       Stats
	// suggestions holds one for each of the plan's Fields that has been missing, by its index.
	suggestions map[int]suggestion
}

// Start returns a pipeline with no state.
func (q *Query) Start(sink Sink, limits Limits) *Pipeline { return q.startShare(sink, limits, nil) }

// startShare returns a pipeline that runs a share of the plan or, if that is nil, all of it.
func (q *Query) startShare(sink Sink, limits Limits, share *share) *Pipeline {
	p := &Pipeline{sink: sink, share: share, stats: Stats{Rejected: map[Reason]int64{}}}
	p.ctx.Budget.MaxKeys, p.ctx.Budget.MaxBytes = limits.MaxKeys, limits.MaxStateBytes
	p.ctx.JoinKeys, p.ctx.JoinRows = limits.JoinMaxKeys, limits.JoinMaxRows
	p.ctx.Emit, p.ctx.EndWindow, p.ctx.RejectResult = p.emit, p.endWindow, p.rejectResult
	p.ctx.TimeLimit, p.ctx.Mover = flow.Never, p.describeMover
	p.adopt(q)
	p.seedRandom(0)
	p.build()
	return p
}

// adopt makes a query the pipeline's own. Call build next.
func (p *Pipeline) adopt(q *Query) {
	p.query, p.plan = q, q.plan
	p.ctx.Env.Calendar = q.plan.Calendar
	p.ctx.Env.Watchdog = q.settings.Watchdog
	p.ctx.Env.Census = census.NewTally(q.plan.Census)
	p.ctx.SplitsRows = q.plan.Unnests || q.plan.Splits || len(q.plan.Inputs) > 1
}

func (p *Pipeline) seedRandom(salt int64) {
	p.ctx.Env.Random.Seed(binary.LittleEndian.Uint64(p.plan.Fingerprint[:]), uint64(salt))
}

// Push advances to the batch's time, then takes its rows in order. taken counts those
// that were used, filtered or rejected; after a pause, push the others again.
func (p *Pipeline) Push(batch Batch) (taken int, done bool) {
	isPlain := p.shortcuts.isPlain && p.ctx.Trace == nil
	if !p.isCurrent(nanos(batch.Now), isPlain) && !p.advance(batch.Now) {
		return 0, false
	}
	if isPlain {
		taken, done = p.pushPlain(batch.Rows)
	} else {
		if batch.Answers.plan != nil {
			p.ctx.Answered = append(p.ctx.Answered, batch.Answers.of(p.plan)...) // kept as they are, they would move the rows to the heap
		}
		taken, done = p.pushEach(batch.Rows)
	}
	p.letGo()
	return taken, done
}

// isCurrent reports whether advancing to a reading would do nothing, as for all but the first of the batches that share one.
func (p *Pipeline) isCurrent(reading int64, isPlain bool) bool {
	if !p.drained || reading != p.ctx.Env.Now {
		return false
	}
	if !isPlain {
		for _, in := range p.inputs {
			if !in.clock.IsCurrent(reading) {
				return false
			}
		}
	}
	return len(p.clocked) == 0 && !p.plan.HasValues && !p.full()
}

func (p *Pipeline) pushEach(rows []Row) (taken int, done bool) {
	for i := range rows {
		row := &rows[i]
		in := p.router.soleInput(row)
		if in == nil || in.isUnheard || len(in.pending) > 0 || p.hasDeferred || p.ctx.Trace != nil {
			done = p.take(row, i)
		} else {
			done = p.takeOrdinary(in, row, i)
		}
		if !done {
			return i, false
		}
		p.noteUse()
		if p.shortcuts.onlySteps && !p.full() && !step(p.steppers) && !p.mustEvict() {
			p.endWindow()
		} else if !p.drain() {
			return i + 1, false
		}
	}
	p.noteUse()
	if p.isLow() {
		p.releaseSpare()
	}
	return len(rows), true
}

// Advance tells the pipeline the time, and fires what that makes due.
func (p *Pipeline) Advance(now time.Time) (done bool) { return p.finish(p.advance(now)) }

// finish ends a call, and returns done.
func (p *Pipeline) finish(done bool) bool {
	if done {
		p.releaseSpare()
	}
	return done
}

func (p *Pipeline) advance(now time.Time) (done bool) {
	if p.paused {
		p.Skip(now)
		if !p.drain() {
			return false
		}
	}
	if p.ctx.Source.CatchingUp {
		p.Skip(now)
	}
	reading := nanos(now)
	if p.plan.Batch && reading != p.ctx.Env.Now {
		p.seedRandom(reading) // or each new pipeline would give its batch the same numbers
	}
	p.ctx.Env.Now = reading
	for _, in := range p.inputs {
		in.clock.Tick(reading)
	}
	for _, in := range p.inputs {
		if p.signalWatermark(in) {
			p.drained = false
		}
	}
	for _, clocked := range p.clocked {
		clocked.Tick(reading)
		p.drained = false
	}
	return (p.drained && !p.full() || p.drain()) && (!p.plan.HasValues || p.giveValues())
}

// Skip tells the pipeline that the time up to now was not silence: the process was down, or was holding its
// input back. That time does not count for IDLETIMEOUT, and on arrival time it uses up no span of a join or a session.
func (p *Pipeline) Skip(now time.Time) {
	for _, in := range p.inputs {
		in.clock.Skip(nanos(now))
	}
	for _, clocked := range p.clocked {
		clocked.Skip(nanos(now))
	}
}

// Deadline returns when Advance should next be called if no row arrives. It is false if time
// alone can change nothing, and no memory is waiting to be given back.
func (p *Pipeline) Deadline() (time.Time, bool) {
	if p.paused || p.isDue {
		return time.Unix(0, p.ctx.Env.Now), true
	}
	at := p.spareDeadline()
	for _, in := range p.inputs {
		if p.plan.Timed {
			at = min(at, in.clock.Deadline())
		}
	}
	for _, clocked := range p.clocked {
		at = min(at, clocked.Deadline())
	}
	return time.Unix(0, at), at != flow.Never
}

// Settle is Advance for the end of the input. It lets the second pass for which a time window by default waits for rows out of order.
func (p *Pipeline) Settle(now time.Time) (done bool) { return p.finish(p.settle(now)) }

func (p *Pipeline) settle(now time.Time) (done bool) {
	return p.advance(now) && p.endGrace()
}

func (p *Pipeline) endGrace() (done bool) {
	for _, in := range p.inputs {
		in.clock.Settle()
		p.signalWatermark(in)
	}
	for _, clocked := range p.clocked {
		clocked.Settle()
	}
	return p.drain()
}

// Flush is Settle, and then closes every time window and session early, gives the unmatched
// rows of outer joins, and finishes the matches that can end there, from upstream down.
// Unfinished counting and global windows are dropped, and counted in
// [Stats.Unfinished]. The pipeline goes on: later rows start their windows afresh.
func (p *Pipeline) Flush(now time.Time) (done bool) { return p.finish(p.flush(now, false)) }

// FlushPartial is Flush for a stop with nowhere to save the state, where the input has not
// ended but is cut off. What was due by now comes out as usual. After that:
//
//   - window_final() is false in every window's result.
//   - An outer or ASOF row that still waits for its match is rejected with [ReasonInterrupted].
//   - So is each match, or unmatched row, that a pattern would give at a flush, since later rows
//     could have changed it. Partial matches that cannot end there are dropped, as by Flush.
//   - So is a row whose analytic function needs one of those first.
//
// A flush that was paused goes on as the kind that it began as, whichever method resumes it.
func (p *Pipeline) FlushPartial(now time.Time) (done bool) { return p.finish(p.flush(now, true)) }

func (p *Pipeline) flush(now time.Time, partial bool) (done bool) {
	if p.flushing {
		return p.drain()
	}
	if !p.settle(now) {
		return false
	}
	p.flushing, p.ctx.Stopping, p.ctx.HasBegun = true, partial, true
	p.commit()
	for _, in := range p.inputs {
		in.head.Signal(flow.Signal{Kind: flow.Flush})
	}
	return p.drain()
}

// nanos reads a clock that is out of range, such as the zero Time, as 1970.
func nanos(now time.Time) int64 {
	reading, _ := value.Nanos(now)
	return reading
}

// drain steps the operators until none has work, and returns false if the sink filled first.
func (p *Pipeline) drain() bool {
	for {
		p.ctx.Env.Watchdog.Check(0)
		p.commit()
		p.paused = p.full()
		if p.paused {
			p.drained = false
			return false
		}
		if !step(p.steppers) && (!p.mustEvict() || !p.evict()) {
			p.endWindow()
			if p.flushing && p.plan.Batch {
				p.rewindValues()
			}
			p.flushing, p.isDue, p.drained = false, false, true
			p.ctx.Stopping, p.ctx.Editing, p.ctx.Interrupted = false, false, false
			return true
		}
	}
}

func (p *Pipeline) full() bool { return p.sink.Full != nil && p.sink.Full() }

// commit carries the changes of live tables on to the last of them.
func (p *Pipeline) commit() {
	for _, holder := range p.holders {
		holder.Commit()
	}
}

func step(steppers []flow.Stepper) bool {
	for _, stepper := range steppers {
		if stepper.Step() {
			return true
		}
	}
	return false
}

func (p *Pipeline) mustEvict() bool {
	return len(p.evictors) > 0 && p.ctx.Budget.Over(&p.ctx.Evictable)
}

// evict gives up the least recently used state, once all that was due has gone. It reports whether there was any.
func (p *Pipeline) evict() bool {
	oldest := slices.MinFunc(p.evictors, func(a, b flow.Evictor) int { return cmp.Compare(a.LastUse(), b.LastUse()) })
	if oldest.LastUse() == flow.Never {
		return false
	}
	oldest.Evict()
	return true
}

func (p *Pipeline) emit(result []byte) {
	p.stats.Out++
	p.inWindow = true
	if p.sink.Result != nil {
		p.sink.Result(Result{JSON: result, Flushed: p.flushing && !p.plan.Batch})
	}
}

func (p *Pipeline) endWindow() {
	if p.inWindow && p.sink.WindowEnd != nil {
		p.sink.WindowEnd()
	}
	p.inWindow = false
}

func (p *Pipeline) rejectResult(rejection *flow.Rejection, group []byte) {
	p.ctx.ConfirmRefusals() // one of them may be this result, which will not come again
	p.stats.RejectedResults++
	p.ctx.NoteRejection(rejection)
	p.reject(rejection, group, -1)
}

func (p *Pipeline) reject(rejection *flow.Rejection, row []byte, index int) {
	if p.sink.Reject != nil {
		p.sink.Reject(Rejection{Reason(rejection.Reason), rejection.Err, row, index})
	}
}
