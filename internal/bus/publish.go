package bus

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rulego/rulego/api/types"
)

// offer is a message on its way into the queues.
type offer struct {
	pool    types.RuleEnginePool
	message *Message
	// full is the longest still of the queues that had no room at the last try.
	full *queue
	// subscribers is how many got it, by the time that committed is closed.
	subscribers int
	committed   chan struct{}
}

// waiting are the offers that lack room, oldest first.
var waiting []*offer

// Publish gives a message to all the pool's subscribers of its topic, or else to none. It returns how many they are.
func Publish(ctx context.Context, pool types.RuleEnginePool, m *Message, timeout time.Duration) (subscribers int, err error) {
	m.bytes = len(m.Data) + len(m.Topic)
	for key, value := range m.Metadata {
		m.bytes += len(key) + len(value)
	}
	o := &offer{pool: pool, message: m}
	mu.Lock()
	if o.try() {
		mu.Unlock()
		return o.subscribers, nil
	}
	if full := o.full; full.timedOut && time.Since(full.moved) >= timeout { // or each message behind this one would wait out a timeout of its own
		settle()
		mu.Unlock()
		return 0, fmt.Errorf("the queue of the subscriber %s is full, and its chain takes nothing", full.name)
	}
	o.committed, waiting = make(chan struct{}), append(waiting, o)
	mu.Unlock()
	return o.await(ctx, timeout)
}

func (o *offer) await(ctx context.Context, timeout time.Duration) (subscribers int, err error) {
	select {
	case <-o.committed:
	case <-ctx.Done():
	case <-time.After(timeout):
	}
	mu.Lock()
	defer mu.Unlock()
	at := slices.Index(waiting, o)
	if at < 0 {
		return o.subscribers, nil
	}
	waiting = slices.Delete(waiting, at, at+1)
	settle()
	if ctx.Err() != nil {
		return 0, fmt.Errorf("the queue of the subscriber %s is full: %w", o.full.name, ctx.Err())
	}
	o.full.timedOut = len(o.full.messages) > 0 && time.Since(o.full.moved) >= timeout
	return 0, fmt.Errorf("the queue of the subscriber %s has had no room for %s", o.full.name, timeout)
}

// try commits the offer if each of its queues has room, and otherwise reserves its room in them all.
func (o *offer) try() (committed bool) {
	var few [8]*queue
	targets := few[:0]
	var full *queue
	for _, q := range queues {
		if q.wants(o.pool, o.message.Topic) {
			targets = append(targets, q)
			if !q.hasRoomFor(o.message) && (full == nil || q.moved.Before(full.moved)) {
				full = q
			}
		}
	}
	for _, q := range targets {
		if full == nil {
			q.push(o.message)
		} else {
			q.reserved.add(o.message, 1)
		}
	}
	o.full, o.subscribers = full, len(targets)
	if full == nil {
		o.subscribers += keep(o.pool, o.message)
	}
	return full == nil
}

// settle makes the reservations afresh, oldest first. So no two offers each hold room that the other needs, and small ones cannot starve a large one.
func settle() {
	for _, q := range queues {
		q.reserved = load{}
	}
	waiting = slices.DeleteFunc(waiting, func(o *offer) bool {
		committed := o.try()
		if committed {
			close(o.committed)
		}
		return committed
	})
}

// AwaitTaken returns nil once every subscriber has taken a message that was published as Awaited.
// A patience above 0 is for subscribers that may be waiting for the publisher: a queue that has stood still for so long is not waited for.
func (m *Message) AwaitTaken(patience time.Duration) error {
	mu.Lock()
	defer mu.Unlock()
	for _, place := range m.queuedIn {
		q := place.queue
		for q.taken < place.taken && (patience == 0 || time.Since(q.moved) < patience) {
			var still <-chan time.Time
			if patience > 0 {
				still = time.After(patience - time.Since(q.moved))
			}
			changed := q.nextChange()
			mu.Unlock()
			select {
			case <-changed:
			case <-still:
			}
			mu.Lock()
		}
	}
	if m.dropped != nil {
		return fmt.Errorf("the subscriber %s stopped before it had taken the message", m.dropped)
	}
	return nil
}
