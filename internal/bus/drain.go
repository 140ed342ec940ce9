package bus

import (
	"slices"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/topic"
)

const (
	// patience is how long a queue may stand still before a wait for it ends.
	patience = 5 * time.Second
	// pollInterval is how often a wait asks again whether it is worth it.
	pollInterval = 10 * time.Millisecond
)

// awaitTaken returns once the chain has taken what is queued now, or looks dead. It releases mu meanwhile.
func (q *queue) awaitTaken(worthIt func() bool) {
	last := q.taken + uint64(len(q.messages))
	for q.taken < last && time.Since(q.moved) < patience && worthIt() {
		changed := q.nextChange()
		mu.Unlock()
		select {
		case <-changed:
		case <-time.After(pollInterval):
		}
		mu.Lock()
	}
}

// AwaitTaken returns once a chain has taken what is now queued for it, and what it publishes to itself on the way.
// It does not wait for a queue that stands still.
func AwaitTaken(pool types.RuleEnginePool, chain string) {
	mu.Lock()
	defer mu.Unlock()
	var feeding []*queue
	hops := 0
	for _, q := range queues {
		if q.name.Pool == pool && (q.name.Chain == chain || slices.ContainsFunc(q.routes(), func(r Route) bool { return r.To.Chain == chain })) {
			feeding, hops = append(feeding, q), hops+len(q.routes())
		}
	}
	for range hops {
		for _, q := range feeding {
			q.awaitTaken(func() bool { return true })
		}
	}
}

// Neighbours is Targets, with the nodes of the same subscribers' other routes. A message waits in a queue behind theirs.
func Neighbours(pool types.RuleEnginePool, mayMatch func(topic.Filter) bool) (targets []Target) {
	mu.Lock()
	defer mu.Unlock()
	for _, q := range queues {
		if q.name.Pool == pool && slices.ContainsFunc(q.routes(), func(r Route) bool { return mayMatch(r.Filter) }) {
			for _, r := range q.routes() {
				targets = append(targets, r.To)
			}
		}
	}
	return targets
}

// Targets returns the nodes that the pool's subscribers send to, for the filters that a publisher may match.
func Targets(pool types.RuleEnginePool, mayMatch func(topic.Filter) bool) (targets []Target) {
	mu.Lock()
	defer mu.Unlock()
	for _, q := range queues {
		for _, r := range q.routes() {
			if q.name.Pool == pool && mayMatch(r.Filter) {
				targets = append(targets, r.To)
			}
		}
	}
	return targets
}

// Absent returns those of some chains that subscribe to nothing.
func Absent(pool types.RuleEnginePool, chains []string) []string {
	mu.Lock()
	defer mu.Unlock()
	return slices.DeleteFunc(slices.Clone(chains), func(chain string) bool {
		return slices.ContainsFunc(queues, func(q *queue) bool { return q.name.Pool == pool && q.name.Chain == chain && len(q.routes()) > 0 })
	})
}
