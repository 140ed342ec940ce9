package sqlnode

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirsql/weir/components/internal/tables"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream/journal"
)

// longestSleep bounds the wait for a window: timers follow the steady clock, and windows the wall clock, which may step.
const longestSleep = time.Minute

// holder is all that runs for one node of one rule engine. It outlives the node's
// instances, which RuleGo replaces at will, and acquires nothing until one is installed.
type holder struct {
	*monitor
	ledger  ledger
	outbox  outbox
	emitter emitter
	store   store
	losses  losses
	clock   clock

	// running is what the machine runs. It catches up with wanted between steps.
	wanted, running *setup
	machine         *machine // nil until the state is open
	batches         *batches // nil unless it is a batch query

	// The chores that wait for the step under way.
	mustBegin, mustFlush, mustAdvance bool
	// retiring is set from the flush of a query that has changed until its successor runs.
	retiring bool
	// lastOfFormer is the number of the last delivery of the query before this one.
	lastOfFormer int64
	// alarm rings by dueAt, a time of the wall clock.
	alarm alarm
	dueAt time.Time

	// turn lines up the messages that wait for room, so that only the first is woken.
	turn           chan struct{}
	waiting        int
	batchesRunning int
	closed         bool
}

func newHolder() *holder {
	h := &holder{monitor: newMonitor(), clock: clock{read: readSystemClock}, turn: make(chan struct{}, 1)}
	h.alarm = alarm{monitor: h.monitor, work: h.wake}
	h.store = store{ledger: &h.ledger, alarm: alarm{monitor: h.monitor, work: h.checkpoint}}
	h.losses = losses{ledger: &h.ledger, alarm: alarm{monitor: h.monitor, work: func() { h.losses.wake(h.machine.pipeline.Stats()) }}}
	h.emitter = emitter{monitor: h.monitor, outbox: &h.outbox, ledger: &h.ledger, sending: h.sending, retired: h.retired}
	h.emitter.holdEnds = alarm{monitor: h.monitor, work: h.emitter.release}
	return h
}

func (h *holder) sending(d *delivery) {
	if h.store.logs() {
		h.store.note(&journal.Record{Kind: journal.Sending, Number: d.number, Sum: h.outbox.find(d.number).sum()})
	}
}

func (h *holder) retired(d *delivery) {
	h.store.note(&journal.Record{Kind: journal.Delivered, Number: d.number})
	h.proceed()
}

func (h *holder) wake() {
	h.mustAdvance = true
	h.proceed()
}

// proceed does all that there is room for. Whoever makes room, or work, calls it.
func (h *holder) proceed() {
	if h.machine == nil || h.emitter.stopped {
		return
	}
	for h.resume() && h.beginChore() {
	}
	h.emitter.start()
	h.setAlarm()
	h.changed.Broadcast()
}

func (h *holder) resume() (done bool) {
	s := h.machine.step
	if done = h.machine.resume(); done && s != nil && s.wasPaused {
		h.clock.wasHeld()
	}
	return done
}

// finishStep lets the outbox grow past its capacity.
func (h *holder) finishStep() {
	if s := h.machine.step; s != nil {
		if h.machine.finish(); s.wasPaused {
			h.clock.wasHeld()
		}
	}
}

// beginChore reports whether there was one.
func (h *holder) beginChore() bool {
	switch {
	case h.mustBegin:
		h.mustBegin = false
		h.begin(journal.Record{Kind: journal.Begin, ID: newResultIDs().epoch, Limits: h.running.limits})
	case h.running != h.wanted:
		h.catchUp()
	case h.mustFlush:
		h.mustFlush = false
		h.beginFlush()
	case h.mustAdvance:
		h.mustAdvance = false
		h.beginAdvance()
	default:
		return false
	}
	return true
}

func (h *holder) begin(r journal.Record) {
	s := &step{Record: r}
	h.store.note(&s.Record)
	h.machine.begin(s)
}

func (h *holder) beginFlush() {
	if h.batches != nil { // each message has had its own, and this would answer an empty one
		return
	}
	h.clock.told = h.now()
	h.begin(journal.Record{Kind: journal.Flush, Time: h.clock.told.wall})
}

func (h *holder) beginAdvance() {
	if h.waiting > 0 {
		h.clock.wasHeld()
	}
	now := h.now()
	if deadline, ok := h.machine.pipeline.Deadline(); ok && deadline.UnixNano() <= now.wall {
		h.clock.told = now
		h.begin(journal.Record{Kind: journal.Advance, Time: now.wall})
	}
}

// now reads the clock for the next step, and skips what was not silence.
func (h *holder) now() reading {
	now := h.clock.read()
	if to, must := h.clock.skip(now); must {
		h.begin(journal.Record{Kind: journal.Skip, Time: to})
		h.machine.resume()
	}
	return now
}

func (h *holder) setAlarm() {
	if h.machine.step != nil || h.closed {
		return
	}
	if deadline, ok := h.machine.pipeline.Deadline(); ok && (!h.alarm.isSet() || deadline.Before(h.dueAt)) {
		h.dueAt = deadline
		h.alarm.ringWithin(min(deadline.Sub(time.Unix(0, h.clock.read().wall)), longestSleep))
	}
}

// noteOrderTimeout records a message that was taken without an earlier one.
func (h *holder) noteOrderTimeout() {
	h.Lock()
	defer h.Unlock()
	h.ledger.OrderTimeouts++
	h.ledger.note("messages that stopped waiting for an earlier one", 1, errors.New("a branch before this node took longer than orderTimeout"))
}

// guardRefreshes lets a table of a node that keeps its state change only together with a checkpoint.
func (h *holder) guardRefreshes(s *setup) tables.Guard {
	if s.store.path == "" {
		return tables.Unguarded
	}
	return func(replace func() error) error {
		h.Lock()
		defer h.Unlock()
		if h.closed || h.wanted != s {
			return nil
		}
		err := replace()
		if err == nil {
			h.store.saveNow(h.machine)
		}
		return err
	}
}

func (h *holder) refreshFailed(table string, err error) {
	h.Lock()
	defer h.Unlock()
	h.ledger.RefreshesFailed++
	h.ledger.note(fmt.Sprintf("failed refreshes of table %q, which keeps its last good copy", table), 1, err)
}

// dropPipeline keeps the counts of one that has been replaced.
func (h *holder) dropPipeline(last engine.Stats) {
	h.losses.look(last)
	h.ledger.add(last, 1)
	h.losses.joins = nil
}
