package stream

import (
	"errors"
	"fmt"

	"github.com/weirsql/weir/engine"
)

// mostWaiting bounds the batches that wait for room in one job.
const mostWaiting = 4096

// Batch is inputs that one sender gives a job together. They share a reading of the clock, a write to the log and a round of lookups.
type Batch struct {
	Inputs []Input
	Sender Sender
	// Keep are the outlets whose answers lead somewhere. A job that keeps its state keeps a copy of those, for Callers.
	Keep    Outlets
	Callers []Address
	// Outcomes are set by the job: one for each of the first inputs, and at least one. Only the last can be NotNow.
	Outcomes []Outcome
}

// Sender is who waits for a batch.
type Sender struct {
	// Resends is set if it sends an input again after NotNow. Such a sender is a source if Waiter is nil.
	Resends bool
	// Waiter is the job whose own delivery this is, if it is one's.
	Waiter *Job
	// Upstream is the last job with state that the inputs have come through, if there is one.
	Upstream *Job
	// Carries is set if it has an unsettled answer of this same job, as in a loop.
	Carries bool
}

// notNow returns the rejection of an input that can be sent again.
func notNow(reason engine.Reason, cause error) *engine.Rejection {
	return &engine.Rejection{Reason: reason, Err: &NotNowError{Err: cause}}
}

func storageRefusal(cause error) *engine.Rejection {
	return notNow(ReasonStorage, fmt.Errorf("the node cannot keep its state: %w", cause))
}

var (
	refusedStopped = &engine.Rejection{Reason: ReasonOverloaded, Err: ErrStopped}
	refusedStalled = notNow(ReasonOverloaded, errors.New("the node's results are not being delivered, and it has no room for more"))
	refusedCrowded = notNow(ReasonOverloaded, fmt.Errorf("the queue is full, and %d messages are waiting for room", mostWaiting))
)

// Take gives the first inputs of a batch to the query, once there is room for their results. When it returns,
// those inputs can be acknowledged as far as this job goes. Carry their answers on, and then call Settle.
//
// c is the configuration that the caller knows. It is installed if it has not been.
func (j *Job) Take(c *Config, b *Batch) {
	for i := range b.Inputs {
		b.Inputs[i].parse(c.Points)
	}
	b.Outcomes = b.Outcomes[:0]
	looped := false
	if waiter := b.Sender.Waiter; waiter != nil {
		looped = waiter.emitter.enter(&j.emitter)
		defer waiter.emitter.leave(&j.emitter, b)
	}
	inSeries, refusal := j.secureUpstream(c, &b.Sender)
	j.Lock()
	defer j.Unlock()
	if refusal == nil {
		refusal = j.take(c, b, looped, inSeries)
	}
	if refusal != nil {
		j.refuse(b, refusal)
	}
}

// secureUpstream reports whether this job keeps its state, and the inputs come from another job's files. Each then needs
// a log: if only one of them went back to its checkpoint after a crash, rows between them would be lost or counted twice.
func (j *Job) secureUpstream(c *Config, from *Sender) (inSeries bool, _ *engine.Rejection) {
	if c.Storage.Path == "" || !c.Query.Stateful() {
		return false, nil
	}
	inSeries = from.Waiter != nil && from.Waiter.Backlogs.onDisk()
	if from.Upstream == nil || from.Upstream == j {
		return inSeries, nil
	}
	durable, err := from.Upstream.secure()
	if err != nil {
		return false, notNow(ReasonStorage, fmt.Errorf("the node before it cannot keep its state: %w", err))
	}
	return inSeries || durable, nil
}

// Refuse rejects a batch's first input for now, without showing it to the query.
func (j *Job) Refuse(c *Config, b *Batch, cause error) {
	b.Inputs[0].parse(c.Points)
	b.Outcomes = b.Outcomes[:0]
	j.Lock()
	defer j.Unlock()
	_ = j.install(c) // which gives the job its log; the next input reports an error
	j.refuse(b, notNow(ReasonOverloaded, cause))
}

func (j *Job) refuse(b *Batch, refusal *engine.Rejection) {
	if IsNotNow(refusal.Err) {
		j.clock.wasHeld()
	}
	outcome := j.counters.refuseInput(&b.Inputs[0], refusal)
	outcome.Position = b.Inputs[0].Position
	b.Outcomes = append(b.Outcomes, outcome)
}

// take returns the reason why it took nothing, or nil.
func (j *Job) take(c *Config, b *Batch, looped, inSeries bool) *engine.Rejection {
	if err := j.install(c); err != nil {
		return storageRefusal(err)
	}
	if j.cluster.describe != nil {
		return refusedClustered
	}
	j.cluster.wasEntered = false
	if b.Sender.Waiter == nil { // a host lets a message in only when its chain is ready
		j.emitter.resume()
	}
	if !b.Sender.Resends {
		j.stopAwaitingSource()
	}
	round, refusal := j.prepare(b, looped)
	if refusal != nil {
		return refusal
	}
	if j.editFault != nil {
		return storageRefusal(j.editFault)
	}
	if c.Transforms() != j.running.Transforms() {
		return refusedStopped
	}
	if j.running == j.wanted && !j.refreshing {
		j.startRefreshes()
	}
	if j.batches != nil {
		j.runBatchQuery(b, &round)
		return nil
	}
	round.inputs = round.inputs[:j.countNew(round.inputs)]
	if len(round.inputs) == 0 {
		j.passOverRepeats(b)
		return nil
	}
	check := j.store.check
	if inSeries {
		check = j.store.requireLog
	}
	if err := check(); err != nil {
		return storageRefusal(err)
	}
	return j.apply(c, b, &round, looped)
}

