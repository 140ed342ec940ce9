package order

import "time"

// lane puts one entry's messages in order for one node. The entry's mutex guards it.
//
// A parked message holds no goroutine: whoever finds that the lane can move runs what is due.
type lane struct {
	entry   *Entry
	place   place
	node    Node
	timeout time.Duration
	// firstNumber is that of the first ticket that was issued with the lane in place.
	firstNumber uint64
	// observed is how often a message has been seen to come, where that was more than its route said.
	observed frequency

	// awaited is the earliest ticket that may yet come, or nil. served is set once it has.
	awaited *ticket
	served  bool
	busy    bool
	parked  parking

	// The stopwatch runs only while the lane stands idle with messages parked, so a slow node is no cause for timeouts.
	stopwatch stopwatch
	alarmSet  bool
	// excused is the time that was taken off the stopwatch for the awaited ticket.
	excused time.Duration
	// Tickets before giveUpBefore are not waited for.
	giveUpBefore uint64
}

func (l *lane) serve(node Node) {
	if l.node != node {
		l.node, l.observed = node, never
		l.timeout, _ = node.Ordered()
	}
}

func (e *Entry) arrive(t *ticket, v *visit) {
	e.mu.Lock()
	l := e.surveyLocked().laneOf(v)
	if l == nil || t.retired || l.awaited == nil || t.number < l.awaited.number {
		if l != nil && !t.retired && !t.timedOut && t.number >= l.firstNumber {
			l.observed = l.expects(t).plus(once)
		}
		e.mu.Unlock()
		v.run()
		return
	}
	t.visits++
	if t == l.awaited && l.served && l.excused < l.timeout {
		l.excused += l.stopwatch.cancel() // the wait was for work, such as the next round of a loop
	}
	if t == l.awaited && !l.busy && !l.parked.has(t) {
		l.busy = true
		l.take(t, v)
	} else {
		l.parked.add(t, &parkedVisit{visit: *v, since: l.stopwatch.read()})
		if l.busy {
			e.mu.Unlock()
			return
		}
	}
	l.drain()
}

func (l *lane) expects(t *ticket) frequency { return max(t.route[l], l.observed) }

func (l *lane) pass() { l.awaited, l.served, l.excused = l.awaited.later, false, 0 }

// take runs a visit of the awaited ticket. It releases the mutex meanwhile.
func (l *lane) take(t *ticket, v *visit) {
	if l.served && l.expects(t) < often {
		l.observed = often
	}
	l.served = true
	l.stopwatch.stop()
	l.entry.mu.Unlock()
	v.run()
	l.entry.mu.Lock()
	t.visits--
	t.retireIfEnded()
}

// drain runs every visit that is due, and releases the mutex.
func (l *lane) drain() {
	defer l.entry.mu.Unlock()
	l.busy = true
	for l.step() {
	}
	l.busy = false
	if len(l.parked) == 0 {
		l.stopwatch.stop()
		return
	}
	l.stopwatch.start()
	if !l.alarmSet {
		l.setAlarm()
	}
}

// step serves the awaited ticket or moves past it, and reports whether it could.
func (l *lane) step() bool {
	t := l.awaited
	if t == nil {
		return false
	}
	switch p, expected := l.parked.remove(t), l.expects(t); {
	case p != nil:
		l.take(t, &p.visit)
	case expected == never, expected == once && l.served:
		l.pass()
	case t.number < l.giveUpBefore:
		t.timedOut = true
		l.pass()
		node := l.node
		l.entry.mu.Unlock()
		node.OrderTimedOut()
		l.entry.mu.Lock()
	default:
		return false
	}
	return true
}

// resume restarts an idle lane without holding up the caller.
func (l *lane) resume() {
	if l.busy || len(l.parked) == 0 {
		return
	}
	l.busy = true
	go func() {
		l.entry.mu.Lock()
		l.drain()
	}()
}

// setAlarm gives up on the tickets before any message whose time is up, and sets the alarm for the next such time.
func (l *lane) setAlarm() {
	now, soonest := l.stopwatch.read(), l.timeout
	for t, visits := range l.parked {
		if left := l.timeout - time.Duration(now-visits.first.since); left > 0 {
			soonest = min(soonest, left)
		} else if t.number > l.giveUpBefore {
			l.giveUpBefore = t.number
			l.resume()
		}
	}
	l.alarmSet = true
	time.AfterFunc(soonest, l.ring)
}

func (l *lane) ring() {
	l.entry.mu.Lock()
	defer l.entry.mu.Unlock()
	l.alarmSet = false
	if l.stopwatch.running() {
		l.setAlarm()
	}
}
