package order

import "time"

// busyWait is how much longer AwaitMessages waits while a node is held up by its sink.
const busyWait = 4 * time.Second

// AwaitMessages returns once the messages that are now under way in the chain have
// ended, or none of them has for a while. Those that it gives up on do not delay it again.
func (e *entry) AwaitMessages() {
	e.mu.Lock()
	defer e.mu.Unlock()
	last := e.issued
	var stalled stall
	for pause, left := firstPause, e.countUpTo(last); left > 0; pause = min(2*pause, lastPause) {
		if stalled.length() >= cheapStall+e.longestLaneWait() {
			break
		}
		e.mu.Unlock()
		time.Sleep(pause)
		e.mu.Lock()
		if now := e.countUpTo(last); now < left {
			left = now
			stalled.end()
		}
	}
	e.awaited = max(e.awaited, last)
}

func (e *entry) countUpTo(last uint64) (count int) {
	for t := e.newest; t != nil && t.number > e.awaited; t = t.earlier {
		if t.number <= last {
			count++
		}
	}
	return count
}

// longestLaneWait is how long the lanes may yet take to move.
func (e *entry) longestLaneWait() (longest time.Duration) {
	for _, l := range e.lanes {
		if l.busy {
			longest = max(longest, busyWait)
		} else if l.stopwatch.running() {
			longest = max(longest, l.timeout)
		}
	}
	return longest
}
