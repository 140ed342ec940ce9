package stream

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/weirsql/weir/internal/stream/journal"
)

const (
	// storageRetry is how often a job that takes no rows for want of a checkpoint tries again.
	storageRetry = time.Second
	// A log that has outgrown the state gets its checkpoint at the storage's interval if it has
	// leastLog bytes, and at once if it has longLog, which bounds the replay after a crash.
	leastLog, longLog = 4 << 10, 32 << 20
	// mostInMemory bounds the part of a checkpoint that waits in memory for the disk.
	mostInMemory = 16 << 20
)

// store keeps a machine on disk. Its methods need the job's lock.
type store struct {
	*monitor
	log     *Log
	alarm   alarm
	machine *machine
	// config is the one that the machine runs, and folder where its state belongs. That is nil if it is not to be kept.
	config *Config
	folder *folder
	// journal is in journalFolder, which differs from folder until a checkpoint has moved the state.
	journal       *journal.Journal
	journalFolder *folder
	// tablesVersion is that of the last checkpoint. The log is joined with one version, so a new one needs a checkpoint.
	tablesVersion string

	// fault is set while the files lack something that only a checkpoint can give them. No row is taken meanwhile.
	fault error
	// behind is why the last write to the log failed. The journal may hold records that are still to be written.
	behind        error
	dirty, saving bool
	savedAt       time.Time
	// savedTaken and savedStateBytes are what the machine had at the last checkpoint.
	savedTaken, savedStateBytes int64
}

func (s *store) keeps() bool { return s.folder != nil }

func (s *store) checkpointsOnly() bool {
	return s.config.Storage.Durability == Checkpointed && !s.machine.mustLog
}

func (s *store) syncs() bool { return s.config.Storage.Durability == Synced }

func (s *store) logs() bool { return s.journal != nil && s.fault == nil && !s.checkpointsOnly() }

// check returns nil if the files hold all that has happened, as far as the durability promises.
func (s *store) check() error {
	if s.behind != nil && s.logs() {
		return s.wrote(s.journal.Write(s.syncs()))
	}
	return s.fault
}

func (s *store) trouble() error {
	if err := cmp.Or(s.fault, s.behind); err != nil {
		return fmt.Errorf("it cannot keep its state: %w", err)
	}
	return nil
}

func (s *store) wrote(err error) error {
	s.behind = err
	if err != nil {
		s.dirty = true
		s.alarm.ringWithin(storageRetry) // a checkpoint may free the log's room
	}
	return err
}

// append logs a batch before it is taken.
func (s *store) append(r *record) error {
	if s.logs() {
		if err := s.wrote(s.journal.Append(r, s.syncs())); err != nil {
			return err
		}
	}
	s.touch()
	return nil
}

// appendUnlessFaulty logs a step that must not happen while the files cannot tell of it.
func (s *store) appendUnlessFaulty(r *record) error {
	if s.fault != nil {
		return s.fault
	}
	return s.append(r)
}

// note logs what happens whether or not it can be written now.
func (s *store) note(r *record) {
	if s.logs() {
		s.journal.Hold(r)
	}
	if r.kind == kindBegin || r.kind == kindSkip || r.kind == kindSourceState { // they need the disk only once something follows, and an idle job writes nothing
		return
	}
	if s.logs() {
		// Only a result that goes out needs the disk to have all that caused it.
		_ = s.wrote(s.journal.Write(s.syncs() && r.kind == kindSending))
	}
	s.touch()
}

func (s *store) touch() {
	if !s.keeps() {
		return
	}
	s.dirty = true
	if !s.alarm.isSet() {
		s.alarm.ringWithin(s.config.Storage.Interval)
	}
	if s.logs() && !s.saving && s.logHasOutgrown(longLog) {
		s.alarm.ringWithin(0)
	}
}

// logHasOutgrown reports whether the log has so many bytes, and more than a checkpoint would.
// Checkpoints then write no more than the log does.
func (s *store) logHasOutgrown(least int64) bool {
	last, log := s.journal.Sizes()
	if log < least {
		return false
	}
	state := s.machine.pipeline.StateBytes()
	expected := state / 4 // state takes about that much less on disk than in memory
	if s.savedStateBytes > 0 {
		expected = int64(float64(last) * float64(state) / float64(s.savedStateBytes))
	}
	return log >= expected+int64(s.machine.outbox.bytes)
}

func (s *store) checkpointIsDue() bool {
	if s.saving || !s.dirty {
		return false
	}
	if !s.logs() || s.behind != nil {
		return true
	}
	if last, _ := s.journal.Sizes(); last == 0 {
		return s.logHasOutgrown(0)
	}
	return s.logHasOutgrown(leastLog)
}

