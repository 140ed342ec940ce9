package stream

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

// LogInterval is the least time between two lines on one topic.
const LogInterval = 10 * time.Second

// Log is a node's warnings. Of those that can come often, it writes the first of
// each topic at once, and then at most one line per interval, with a count. Its zero value writes nothing.
type Log struct {
	mu     sync.Mutex
	write  func(line string)
	topics map[string]*logTopic
}

type logTopic struct {
	loggedAt time.Time
	unlogged int
	total    int
	latest   error
	timer    *time.Timer // set only while a count is held back
}

// WriteTo says where the lines go from now on.
func (l *Log) WriteTo(write func(line string)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write = write
}

// Warnf writes a line at once.
func (l *Log) Warnf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.printf(format, args...)
}

func (l *Log) printf(format string, args ...any) {
	if l.write != nil {
		l.write(fmt.Sprintf(format, args...))
	}
}

// Note counts events of a topic.
func (l *Log) Note(name string, count int, cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.write == nil {
		return
	}
	topic := l.topics[name]
	if topic == nil {
		if l.topics == nil {
			l.topics = map[string]*logTopic{}
		}
		topic = new(logTopic)
		l.topics[name] = topic
	}
	topic.unlogged += count
	topic.total += count
	topic.latest = cause
	if since := time.Since(topic.loggedAt); since >= LogInterval {
		l.writeTopic(name)
	} else if topic.timer == nil {
		topic.timer = time.AfterFunc(LogInterval-since, func() { l.catchUp(name) })
	}
}

func (l *Log) catchUp(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A line may have been written while the timer was firing.
	if topic := l.topics[name]; topic.unlogged > 0 && time.Since(topic.loggedAt) >= LogInterval {
		l.writeTopic(name)
	}
}

// WriteHeldBack writes the counts that await their interval.
func (l *Log) WriteHeldBack() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(l.topics)) {
		if l.topics[name].unlogged > 0 {
			l.writeTopic(name)
		}
	}
}

func (l *Log) writeTopic(name string) {
	topic := l.topics[name]
	l.printf("%s: %d more, %d in all; the latest: %v", name, topic.unlogged, topic.total, topic.latest)
	topic.loggedAt, topic.unlogged = time.Now(), 0
	if topic.timer != nil {
		topic.timer.Stop()
		topic.timer = nil
	}
}
