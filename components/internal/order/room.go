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
	// batch is how much room wakes a sender. It looks for less by itself, at pauses that grow.
	batch                 = 64
	firstPause, lastPause = time.Millisecond, 100 * time.Millisecond

	// When no message has ended for this long, those that are not at an ordered node stop
	// taking room: soon if they hold no goroutines, as in a delay node or after a node that never answers.
	cheapStall, costlyStall = time.Second, 30 * time.Second
	// mostWrittenOff is how many of those keep their place in the order.
	mostWrittenOff = 10_000
)

// room counts the messages under way. The entry's mutex guards it.
type room struct {
	taken   int
	senders int // that wait
	// door lets one sender at a time watch for room, in the order in which they came.
	door  chan struct{}
	freed chan struct{}
	// stalledSince is when a sender first found no room after a message last ended.
	stalledSince time.Time
	warned       bool
}

func (r *room) giveBack() {
	r.taken--
	r.stalledSince = time.Time{}
	if r.senders > 0 && r.taken <= capacity-batch {
		select {
		case r.freed <- struct{}{}:
		default:
		}
	}
}

// admit waits for room. It returns nil if the message is cancelled first, and RuleGo then ends it by Failure.
func (e *entry) admit(ctx types.RuleContext) *ticket {
	e.mu.Lock()
	r := &e.room
	if r.senders == 0 && r.taken < capacity {
		defer e.mu.Unlock()
		return e.issue(ctx.Self())
	}
	e.mu.Unlock()
	isBranch := senderIsBranch()

	e.mu.Lock()
	defer e.mu.Unlock()
	if isBranch && r.taken < capacity+reserve || e.awaitRoom(ctx) {
		return e.issue(ctx.Self())
	}
	return nil
}

// awaitRoom needs e.mu, which it releases meanwhile.
func (e *entry) awaitRoom(ctx types.RuleContext) bool {
	r := &e.room
	if r.door == nil {
		r.door, r.freed = make(chan struct{}, 1), make(chan struct{}, 1)
	}
	r.senders++
	defer func() { r.senders-- }()

	e.mu.Unlock()
	cancelled := ctx.GetContext().Done()
	select {
	case r.door <- struct{}{}:
		defer func() { <-r.door }()
	case <-cancelled:
		e.mu.Lock()
		return false
	}
	e.mu.Lock()
	for pause := firstPause; r.taken >= capacity; pause = min(2*pause, lastPause) {
		writtenOff := e.writeOffIfStalled()
		warn := writtenOff > 0 && !r.warned
		r.warned = r.warned || warn
		e.mu.Unlock()
		if warn {
			e.warnOfWriteOff(ctx, writtenOff)
		}
		select {
		case <-r.freed:
		case <-time.After(pause):
		case <-cancelled:
			e.mu.Lock()
			return false
		}
		e.mu.Lock()
	}
	return true
}

// writeOffIfStalled keeps messages that end late, or never, from closing the chain.
func (e *entry) writeOffIfStalled() (count int) {
	r := &e.room
	if r.stalledSince.IsZero() {
		r.stalledSince = time.Now()
	}
	stalled := time.Since(r.stalledSince)
	if stalled < cheapStall || stalled < costlyStall && runtime.NumGoroutine() >= capacity {
		return 0
	}
	kept := 0
	for t := e.newest; t != nil; {
		earlier := t.earlier
		if t.visits == 0 {
			if t.takesRoom {
				t.takesRoom, count = false, count+1
				r.giveBack()
			}
			if kept++; kept > mostWrittenOff {
				t.retire()
			}
		}
		t = earlier
	}
	return count
}

func (e *entry) warnOfWriteOff(ctx types.RuleContext, count int) {
	if logger := ctx.Config().Logger; logger != nil {
		logger.Warnf("chain %s: %d messages have not ended, and no longer hold the sender back; look for a node that is slow or never answers",
			e.chain.Load().GetNodeId().Id, count)
	}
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