// countNew returns how many of the inputs come before the first repeat.
func (j *Job) countNew(inputs []Input) int {
	if j.machine.stateful {
		for i := range inputs {
			if j.machine.marks.isRepeat(&inputs[i].Position) {
				return i
			}
		}
	}
	return len(inputs)
}

// passOverRepeats gives the repeats at a batch's start their outcomes. Their answers were carried on, or are in the outbox.
func (j *Job) passOverRepeats(b *Batch) {
	for i := range b.Inputs {
		if !j.machine.marks.isRepeat(&b.Inputs[i].Position) {
			return
		}
		b.Outcomes = append(b.Outcomes, Outcome{})
		j.counters.Repeats++
	}
}

// apply logs the inputs and then gives them to the machine.
func (j *Job) apply(c *Config, b *Batch, round *lookupRound, looped bool) *engine.Rejection {
	now := j.now()
	s := j.machine.newStep()
	s.kind, s.time, s.limits, s.points = kindBatch, now.wall, j.limits(), c.Points
	s.inputs, s.looked, s.outcomes = round.inputs, round.answers, b.Outcomes
	s.filter = inputFilter{metaKeys: j.machine.meta.keys, credentials: &j.machine.meta.credentials, stores: j.running.Storage.Stores}
	s.wanted = &s.filter
	if j.store.keeps() {
		s.keep, s.filter.keep, s.callers = b.Keep, b.Keep, b.Callers
		if refusal := s.keepLookups(); refusal != nil {
			return refusal
		}
	}
	if err := j.store.append(&s.record); err != nil {
		return storageRefusal(err)
	}
	j.clock.told = now
	j.machine.begin(s)
	j.proceed()
	j.losses.lookSoon()
	// The batch is in the log, so it must be finished even if no room will come.
	for j.machine.step == s {
		if looped || j.emitter.parked || j.emitter.stalled {
			j.finishStep()
			j.proceed()
		} else {
			j.wait(never)
		}
	}
	b.Outcomes = s.outcomes
	j.recent.offerTaken(round.inputs, b.Outcomes, now.wall)
	j.machine.recycle(s)
	j.releaseAnswers(b)
	return nil
}

// releaseAnswers readies the outcomes for their sender.
func (j *Job) releaseAnswers(b *Batch) {
	for i := range b.Outcomes {
		outcome := &b.Outcomes[i]
		if len(outcome.Output) >= leastCharge {
			outcome.charge = len(outcome.Output)
			j.chargeAnswers(outcome.charge)
		}
		if outcome.Position.Run == 0 {
			outcome.Position.Run = j.emitter.run
		}
	}
	markPassing(&b.Outcomes[len(b.Outcomes)-1])
}

// hasRoom reports whether the job can take a batch without its results piling up.
func (j *Job) hasRoom(b *Batch) bool {
	m := j.machine
	switch {
	case m.step != nil || m.outbox.full():
		return false
	case b.Keep != 0 && m.outbox.retired() < m.outbox.lastAnswer:
		return false
	}
	return j.carriedBytes == 0 || b.Sender.Carries || j.running.Budget.spareInFlight() > 0
}

// awaitRoom returns nil with the machine between steps.
func (j *Job) awaitRoom(b *Batch, looped bool) *engine.Rejection {
	// A source waits however long it takes. Anyone else is refused once deliveries have stalled.
	isSource := b.Sender.Resends && b.Sender.Waiter == nil
	switch {
	case j.closed:
		return refusedStopped
	case looped, (j.waiting == 0 || b.Sender.Carries) && j.hasRoom(b):
	case j.waiting >= mostWaiting && !j.hasRoom(b):
		return refusedCrowded
	default:
		j.waitInLine(b, isSource)
	}
	switch {
	case j.closed:
		return refusedStopped
	case j.emitter.parked && b.Keep != 0 && j.machine.outbox.retired() < j.machine.outbox.lastAnswer:
		return refusedStopped // its answers would overtake earlier ones
	case looped || j.emitter.parked:
		for j.machine.step != nil {
			j.finishStep()
			j.proceed()
		}
	case !j.hasRoom(b):
		return refusedStalled
	}
	return nil
}

func (j *Job) waitInLine(b *Batch, isSource bool) {
	j.waiting++
	if !b.Sender.Carries { // those ahead may be waiting for its answer to be settled
		j.unlocked(func() { j.turn <- struct{}{} })
		defer func() { <-j.turn }()
	}
	j.waitUntil(never, func() bool { return j.closed || j.emitter.parked || j.emitter.stalled && !isSource || j.hasRoom(b) })
	j.waiting--
	j.clock.wasHeld()
}
