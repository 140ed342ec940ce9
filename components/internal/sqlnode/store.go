package sqlnode

import (
	"errors"
	"time"

	"github.com/weirsql/weir/components/internal/tables"
	"github.com/weirsql/weir/internal/stream/journal"
)

type durability string

const (
	checkpointed durability = "checkpoint"
	logged       durability = "log"
	synced       durability = "sync"
)

// storageRetry is how often a node that takes no rows for want of a checkpoint tries again.
const storageRetry = time.Second

// storeSettings have no path for a node that keeps nothing on disk.
type storeSettings struct {
	path       string
	durability durability
	interval   time.Duration
}

// store keeps a machine on disk. Its methods need the holder's lock.
type store struct {
	storeSettings
	ledger *ledger
	alarm  alarm
	// journal is in journalPath, which differs from path until a checkpoint has moved the state.
	journal     *journal.Journal
	journalPath string
	// tables are the running query's. The log is joined with one version of them, so a new one needs a checkpoint.
	tables        *tables.Set
	tablesVersion string
	// fault is set while the files lack something that only a checkpoint can give them. No row is taken meanwhile.
	fault error
	// behind is set while the journal holds records that it could not write.
	behind        bool
	dirty, saving bool
	savedAt       time.Time
}

func (s *store) keeps() bool { return s.path != "" }
func (s *store) logs() bool {
	return s.journal != nil && s.fault == nil && s.durability != checkpointed
}

// check returns the reason why no row can be taken now.
func (s *store) check() error {
	if s.behind && s.logs() {
		return s.wrote(s.journal.Write(false))
	}
	return s.fault
}

func (s *store) wrote(err error) error {
	s.behind = err != nil
	return err
}

// append logs a message before it is taken.
func (s *store) append(r *journal.Record) error {
	if s.logs() {
		if err := s.wrote(s.journal.Append(r, s.durability == synced)); err != nil {
			return err
		}
	}
	s.touch()
	return nil
}

// note logs what happens whether or not it can be written now.
func (s *store) note(r *journal.Record) {
	if s.logs() {
		s.journal.Hold(r)
	}
	if r.Kind == journal.Begin || r.Kind == journal.Skip { // alone they change nothing, and an idle node writes nothing
		return
	}
	if s.logs() {
		// Only a result that goes out needs the disk to have all that caused it.
		_ = s.wrote(s.journal.Write(s.durability == synced && r.Kind == journal.Sending))
	}
	s.touch()
}

func (s *store) touch() {
	if !s.dirty && s.keeps() {
		s.dirty = true
		s.alarm.ringWithin(s.interval)
	}
}

// checkpoint holds input up while the state is written, but not while the disk catches up.
func (h *holder) checkpoint() {
	s := &h.store
	if s.saving || !s.dirty {
		return
	}
	if s.fault != nil {
		s.saveNow(h.machine)
		return
	}
	commit, err := s.stage(s.journal, h.machine)
	if staged := s.journal; err == nil {
		s.dirty, s.saving = false, true
		h.unlocked(func() { err = commit() })
		if s.saving = false; s.journal != staged {
			err = nil // the node has stopped or moved, and seen to its own checkpoint
		}
	}
	if err != nil && s.durability == checkpointed {
		s.fault = err
	}
	s.saved(err)
}

// saveNow writes a checkpoint that the log cannot stand in for.
func (s *store) saveNow(m *machine) {
	if s.fault = s.write(m); s.fault == nil {
		s.dirty = false
	}
	s.saved(s.fault)
}

func (s *store) saved(err error) {
	if err == nil {
		s.savedAt = time.Now()
	} else {
		s.dirty = true
		s.ledger.note("checkpoints that could not be written", 1, err)
	}
	switch {
	case s.fault != nil:
		s.alarm.ringWithin(min(storageRetry, s.interval))
	case s.dirty:
		s.alarm.ringWithin(s.interval)
	}
}

// write moves the state too, if its path has changed.
func (s *store) write(m *machine) error {
	if s.journalPath == s.path {
		return s.writeTo(s.journal, m)
	}
	moved, err := journal.Open(s.path)
	if err != nil {
		return err
	}
	if err = moved.SetAside(errors.New("a running node has brought its own state here"), s.report); err == nil {
		err = s.writeTo(moved, m)
	}
	if err != nil {
		return errors.Join(err, moved.Close())
	}
	s.erase()
	s.journal, s.journalPath = moved, s.path
	return nil
}

func (s *store) stage(in *journal.Journal, m *machine) (commit func() error, err error) {
	s.tablesVersion = s.tables.Version()
	return in.Stage(m.checkpoint(journal.Tables{Version: s.tablesVersion, Rows: s.tables.All}), s.durability == synced)
}

func (s *store) writeTo(in *journal.Journal, m *machine) error {
	commit, err := s.stage(in, m)
	if err != nil {
		return err
	}
	return commit()
}

func (s *store) report(err error) { s.ledger.warnf("%v", err) }

func (s *store) erase() {
	if s.journal != nil {
		if err := s.journal.Erase(); err != nil {
			s.ledger.warnf("the old copy of the state could not be removed: %v", err)
		}
	}
	s.journal, s.journalPath = nil, ""
}

// reconfigure follows a reload. unlogged says that the machine has changed in a way that the log cannot tell.
func (s *store) reconfigure(settings storeSettings, m *machine, unlogged bool) {
	unlogged = unlogged || settings.path != s.path || settings.durability != s.durability
	switch s.storeSettings = settings; {
	case !s.keeps():
		s.erase()
		s.alarm.stop()
		s.fault, s.dirty = nil, false
	case unlogged:
		s.saveNow(m)
	case s.dirty:
		s.alarm.ringWithin(s.interval)
	}
}

func (s *store) close(m *machine) {
	if s.dirty || s.saving {
		switch err := s.write(m); {
		case err == nil:
		case s.logs():
			s.ledger.warnf("the last checkpoint could not be written, so the next start will read the log: %v", err)
		default:
			s.ledger.warnf("the state could not be saved, so what came since the last checkpoint is lost: %v", err)
		}
	}
	if s.journal != nil {
		if err := s.journal.Close(); err != nil {
			s.report(err)
		}
	}
	s.alarm.stop()
	s.journal, s.dirty, s.fault = nil, false, nil
}
