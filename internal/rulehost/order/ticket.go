package order

import (
	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"
)

// ticket is a message's place in the order of an entry, whose mutex guards it.
type ticket struct {
	entry          *entry
	number         uint64
	earlier, later *ticket
	route          route

	// runs counts the chains that have not completed it, and visits the lanes where it is parked or being taken.
	runs, visits int32
	// takesRoom is false once it is written off, and timedOut true once any lane has given up on it.
	takesRoom, timedOut, retired bool
}

// issue needs e.mu.
func (e *entry) issue(start types.NodeCtx) *ticket {
	s := e.surveyLocked()
	e.issued++
	t := &ticket{entry: e, number: e.issued, earlier: e.newest, runs: 1, takesRoom: true}
	if start != nil && len(s.ordered) > 0 { // found by its id, since a reload may have replaced it while the sender waited
		t.route = s.routeFrom(place{e.chain.Load(), start.GetNodeId().Id})
	}
	if e.newest == nil {
		e.oldest = t
	} else {
		e.newest.later = t
	}
	e.newest = t
	e.room.take()
	for _, l := range e.lanes {
		if l.awaited == nil {
			l.awaited = t
		}
	}
	return t
}

// extendTo keeps the ticket for a run through a called chain, if it is valid there.
func (t *ticket) extendTo(chain *ruleengine.RuleChainCtx) bool {
	e := t.entry
	e.mu.Lock()
	defer e.mu.Unlock()
	if t.retired || !e.surveyLocked().chains[chain] {
		return false
	}
	t.runs++
	return true
}

func (t *ticket) endRun() {
	t.entry.mu.Lock()
	defer t.entry.mu.Unlock()
	t.runs--
	t.retireIfEnded()
}

func (t *ticket) retireIfEnded() {
	if t.runs <= 0 && t.visits == 0 && !t.retired {
		t.retire()
	}
}

// retire takes the ticket out of the list, and restarts the lanes that waited for it.
func (t *ticket) retire() {
	e := t.entry
	if t.earlier == nil {
		e.oldest = t.later
	} else {
		t.earlier.later = t.later
	}
	if t.later == nil {
		e.newest = t.earlier
	} else {
		t.later.earlier = t.earlier
	}
	for _, l := range e.lanes {
		if l.awaited == t {
			l.pass()
			l.resume()
		}
	}
	if t.takesRoom {
		e.room.giveBack()
	}
	t.earlier, t.later, t.takesRoom, t.retired = nil, nil, false, true
}
