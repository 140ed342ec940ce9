package sqlnode

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const logInterval = 10 * time.Second

// throttle logs the first event of each topic at once, and then at most one line per interval, with a count.
type throttle struct {
	host   atomic.Pointer[host]
	mu     sync.Mutex
	topics map[string]*topic
}

type topic struct {
	loggedAt time.Time
	unlogged int
	total    int
	latest   error
	timer    *time.Timer // set only while a count is held back
}

// warnf is not throttled.
func (t *throttle) warnf(format string, args ...any) {
	if host := t.host.Load(); host != nil {
		host.warnf(format, args...)
	}
}

// note does nothing until there is a host.
func (t *throttle) note(name string, count int, cause error) {
	if t.host.Load() == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.topics[name] == nil {
		if t.topics == nil {
			t.topics = map[string]*topic{}
		}
		t.topics[name] = new(topic)
	}
	about := t.topics[name]
	about.unlogged, about.total, about.latest = about.unlogged+count, about.total+count, cause
	if since := time.Since(about.loggedAt); since >= logInterval {
		t.write(name)
	} else if about.timer == nil {
		about.timer = time.AfterFunc(logInterval-since, func() { t.catchUp(name) })
	}
}

func (t *throttle) catchUp(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// A line may have been written while the timer was firing.
	if about := t.topics[name]; about.unlogged > 0 && time.Since(about.loggedAt) >= logInterval {
		t.write(name)
	}
}

func (t *throttle) logHeldBack() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(t.topics)) {
		if t.topics[name].unlogged > 0 {
			t.write(name)
		}
	}
}

func (t *throttle) write(name string) {
	about := t.topics[name]
	t.warnf("%s: %d more, %d in all; the latest: %v", name, about.unlogged, about.total, about.latest)
	about.loggedAt, about.unlogged = time.Now(), 0
	if about.timer != nil {
		about.timer.Stop()
		about.timer = nil
	}
}
