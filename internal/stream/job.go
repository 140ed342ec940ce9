package stream

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirsql/weir/engine"
)

// longestSleep bounds the wait for a window: timers follow the steady clock, and windows the wall clock, which may step.
const longestSleep = time.Minute

// Job is one query with its log, its outbox and its backlogs. It outlives its configurations, and
// acquires nothing until one is installed. It has no goroutine of its own while it has nothing to send.
type Job struct {
	*monitor
	// Backlogs hold the job's messages that a node of the chain has failed.
	Backlogs *Backlogs

	counters counters
	emitter  emitter
	store    store
	losses   losses
	doubts   doubts
	sources  sources
	clock    clock
	account  account
	recent   recentRows
	watchers watchers
	cluster  clustered

	// running is what the machine runs. It catches up with wanted between steps.
	wanted, running *Config
	folder          *folder
	machine         *machine // nil until the state is open
	batches         *batches // nil unless it is a batch query
	refreshing      bool     // whether the running tables have been started

	// epoch names this run of the job, and recovered is how many inputs with a position its state had at the start.
	epoch     string
	recovered int64
	// wakeAt is when the alarm was to ring, until the next step.
	wakeAt time.Time
	// lastProgress is set when the job is closed.
	lastProgress Progress

	// The work that waits for the step under way.
	nextRun     *record
	flushes     []*record
	mustAdvance bool
	// retiring is set from the flush of a query that has changed until its successor runs.
	retiring bool
	// editFault is why that flush cannot be logged yet. No row is taken meanwhile.
	editFault error
	// lastOfFormer is the number of the last message of the query before this one.
	lastOfFormer int64

	// alarm rings by dueAt, a time of the wall clock.
	alarm alarm
	dueAt time.Time
	// turn lines up the batches that wait for room, so that only the first is woken.
	turn           chan struct{}
	waiting        int
	batchesRunning int
	// carriedBytes is the charge of the answers that are not yet settled.
	carriedBytes int
	closed       bool
	closeErr     error
}

// NewJob returns a job that runs nothing yet.
func NewJob() *Job {
	j := &Job{monitor: newMonitor(), clock: clock{read: readSystemClock}, turn: make(chan struct{}, 1), epoch: newEpoch()}
	j.Backlogs = newBacklogs(&j.counters.Log, j.checkLog)
	j.alarm = alarm{monitor: j.monitor, work: j.wake}
	j.watchers.alarm = alarm{monitor: j.monitor, work: j.tendTap}
	j.sources.alarm = alarm{monitor: j.monitor, work: j.stopAwaitingSource}
	j.store = store{monitor: j.monitor, log: &j.counters.Log}
	j.store.alarm = alarm{monitor: j.monitor, work: j.store.checkpoint}
	j.losses = losses{counters: &j.counters, doubts: &j.doubts}
	j.losses.alarm = alarm{monitor: j.monitor, work: func() { j.losses.wake(j.machine.pipeline.Stats()) }}
	j.emitter = emitter{monitor: j.monitor, counters: &j.counters, backlogs: j.Backlogs, run: NewRun(), span: mostSentTogether, note: j.noteDelivery}
	j.emitter.pauseEnds = alarm{monitor: j.monitor, work: j.emitter.resume}
	return j
}

// noteDelivery logs a record of the emitter's, after which there may be room.
func (j *Job) noteDelivery(r *record) {
	j.store.note(r)
	if r.kind != kindDelivered {
		return
	}
	if !j.retiring && j.store.folder != j.stateFolder() {
		j.store.reconfigure(j.running, j.stateFolder(), false)
	}
	j.proceed()
}

func (j *Job) wake() {
	j.mustAdvance = true
	j.proceed()
}

// proceed is the job's loop. It applies one step after another for as long as the
// outbox has room, and then has the results sent. Whoever makes room, or work, calls it.
func (j *Job) proceed() {
	if j.machine == nil || j.emitter.stopped {
		return
	}
	for j.resumeStep() && j.beginNextStep() {
	}
	j.account.use(j.machine.pipeline.StateBytes() + j.machine.pipeline.ReservedBytes() + j.running.tables().Bytes())
	j.emitter.start()
	j.setAlarm()
	j.changed.Broadcast()
}

func (j *Job) resumeStep() (done bool) {
	s := j.machine.step
	done = j.machine.resume()
	if done && s != nil && s.wasPaused {
		j.clock.wasHeld()
	}
	return done
}

// finishStep lets the outbox grow past its capacity.
func (j *Job) finishStep() {
	s := j.machine.step
	if s == nil {
		return
	}
	j.machine.finish()
	if s.wasPaused {
		j.clock.wasHeld()
	}
}

