package order

import (
	"time"

	"github.com/rulego/rulego/api/types"
)

const (
	// When no message has ended for shortStall, the senders that wait may be what the messages are waiting for.
	// When none has for longStall, those that are not at one of Weir's nodes stop taking room.
	shortStall, longStall = time.Second, 30 * time.Second
	// mostWrittenOff is how many of those keep their place in the order.
	mostWrittenOff = 10_000
)

// stall is a time in which a sender waits and no message ends.
type stall struct {
	since time.Time
	// lastLetIn and lastWriteOff are when those remedies were last tried.
	lastLetIn, lastWriteOff time.Time
}

func (s *stall) end() { s.since = time.Time{} }

// length starts the stall if there is none.
func (s *stall) length() time.Duration {
	if s.since.IsZero() {
		s.since = time.Now()
	}
	return time.Since(s.since)
}

// letsInPastStall reports whether the first source in line may go in although the room is full.
//
// A node or a callback that sends a message without its context looks like any other source. If the room's messages
// all do that, each waits for the others. So when several senders wait and nothing ends, they are all let in.
func (r *room) letsInPastStall() bool {
	if r.letIn == 0 && r.sources.length > 1 && r.stall.length() >= shortStall && time.Since(r.stall.lastLetIn) >= shortStall {
		r.letIn, r.stall.lastLetIn = r.sources.length, time.Now()
	}
	if r.letIn == 0 || r.taken >= capacity+mostSenders {
		return false
	}
	r.letIn--
	return true
}

// writeOffIfStalled keeps messages that end late, or never, from closing the chain.
// It reports whether it made room. It needs e.mu, which it may release meanwhile.
func (e *Entry) writeOffIfStalled(r *room, logger types.Logger) bool {
	if r.stall.length() < longStall || time.Since(r.stall.lastWriteOff) < shortStall {
		return false
	}
	r.stall.lastWriteOff = time.Now()
	before, kept := r.taken, 0
	for t := e.newest; t != nil; {
		earlier := t.earlier
		if t.visits == 0 && (t.room == r || t.room == nil) {
			t.leaveRoom()
			kept++
			if kept > mostWrittenOff {
				t.retire()
			}
		}
		t = earlier
	}
	count := before - r.taken
	if count > 0 && !e.warned && logger != nil {
		e.warned = true
		e.mu.Unlock()
		defer e.mu.Lock()
		logger.Warnf("chain %s: %d messages have not ended, and no longer hold the sender back; look for a node that is slow or never answers",
			e.chain.Load().GetNodeId().Id, count)
	}
	return count > 0
}
