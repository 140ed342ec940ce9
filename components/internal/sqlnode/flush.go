package sqlnode

import (
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream/journal"
)

// mostSilence is how long a hurried caller waits for a node that keeps its results, while no branch ends.
const mostSilence = firstWait + secondWait + lastWait

// flush closes what is open, and returns nil once the results are delivered.
func (l lease) flush() *engine.Rejection { return l.deliver(true) }

// deliver waits for what is due, and with flush for all that is open.
func (l lease) deliver(flush bool) *engine.Rejection {
	l.Lock()
	defer l.Unlock()
	if err := l.install(l.setup); err != nil {
		return storageRefusal(err)
	}
	if l.closed {
		return refusedStopped
	}
	return l.deliverLocked(flush)
}

func (h *holder) deliverLocked(flush bool) *engine.Rejection {
	h.mustFlush = h.mustFlush || flush
	h.emitter.release()
	h.proceed()
	paused := h.machine.step
	ok := h.awaitDeliveries(func() bool {
		s := h.machine.step
		return s == nil || s != paused && s.Kind != journal.Flush
	})
	h.losses.sumUp(h.machine.pipeline.Stats())
	last := h.outbox.last
	ok = ok && h.awaitDeliveries(func() bool { return h.outbox.retired() >= last })
	h.emitter.awaitOverdue()
	h.ledger.logHeldBack()
	switch {
	case ok:
		return nil
	case h.emitter.stopped:
		return refusedStopped
	}
	return refusedStalled
}

// awaitDeliveries reports whether met came true before the sink looked dead.
func (h *holder) awaitDeliveries(met func() bool) bool {
	e := &h.emitter
	ends, giveUpAt := e.hurry.ends, time.Now().Add(mostSilence)
	for !met() {
		if ends != e.hurry.ends {
			ends, giveUpAt = e.hurry.ends, time.Now().Add(mostSilence)
		}
		switch hurrying := e.hurry.callers > 0; {
		case e.stopped, !hurrying && e.stalled, hurrying && e.keeps && hasCome(giveUpAt):
			return false
		case hurrying && e.keeps:
			h.wait(giveUpAt)
		default:
			h.wait(never)
		}
	}
	return true
}

func (h *holder) hurry() {
	h.Lock()
	defer h.Unlock()
	h.emitter.hurry.callers++
	h.emitter.release()
	h.changed.Broadcast()
}

func (h *holder) relax() {
	h.Lock()
	defer h.Unlock()
	h.emitter.hurry.relax()
	h.changed.Broadcast()
}

// park stops the deliveries of a node that will save them, for its sinks may already
// be gone. From then on its outbox takes whatever the nodes before it flush.
func (h *holder) park() {
	h.Lock()
	defer h.Unlock()
	if h.emitter.keeps {
		h.emitter.park()
	}
}

// close saves the state if there is a place for it, and flushes it otherwise.
func (h *holder) close() {
	h.Lock()
	defer h.Unlock()
	if h.closed {
		return
	}
	h.closed = true
	h.changed.Broadcast()
	if h.machine == nil {
		h.ledger.logHeldBack()
		return
	}
	h.wanted.tables.Stop()
	h.waitUntil(never, func() bool { return h.batchesRunning == 0 })
	if h.emitter.keeps {
		h.emitter.park()
		h.emitter.awaitQuiet(time.Now().Add(firstWait))
		h.finishOwed()
	}
	if !h.emitter.keeps { // which a reload that was still under way may just have decided
		h.emitter.unpark()
		_ = h.deliverLocked(true) // in a hurry, which logs what it gives up
		h.finishOwed()
	}
	h.emitter.stop()
	h.alarm.stop()
	h.losses.alarm.stop()
	h.losses.sumUp(h.machine.pipeline.Stats())
	h.store.close(h.machine)
	h.ledger.logHeldBack()
}

// finishOwed gives a message its answer, and makes the state that of the query which will open it.
func (h *holder) finishOwed() {
	for s := h.machine.step; s != nil && (s.Kind == journal.Push || h.running != h.wanted); s = h.machine.step {
		h.finishStep()
		h.proceed()
	}
}
