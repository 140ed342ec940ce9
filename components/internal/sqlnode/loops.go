package sqlnode

import (
	"sync"
	"time"
)

// loops guards every emitter's visiting, since a loop can pass through several rule engines.
var loops sync.Mutex

// enter notes that an attempt has come to the node of the emitter to. It reports whether
// that emitter is itself waiting for this attempt, however indirectly: its queue
// then cannot move until the message is through. Neither emitter's lock may be held.
func (a *attempt) enter(to *emitter) (looped bool) {
	from := a.emitter
	a.goInside()

	loops.Lock()
	defer loops.Unlock()
	if from.visiting == nil {
		from.visiting = map[*emitter]int{}
	}
	from.visiting[to]++
	return to.waitsFor(from, map[*emitter]bool{})
}

func (a *attempt) leave(to *emitter, taken, absorbed bool) {
	from := a.emitter
	loops.Lock()
	if from.visiting[to]--; from.visiting[to] == 0 {
		delete(from.visiting, to)
	}
	loops.Unlock()
	a.comeOut(taken, absorbed)
}

// Hold is for a sink that waits for its server.
func (a *attempt) Hold() (release func()) {
	a.goInside()
	return func() { a.comeOut(true, false) }
}

func (a *attempt) goInside() {
	a.emitter.Lock()
	defer a.emitter.Unlock()
	a.branch.inside++
}

// comeOut starts the branch's timeout afresh if the node took the message: time in such a node is back-pressure, not a fault.
func (a *attempt) comeOut(taken, absorbed bool) {
	from, b := a.emitter, a.branch
	from.Lock()
	defer from.Unlock()
	b.inside, b.absorbed = b.inside-1, b.absorbed || absorbed
	now := time.Now()
	if resendAt := now.Add(from.timeout); resendAt.After(b.resendAt) {
		b.resendAt = resendAt
	}
	if taken && b.attempts == 1 {
		b.stallAt = now.Add(2 * from.timeout)
	}
	from.changed.Broadcast()
}

func (e *emitter) waitsFor(other *emitter, seen map[*emitter]bool) bool {
	if e == other {
		return true
	}
	seen[e] = true
	for next := range e.visiting {
		if !seen[next] && next.waitsFor(other, seen) {
			return true
		}
	}
	return false
}
