package hub

import (
	"context"
	"errors"
	"slices"
	"time"
)

// stuckAfter is how long a chain may be busy with one batch before [Hub.Deliver] holds new messages back from every queue.
const stuckAfter = time.Second

// The errors of [Hub.Deliver].
var (
	ErrBusy    = errors.New("the chain is busy, and has not taken the message")
	ErrStopped = errors.New("a chain stopped before it had taken the message")
)

// ID tells a message from all others.
type ID [16]byte

// Message is one from a peer. The queues share it, so it is only read.
type Message struct {
	// Path is the from.path of the routers that get it, or empty for all.
	Path, Type string
	Data       []byte
	IsBinary   bool
	Metadata   map[string]string
	// Oversize is the size of a message that was too large to be kept, or else 0.
	Oversize int64
	// ID is the same each time that a sender repeats a message. It is zero if the sender does not tell.
	ID ID
}

// item is a message in its queues.
type item struct {
	Message
	queues []*Queue
	// isSeen is set once a chain has been given it, isTaken once one has taken it, and isDropped if one has stopped before that.
	isSeen, isTaken, isDropped bool
	// settled is closed when no queue has it any more. It is nil if nobody waits for that.
	settled chan struct{}
}

func (it *item) settle(in *Queue) {
	it.queues = slices.DeleteFunc(it.queues, func(q *Queue) bool { return q == in })
	if len(it.queues) == 0 && it.settled != nil {
		close(it.settled)
	}
}

// moved is closed when a queue may have gained room. It is nil while no sender waits.
var moved chan struct{}

func wakeSenders() {
	if moved != nil {
		close(moved)
		moved = nil
	}
}

func (q *Queue) isFull() bool  { return len(q.items) >= mostMessages || q.bytes >= mostBytes }
func (q *Queue) isStuck() bool { return q.out > 0 && time.Since(q.outSince) > stuckAfter }

// IsFull reports whether Publish would wait.
func (h *Hub) IsFull() bool {
	mu.Lock()
	defer mu.Unlock()
	return slices.ContainsFunc(h.queues, (*Queue).isFull)
}

// Publish adds a message to every queue, once all have room.
func (h *Hub) Publish(ctx context.Context, m Message) error {
	return h.enter(ctx, &item{Message: m}, (*Queue).isFull)
}

func (h *Hub) enter(ctx context.Context, it *item, mustWait func(*Queue) bool) error {
	mu.Lock()
	for h.holds(it) || slices.ContainsFunc(h.queues, mustWait) {
		if moved == nil {
			moved = make(chan struct{})
		}
		hasMoved := moved
		mu.Unlock()
		select {
		case <-hasMoved:
		case <-ctx.Done():
			return ctx.Err()
		}
		mu.Lock()
	}
	defer mu.Unlock()
	if len(h.queues) == 0 && it.settled != nil {
		return ErrStopped
	}
	it.queues = slices.Clone(h.queues)
	for _, q := range h.queues {
		q.items, q.bytes = append(q.items, it), q.bytes+len(it.Data)
		select {
		case q.arrived <- struct{}{}:
		default:
		}
	}
	return nil
}

// Deliver returns nil once the chain of every queue has taken the message.
//
// If no chain has been given it within patience, none will be, and the error is [ErrBusy]. Otherwise it waits for them all, or for
// the end of ctx. A chain that is stuck holds messages back from the others too, which would else get each of a sender's retries.
func (h *Hub) Deliver(ctx context.Context, m Message, patience time.Duration) error {
	patient, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	it := &item{Message: m, settled: make(chan struct{})}
	err := h.enter(patient, it, func(q *Queue) bool { return q.isFull() || q.isStuck() })
	if errors.Is(err, ErrStopped) {
		return err
	}
	if err != nil {
		return ErrBusy
	}
	select {
	case <-it.settled:
	case <-patient.Done():
		if it.withdraw() {
			return ErrBusy
		}
	}
	select {
	case <-it.settled:
	case <-ctx.Done():
		return ctx.Err()
	}
	if it.isDropped || !it.isTaken {
		return ErrStopped
	}
	return nil
}

// withdraw takes the item out of its queues, unless a chain has been given it.
func (it *item) withdraw() bool {
	mu.Lock()
	defer mu.Unlock()
	if it.isSeen {
		return false
	}
	for _, q := range it.queues {
		q.items = slices.DeleteFunc(q.items, func(other *item) bool { return other == it })
		q.bytes -= len(it.Data)
	}
	wakeSenders()
	return true
}
