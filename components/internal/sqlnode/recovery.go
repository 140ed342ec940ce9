package sqlnode

import (
	"errors"
	"io"
	"time"

	"github.com/weirsql/weir/components/internal/tables"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream/journal"
)

// startUpHold gives a host time to load the chains that restored results may call.
const startUpHold = time.Second

// open starts the machine, from the disk if it has a state there.
func (h *holder) open() error {
	s := h.wanted
	if s.store.path != "" {
		return h.recover(s)
	}
	h.machine = newMachine(s.query, s.limits, &h.outbox, &h.ledger)
	h.run(s)
	h.clock.wasHeld()
	return nil
}

func (h *holder) recover(s *setup) error {
	saved, err := journal.Open(s.store.path)
	if err != nil {
		return err
	}
	// What is replayed was counted and logged when it first came, so it gets a ledger that nobody reads.
	r := replay{machine: newMachine(s.query, s.limits, &h.outbox, new(ledger)), tables: s.tables}
	if err := r.run(saved, h.store.report); err != nil {
		h.outbox = outbox{capacity: h.outbox.capacity}
		return errors.Join(err, saved.Close())
	}
	h.machine, h.mustBegin = r.machine, true
	h.machine.intake.ledger = &h.ledger
	h.run(s)
	h.clock.wasHeld()
	replayed := h.machine.pipeline.Stats()
	h.ledger.add(replayed, -1)
	h.losses.joins = replayed.Joins

	store := &h.store
	store.storeSettings, store.journal, store.journalPath = s.store, saved, s.store.path
	store.savedAt, store.tablesVersion = time.Now(), saved.TablesVersion()
	if r.restored || r.replayed {
		h.emitter.hold(startUpHold)
	}
	if r.diverged {
		h.ledger.warnf("the log did not give the results that it gave before, because a function or a program's table has changed; "+
			"%d messages go out with new ids, and may repeat earlier ones", len(h.outbox.queue))
	}
	if r.diverged || store.tablesVersion != s.tables.Version() {
		store.saveNow(h.machine)
	} else if r.replayed || h.machine.step != nil {
		store.touch()
	}
	return nil
}

// replay rebuilds a machine from its log.
type replay struct {
	machine            *machine
	tables             *tables.Set
	restored, replayed bool
	// diverged is set once a delivery has come out differently. The log's word on what was delivered is then void.
	diverged bool
}

func (r *replay) run(saved *journal.Journal, report func(error)) error {
	var restoreTables func()
	err := saved.Recover(journal.Recovery{
		Fingerprint: r.machine.query.Fingerprint(), TablesVersion: r.tables.Version(),
		Restore: r.restore, Replay: r.apply, Report: report,
		Rewind: func(former []engine.Row) { restoreTables = r.tables.Rewind(former) },
	})
	if err != nil || restoreTables != nil {
		r.machine.finish()
	}
	if restoreTables != nil {
		restoreTables()
	}
	return err
}

func (r *replay) restore(records []*journal.Record, snapshot io.Reader) error {
	err := r.machine.load(records, snapshot)
	r.restored = err == nil
	return err
}

// apply lets steps pause as they did, so that a replay needs no more memory than the run.
func (r *replay) apply(record *journal.Record) {
	m := r.machine
	r.replayed = true
	switch record.Kind {
	case journal.Sending, journal.Delivered:
		if !r.diverged {
			r.follow(record)
		}
	default:
		if m.finish(); record.Kind == journal.Begin && r.diverged {
			m.setLimits(record.Limits)
		} else {
			m.begin(m.recordedStep(record))
			m.resume()
		}
	}
}

func (r *replay) follow(record *journal.Record) {
	m := r.machine
	m.press(func() bool { return m.outbox.last < record.Number })
	switch d := m.outbox.find(record.Number); {
	case record.Number <= m.outbox.retired():
	case d == nil, record.Kind == journal.Sending && d.sum() != record.Sum:
		r.diverged, m.results.ids = true, newResultIDs()
		for _, d := range m.outbox.queue {
			if d.cause == nil {
				d.id = m.results.ids.next()
			}
		}
	case record.Kind == journal.Delivered:
		m.outbox.retire(record.Number)
	}
}
