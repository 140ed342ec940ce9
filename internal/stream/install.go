package stream

import (
	"bytes"
	"time"

	"github.com/weirsql/weir/engine"
)

// Install makes the job run a configuration, from the end of the step that is under way. A configuration that
// it has had before changes nothing. It fails only while the job's files cannot be opened.
func (j *Job) Install(c *Config) error {
	j.Lock()
	defer j.Unlock()
	return j.install(c)
}

func (j *Job) install(c *Config) error {
	if j.closed || c.installed && j.machine != nil {
		return nil
	}
	if !c.installed {
		j.want(c)
	}
	if j.machine == nil {
		if err := j.openAll(); err != nil {
			return err
		}
	}
	j.proceed()
	return nil
}

func (j *Job) want(c *Config) {
	if j.wanted != nil {
		j.wanted.tables().Stop()
	}
	c.installed, j.wanted = true, c
	j.counters.WriteTo(c.Warn)
	if j.folder == nil || j.folder.path != c.Storage.Path {
		j.folder = newFolder(c.Storage)
	}
	j.emitter.retarget(c)
	if j.machine != nil {
		j.machine.outbox.capacity = c.QueueSize
		j.Backlogs.reconfigure(c, j.folder)
	}
	j.emitter.resume()
}

// openAll opens the backlogs and the state, or neither.
func (j *Job) openAll() error {
	err := j.Backlogs.open(j.wanted, j.folder)
	if err == nil {
		err = j.open()
	}
	if err == nil {
		if j.Backlogs.Rows() > 0 {
			j.emitter.pause(startUpPause)
		}
		j.Backlogs.setPaused(j.emitter.paused)
		return nil
	}
	j.Backlogs.forget()
	if !j.wanted.Storage.Optional || j.folder.inMemory() {
		return err
	}
	j.counters.Warnf("it runs in memory, so a crash loses its state: %v", err)
	j.folder = newFolder(Storage{})
	return j.openAll()
}

// stateFolder returns where the running query's state belongs, or nil. A query
// with no state needs a journal only while its predecessor's results await delivery.
func (j *Job) stateFolder() *folder {
	if j.folder.inMemory() || !j.machine.stateful && j.machine.outbox.retired() >= j.lastOfFormer {
		return nil
	}
	return j.folder
}

func (j *Job) run(c *Config) {
	j.running, j.batches, j.refreshing = c, nil, false
	j.emitter.keeps = j.store.keeps()
	j.clock.doubtsSteps = c.Query.Stateful() && !c.Query.OnEventTime()
	if c.Query.Kind() == engine.KindBatch {
		j.batches = newBatches(&c.Program, &j.counters)
	}
	if c.Query.Stateful() || c.Tables != nil && c.Tables.Bytes() > 0 {
		j.account.open(c.Budget)
	} else {
		j.account.close()
	}
}

// catchUp goes over to the wanted configuration, by way of a flush if its query cannot take the state.
func (j *Job) catchUp() {
	former, next, m := j.running, j.wanted, j.machine
	unlogged := j.retiring || next.StreamField != former.StreamField || !j.folder.inMemory() && next.tables().Version() != j.store.tablesVersion
	switch {
	case j.retiring:
		j.losses.sumUp(m.pipeline.Stats())
		j.dropPipeline(m.pipeline.Stats())
		j.doubts.forgetQuery()
		m.start(&next.Program)
		j.retellSources()
		j.retiring, j.lastOfFormer = false, m.outbox.last
		j.clock.wasHeld()
	case !j.carryOver(former, next):
		j.retiring = true
		j.beginFlush(record{kind: kindPartialFlush})
		return
	}
	j.store.reconfigure(next, j.stateFolder(), unlogged)
	j.run(next)
}

// carryOver gives the state to a query that means the same, and reports whether it could.
func (j *Job) carryOver(former, next *Config) bool {
	m := j.machine
	if m.query.Fingerprint() != next.Query.Fingerprint() {
		return false
	}
	if m.query.Interchangeable(next.Query) { // a copy would take twice the memory
		return true
	}
	// By way of a snapshot, the new query runs with its own tables and functions.
	var snapshot bytes.Buffer
	last := m.pipeline.Stats()
	if m.query.CheckSnapshot() == nil && m.pipeline.Snapshot(&snapshot) == nil && m.restore(next.Query, m.limits, &snapshot) == nil {
		j.dropPipeline(last)
		return true
	}
	if !j.folder.inMemory() || next.StreamField != former.StreamField || !next.tables().TakeOver(former.tables(), m.query) {
		j.counters.Warnf("the state starts afresh: it cannot be copied, and the node's stateDir, streamKey or tables need a copy")
		return false
	}
	return true
}

// dropPipeline keeps the counts of one that has been replaced.
func (j *Job) dropPipeline(last engine.Stats) {
	j.losses.look(last)
	j.counters.add(last, 1)
	j.losses.joins = nil
}

// AwaitHandover waits for what a changed query has flushed. What the deadline leaves is delivered later.
func (j *Job) AwaitHandover(deadline time.Time) {
	j.Lock()
	defer j.Unlock()
	j.waitUntil(deadline, func() bool {
		if j.closed || j.machine == nil {
			return true
		}
		changing := j.retiring || j.machine.query.Fingerprint() != j.wanted.Query.Fingerprint()
		return !changing && j.machine.outbox.retired() >= j.lastOfFormer
	})
	j.counters.WriteHeldBack()
}

// Pause holds deliveries back, for so long at most, while the nodes that would get them are replaced.
// It waits until quietBy for the one that is under way.
func (j *Job) Pause(limit time.Duration, quietBy time.Time) {
	j.Lock()
	j.emitter.pause(limit)
	j.emitter.awaitQuiet(quietBy)
	j.Unlock()
	j.Backlogs.awaitQuiet(quietBy)
}

// Resume ends a pause. If c is not nil, it does so only if that configuration has been installed.
func (j *Job) Resume(c *Config) {
	j.Lock()
	defer j.Unlock()
	if c == nil || c.installed {
		j.emitter.resume()
	}
}

// Uses reports whether the job's files are in a directory.
func (j *Job) Uses(path string) bool {
	j.Lock()
	defer j.Unlock()
	return j.folder != nil && j.folder.path == path
}
