package hub

import (
	"context"
	"slices"
	"time"
)

// A queue is full at either of these.
const (
	mostMessages = 1024
	mostBytes    = 1 << 20
)

// Queue holds the messages that one endpoint's chain has yet to take. The zero value is ready for use.
type Queue struct {
	hubs []*Hub
	// items are the oldest first. The first few, as many as out, are with the chain, and have been since outSince.
	items    []*item
	out      int
	outSince time.Time
	bytes    int
	// arrived has a token if items may have grown.
	arrived chan struct{}
}

// Arrived is ready when there may be something for Take.
func (q *Queue) Arrived() <-chan struct{} {
	mu.Lock()
	defer mu.Unlock()
	if q.arrived == nil {
		q.arrived = make(chan struct{}, 1)
	}
	return q.arrived
}

// Join makes the queue a member of just these hubs, unless ctx is done. It takes over
// the place and the messages of any queue that was left under the name with [Queue.LeaveSoon].
func (q *Queue) Join(ctx context.Context, name Name, specs []Spec) ([]*Hub, error) {
	mu.Lock()
	defer mu.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	defer wakeSenders()
	q.succeed(name)
	// The new hubs come first, so that a listener which both have stays open.
	err := q.add(specs)
	q.keepOnly(specs)
	if err != nil {
		err = q.add(specs)
	}
	return slices.Clone(q.hubs), err
}

func (q *Queue) succeed(name Name) {
	for r := range reservations {
		if r.queue == nil || r.name != name || len(q.hubs) > 0 {
			continue
		}
		delete(reservations, r)
		former := r.queue
		for _, h := range former.hubs {
			h.queues[slices.Index(h.queues, former)] = q
		}
		for _, it := range former.items {
			it.queues[slices.Index(it.queues, former)] = q
		}
		q.hubs, q.items, q.bytes = former.hubs, append(q.items, former.items...), q.bytes+former.bytes
		former.hubs, former.items, former.bytes = nil, nil, 0
	}
}

func (q *Queue) add(specs []Spec) error {
	for _, spec := range specs {
		if slices.Contains(q.hubs, hubs[spec.Key]) {
			continue
		}
		h, err := acquire(spec)
		if err != nil {
			return err
		}
		q.hubs, h.queues = append(q.hubs, h), append(h.queues, q)
	}
	return nil
}

func (q *Queue) keepOnly(specs []Spec) {
	q.hubs = slices.DeleteFunc(q.hubs, func(h *Hub) bool {
		if slices.ContainsFunc(specs, func(s Spec) bool { return s.Key == h.key }) {
			return false
		}
		h.queues = slices.DeleteFunc(h.queues, func(member *Queue) bool { return member == q })
		h.release()
		return true
	})
}

// Take gives the messages in order to add, until that reports that it is full. They stay in the queue until Commit.
func (q *Queue) Take(add func(*Message) (isFull bool)) {
	mu.Lock()
	defer mu.Unlock()
	q.out, q.outSince = 0, time.Now()
	for _, it := range q.items {
		q.out++
		it.isSeen = true
		if add(&it.Message) {
			break
		}
	}
}

// Commit removes the first n messages of the last Take, which the chain has taken. The next Take gives the others again.
func (q *Queue) Commit(n int) {
	mu.Lock()
	defer mu.Unlock()
	q.remove(min(n, q.out), func(it *item) { it.isTaken = true })
}

func (q *Queue) remove(n int, mark func(*item)) {
	for _, it := range q.items[:n] {
		q.bytes -= len(it.Data)
		mark(it)
		it.settle(q)
	}
	q.items, q.out = slices.Delete(q.items, 0, n), 0
	wakeSenders()
}

// Mute leaves every hub, and keeps the messages.
func (q *Queue) Mute() {
	mu.Lock()
	defer mu.Unlock()
	q.keepOnly(nil)
	wakeSenders()
}

// Leave leaves every hub, and returns how many messages it has dropped that no sender hears of.
func (q *Queue) Leave() (lost int) {
	mu.Lock()
	defer mu.Unlock()
	q.keepOnly(nil)
	q.remove(len(q.items), func(it *item) {
		it.isDropped = true
		if it.settled == nil {
			lost++
		}
	})
	return lost
}

// LeaveSoon is Leave for an endpoint that a reload is replacing. Messages go on queueing for a moment, for one of the same name.
func (q *Queue) LeaveSoon(name Name) {
	mu.Lock()
	defer mu.Unlock()
	q.out = 0
	reserve(&reservation{name: name, queue: q}, func() {
		// The endpoint has been removed, so it has no claim to what came meanwhile.
		q.keepOnly(nil)
		q.remove(len(q.items), func(*item) {})
	})
}
