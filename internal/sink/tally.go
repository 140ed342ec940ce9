package sink

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/secret"
)

// tally is a node's counts, which its successors go on with.
type tally struct {
	mu     sync.Mutex
	counts metrics.Sink
	// latest is how long the last attempt took, in nanoseconds.
	latest atomic.Int64
}

// rowCounts are those of one batch.
type rowCounts struct{ written, refused, repeats int }

// note follows each attempt, of which a part may have been written although it has failed.
func (t *tally) note(rows rowCounts, failure error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts.Written += int64(rows.written)
	t.counts.Refused += int64(rows.refused)
	t.counts.Repeats += int64(rows.repeats)
	if rows.written > 0 {
		t.counts.Writes++
	}
	if failure != nil {
		t.counts.FailedWrites++
		t.counts.LastError = secret.Hide(failure.Error())
	}
}

func (t *tally) read() metrics.Sink {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts
}

// setOutage takes the cause, or nil at its end.
func (n *node[C]) setOutage(cause error) {
	if cause == nil {
		n.outage.Store(nil)
		return
	}
	text := secret.Hide(cause.Error())
	n.outage.Store(&text)
}

// SinkMetrics returns the node's figures. It never waits for a write.
func (n *node[C]) SinkMetrics() metrics.Sink {
	figures := n.tally.read()
	figures.ID, figures.Type = n.place.ID, n.kind.Type
	if cause := n.outage.Load(); cause != nil {
		figures.Fault = errors.New(*cause)
	}
	return figures
}

// WriteTime returns how long the last attempt to write took.
func (n *node[C]) WriteTime() time.Duration { return time.Duration(n.tally.latest.Load()) }
