package stream

import (
	"sync"
	"time"
)

// monitor is a lock with a condition to wait on. Nobody keeps one while waiting for the chain.
type monitor struct {
	sync.Mutex
	changed sync.Cond
}

func newMonitor() *monitor {
	m := new(monitor)
	m.changed.L = m
	return m
}

// never is a deadline that does not come.
var never time.Time

// wait releases the lock until something changes, or the deadline comes.
func (m *monitor) wait(deadline time.Time) {
	if !deadline.IsZero() {
		defer m.after(time.Until(deadline), m.changed.Broadcast).Stop()
	}
	m.changed.Wait()
}

// waitUntil reports whether met came true by the deadline.
func (m *monitor) waitUntil(deadline time.Time, met func() bool) bool {
	for !met() {
		if hasCome(deadline) {
			return false
		}
		m.wait(deadline)
	}
	return true
}

// after is time.AfterFunc for work that needs the lock.
func (m *monitor) after(delay time.Duration, work func()) *time.Timer {
	return time.AfterFunc(delay, func() {
		m.Lock()
		defer m.Unlock()
		work()
	})
}

// unlocked runs work without the lock, which the caller has.
func (m *monitor) unlocked(work func()) {
	m.Unlock()
	defer m.Lock()
	work()
}

func hasCome(deadline time.Time) bool { return !deadline.IsZero() && !time.Now().Before(deadline) }

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// alarm runs work under a monitor's lock. It costs nothing until it is set.
type alarm struct {
	monitor *monitor
	work    func()
	timer   *time.Timer
	at      time.Time // never while it is not set
}

// ringWithin leaves an earlier time as it is.
func (a *alarm) ringWithin(delay time.Duration) {
	at := time.Now().Add(delay)
	if !a.at.IsZero() && !at.Before(a.at) {
		return
	}
	a.at = at
	if a.timer == nil {
		a.timer = a.monitor.after(delay, a.ring)
	} else {
		a.timer.Reset(delay)
	}
}

func (a *alarm) isSet() bool { return !a.at.IsZero() }

func (a *alarm) ring() {
	if hasCome(a.at) { // it may have been stopped while the timer waited for the lock
		a.at = never
		a.work()
	}
}

func (a *alarm) stop() {
	a.at = never
	if a.timer != nil {
		a.timer.Stop()
	}
}
