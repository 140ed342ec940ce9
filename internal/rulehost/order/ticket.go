package order

import (
	"context"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"
)

// ticket is a message's place in the order of an entry, whose mutex guards it.
type ticket struct {
	entry          *Entry
	number         uint64
	earlier, later *ticket
	route          route

	// runs counts the chains that have not completed it, and visits the lanes where it is parked or being taken.
	runs, visits int32
	// room is nil once the ticket takes none.
	room *room
	// timedOut is set once any lane has given up on it.
	timedOut, retired bool
	// atEnd is called when the last of its runs ends.
	atEnd []func()
}

// issue needs e.mu.
func (e *Entry) issue(start types.NodeCtx, in *room) *ticket {
	s := e.surveyLocked()
	e.issued++
	t := &ticket{entry: e, number: e.issued, earlier: e.newest, runs: 1, room: in}
	if start != nil && len(s.ordered) > 0 { // found by its id, since a reload may have replaced it while the sender waited
		t.route = s.routeFrom(place{e.chain.Load(), start.GetNodeId().Id})
	}
	if e.newest == nil {
		e.oldest = t
	} else {
		e.newest.later = t
	}
	e.newest = t
	in.taken++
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
	t.runs--
	var atEnd []func()
	if t.runs <= 0 {
		atEnd, t.atEnd = t.atEnd, nil
	}
	t.retireIfEnded()
	t.entry.mu.Unlock()
	for _, call := range atEnd {
		call()
	}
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
	t.leaveRoom()
	t.earlier, t.later, t.retired = nil, nil, true
}

func (t *ticket) leaveRoom() {
	if t.room != nil {
		t.room.giveBack()
		t.room = nil
	}
}

func ticketOf(ctx context.Context) *ticket {
	if c := claimOf(ctx); c != nil {
		return c.ticket
	}
	return nil
}

// HasTicket reports whether a message is in a chain that has a [Node], or calls one that does.
func HasTicket(ctx context.Context) bool { return ticketOf(ctx) != nil }

// LeaveRoom is for a message that is put aside on purpose, as by a delay node.
// It keeps its place in the order, but no longer holds its sender back.
func LeaveRoom(ctx context.Context) {
	if t := ticketOf(ctx); t != nil {
		t.entry.mu.Lock()
		defer t.entry.mu.Unlock()
		t.leaveRoom()
	}
}

// KeepRoom makes a message hold its sender back until release is called, however long that takes.
func KeepRoom(ctx context.Context) (release func()) {
	t := ticketOf(ctx)
	if t == nil {
		return func() {}
	}
	t.entry.mu.Lock()
	defer t.entry.mu.Unlock()
	t.visits++
	return func() {
		t.entry.mu.Lock()
		defer t.entry.mu.Unlock()
		t.visits--
		t.retireIfEnded()
	}
}

// AtEnd has a function called when all of a message's branches have ended, if it has a ticket.
func AtEnd(ctx context.Context, call func()) {
	if t := ticketOf(ctx); t != nil {
		t.entry.mu.Lock()
		defer t.entry.mu.Unlock()
		t.atEnd = append(t.atEnd, call)
	}
}
