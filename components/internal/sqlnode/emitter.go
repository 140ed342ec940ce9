package sqlnode

import (
	"context"
	"errors"
	"time"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/rulehost/order"
)

const (
	// firstRetry is the pause after a branch that broke off. It doubles, up to the delivery timeout.
	firstRetry = 100 * time.Millisecond
	// mostDoublings of the delivery timeout keep a dead sink from piling up branches.
	mostDoublings = 4
)

// emitter sends an outbox down the chain in order, waiting for each branch to end. It
// has a goroutine only while there is something to send. Its methods need the lock.
type emitter struct {
	*monitor
	outbox *outbox
	ledger *ledger
	// sending comes before a delivery's first attempt, and retired after its last.
	sending, retired func(*delivery)

	host    *host
	timeout time.Duration
	// keeps is set when the outbox outlives a stop.
	keeps bool

	running bool
	current *branch
	// stalled is set while the current branch has had two timeouts, and so looks dead.
	stalled bool
	// While held, nothing is sent. holds counts the times.
	held, parked bool
	holds        int
	holdEnds     alarm
	stopped      bool
	hurry        hurry
	// visiting counts this emitter's messages in other nodes. The lock of loops guards it.
	visiting map[*emitter]int
}

// branch is the way of one delivery through the chain. Any of its attempts can end it.
type branch struct {
	*delivery
	attempts          int
	resendAt, stallAt time.Time
	lastFault         error
	// inside counts Weir's nodes that have the message now, and absorbed is set once one with state has had it.
	inside   int
	absorbed bool
	ended    bool
}

// attempt is one sending, and the value of rulehost.SenderKey in its context.
type attempt struct {
	emitter *emitter
	branch  *branch
	holds   int
	// failure is an end by Failure, and breakdown a reason to send again.
	failure, breakdown error
}

func attemptOf(ctx context.Context) *attempt {
	if ctx == nil {
		return nil
	}
	a, _ := ctx.Value(rulehost.SenderKey{}).(*attempt)
	return a
}

func (e *emitter) start() {
	if !e.running && e.hasWork() {
		e.running = true
		go e.run()
	}
}

func (e *emitter) hasWork() bool { return !e.held && !e.stopped && len(e.outbox.queue) > 0 }

func (e *emitter) run() {
	e.Lock()
	defer e.Unlock()
	for e.hasWork() {
		b := &branch{delivery: e.outbox.next()}
		e.sending(b.delivery)
		e.current = b
		done := e.deliver(b)
		if e.current, e.stalled = nil, false; done {
			e.outbox.retire(b.number)
			e.retired(b.delivery)
		}
	}
	e.running = false
	e.changed.Broadcast()
}

// deliver returns when the next delivery may follow, or false if the emitter stops first.
func (e *emitter) deliver(b *branch) bool {
	b.stallAt = time.Now().Add(2 * e.timeout)
	e.send(b)
	var wait hurriedWait
	for !b.ended && !e.stopped {
		giveUpAt := wait.deadline(&e.hurry, e.hurried())
		switch {
		case hasCome(giveUpAt):
			e.passOver(b, wait.limit)
			return true
		case e.held || b.inside > 0: // sent again, it would be counted twice there
			e.wait(giveUpAt)
		case !e.stalled && hasCome(b.stallAt):
			e.stalled = true
			e.changed.Broadcast()
		case hasCome(b.resendAt):
			e.send(b)
		case e.stalled:
			e.wait(earlier(giveUpAt, b.resendAt))
		default:
			e.wait(earlier(giveUpAt, earlier(b.resendAt, b.stallAt)))
		}
	}
	return !e.stopped
}

var errNoEnd = errors.New("its branch has not ended within deliveryTimeout")

func (e *emitter) send(b *branch) {
	if b.attempts > 0 {
		e.ledger.DeliveriesRepeated++
		e.ledger.note("messages sent again", 1, b.lastFault)
	}
	b.resendAt = time.Now().Add(e.timeout << min(max(b.attempts-1, 0), mostDoublings))
	b.attempts, b.lastFault = b.attempts+1, errNoEnd
	a, host := &attempt{emitter: e, branch: b, holds: e.holds}, e.host
	e.unlocked(func() {
		origin := order.Exempt(context.WithValue(context.Background(), rulehost.SenderKey{}, a))
		host.tell(origin, b.delivery, func(err error) { a.fail(err, host.stopping()) }, a.complete)
	})
}

// fail hears of an end by Failure.
func (a *attempt) fail(err error, hostStopping bool) {
	e, b := a.emitter, a.branch
	e.Lock()
	defer e.Unlock()
	switch sinkMayBeGone := a.holds != e.holds || e.keeps && hostStopping; {
	case errors.As(err, new(*rulehost.NotNowError)):
		a.breakdown = err
	case b.cause != nil: // rejected rows end so when nothing takes them
	case sinkMayBeGone && !b.absorbed:
		a.breakdown = err
	default:
		a.failure = err
	}
}

func (a *attempt) panicked(err error) {
	a.emitter.Lock()
	defer a.emitter.Unlock()
	a.breakdown = err
}

func (a *attempt) complete() {
	e, b := a.emitter, a.branch
	e.Lock()
	defer e.Unlock()
	defer e.changed.Broadcast()
	switch {
	case b.ended:
	case a.breakdown != nil:
		const mostRetryDoublings = 20
		pause := min(firstRetry<<min(b.attempts-1, mostRetryDoublings), e.timeout)
		b.resendAt, b.lastFault = earlier(b.resendAt, time.Now().Add(pause)), a.breakdown
	default:
		b.ended = true
		if e.hurry.noteEnd(b); a.failure != nil {
			e.ledger.DeliveriesFailed++
			e.ledger.note("results whose branch ended by Failure", 1, a.failure)
		}
	}
}

// hold sends nothing more until release, or for so long, because the chain is not ready.
func (e *emitter) hold(limit time.Duration) {
	if e.stopped {
		return
	}
	e.held, e.holds = true, e.holds+1
	e.holdEnds.stop()
	e.holdEnds.ringWithin(limit)
}

// park is a hold that nothing but unpark ends.
func (e *emitter) park() {
	e.held, e.parked, e.holds = true, true, e.holds+1
	e.changed.Broadcast()
}

func (e *emitter) unpark() {
	e.parked = false
	e.release()
}

func (e *emitter) release() {
	if e.held && !e.parked {
		e.held = false
		e.holdEnds.stop()
		e.start()
		e.changed.Broadcast()
	}
}

// awaitQuiet gives the branch under way a chance to end.
func (e *emitter) awaitQuiet(deadline time.Time) {
	e.waitUntil(deadline, func() bool { return e.current == nil || e.current.attempts > 1 })
}

// retarget sends into another chain from now on. A branch that has had no luck gets a new chance at once.
func (e *emitter) retarget(s *setup) {
	e.host, e.timeout = s.host, s.deliveryTimeout
	if b := e.current; b != nil && b.attempts > 1 {
		b.resendAt = time.Now()
	}
	e.changed.Broadcast()
}

func (e *emitter) stop() {
	e.stopped = true
	e.holdEnds.stop()
	e.changed.Broadcast()
}
