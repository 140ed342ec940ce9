package order

import "time"

// AwaitMessages returns once the messages that are now under way in the chain have
// ended, or none of them has for a while. Those that it gives up on do not delay it again.
func (e *entry) AwaitMessages() {
	e.mu.Lock()
	defer e.mu.Unlock()
	last := e.issued
	var stalled stall
	for pause, left := firstPause, e.countUpTo(last); left > 0; pause = min(2*pause, lastPause) {
		if stalled.length() >= cheapStall+e.longestOrderWait() {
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

// longestOrderWait is the longest timeout among the lanes that stand waiting for a message.
func (e *entry) longestOrderWait() (longest time.Duration) {
	for _, l := range e.lanes {
		if l.stopwatch.running() {
			longest = max(longest, l.timeout)
		}
	}
	return longest
}
