package source

import (
	"cmp"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/engine"
)

type phase uint8

const (
	connecting phase = iota
	connected
	away
	finished
)

// status is a runner's counts and health.
type status struct {
	messages, bytes, taken, unrouted, repeats, retries, reconnects atomic.Int64

	mu    sync.Mutex
	phase phase
	// fault is the connection's, and refusal the chain's.
	fault, refusal error
	rejected       map[engine.Reason]int64
}

func (s *status) set(p phase, fault error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.phase, s.fault = p, fault
}

func (s *status) setRefusal(refusal error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusal = refusal
}

// flows reports whether the chain takes what it is sent.
func (s *status) flows() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refusal == nil
}

func (s *status) reject(reason engine.Reason) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rejected == nil {
		s.rejected = map[engine.Reason]int64{}
	}
	s.rejected[reason]++
}

func (r *runner) Metrics() metrics.Source {
	s, queued := &r.status, 0
	if subscription := r.subscription(); subscription != nil {
		queued = subscription.Queued()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	trouble, direct := cmp.Or(r.host.trouble.Load(), &Trouble{}), r.host.takenMessages.Load()
	return metrics.Source{
		ID: r.host.id, Type: r.host.place.Type,
		Connected: s.phase == connected && !trouble.Away, Finished: s.phase == finished, Fault: cmp.Or(s.fault, trouble.Fault, s.refusal),
		Taken: s.taken.Load() + direct, Messages: s.messages.Load() + direct, Bytes: s.bytes.Load() + r.host.takenBytes.Load(), Rejected: maps.Clone(s.rejected),
		Unrouted: s.unrouted.Load(), Repeats: s.repeats.Load(), Retries: s.retries.Load(), Reconnects: s.reconnects.Load() + r.host.redials.Load(), QueueDepth: queued,
	}
}
