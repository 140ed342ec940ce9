package sqlnode

import (
	"fmt"
	"sync"
	"time"

	"github.com/weirsql/weir/engine"
)

// evictionDelay is how long after a message its evictions are logged.
const evictionDelay = time.Second

// evictionWatch logs the rows that joins evict. It looks by a timer, because
// the counts cost too much to read for each message, and time alone can evict.
type evictionWatch struct {
	stats func() engine.Stats
	log   *throttle

	mu            sync.Mutex
	timer         *time.Timer
	soon, stopped bool
	seen          []engine.JoinStats
}

func (w *evictionWatch) lookSoon() {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.timer == nil:
		w.timer = time.AfterFunc(evictionDelay, w.wake)
	case !w.soon:
		w.timer.Reset(evictionDelay)
	}
	w.soon = true
}

func (w *evictionWatch) wake() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.soon = false; w.stopped {
		return
	}
	stats := w.stats()
	w.note(stats.Joins)
	if stats.Keys > 0 {
		w.timer.Reset(logInterval)
	}
}

func (w *evictionWatch) lookNow() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.note(w.stats().Joins)
}

func (w *evictionWatch) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped = true; w.timer != nil {
		w.timer.Stop()
	}
}

func (w *evictionWatch) note(joins []engine.JoinStats) {
	if w.seen == nil {
		w.seen = make([]engine.JoinStats, len(joins))
	}
	for i, join := range joins {
		w.noteSide(fmt.Sprintf("the left side of %s (stage %d)", join.Name, i+1), join.Left, &w.seen[i].Left)
		w.noteSide(fmt.Sprintf("the right side of %s (stage %d)", join.Name, i+1), join.Right, &w.seen[i].Right)
	}
}

func (w *evictionWatch) noteSide(place string, side engine.JoinSide, seen *engine.JoinSide) {
	if evicted := side.Evicted - seen.Evicted; evicted > 0 {
		w.log.note("rows evicted from "+place, int(evicted),
			fmt.Errorf("it holds %d keys and %d rows; raise the limit that it reached, or shorten the join's span", side.Keys, side.Rows))
		*seen = side
	}
}
