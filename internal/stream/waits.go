package stream

import (
	"sync"
	"time"
)

// waits guards every emitter's visiting, since a loop can pass through any number of jobs.
var waits sync.Mutex

// enter notes that a delivery of e's has come to the job of the emitter to. It reports whether that
// emitter is itself waiting for e, however indirectly: its outbox then cannot move
// until the delivery is through. Neither job's lock may be held.
func (e *emitter) enter(to *emitter) (looped bool) {
	e.Lock()
	e.inside++
	e.Unlock()
	waits.Lock()
	defer waits.Unlock()
	if e.visiting == nil {
		e.visiting = map[*emitter]int{}
	}
	e.visiting[to]++
	return to.waitsFor(e, nil)
}

// leave starts the delivery's timeout afresh if the job took the batch: time in another job is back-pressure, not a fault.
func (e *emitter) leave(to *emitter, b *Batch) {
	waits.Lock()
	e.visiting[to]--
	if e.visiting[to] == 0 {
		delete(e.visiting, to)
	}
	waits.Unlock()
	e.comeOut(len(b.Outcomes) > 0 && !b.Outcomes[0].NotNow())
}

func (e *emitter) comeOut(progressed bool) {
	e.Lock()
	defer e.Unlock()
	e.inside--
	if progressed && e.current != nil {
		e.current.stallAt = time.Now().Add(2 * e.timeout)
	}
	e.changed.Broadcast()
}

// Excuse says that the job's delivery under way has met back-pressure until resume is called. It has not stalled, however long that takes.
func (j *Job) Excuse() (resume func()) {
	j.Lock()
	defer j.Unlock()
	j.emitter.inside++
	return func() { j.emitter.comeOut(true) }
}

func (e *emitter) waitsFor(other *emitter, seen map[*emitter]bool) bool {
	if e == other {
		return true
	}
	if len(e.visiting) == 0 {
		return false
	}
	if seen == nil {
		seen = map[*emitter]bool{}
	}
	seen[e] = true
	for next := range e.visiting {
		if !seen[next] && next.waitsFor(other, seen) {
			return true
		}
	}
	return false
}
