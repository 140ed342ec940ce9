package stream

import (
	"errors"
	"slices"
	"time"
)

// longestPause is the longest between two attempts to deliver.
const longestPause = 5 * time.Second

// emitter sends an outbox down the chain in order, waiting for each delivery to end. It
// has a goroutine only while there is something to send. Its methods need the job's lock.
type emitter struct {
	*monitor
	outbox   *outbox
	counters *counters
	backlogs *Backlogs
	// note logs a record of kindSending or kindDelivered.
	note func(*record)

	chain   Chain
	timeout time.Duration
	// keeps is set when the outbox outlives a stop.
	keeps bool
	run   Run
	// span is how many messages to offer the chain next. It stays small while the chain takes few, since they are copied.
	span int

	running bool
	current *delivery
	// stalled is set while the current delivery has had two timeouts outside other jobs, as when a backlog is full.
	stalled bool
	// While paused, nothing is sent. Only unpark ends the pause of one that is parked.
	paused, parked bool
	pauseEnds      alarm
	stopped        bool
	shortWaits     shortWaits
	// visiting counts this emitter's messages in other jobs. The lock of waits guards it.
	visiting map[*emitter]int
	// inside is their sum with the excuses, which the job's lock guards.
	inside int
}

// delivery is messages of the outbox on their way together.
type delivery struct {
	messages []Message
	// last is the number of the last of them.
	last    int64
	stallAt time.Time
	// ended is set once they are safe, and fault once they must be sent again.
	ended bool
	fault error
	// abandoned is set once a stop or a flush has given up waiting for them.
	abandoned bool
}

func (d *delivery) rows() (rows int) {
	for i := range d.messages {
		rows += d.messages[i].Rows
	}
	return rows
}

func (e *emitter) start() {
	if !e.running && e.hasWork() {
		e.running = true
		go e.sendAll()
	}
}

func (e *emitter) hasWork() bool {
	return !e.paused && !e.stopped && e.outbox != nil && len(e.outbox.queue) > 0
}

func (e *emitter) sendAll() {
	e.Lock()
	defer e.Unlock()
	for e.hasWork() {
		d := e.next()
		if d == nil {
			continue
		}
		e.current = d
		done := e.deliver(d)
		e.current, e.stalled = nil, false
		if done {
			e.outbox.retire(d.last)
			e.note(&record{kind: kindDelivered, number: d.last})
		}
	}
	e.running = false
	e.changed.Broadcast()
}

// next returns the next delivery, or nil if the emitter has been paused meanwhile.
func (e *emitter) next() *delivery {
	messages, count := e.outbox.next(nil, e.span)
	offered := len(messages)
	if offered > 1 {
		chain := e.chain
		e.unlocked(func() { messages = messages[:chain.Span(messages)] })
	}
	if len(messages) < offered || offered == e.span {
		e.span = min(2*len(messages), mostSentTogether)
	}
	if !e.hasWork() {
		return nil
	}
	sending := record{kind: kindSending, count: int64(max(count, len(messages)))}
	sending.number = e.outbox.retired() + sending.count
	sending.sum, _ = e.outbox.sum(sending.number, sending.count)
	e.note(&sending)
	return &delivery{messages: messages, last: sending.number, stallAt: time.Now().Add(2 * e.timeout)}
}

// deliver returns when the next delivery may follow, or false if the emitter stops first.
func (e *emitter) deliver(d *delivery) bool {
	e.send(d)
	var wait shortWait
	var resendAt time.Time
	pauses := Backoff{Longest: longestPause}
	for !d.ended && !e.stopped {
		if d.fault != nil && resendAt.IsZero() {
			resendAt = time.Now().Add(pauses.Next())
		}
		giveUpAt := wait.deadline(&e.shortWaits, e.givesUp())
		switch {
		case hasCome(giveUpAt):
			e.passOver(d, wait.limit)
			return true
		case e.paused || e.inside > 0:
			e.wait(giveUpAt)
		case !e.stalled && hasCome(d.stallAt):
			e.stalled = true
			e.changed.Broadcast()
		case hasCome(resendAt):
			resendAt = never
			e.resend(d)
		case e.stalled:
			e.wait(earlier(giveUpAt, resendAt))
		default:
			e.wait(earlier(giveUpAt, earlier(resendAt, d.stallAt)))
		}
	}
	return !e.stopped
}

func (e *emitter) resend(d *delivery) {
	e.counters.DeliveriesRepeated++
	e.counters.Note("messages sent again", 1, d.fault)
	e.run, d.fault, d.messages = NewRun(), nil, slices.Clone(d.messages)
	e.send(d)
}

func (e *emitter) send(d *delivery) {
	for i := range d.messages {
		d.messages[i].Position.Run = e.run
	}
	chain, messages := e.chain, d.messages
	e.unlocked(func() { chain.Send(messages, func(err error) { e.sent(d, err) }) })
}

func (e *emitter) sent(d *delivery, err error) {
	e.Lock()
	defer e.Unlock()
	d.ended, d.fault = err == nil, err
	if d.ended {
		e.shortWaits.noteEnd(d)
	}
	e.changed.Broadcast()
}

func (e *emitter) trouble() error {
	if e.stalled {
		return errors.New("a result's branch does not end, so the next results wait")
	}
	return nil
}

// pause sends nothing more until resume, or for so long, because the chain is not ready.
func (e *emitter) pause(limit time.Duration) {
	if e.stopped {
		return
	}
	e.paused = true
	e.backlogs.setPaused(true)
	e.pauseEnds.stop()
	e.pauseEnds.ringWithin(limit)
}

// park is a pause that nothing but unpark ends.
func (e *emitter) park() {
	e.paused, e.parked = true, true
	e.backlogs.setPaused(true)
	e.changed.Broadcast()
}

func (e *emitter) unpark() {
	e.parked = false
	e.resume()
}

func (e *emitter) resume() {
	if e.paused && !e.parked {
		e.paused = false
		e.backlogs.setPaused(false)
		e.pauseEnds.stop()
		e.start()
		e.changed.Broadcast()
	}
}

// awaitQuiet gives the delivery under way a chance to end.
func (e *emitter) awaitQuiet(deadline time.Time) {
	e.waitUntil(deadline, func() bool { return e.current == nil || e.current.fault != nil })
}

// retarget sends into another chain from now on.
func (e *emitter) retarget(c *Config) { e.chain, e.timeout = c.Chain, c.DeliveryTimeout }

func (e *emitter) stop() {
	e.stopped = true
	e.pauseEnds.stop()
	e.changed.Broadcast()
}
