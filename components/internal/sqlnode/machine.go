package sqlnode

import (
	"io"
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream/journal"
)

// machine turns steps into deliveries. The same steps give the same deliveries
// wherever a full outbox paused them, so a log of the steps can rebuild it.
type machine struct {
	query    *engine.Query
	limits   engine.Limits
	pipeline *engine.Pipeline
	outbox   *outbox
	intake   intake
	results  resultMessages
	// step is the one under way, and spare a blank one. Either may be nil.
	step, spare *step
	// pressing, if set, keeps a full outbox from pausing the step for as long as it returns true.
	pressing func() bool
}

// step is one record being applied.
type step struct {
	journal.Record
	wasPaused bool

	// The rest is for a Push.
	in      input
	feed    feed
	before  *engine.Stats
	outcome Outcome
}

func (m *machine) pushStep(in *input) *step {
	s, message := m.spare, in.recorded()
	if m.spare = nil; s == nil {
		s = new(step)
	}
	s.Kind, s.Stream, s.Type, s.Data, s.Meta, s.in = journal.Push, message.Stream, message.Type, message.Data, message.Meta, *in
	return s
}

// recycle takes a step that is done. One that was paused may still be waited for.
func (m *machine) recycle(s *step) {
	if !s.wasPaused {
		*s, m.spare = step{}, s
	}
}

func (m *machine) recordedStep(r *journal.Record) *step {
	s := &step{Record: *r}
	if r.Kind == journal.Push {
		s.in = recordedInput(journal.Message{Stream: r.Stream, Type: r.Type, Data: r.Data, Meta: r.Meta})
		s.in.answers, _ = m.query.ReadAnswers(r.Answers) // without them, its rows are rejected
		s.in.more = new(followers)
		for _, follower := range r.More {
			s.in.more.inputs = append(s.in.more.inputs, recordedInput(follower))
		}
	}
	return s
}

func newMachine(query *engine.Query, limits engine.Limits, outbox *outbox, ledger *ledger) *machine {
	m := &machine{query: query, limits: limits, outbox: outbox, intake: intake{ledger: ledger, outbox: outbox}}
	m.results = resultMessages{outbox: outbox, kind: resultKindOf(query), ids: newResultIDs()}
	m.pipeline = query.Start(m.sink(), limits)
	return m
}

func (m *machine) sink() engine.Sink {
	sink := m.intake.sink()
	sink.Full = func() bool { return m.outbox.full() && (m.pressing == nil || !m.pressing()) }
	if m.query.Kind() != engine.KindRow {
		sink.Result, sink.WindowEnd = m.results.add, m.results.send
		sink.Reject = func(rejection engine.Rejection) {
			if rejection.Index < 0 { // a result here belongs to no message
				m.intake.rejectResult(rejection)
			} else {
				m.intake.reject(rejection)
			}
		}
	}
	return sink
}

// restore replaces the pipeline with one of a query that means the same, or else changes nothing.
func (m *machine) restore(query *engine.Query, limits engine.Limits, snapshot io.Reader) error {
	pipeline, err := query.Restore(snapshot, m.sink(), limits)
	if err == nil {
		m.query, m.limits, m.pipeline = query, limits, pipeline
	}
	return err
}

func (m *machine) setLimits(limits engine.Limits) {
	m.limits = limits
	m.pipeline.SetLimits(limits)
}

// begin needs the last step to be done. Call resume next.
func (m *machine) begin(s *step) {
	if m.step = s; s.Kind == journal.Push {
		m.beginMessage(s)
	}
}

func (m *machine) beginMessage(s *step) {
	in := s.current()
	in.answers, s.before = s.in.answers, nil
	s.feed.start(in, int(s.Rows))
	if in.elements != nil && m.query.Kind() == engine.KindRow { // no other answer has counts
		before := m.pipeline.Stats()
		s.before = &before
	}
}

// resume goes on with the step until the outbox is full, and reports whether it is done.
func (m *machine) resume() (done bool) {
	s := m.step
	if s == nil {
		return true
	}
	if !m.run(s) {
		s.wasPaused = true
		return false
	}
	m.step = nil
	return true
}

// press is resume, whatever the room, while more returns true.
func (m *machine) press(more func() bool) {
	m.pressing = more
	m.resume()
	m.pressing = nil
}

// finish completes the step, whatever the room.
func (m *machine) finish() { m.press(func() bool { return true }) }

func (m *machine) run(s *step) (done bool) {
	now := time.Unix(0, s.Time)
	switch s.Kind {
	case journal.Begin:
		m.results.ids = resultIDs{epoch: s.ID}
		m.setLimits(s.Limits)
	case journal.Skip:
		m.pipeline.Skip(now)
	case journal.Advance:
		return m.pipeline.Advance(now)
	case journal.Flush:
		return m.pipeline.Flush(now)
	case journal.Push:
		for s.feed.into(m.pipeline, now, &m.intake) {
			if !s.next(m.settle(s)) {
				return true
			}
			m.beginMessage(s)
		}
		return false
	}
	return true
}

func (m *machine) settle(s *step) Outcome {
	var counted counts
	if s.before != nil {
		counted.add(m.pipeline.Stats(), 1)
		counted.add(*s.before, -1)
	} else {
		counted.In, counted.Used = 1, 1 // only a row that was used can fail its message
	}
	if m.intake.failed() {
		m.intake.ledger.void(&counted, m.intake.failure.Reason, s.feed.taken)
	}
	return m.intake.settle(s.current(), s.feed.taken, counted.Used)
}
