package streampublish

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/engine"
)

// tally is a node's counts, which its successors go on with.
type tally struct {
	mu     sync.Mutex
	counts metrics.Publisher
	// latest is how long the last message took, in nanoseconds.
	latest atomic.Int64
}

func (t *tally) publish(rows, subscribers int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if subscribers > 0 {
		t.counts.Published += int64(rows)
	} else {
		t.counts.Unheard += int64(rows)
	}
}

func (t *tally) reject(rows int, reason engine.Reason) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts.Rejected == nil {
		t.counts.Rejected = map[engine.Reason]int64{}
	}
	t.counts.Rejected[reason] += int64(rows)
}

func (n *node) PublisherMetrics() metrics.Publisher {
	n.tally.mu.Lock()
	defer n.tally.mu.Unlock()
	figures := n.tally.counts
	figures.ID, figures.Rejected = n.place.ID, maps.Clone(figures.Rejected)
	return figures
}

// WriteTime returns how long the last message took, with its wait for room.
func (n *node) WriteTime() time.Duration { return time.Duration(n.tally.latest.Load()) }
