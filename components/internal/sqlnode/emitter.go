package sqlnode

import (
	"context"
	"sync"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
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
	branches *branches
	origin   context.Context

	mu         sync.Mutex
	changed    *sync.Cond
	queue      []delivery // the first is being delivered
	rows       int
	sent, done uint64
	// returning counts the messages that the emitter's own branches have brought back to its node.
	returning int
}

func newEmitter(host *host, log *throttle, capacity int) *emitter {
	e := &emitter{host: host, log: log, capacity: capacity, branches: newBranches(host)}
	e.changed = sync.NewCond(&e.mu)
	e.origin = context.WithValue(context.Background(), originKey{}, e)
	return e
}

// originKey marks a branch's context with the emitter that started it.
type originKey struct{}

// admit lets a message into the node, and reports whether it came round a loop from
// one of the emitter's own branches. If so, call leave once the node is done with it.
//
// The queue cannot move until such a message is through, and whoever waits for
// room holds the query, so nobody waits meanwhile. Other input waits here for the excess to go.
func (e *emitter) admit(ctx context.Context) (returning bool) {
	returning = ctx != nil && ctx.Value(originKey{}) == e
	e.mu.Lock()
	defer e.mu.Unlock()
	if returning {
		e.returning++
		e.changed.Broadcast()
		return true
	}
	for len(e.queue) > 1 && e.rows > e.capacity {
		e.changed.Wait()
	}
	return false
}

func (e *emitter) leave() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.returning--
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
	for e.returning == 0 && e.rows > 0 && e.rows+rows > e.capacity {
		e.changed.Wait()
	}
}

func (e *emitter) enqueue(d delivery) {
	e.queue, e.rows, e.sent = append(e.queue, d), e.rows+d.rows, e.sent+1
	if len(e.queue) == 1 {
		go e.run(d)
	}
}

// wait returns once all that was sent before the call is delivered, or is no longer waited for.
func (e *emitter) wait() {
	e.mu.Lock()
	for target := e.sent; e.done < target; {
		e.changed.Wait()
	}
	e.mu.Unlock()
	e.branches.awaitOverdue()
}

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
	b := &branch{relation: d.relation, rows: d.rows}
	e.host.tell(e.origin, d, func(err error) {
		if d.cause == nil {
			e.log.note("results whose branch ended by Failure", 1, err)
		}
	}, func() { e.branches.end(b) })
	e.branches.await(b)
}
