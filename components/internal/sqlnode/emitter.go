package sqlnode

import (
	"sync"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
)

const (
	// deliveryTimeout is how long a branch may take before the next message goes anyway.
	deliveryTimeout = 30 * time.Second
	// stopTimeout takes its place once the node is being destroyed.
	stopTimeout = 5 * time.Second
)

// delivery is a message that has no input to ride on: results, or rejected rows with their cause.
type delivery struct {
	msg      types.RuleMsg
	relation string
	cause    error
	rows     int
	// gathering stands in for the message while more rejected results may join it.
	gathering *rejectedRows
}

// emitter sends deliveries down the chain in order, waiting for each branch to
// end. It has a goroutine only while there is something to send.
type emitter struct {
	host     *host
	log      *throttle
	capacity int // in rows

	mu         sync.Mutex
	changed    *sync.Cond
	queue      []delivery // the first is being delivered
	rows       int
	sent, done uint64

	stopping     chan struct{}
	stopOnce     sync.Once
	waitedInVain bool // at a stop, one dead branch is not waited for again
}

func newEmitter(host *host, log *throttle, capacity int) *emitter {
	e := &emitter{host: host, log: log, capacity: capacity, stopping: make(chan struct{})}
	e.changed = sync.NewCond(&e.mu)
	return e
}

// send queues a delivery, after waiting for room. An empty queue takes one of any size.
func (e *emitter) send(d delivery) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.awaitRoom(d.rows)
	e.enqueue(d)
}

// sendRejectedResult queues a rejection that belongs to no message. Those that
// come for one reason while an earlier delivery is under way share a message.
func (e *emitter) sendRejectedResult(rejection engine.Rejection) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.awaitRoom(1)
	if len(e.queue) > 1 {
		if last := &e.queue[len(e.queue)-1]; last.gathering != nil && last.gathering.takes(rejection) {
			last.gathering.rows.add(rejection.Row)
			last.rows, e.rows = last.rows+1, e.rows+1
			return
		}
	}
	rejected := &rejectedRows{first: rejection}
	rejected.rows.add(rejection.Row)
	e.enqueue(delivery{rows: 1, gathering: rejected})
}

func (e *emitter) awaitRoom(rows int) {
	for e.rows > 0 && e.rows+rows > e.capacity {
		e.changed.Wait()
	}
}

func (e *emitter) enqueue(d delivery) {
	e.queue, e.rows, e.sent = append(e.queue, d), e.rows+d.rows, e.sent+1
	if len(e.queue) == 1 {
		go e.run(d)
	}
}

// wait returns once all that was sent before the call is delivered.
func (e *emitter) wait() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for target := e.sent; e.done < target; {
		e.changed.Wait()
	}
}

// hurry shortens the waits, so that a branch which never ends cannot hang a stop.
func (e *emitter) hurry() { e.stopOnce.Do(func() { close(e.stopping) }) }

func (e *emitter) run(d delivery) {
	for more := true; more; d, more = e.next() {
		e.deliver(d)
	}
}

// next retires the first delivery, and returns the one after it.
func (e *emitter) next() (delivery, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	defer e.changed.Broadcast()
	e.rows, e.done = e.rows-e.queue[0].rows, e.done+1
	if e.queue[0], e.queue = (delivery{}), e.queue[1:]; len(e.queue) == 0 {
		e.queue = nil
		return delivery{}, false
	}
	return e.queue[0], true
}

func (e *emitter) deliver(d delivery) {
	if d.gathering != nil {
		d = d.gathering.delivery(StreamEvent, types.NewMetadata())
	}
	ended := make(chan struct{})
	e.host.tell(d.msg, d.relation, d.cause, func(err error) {
		if d.cause == nil {
			e.log.note("results whose branch ended by Failure", 1, err)
		}
	}, func() { close(ended) })
	if e.waitedInVain {
		return
	}
	timer := time.NewTimer(deliveryTimeout)
	defer timer.Stop()
	for stopping := e.stopping; ; {
		select {
		case <-ended:
			return
		case <-stopping:
			stopping = nil
			timer.Reset(stopTimeout)
		case <-timer.C:
			e.waitedInVain = stopping == nil
			e.host.warnf("the %s branch has not ended for a message of %d rows; sending the next without waiting for it", d.relation, d.rows)
			return
		}
	}
}
