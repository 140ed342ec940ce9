package order

import "time"

// busyWait is how much longer AwaitMessages waits while a node is held up by its sink.
const busyWait = 4 * time.Second

// AwaitMessages returns once the messages that are now under way in the chain have
// ended, or none of them has for a while. Those that it gives up on do not delay it again.
func (e *Entry) AwaitMessages() {
	e.mu.Lock()
	defer e.mu.Unlock()
	last, lastBatch := e.issued, e.batches.started.Load()
	count := func() int { return e.countUpTo(last) + int(max(lastBatch-e.batches.ended.Load(), 0)) }
	var stalled stall
	for pause, left := firstPause, count(); left > 0; pause = min(2*pause, lastPause) {
		patience := shortStall + e.longestLaneWait()
		if e.batches.ended.Load() < lastBatch {
			patience = max(patience, shortStall+busyWait)
		}
		if stalled.length() >= patience {
			break
		}
		e.mu.Unlock()
		time.Sleep(pause)
		e.mu.Lock()
		if now := count(); now < left {
			left = now
			stalled.end()
		}
	}
	e.awaited = max(e.awaited, last)
}

func (e *Entry) countUpTo(last uint64) (count int) {
	for t := e.newest; t != nil && t.number > e.awaited; t = t.earlier {
		if t.number <= last {
			count++
		}
	}
	return count
}

// longestLaneWait is how long the lanes may yet take to move.
func (e *Entry) longestLaneWait() (longest time.Duration) {
	for _, l := range e.lanes {
		if l.busy {
			longest = max(longest, busyWait)
		} else if l.stopwatch.running() {
			longest = max(longest, l.timeout)
		}
	}
	return longest
}

// Occupy stands for messages that enter the chain without RuleGo, until release is called.
// AwaitMessages waits for them as for any others. They take no room, and no node waits for them.
func (e *Entry) Occupy() (release func()) {
	e.batches.started.Add(1)
	return func() { e.batches.ended.Add(1) }
}