// checkpoint writes one if it is due. It holds input up while the state is written, but not while the disk catches up.
func (s *store) checkpoint() {
	if !s.checkpointIsDue() {
		return
	}
	if s.fault != nil {
		s.saveNow()
		return
	}
	staged, taken := s.journal, s.machine.marks.taken
	commit, err := s.stage(staged, mostInMemory)
	if err == nil {
		s.dirty, s.saving = false, true
		s.unlocked(func() { err = commit() })
		s.saving = false
		if s.journal != staged {
			return // the job has stopped or moved, and seen to its own checkpoint
		}
	}
	if err != nil && s.checkpointsOnly() {
		s.fault = err
	}
	s.saved(taken, err)
}

// saveNow writes a checkpoint that the log cannot stand in for.
func (s *store) saveNow() {
	s.fault = s.write()
	if s.fault == nil {
		s.dirty = false
	}
	s.saved(s.machine.marks.taken, s.fault)
}

func (s *store) saved(taken int64, err error) {
	if err == nil {
		s.savedAt, s.savedTaken = time.Now(), max(taken, s.savedTaken)
		_ = s.check() // the checkpoint may have made room for what the log lacks
	} else {
		s.dirty = true
		s.log.Note("checkpoints that could not be written", 1, err)
	}
	switch {
	case s.fault != nil:
		s.alarm.ringWithin(min(storageRetry, s.config.Storage.Interval))
	case s.dirty:
		s.alarm.ringWithin(s.config.Storage.Interval)
	}
}

// write moves the state too, if its folder has changed.
func (s *store) write() error {
	if s.journalFolder == s.folder {
		return s.writeTo(s.journal)
	}
	dir, err := s.folder.acquire()
	if err != nil {
		return err
	}
	moved := journal.New(dir)
	err = moved.SetAside(errors.New("a running node has brought its own state here"), s.report)
	if err == nil {
		err = s.writeTo(moved)
	}
	if err != nil {
		s.folder.release()
		return err
	}
	s.erase()
	s.journal, s.journalFolder = moved, s.folder
	return nil
}

// stage writes a checkpoint, of which it keeps up to so many bytes in memory until commit.
func (s *store) stage(in *journal.Journal, inMemory int64) (commit func() error, err error) {
	m, tables := s.machine, s.config.tables()
	s.tablesVersion, s.savedStateBytes = tables.Version(), m.pipeline.StateBytes()
	budget := s.config.Budget
	// Half of the spare room is left to the results of a window that fires meanwhile.
	inMemory = max(min(budget.spareInFlight()/2, inMemory, s.savedStateBytes), 0)
	install, err := in.Stage(journal.Checkpoint{
		Owner: s.config.owner(), Tables: journal.Tables{Version: s.tablesVersion, Rows: tables.All},
		Records: m.records(s.config.Storage.Stores), Snapshot: m.pipeline.Snapshot, InMemory: inMemory,
	}, s.syncs())
	if err != nil {
		return nil, err
	}
	budget.inFlight.Add(inMemory)
	return func() error {
		defer budget.inFlight.Add(-inMemory)
		return install()
	}, nil
}

func (p *Program) owner() journal.Owner {
	return journal.Owner{Fingerprint: p.Query.Fingerprint(), Definition: p.Definition}
}

func (s *store) writeTo(in *journal.Journal) error {
	commit, err := s.stage(in, 0)
	if err != nil {
		return err
	}
	return commit()
}

func (s *store) report(err error) { s.log.Warnf("%v", err) }

func (s *store) erase() {
	if s.journal == nil {
		return
	}
	if err := s.journal.Erase(); err != nil {
		s.log.Warnf("the old copy of the state could not be removed: %v", err)
	}
	s.journalFolder.release()
	s.journal, s.journalFolder, s.behind = nil, nil, nil
}

// reconfigure follows a reload. unlogged says that the machine has changed in a way that the log cannot tell.
func (s *store) reconfigure(config *Config, in *folder, unlogged bool) {
	unlogged = unlogged || in != s.folder || config.Storage.Durability != s.config.Storage.Durability
	s.config, s.folder = config, in
	switch {
	case !s.keeps():
		s.erase()
		s.alarm.stop()
		s.fault, s.dirty = nil, false
	case unlogged:
		s.saveNow()
	case s.dirty:
		s.alarm.ringWithin(config.Storage.Interval)
	}
}

// requireLog makes the job keep a log from now on, whatever its durability, and returns what check does.
func (s *store) requireLog() error {
	if s.keeps() && s.checkpointsOnly() {
		s.machine.mustLog = true
		s.saveNow()
	}
	return s.check()
}

// close writes the last checkpoint.
func (s *store) close() (err error) {
	if s.dirty || s.saving {
		err = s.write()
	}
	switch {
	case err == nil:
	case s.logs() && s.check() == nil:
		err = fmt.Errorf("the last checkpoint could not be written, so the next start will read the log: %w", err)
	default:
		err = fmt.Errorf("the state could not be saved, so what came since the last checkpoint is lost: %w", err)
	}
	if s.journal != nil {
		s.journal.Close()
		s.journalFolder.release()
	}
	s.alarm.stop()
	s.folder, s.journal, s.dirty, s.fault, s.behind = nil, nil, false, nil, nil
	return err
}
