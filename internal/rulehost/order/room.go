package order

import (
	"runtime"
	"strings"
	"time"

	"github.com/rulego/rulego/api/types"
)

const (
	// capacity is how many messages may be under way in a chain. They may all be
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

// room counts the messages under way. The entry's mutex guards it.
type room struct {
	taken int
	// Branches have a line of their own, so that they never stand behind a sender that waits for them.
	sources, branches line
	stall             stall
}

// line is the senders that wait for room.
type line struct {
	length int
	// door lets one of them at a time watch for room, in the order in which they came.
	door  chan struct{}
	freed chan struct{}
}

func (r *room) take() {
	if r.taken++; r.taken == capacity/2 {
		r.stall.goroutinesAtHalf = runtime.NumGoroutine()
	}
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

// admit waits for room. It returns nil if the message is refused, or is cancelled first.
func (e *entry) admit(ctx types.RuleContext) *ticket {
	e.mu.Lock()
	defer e.mu.Unlock()
	r := &e.room
	if r.sources.length == 0 && r.taken < capacity {
		return e.issue(ctx.Self())
	}
	e.mu.Unlock()
	isBranch := senderIsBranch()
	e.mu.Lock()

	line, limit := &r.sources, capacity
	if isBranch {
		line, limit = &r.branches, capacity+reserve
	}
	if line.length == 0 && r.taken < limit || line.length < mostSenders && e.awaitRoom(ctx, line, limit) {
		return e.issue(ctx.Self())
	}
	return nil
}

// awaitRoom needs e.mu, which it releases meanwhile.
func (e *entry) awaitRoom(ctx types.RuleContext, line *line, limit int) bool {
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
	for pause := firstPause; e.room.taken >= limit; pause = min(2*pause, lastPause) {
		if e.writeOffIfStalled(ctx.Config().Logger) {
			continue
		}
		if line == &e.room.branches && e.room.stall.length() >= costlyStall {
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
	return true
}

// senderIsBranch reports whether the goroutine is running a node or a callback
// of some chain. Such a sender need not pass its context on, so only the stack tells.
func senderIsBranch() bool {
	const ruleContext = "github.com/rulego/rulego/engine.(*DefaultRuleContext)."
	var callers [32]uintptr
	for skip := 0; ; skip += len(callers) {
		n := runtime.Callers(skip, callers[:])
		for frames, more := runtime.CallersFrames(callers[:n]), n > 0; more; {
			var frame runtime.Frame
			if frame, more = frames.Next(); strings.HasPrefix(frame.Function, ruleContext) {
				return true
			}
		}
		if n < len(callers) {
			return false
		}
	}
}
