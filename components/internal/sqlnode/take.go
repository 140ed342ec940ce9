package sqlnode

import (
	"errors"
	"fmt"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rulehost"
)

// The reasons that the node adds to the engine's. Both tell a sender that the row may be sent again.
const (
	reasonOverloaded engine.Reason = "overloaded"
	reasonStorage    engine.Reason = "storage"
)

// mostWaiting bounds the goroutines that wait for room in one node's queue.
const mostWaiting = 4096

func notNow(reason engine.Reason, cause error) *engine.Rejection {
	return &engine.Rejection{Reason: reason, Err: &rulehost.NotNowError{Err: cause}}
}

func storageRefusal(cause error) *engine.Rejection {
	return notNow(reasonStorage, fmt.Errorf("the node cannot keep its state: %w", cause))
}

var (
	refusedStopped = &engine.Rejection{Reason: reasonOverloaded, Err: errors.New("the node has been stopped")}
	refusedStalled = notNow(reasonOverloaded, errors.New("the node's results are not being delivered: a branch does not end"))
	refusedCrowded = notNow(reasonOverloaded, fmt.Errorf("the queue is full, and %d messages are waiting for room", mostWaiting))
)

// take gives a message to the query once there is room for its results.
func (l lease) take(in *input) (outcome Outcome) {
	h, looped, stateful := l.holder, false, false
	origin := attemptOf(in.context)
	if origin != nil {
		looped = origin.enter(&h.emitter)
		defer func() { origin.leave(&h.emitter, outcome.failure == nil, stateful && outcome.failure == nil) }()
	}
	h.Lock()
	defer h.Unlock()
	if err := h.install(l.setup); err != nil && in.refusal == nil {
		in.refusal = storageRefusal(err)
	}
	if origin == nil { // RuleGo lets a message in only when the chain is ready
		h.emitter.release()
	}
	if in.refusal == nil {
		in.refusal = h.prepare(in, looped)
	}
	if in.refusal == nil && l.setup.transforms != h.running.transforms {
		in.refusal = refusedStopped
	}
	if in.refusal != nil {
		return h.refuse(in)
	}
	if h.running == h.wanted && !h.running.tables.Started() {
		h.running.tables.KeepFresh(h.guardRefreshes(h.running), h.refreshFailed)
	}
	if stateful = h.running.query.Stateful(); in.none {
		h.ledger.In, h.ledger.Filtered = h.ledger.In+1, h.ledger.Filtered+1
	}
	switch {
	case h.batches != nil:
		return h.runBatch(in)
	case in.none:
		return Outcome{}
	}
	return h.push(in, looped)
}

func (h *holder) refuse(in *input) Outcome {
	if errors.As(in.refusal.Err, new(*rulehost.NotNowError)) || in.refusal.Reason == reasonOverloaded {
		h.clock.wasHeld()
	}
	rows := countRows(in.elements)
	h.ledger.refuse(in.refusal.Reason, rows)
	h.ledger.noteRejected(*in.refusal, rows)
	return Outcome{IsArray: in.elements != nil, Rows: rows, Rejected: rows, failure: in.refusal}
}

func (h *holder) hasRoom() bool { return h.machine.step == nil && !h.outbox.full() }

// awaitRoom returns nil with the machine between steps.
func (h *holder) awaitRoom(looped bool) *engine.Rejection {
	switch {
	case h.closed:
		return refusedStopped
	case looped, h.waiting == 0 && h.hasRoom():
	case h.waiting >= mostWaiting && !h.hasRoom():
		return refusedCrowded
	default:
		h.waitInLine()
	}
	switch {
	case h.closed:
		return refusedStopped
	case looped || h.emitter.parked:
		for h.machine.step != nil {
			h.finishStep()
			h.proceed()
		}
	case !h.hasRoom():
		return refusedStalled
	}
	return nil
}

func (h *holder) waitInLine() {
	h.waiting++
	h.unlocked(func() { h.turn <- struct{}{} })
	h.waitUntil(never, func() bool { return h.closed || h.emitter.parked || h.emitter.stalled || h.hasRoom() })
	<-h.turn
	h.waiting--
	h.clock.wasHeld()
}

func (h *holder) push(in *input, looped bool) Outcome {
	if err := h.store.check(); err != nil {
		in.refusal = storageRefusal(err)
		return h.refuse(in)
	}
	s, now := h.machine.pushStep(in), h.now()
	if s.Time = now.wall; h.store.keeps() {
		s.More = in.more.recorded()
		if in.refusal = s.keepAnswers(); in.refusal != nil {
			return h.refuse(in)
		}
	}
	if err := h.store.append(&s.Record); err != nil {
		in.refusal = storageRefusal(err)
		return h.refuse(in)
	}
	h.clock.told = now
	h.machine.begin(s)
	if h.proceed(); h.running.query.Stateful() {
		h.losses.lookSoon()
	}
	// The message has been taken, so it must be finished even if no room will come.
	for m := h.machine; m.step == s; {
		if looped || h.emitter.parked || h.emitter.stalled {
			h.finishStep()
			h.proceed()
		} else {
			h.wait(never)
		}
	}
	outcome := s.outcome
	h.machine.recycle(s)
	return outcome
}

func (h *holder) runBatch(in *input) Outcome {
	h.batchesRunning++
	defer func() {
		h.batchesRunning--
		h.proceed()
	}()
	var result batchResult
	batches := h.batches
	h.unlocked(func() { result = batches.run(in) })
	h.ledger.add(result.counted.stats(), 1)
	for _, d := range result.deliveries {
		h.outbox.add(d)
	}
	return result.outcome
}
