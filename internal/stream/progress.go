package stream

// Progress is how far a job's state has come, for a source that can read again what the job has lost.
// Its counts are of the inputs with a position, from all sources, for as long as the state has lived.
type Progress struct {
	// Stateful is set if the query has state, and Durability if that is on disk.
	Stateful   bool
	Durability Durability
	// Epoch names this run of the job.
	Epoch string
	// Recovered is the count at the start of the run, Saved that of the last checkpoint, and Taken the count now.
	Recovered, Saved, Taken int64
}

// Progress returns the zero Progress until the job's state is open, and once it is closed.
func (j *Job) Progress() Progress {
	j.Lock()
	defer j.Unlock()
	return j.progress()
}

// LastProgress is Progress, but for a job that is closed it tells how far it came, and how much of that it saved.
func (j *Job) LastProgress() Progress {
	j.Lock()
	defer j.Unlock()
	if j.emitter.stopped {
		return j.lastProgress
	}
	return j.progress()
}

func (j *Job) progress() Progress {
	if j.machine == nil || j.emitter.stopped {
		return Progress{}
	}
	p := Progress{Stateful: j.machine.stateful, Epoch: j.epoch, Recovered: j.recovered, Saved: j.store.savedTaken, Taken: j.machine.marks.taken}
	if j.store.keeps() && p.Stateful {
		p.Durability = j.store.config.Storage.Durability
		if j.machine.mustLog && p.Durability == Checkpointed {
			p.Durability = Logged
		}
	}
	return p
}

// Checkpoint saves the state now if it has changed, and the job keeps no log.
func (j *Job) Checkpoint() error {
	j.Lock()
	defer j.Unlock()
	if !j.store.keeps() || !j.store.checkpointsOnly() || !j.store.dirty && !j.store.saving {
		return nil
	}
	j.store.saveNow()
	return j.store.fault
}

// secure makes sure that a crash cannot take back what the job has given out, before a
// later job's state depends on it. It reports whether the job keeps its state at all.
func (j *Job) secure() (durable bool, err error) {
	j.Lock()
	defer j.Unlock()
	return j.store.keeps(), j.store.requireLog()
}

// checkLog returns nil if the log has all that the job has done.
func (j *Job) checkLog() error {
	j.Lock()
	defer j.Unlock()
	return j.store.check()
}
