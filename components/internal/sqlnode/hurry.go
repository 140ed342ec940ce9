package sqlnode

import (
	"slices"
	"time"
)

const (
	// In a hurry, a branch gets firstWait. If it misses that, the next gets secondWait,
	// to tell one slow message from a dead sink, and those after it nothing. What
	// is still running then gets lastWait. Any branch that ends starts this afresh.
	firstWait  = 4 * time.Second
	secondWait = time.Second
	lastWait   = 500 * time.Millisecond
	// mostOverdue stops a sink that loses every other message from costing firstWait for each.
	mostOverdue = 5
)

// hurry shortens an emitter's waits, so that a branch which never ends cannot hang a stop.
type hurry struct {
	callers int       // the stops and flushes under way
	misses  int       // the waits in vain since a branch last ended
	overdue []*branch // passed over, and still running
	ends    uint64
}

// hurried is never true of an outbox that outlives a stop, which has no need to give anything up.
func (e *emitter) hurried() bool { return e.hurry.callers > 0 && !e.keeps }

func (h *hurry) relax() {
	if h.callers--; h.callers == 0 {
		h.misses = 0
	}
}

func (h *hurry) noteEnd(b *branch) {
	h.misses, h.ends = 0, h.ends+1
	if at := slices.Index(h.overdue, b); at >= 0 {
		h.overdue = slices.Delete(h.overdue, at, at+1)
	}
}

func (h *hurry) patience() time.Duration {
	switch {
	case h.misses > 1 || len(h.overdue) >= mostOverdue:
		return 0
	case h.misses == 1:
		return secondWait
	}
	return firstWait
}

// hurriedWait is the wait for one branch.
type hurriedWait struct {
	until time.Time
	limit time.Duration
	ends  uint64
}

func (w *hurriedWait) deadline(h *hurry, hurried bool) time.Time {
	if !hurried {
		w.until = never
	} else if w.until.IsZero() || w.ends != h.ends {
		w.limit, w.ends = h.patience(), h.ends
		w.until = time.Now().Add(w.limit)
	}
	return w.until
}

func (e *emitter) passOver(b *branch, waited time.Duration) {
	if waited > 0 {
		e.ledger.warnf("the %s branch has not ended for a message of %d rows; sending the next without waiting for it", b.relation(), b.rows)
	}
	e.hurry.misses, e.hurry.overdue = e.hurry.misses+1, append(e.hurry.overdue, b)
}

// awaitOverdue waits for the branches that were passed over for as long as they keep ending, and abandons the rest.
func (e *emitter) awaitOverdue() {
	// Input may go on during a flush, and its branches must not prolong the wait.
	running := slices.Clone(e.hurry.overdue)
	someEnded := func() bool {
		before := len(running)
		running = slices.DeleteFunc(running, func(b *branch) bool { return b.ended })
		return len(running) < before
	}
	for len(running) > 0 {
		limit := lastWait
		for _, unspent := range []time.Duration{firstWait, secondWait}[min(e.hurry.misses, 2):] {
			limit += unspent
		}
		if !e.waitUntil(time.Now().Add(limit), someEnded) {
			e.abandon(running)
			return
		}
	}
}

// abandon counts each branch once, however many flushes waited for it.
func (e *emitter) abandon(running []*branch) {
	given := make(map[*branch]bool, len(running))
	for _, b := range running {
		given[b] = true
	}
	var rows, messages int
	e.hurry.overdue = slices.DeleteFunc(e.hurry.overdue, func(b *branch) bool {
		if given[b] {
			rows, messages = rows+b.rows, messages+1
		}
		return given[b]
	})
	if e.ledger.Abandoned += int64(rows); messages > 0 {
		e.ledger.warnf("abandoned %d rows in %d messages whose branches have not ended; they may never be delivered", rows, messages)
	}
}
