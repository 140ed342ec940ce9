package sqlnode

import (
	"bytes"
	"time"

	"github.com/weirsql/weir/engine"
)

// lease is one node instance's use of the holder. Using it installs the instance, if nothing has yet.
type lease struct {
	*holder
	setup *setup
}

func (l lease) installNow() error {
	l.Lock()
	defer l.Unlock()
	return l.install(l.setup)
}

// install makes a setup the wanted one, the first time that it is given. It fails only while the state cannot be opened.
func (h *holder) install(s *setup) error {
	if h.closed || s.installed && h.machine != nil {
		return nil
	}
	if !s.installed {
		if h.wanted != nil {
			h.wanted.tables.Stop()
		}
		s.installed, h.wanted, h.outbox.capacity = true, s, s.queueSize
		h.ledger.host.Store(s.host)
		h.emitter.retarget(s)
		h.emitter.release()
	}
	if h.machine == nil {
		if err := h.open(); err != nil {
			return err
		}
	}
	h.proceed()
	return nil
}

func (h *holder) run(s *setup) {
	h.running, h.batches, h.emitter.keeps, h.store.tables = s, nil, s.store.path != "", s.tables
	if s.query.Kind() == engine.KindBatch {
		h.batches = newBatches(s.query, s.limits, &h.ledger)
	}
}

// catchUp goes over to the wanted setup, by way of a flush if its query cannot take the state.
func (h *holder) catchUp() {
	former, next := h.running, h.wanted
	unlogged := h.retiring || next.limits != former.limits || next.streamField != former.streamField || next.store.path != "" && next.tables.Version() != h.store.tablesVersion
	switch {
	case h.retiring:
		h.losses.sumUp(h.machine.pipeline.Stats())
		h.dropPipeline(h.machine.pipeline.Stats())
		h.machine, h.retiring = newMachine(next.query, next.limits, &h.outbox, &h.ledger), false
		h.lastOfFormer = h.outbox.last
		h.clock.wasHeld()
	case !h.carryOver(former, next):
		h.retiring = true
		h.beginFlush()
		return
	}
	h.run(next)
	h.store.reconfigure(next.store, h.machine, unlogged)
}

// carryOver gives the state to a query that means the same, and reports whether it could.
func (h *holder) carryOver(former, next *setup) bool {
	m := h.machine
	if m.query.Fingerprint() != next.query.Fingerprint() {
		return false
	}
	if m.query.Interchangeable(next.query) { // a copy would take twice the memory
		m.setLimits(next.limits)
		return true
	}
	// By way of a snapshot, the new query runs with its own tables and functions.
	var snapshot bytes.Buffer
	last := m.pipeline.Stats()
	if m.query.CheckSnapshot() == nil && m.pipeline.Snapshot(&snapshot) == nil && m.restore(next.query, next.limits, &snapshot) == nil {
		h.dropPipeline(last)
		return true
	}
	if next.store.path != "" || next.streamField != former.streamField || !next.tables.TakeOver(former.tables, m.query) {
		h.ledger.warnf("the state starts afresh: it cannot be copied, and the node's stateDir, streamKey or tables need a copy")
		return false
	}
	m.setLimits(next.limits)
	return true
}

// awaitHandover waits for what a changed query has flushed. What the deadline leaves is delivered later.
func (h *holder) awaitHandover(deadline time.Time) {
	h.Lock()
	defer h.Unlock()
	h.waitUntil(deadline, func() bool {
		changing := h.retiring || h.machine != nil && h.machine.query.Fingerprint() != h.wanted.query.Fingerprint()
		return h.closed || !changing && h.outbox.retired() >= h.lastOfFormer
	})
	h.ledger.logHeldBack()
}

// pause holds deliveries back while RuleGo replaces the nodes that would get them.
func (h *holder) pause(limit time.Duration, quietBy time.Time) {
	h.Lock()
	defer h.Unlock()
	h.emitter.hold(limit)
	h.emitter.awaitQuiet(quietBy)
}

func (h *holder) unpause() {
	h.Lock()
	defer h.Unlock()
	h.emitter.release()
}

// has reports whether the holder's state is in a directory.
func (h *holder) has(path string) bool {
	h.Lock()
	defer h.Unlock()
	return h.store.journalPath == path
}

// unpauseIfInstalled is for an instance that a reload of another has left in place.
func (l lease) unpauseIfInstalled() {
	l.Lock()
	defer l.Unlock()
	if l.setup.installed {
		l.emitter.release()
	}
}
