package stream

import (
	"io"
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream/journal"
)

// startUpPause gives a host time to load the chains that restored results may call.
const startUpPause = time.Second

// open starts the machine, from the disk if it has a state there.
func (j *Job) open() error {
	c := j.wanted
	if j.folder.inMemory() || !c.Query.Stateful() && !j.folder.exists() {
		j.start(newMachine(&c.Program, c.Limits, &j.counters), c)
		return nil
	}
	dir, err := j.folder.acquire()
	if err != nil {
		return err
	}
	saved := journal.New(dir)
	owner, hasState := saved.SavedOwner()
	if !hasState && !c.Query.Stateful() {
		j.folder.release()
		j.start(newMachine(&c.Program, c.Limits, &j.counters), c)
		return nil
	}
	if hasState && owner.Fingerprint != c.Query.Fingerprint() {
		c = j.formerConfig(owner)
	}
	err = j.recover(saved, c)
	if err != nil {
		saved.Close()
		j.folder.release()
	}
	return err
}

func (j *Job) start(m *machine, c *Config) {
	m.intake.counters = &j.counters
	m.configure(c)
	m.outbox.chargeTo(c.Budget)
	j.machine, j.store.machine, j.store.config, j.emitter.outbox = m, m, c, &m.outbox
	j.run(c)
	j.clock.wasHeld()
}

// formerConfig returns one for the query whose state is on the disk, or else the wanted one, which will set that state aside.
func (j *Job) formerConfig(owner journal.Owner) *Config {
	if j.wanted.Compile == nil || len(owner.Definition) == 0 {
		return j.wanted
	}
	program, err := j.wanted.Compile(owner.Definition)
	if err != nil {
		j.counters.Warnf("the query has changed, and the former one no longer compiles: %v", err)
		return j.wanted
	}
	if program.Query.Fingerprint() != owner.Fingerprint {
		return j.wanted
	}
	former := *j.wanted
	former.Program = program
	return &former
}

func (j *Job) recover(saved *journal.Journal, c *Config) error {
	// What is replayed was counted and logged when it first came, so it gets counters that nobody reads.
	r := replay{machine: newMachine(&c.Program, c.Limits, new(counters)), config: c, isFormer: c != j.wanted}
	r.machine.configure(c)
	found, err := r.run(saved, j.store.report)
	if err != nil {
		return err
	}
	m := r.machine
	replayed := m.pipeline.Stats()
	j.counters.add(replayed, -1)
	j.losses.joins = replayed.Joins
	j.recovered = m.marks.taken
	s := &j.store
	s.folder, s.journal, s.journalFolder = j.folder, saved, j.folder
	s.savedAt, s.savedTaken, s.savedStateBytes, s.tablesVersion = time.Now(), r.savedTaken, r.savedStateBytes, found.TablesVersion
	j.start(m, c)

	j.nextRun = &record{kind: kindBegin, epoch: j.epoch, origin: OriginOf(j.epoch)}
	if found.HasHole && !m.marks.unrewindable && m.marks.taken > 0 && !r.diverged {
		// The sources will send the lost inputs again. Their results then get the positions that they had, so later jobs know them.
		j.nextRun.origin = m.outbox.origin
	}
	if m.hasSource && len(j.sources.states) == 0 {
		j.awaitSource()
	}
	j.retellSources()
	if r.salvaged {
		j.lastOfFormer = m.outbox.last
	}
	if r.restored || r.replayed || r.salvaged {
		j.emitter.pause(startUpPause)
	}
	if r.diverged {
		j.counters.Warnf("the log did not give the results that it gave before, because a function or a program's table has changed; "+
			"%d messages go out with new ids, and may repeat earlier ones", len(m.outbox.queue))
	}
	if r.diverged || r.salvaged || found.Outdated || !r.isFormer && s.tablesVersion != c.tables().Version() {
		s.saveNow()
	} else if r.replayed || m.step != nil {
		s.touch()
	}
	return nil
}

// replay rebuilds a machine from its log.
type replay struct {
	machine *machine
	config  *Config
	// isFormer is set if the query is not the one that the job is to run. Its tables have no rows but the saved ones.
	isFormer           bool
	restored, replayed bool
	// salvaged is set if messages have come from a checkpoint that was set aside.
	salvaged bool
	// diverged is set once a message has come out differently. The log's word on what was delivered is then void.
	diverged bool
	// savedTaken and savedStateBytes are what the checkpoint had.
	savedTaken, savedStateBytes int64
}

func (r *replay) run(saved *journal.Journal, report func(error)) (journal.Recovered, error) {
	tables := r.config.tables()
	var restoreTables func()
	to := journal.Recovery{
		Owner: r.config.owner(), Restore: r.restore, Salvage: r.salvage, Replay: r.apply, Report: report,
		Rewind: func(former []engine.Row) { restoreTables = tables.Rewind(former) },
	}
	if !r.isFormer {
		to.TablesVersion = tables.Version()
	}
	found, err := saved.Recover(to)
	if err != nil || restoreTables != nil {
		r.machine.finish()
	}
	if restoreTables != nil && !r.isFormer {
		restoreTables()
	}
	return found, err
}

func (r *replay) restore(records [][]byte, snapshot io.Reader) error {
	err := r.machine.load(records, snapshot)
	r.restored = err == nil
	r.savedTaken, r.savedStateBytes = r.machine.marks.taken, r.machine.pipeline.StateBytes()
	return err
}

func (r *replay) salvage(records [][]byte) {
	r.machine.salvage(records)
	r.salvaged = len(r.machine.outbox.queue) > 0
}

// apply lets steps pause as they did, so that a replay needs no more memory than the run.
func (r *replay) apply(content []byte) error {
	rec, err := decodeRecord(content)
	if err != nil {
		return err
	}
	m := r.machine
	r.replayed = true
	switch rec.kind {
	case kindSending, kindDelivered:
		if !r.diverged {
			r.follow(rec)
		}
	case kindSettled:
		m.press(func() bool { return m.answers.last < rec.number })
		m.settleAnswers(rec)
	case kindReturned:
		m.finish()
		m.settleAnswers(rec)
	default:
		m.finish()
		if rec.kind == kindBegin && r.diverged {
			rec.epoch = newEpoch()
			rec.origin = OriginOf(rec.epoch)
		}
		m.begin(m.recordedStep(rec))
		m.resume()
	}
	return nil
}

func (r *replay) follow(rec *record) {
	m := r.machine
	m.press(func() bool { return m.outbox.last < rec.number })
	if rec.number <= m.outbox.retired() {
		return
	}
	sum, found := m.outbox.sum(rec.number, rec.count)
	switch {
	case !found, rec.kind == kindSending && sum != rec.sum:
		r.diverge()
	case rec.kind == kindDelivered:
		m.outbox.retire(rec.number)
	}
}

// diverge gives new ids to the results that await delivery, since those that went out under the old ones were others.
func (r *replay) diverge() {
	m := r.machine
	r.diverged = true
	m.results.last = ResultID{Epoch: newEpoch()}
	for i := range m.outbox.queue {
		if q := &m.outbox.queue[i]; q.Outlet == Emitted {
			q.ID = m.results.nextID()
		}
	}
}
