package rulehost

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// LogInterval is the least time between two lines on one topic.
const LogInterval = 10 * time.Second

// Throttle logs the first event of each topic at once, and then at most one line per interval, with a count.
type Throttle struct {
	place  *Place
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

// Note counts events of a topic, and logs them as the node at place.
func (t *Throttle) Note(place *Place, name string, count int, cause error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.place = place; t.topics[name] == nil {
		if t.topics == nil {
			t.topics = map[string]*topic{}
		}
		t.topics[name] = new(topic)
	}
	about := t.topics[name]
	about.unlogged, about.total, about.latest = about.unlogged+count, about.total+count, cause
	if since := time.Since(about.loggedAt); since >= LogInterval {
		t.write(name)
	} else if about.timer == nil {
		about.timer = time.AfterFunc(LogInterval-since, func() { t.catchUp(name) })
	}
}

func (t *Throttle) catchUp(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// A line may have been written while the timer was firing.
	if about := t.topics[name]; about.unlogged > 0 && time.Since(about.loggedAt) >= LogInterval {
		t.write(name)
	}
}

// LogHeldBack writes the counts that await their interval.
func (t *Throttle) LogHeldBack() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(t.topics)) {
		if t.topics[name].unlogged > 0 {
			t.write(name)
		}
	}
}

func (t *Throttle) write(name string) {
	about := t.topics[name]
	t.place.Warnf("%s: %d more, %d in all; the latest: %v", name, about.unlogged, about.total, about.latest)
	about.loggedAt, about.unlogged = time.Now(), 0
	if about.timer != nil {
		about.timer.Stop()
		about.timer = nil
	}
}
