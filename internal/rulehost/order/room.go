package order

import (
	"time"

	"github.com/rulego/rulego/api/types"
)

const (
	// capacity is how many messages that started at one node may be under way. They may all be
	// calling a chain that reloads, where RuleGo fails all callers but 1,000.
	capacity = 500
	// reserve is more room for a sender that is a branch of a chain, since those under way may be waiting for it.
	reserve = 10_000
	// mostSenders may wait at once, each on a goroutine. The messages of any more are refused.
	mostSenders = 4096
	// batch is how much room wakes a sender. It looks for less by itself, at pauses that grow.
	batch                 = 64
	firstPause, lastPause = time.Millisecond, 100 * time.Millisecond
)

// room counts the messages under way that started at one node. The entry's mutex guards it.
type room struct {
	taken int
	// Branches have a line of their own, so that they never stand behind a sender that waits for them.
	sources, branches line
	stall             stall
	// letIn is how many of the sources that wait may go in beyond the capacity.
	letIn int
}

// line is the senders that wait for room.
type line struct {
	length int
	// door lets one of them at a time watch for room, in the order in which they came.
	door  chan struct{}
	freed chan struct{}
}

func (r *room) giveBack() {
	r.taken--
	r.stall.end()
	if r.sources.length > 0 && r.taken <= capacity-batch {
		select {
		case r.sources.freed <- struct{}{}:
		default:
		}
	}
}

func (e *Entry) roomAt(start string) *room {
	r := e.rooms[start]
	if r == nil {
		if e.rooms == nil {
			e.rooms = map[string]*room{}
		}
		r = new(room)
		e.rooms[start] = r
	}
	return r
}

// admit waits for room. It returns nil if the message is refused, or is cancelled first.
// isBranch is set for a sender that has passed on the context of a message that it is handling.
func (e *Entry) admit(ctx types.RuleContext, isBranch bool) *ticket {
	e.mu.Lock()
	defer e.mu.Unlock()
	r := e.roomAt(ctx.GetSelfId())
	line, limit := &r.sources, capacity
	if isBranch {
		line, limit = &r.branches, capacity+reserve
	}
	if line.length == 0 && r.taken < limit || line.length < mostSenders && e.awaitRoom(ctx, r, line, limit) {
		return e.issue(ctx.Self(), r)
	}
	return nil
}

// awaitRoom needs e.mu, which it releases meanwhile.
func (e *Entry) awaitRoom(ctx types.RuleContext, r *room, line *line, limit int) bool {
	if line.door == nil {
		line.door, line.freed = make(chan struct{}, 1), make(chan struct{}, 1)
	}
	line.length++
	defer func() { line.length-- }()
	e.mu.Unlock()
	cancelled := ctx.GetContext().Done()
	select {
	case line.door <- struct{}{}:
		defer func() { <-line.door }()
	case <-cancelled:
		e.mu.Lock()
		return false
	}
	e.mu.Lock()
	isBranch := line == &r.branches
	for pause := firstPause; r.taken >= limit; pause = min(2*pause, lastPause) {
		if !isBranch && r.letsInPastStall() {
			return true
		}
		if e.writeOffIfStalled(r, ctx.Config().Logger) {
			continue
		}
		if isBranch && r.stall.length() >= longStall {
			return false // those under way may be waiting for this very branch
		}
		e.mu.Unlock()
		select {
		case <-line.freed:
		case <-time.After(pause):
		case <-cancelled:
			e.mu.Lock()
			return false
		}
		e.mu.Lock()
	}
	if !isBranch {
		r.letIn = 0
	}
	return true
}