// beginNextStep starts work that is not an input, and reports whether there was any.
func (j *Job) beginNextStep() bool {
	switch {
	case j.nextRun != nil:
		begin := *j.nextRun
		j.nextRun, begin.limits = nil, j.machine.limits
		j.begin(begin)
	case j.sources.changed && !j.retiring:
		j.beginSourceState()
	case j.running != j.wanted && j.catchUp():
	case len(j.flushes) > 0:
		flush := j.flushes[0]
		j.flushes = j.flushes[1:]
		j.beginFlush(*flush)
	case j.mustAdvance:
		j.mustAdvance = false
		j.beginAdvance()
	default:
		return false
	}
	return true
}

func (j *Job) begin(r record) {
	s := &step{record: r}
	j.store.note(&s.record)
	j.machine.begin(s)
}

func (j *Job) beginFlush(flush record) {
	if j.cluster.wasEntered { // its own pipeline would give a total of no rows
		return
	}
	if j.batches != nil { // each message has had its own, and this would answer an empty one
		return
	}
	j.clock.told = j.now()
	flush.time = j.clock.told.wall
	j.begin(flush)
}

func (j *Job) beginAdvance() {
	if j.waiting > 0 {
		j.clock.wasHeld()
	}
	now := j.now()
	deadline, ok := j.machine.pipeline.Deadline()
	if !ok || deadline.UnixNano() > now.wall {
		return
	}
	s := &step{record: record{kind: kindAdvance, time: now.wall}}
	if !j.running.Query.OnEventTime() {
		j.store.note(&s.record)
	} else if j.store.appendUnlessFaulty(&s.record) != nil {
		// After a crash the window would be open again, take the rows that are being refused, and give a second result.
		j.clock.wasHeld()
		j.dueAt = deadline
		j.alarm.ringWithin(storageRetry)
		return
	}
	j.clock.told = now
	j.machine.begin(s)
}

// longestDelay is how late an alarm can be before the process counts as having been paused, as on a machine that was suspended.
const longestDelay = 2 * time.Second

// now reads the clock for the next step, and skips what was not silence.
func (j *Job) now() reading {
	now := j.clock.now()
	if !j.wakeAt.IsZero() && now.steady.Sub(j.wakeAt) > longestDelay {
		j.clock.heard, j.clock.wasHeldSince = now, true
	}
	j.wakeAt = j.alarm.at
	if to, must := j.clock.skip(now); must {
		j.begin(record{kind: kindSkip, time: to})
		j.machine.resume()
	}
	return now
}

func (j *Job) setAlarm() {
	if j.machine.step != nil || j.closed {
		return
	}
	if deadline, ok := j.machine.pipeline.Deadline(); ok && (!j.alarm.isSet() || deadline.Before(j.dueAt)) {
		j.dueAt = deadline
		j.alarm.ringWithin(min(deadline.Sub(time.Unix(0, j.clock.now().wall)), longestSleep))
		j.wakeAt = j.alarm.at
	}
}

// limits returns those for the next batch, with the job's part of the memory budget as it is now.
func (j *Job) limits() engine.Limits {
	c := j.running
	limits := c.Limits
	limits.MaxStateBytes = j.account.limit(c.Budget, limits.MaxStateBytes, c.tables().Bytes())
	return limits
}

// NoteOrderTimeout records a message that was taken without an earlier one.
func (j *Job) NoteOrderTimeout() {
	j.Lock()
	defer j.Unlock()
	j.counters.OrderTimeouts++
	j.counters.Note("messages that stopped waiting for an earlier one", 1, errors.New("a branch before this node took longer than orderTimeout"))
}

// startRefreshes lets the tables of a job that keeps its state change only together with a checkpoint.
func (j *Job) startRefreshes() {
	c := j.running
	j.refreshing = true
	guard := func(replace func() error) error { return replace() }
	if j.store.keeps() {
		guard = func(replace func() error) error { return j.replaceTable(c, replace) }
	}
	c.tables().KeepFresh(guard, j.refreshFailed)
}

func (j *Job) replaceTable(c *Config, replace func() error) error {
	j.Lock()
	defer j.Unlock()
	if j.closed || j.wanted != c {
		return nil
	}
	err := replace()
	if err == nil && j.store.keeps() {
		j.store.saveNow()
	}
	return err
}

func (j *Job) refreshFailed(table string, err error) {
	j.Lock()
	defer j.Unlock()
	j.counters.RefreshesFailed++
	j.counters.Note(fmt.Sprintf("failed refreshes of table %q, which keeps its last good copy", table), 1, err)
}
