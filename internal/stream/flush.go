package stream

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirsql/weir/engine"
)

// Flush closes what is open, because a message at this position asks for it. It returns nil once the results are delivered,
// or for a sender that resends, once they are in a backlog. If the message is a repeat, it closes nothing.
func (j *Job) Flush(c *Config, at Position, sender Sender) *engine.Rejection {
	j.Lock()
	refusal := j.installed(c)
	if refusal == nil {
		flush := &record{kind: kindFlush}
		if at.Known() {
			flush.inputs = []Input{{Message: new(Message), Position: at}}
		}
		if j.machine.stateful && j.machine.marks.isRepeat(&at) {
			flush = nil
		}
		refusal = j.deliver(flush)
	}
	if refusal == nil && at.Known() {
		if err := j.store.check(); err != nil {
			refusal = storageRefusal(err)
		}
	}
	j.Unlock()
	if refusal == nil && !sender.Resends && !j.Backlogs.awaitEmpty(2*c.DeliveryTimeout) {
		return refusedStalled
	}
	return refusal
}

// EndOfInput closes what is open, and waits for the results for as long as they keep being delivered. Call ShortenWaits first.
func (j *Job) EndOfInput(c *Config) error { return j.empty(c, &record{kind: kindFlush}) }

// Drain readies the job for Close. One that keeps its state only delivers what is due. Any other
// closes what is open, and marks the results as partial. Call ShortenWaits first.
func (j *Job) Drain(c *Config) error { return j.empty(c, &record{kind: kindPartialFlush}) }

func (j *Job) empty(c *Config, flush *record) error {
	j.Lock()
	refusal := j.installed(c)
	isDrain := flush.kind == kindPartialFlush
	if refusal == nil {
		if isDrain && j.store.keeps() {
			flush = nil
		}
		refusal = j.deliver(flush)
	}
	j.Unlock()
	switch {
	case refusal == refusedStopped:
		return nil
	case refusal != nil:
		return refusal.Err
	case isDrain && j.Backlogs.onDisk():
		j.Backlogs.awaitBriefly()
	case !j.Backlogs.awaitEmpty(mostSilence):
		return fmt.Errorf("%d rows are still in a backlog", j.Backlogs.Rows())
	}
	return nil
}

func (j *Job) installed(c *Config) *engine.Rejection {
	if err := j.install(c); err != nil {
		return storageRefusal(err)
	}
	if j.closed {
		return refusedStopped
	}
	return nil
}

// deliver applies a flush, unless that is nil, and waits until all that is then in the outbox has left it.
func (j *Job) deliver(flush *record) *engine.Rejection {
	m := j.machine
	if flush != nil {
		j.flushes = append(j.flushes, flush)
	}
	j.emitter.resume()
	j.proceed()
	paused := m.step
	ok := j.awaitDeliveries(func() bool {
		s := m.step
		return s == nil || s != paused && s.kind != kindFlush && s.kind != kindPartialFlush
	})
	j.losses.sumUp(m.pipeline.Stats())
	last := m.outbox.last
	ok = ok && j.awaitDeliveries(func() bool { return m.outbox.retired() >= last })
	j.emitter.awaitOverdue()
	j.counters.WriteHeldBack()
	switch {
	case ok:
		return nil
	case j.emitter.stopped:
		return refusedStopped
	}
	return refusedStalled
}

// awaitDeliveries reports whether met came true before the deliveries stalled.
func (j *Job) awaitDeliveries(met func() bool) bool {
	e := &j.emitter
	ends, giveUpAt := e.shortWaits.ends, time.Now().Add(mostSilence)
	for !met() {
		if ends != e.shortWaits.ends {
			ends, giveUpAt = e.shortWaits.ends, time.Now().Add(mostSilence)
		}
		switch isStopping := e.shortWaits.callers > 0; {
		case e.stopped, !isStopping && e.stalled, isStopping && e.keeps && hasCome(giveUpAt):
			return false
		case isStopping && e.keeps:
			j.wait(giveUpAt)
		default:
			j.wait(never)
		}
	}
	return true
}

// Park stops the deliveries of a job that will save them, for its sinks may already
// be gone. From then on its outbox takes whatever the jobs before it flush.
func (j *Job) Park() {
	j.Lock()
	defer j.Unlock()
	if j.emitter.keeps {
		j.emitter.park()
	}
}

// Close saves the state if there is a place for it, and otherwise gives partial results. Call ShortenWaits first.
// Its error says what could not be saved or delivered, which is also logged.
func (j *Job) Close() error {
	j.Lock()
	defer j.Unlock()
	if j.closed {
		return j.closeErr
	}
	j.closed = true
	j.changed.Broadcast()
	defer j.counters.WriteHeldBack()
	if j.machine == nil {
		return nil
	}
	j.wanted.tables().Stop()
	j.waitUntil(never, func() bool { return j.batchesRunning == 0 })
	j.Backlogs.seal()
	quietBy := time.Now().Add(firstWait)
	if j.emitter.keeps {
		j.emitter.park()
		j.emitter.awaitQuiet(quietBy)
		j.waitUntil(quietBy, func() bool { return len(j.machine.answers.all) == 0 })
		j.finishOwed()
	}
	if !j.emitter.keeps { // which a reload that was still under way may just have decided
		j.emitter.unpark()
		_ = j.deliver(&record{kind: kindPartialFlush}) // it logs what it gives up
		j.finishOwed()
	}
	var lost int64
	j.unlocked(func() { lost = j.Backlogs.close(quietBy) })
	j.counters.Abandoned += lost
	j.closeErr = j.release()
	lost += int64(j.emitter.shortWaits.lostRows)
	if lost > 0 {
		j.closeErr = errors.Join(j.closeErr, fmt.Errorf("%d rows were abandoned before they were delivered", lost))
	}
	return j.closeErr
}

// finishOwed gives a batch its outcomes, and makes the state that of the query which will open it.
func (j *Job) finishOwed() {
	for s := j.machine.step; s != nil && (s.isBatch() || j.running != j.wanted); s = j.machine.step {
		j.finishStep()
		j.proceed()
	}
}

// release writes the last checkpoint, and lets go of all that the job holds.
func (j *Job) release() error {
	j.lastProgress = j.progress()
	j.emitter.stop()
	j.alarm.stop()
	j.sources.alarm.stop()
	j.losses.alarm.stop()
	j.losses.sumUp(j.machine.pipeline.Stats())
	err := j.store.close()
	if err != nil {
		j.store.report(err)
	} else {
		j.lastProgress.Saved = j.lastProgress.Taken
	}
	j.account.close()
	j.machine.outbox.chargeTo(nil)
	return err
}
