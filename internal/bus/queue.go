// Package bus carries messages between the chains of one pool, by topic.
package bus

import (
	"slices"
	"sync"
	"time"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/internal/topic"
)

// A queue is full at either of these, but an empty one takes a message of any size.
const (
	MaxRows  = 4096
	MaxBytes = 16 << 20
)

// Message is one that was published. Its subscribers share it, so nothing may change it.
type Message struct {
	Topic    string
	Data     []byte
	DataType types.DataType
	Metadata map[string]string
	// IsTyped is set if its whole floats are written as 21.0, so that its other whole numbers are integers.
	IsTyped bool
	// Rows is at least 1.
	Rows int
	// Position is the one that it had at its publisher.
	Position stream.Position
	// Lineage goes to the subscribers as [stream.Message.Lineage].
	Lineage any
	// Awaited is set if its publisher calls AwaitTaken, and sends it again should that fail.
	Awaited bool

	bytes int
	// dropped names a subscriber that has left without taking it.
	dropped *Name
	// queuedIn are the queues that got it, each with the count of messages that it will have taken by then.
	queuedIn []placeInQueue
}

type placeInQueue struct {
	queue *queue
	taken uint64
}

// Route leads the messages that match a filter to a node.
type Route struct {
	Filter topic.Filter
	To     Target
}

// Target is a chain's first node if Node is empty.
type Target struct{ Chain, Node string }

// Name is the same for the endpoints that succeed each other through reloads. One with no Chain has no successor.
type Name struct {
	Pool            types.RuleEnginePool
	Chain, Endpoint string
}

func (n Name) String() string {
	if n.Chain == "" {
		return n.Endpoint
	}
	return n.Chain + "/" + n.Endpoint
}

// Inner returns a pool as its chains know it, which is without RuleGo's wrapper. This package compares only such pools.
func Inner(pool types.RuleEnginePool) types.RuleEnginePool {
	if wrapper, ok := pool.(*rulego.RuleGo); ok {
		return wrapper.Pool()
	}
	return pool
}

// mu guards all of the package. One lock gives every subscriber the messages in the same order.
var (
	mu     sync.Mutex
	queues []*queue
)

// load is what takes room in a queue.
type load struct{ rows, bytes int }

func (l *load) add(m *Message, sign int) { l.rows, l.bytes = l.rows+sign*m.Rows, l.bytes+sign*m.bytes }

// queue holds a subscription's messages until its chain has taken them.
type queue struct {
	name Name
	// members overlap during a reload. reader is the one that has been lent the first messages.
	members []*Subscriber
	reader  *Subscriber

	// keepers are those that its subscriber has asked for.
	keepers map[topic.Filter]*Keeper

	messages []*Message
	// held is their load, and reserved that of the publishers who wait.
	held, reserved load
	taken          uint64
	// filled is what taken will be once the chain has the rows of a [Keeper].
	filled uint64
	// moved is when the chain last took a message, or had none to take.
	moved time.Time
	// timedOut is set once a publisher has waited in vain since then.
	timedOut bool
	changed  chan struct{}
}

// inCharge returns the newest member that is not leaving, or nil.
func (q *queue) inCharge() *Subscriber {
	for _, s := range slices.Backward(q.members) {
		if !s.leaving {
			return s
		}
	}
	return nil
}

func (q *queue) routes() []Route {
	if s := q.inCharge(); s != nil {
		return s.routes
	}
	return nil
}

func (q *queue) wants(pool types.RuleEnginePool, name string) bool {
	return q.name.Pool == pool && slices.ContainsFunc(q.routes(), func(r Route) bool { return r.Filter.Matches(name) })
}

func (q *queue) hasRoomFor(m *Message) bool {
	rows := q.held.rows + q.reserved.rows
	return rows == 0 || rows+m.Rows <= MaxRows && q.held.bytes+q.reserved.bytes+m.bytes <= MaxBytes
}

func (q *queue) push(m *Message) {
	if len(q.messages) == 0 {
		q.moved = time.Now()
	}
	q.messages = append(q.messages, m)
	q.held.add(m, 1)
	if m.Awaited {
		m.queuedIn = append(m.queuedIn, placeInQueue{q, q.taken + uint64(len(q.messages))})
	}
	q.signal()
}

func (q *queue) pop(n int) {
	if q.isFilling() && q.taken+uint64(n) >= q.filled {
		filling.Add(-1)
	}
	for _, m := range q.messages[:n] {
		q.held.add(m, -1)
	}
	clear(q.messages[:n])
	if n > 0 {
		q.messages, q.taken, q.moved, q.timedOut = q.messages[n:], q.taken+uint64(n), time.Now(), false
	}
}

func (q *queue) signal() {
	if q.changed != nil {
		close(q.changed)
		q.changed = nil
	}
}

// nextChange returns what the next signal closes.
func (q *queue) nextChange() <-chan struct{} {
	if q.changed == nil {
		q.changed = make(chan struct{})
	}
	return q.changed
}
