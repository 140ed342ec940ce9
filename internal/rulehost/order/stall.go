package order

import (
	"runtime"
	"time"

	"github.com/rulego/rulego/api/types"
)

const (
	// When no message has ended for this long, those that are not at an ordered node stop
	// taking room: soon if they hold no goroutines, as in a delay node or after a node that never answers.
	cheapStall, costlyStall = time.Second, 30 * time.Second
	// mostWrittenOff is how many of those keep their place in the order.
	mostWrittenOff = 10_000
)

// stall is a time in which a sender waits and no message ends.
type stall struct {
	since, lastSearch time.Time
	// goroutinesAtHalf were in the process when the room last became half full.
	goroutinesAtHalf int
	reported         bool
}

func (s *stall) end() { s.since = time.Time{} }

// length starts the stall if there is none.
func (s *stall) length() time.Duration {
	if s.since.IsZero() {
		s.since = time.Now()
	}
	return time.Since(s.since)
}

func (s *stall) callsForWriteOff() bool {
	length := s.length()
	if length < cheapStall || time.Since(s.lastSearch) < cheapStall {
		return false
	}
	s.lastSearch = time.Now()
	goroutines := runtime.NumGoroutine()
	return length >= costlyStall || goroutines < capacity || goroutines-s.goroutinesAtHalf < capacity/4
}

// writeOffIfStalled keeps messages that end late, or never, from closing the chain.
// It reports whether it made room. It needs e.mu, which it may release meanwhile.
func (e *entry) writeOffIfStalled(logger types.Logger) bool {
	r := &e.room
	if !r.stall.callsForWriteOff() {
		return false
	}
	before, kept := r.taken, 0
	for t := e.newest; t != nil; {
		earlier := t.earlier
		if t.visits == 0 {
			if t.takesRoom {
				t.takesRoom = false
				r.giveBack()
			}
			if kept++; kept > mostWrittenOff {
				t.retire()
			}
		}
		t = earlier
	}
	count := before - r.taken
	if count > 0 && !r.stall.reported && logger != nil {
		r.stall.reported = true
		e.mu.Unlock()
		defer e.mu.Lock()
		logger.Warnf("chain %s: %d messages have not ended, and no longer hold the sender back; look for a node that is slow or never answers",
			e.chain.Load().GetNodeId().Id, count)
	}
	return count > 0
}
