package stream

import (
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
		j.machine.configure(c)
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

// AwaitHandover waits for what a changed query has flushed. What the deadline leaves is delivered later.
func (j *Job) AwaitHandover(deadline time.Time) {
	j.Lock()
	defer j.Unlock()
	j.waitUntil(deadline, func() bool {
		if j.closed || j.machine == nil || j.editFault != nil {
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
