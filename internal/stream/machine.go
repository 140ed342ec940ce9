package stream

import (
	"bytes"
	"io"
	"time"

	"github.com/weirsql/weir/engine"
)

// mostAnswerBytes ends a batch early, so that inputs with large results are carried on before more are taken.
// A replay must end it at the same input, so this is part of the stored format.
const mostAnswerBytes = 1 << 20

// machine is a job's state, and applies records to it. The same records give the same
// state and the same messages wherever a full outbox paused them, so the log can rebuild it.
type machine struct {
	query    *engine.Query
	limits   engine.Limits
	pipeline *engine.Pipeline
	intake   intake
	results  resultMessages
	meta     metaPicker
	stateful bool

	// These outlast a change of query.
	outbox  outbox
	answers keptAnswers
	marks   marks
	// mustLog overrides Checkpointed, for a job whose state must keep in step with another's.
	mustLog bool
	// hasSource is set once a source has told its state.
	hasSource bool
	// parallelism is how many cores it may keep busy.
	parallelism int
	cores       cores

	// step is the one under way, and spare a blank one. Either may be nil.
	step, spare *step
	// pressing, if set, keeps a full outbox from pausing the step for as long as it returns true.
	pressing func() bool
}

// step is one record being applied.
type step struct {
	record
	wasPaused bool
	// isReplayed is set if it was read from the disk. Its rows were seen when they first came.
	isReplayed bool
	// The rest is for a batch. outcomes has one for each input that is done.
	filter      inputFilter
	looked      engine.Answers
	lone        ahead // the rows of the inputs that are no arrays, if they are prepared
	feed        feed
	before      *engine.Stats
	outcomes    []Outcome
	answerBytes int
}

func newMachine(p *Program, limits engine.Limits, counters *counters) *machine {
	m := &machine{limits: limits}
	m.intake.counters = counters
	m.results = resultMessages{outbox: &m.outbox, last: ResultID{Epoch: newEpoch()}}
	m.adopt(p)
	m.pipeline = p.Query.Start(m.sink(), limits)
	m.outbox.origin = OriginOf(m.results.last.Epoch)
	return m
}

// configure takes the settings that are no part of the state.
func (m *machine) configure(c *Config) {
	m.outbox.capacity, m.parallelism = c.QueueSize, c.Parallelism
}

func (m *machine) sink() engine.Sink {
	sink := m.intake.sink()
	sink.Full = func() bool { return m.outbox.full() && (m.pressing == nil || !m.pressing()) }
	if !m.intake.transforms {
		sink.Result, sink.WindowEnd = m.emit, m.results.send
	}
	return sink
}

func (m *machine) emit(result engine.Result) {
	m.intake.counters.tap.showResult(result.JSON)
	m.results.add(result)
}

// restore replaces the pipeline with a saved one, or else changes nothing.
func (m *machine) restore(limits engine.Limits, snapshot io.Reader) error {
	pipeline, err := m.query.Restore(snapshot, m.sink(), limits)
	if err == nil {
		m.limits, m.pipeline = limits, pipeline
	}
	return err
}

func (m *machine) setLimits(limits engine.Limits) {
	if limits != m.limits {
		m.limits = limits
		m.pipeline.SetLimits(limits)
	}
}

// newStep returns a blank one.
func (m *machine) newStep() *step {
	s := m.spare
	if s == nil {
		return new(step)
	}
	m.spare = nil
	return s
}

// recycle takes a step that is done. One that was paused may still be waited for.
func (m *machine) recycle(s *step) {
	if !s.wasPaused {
		*s = step{}
		m.spare = s
	}
}

// recordedStep returns the step of a record that was read from the disk.
func (m *machine) recordedStep(r *record) *step {
	s := &step{record: *r, isReplayed: true}
	if s.isBatch() {
		s.looked, _ = m.query.ReadAnswers(r.lookups) // without them, its rows are rejected
		s.answerBytes = int(r.sum)
		for i := range s.inputs {
			s.inputs[i].parse(r.points)
		}
	}
	return s
}

func (s *step) isBatch() bool { return s.kind == kindBatch || s.kind == kindPush }

// begin needs the last step to be done. Call resume next.
func (m *machine) begin(s *step) {
	m.step = s
	if s.kind == kindBatch {
		m.setLimits(s.limits)
	}
	if !s.isBatch() {
		return
	}
	if pool := m.cores.poolFor(m.query, m.parallelism); pool != nil && len(s.inputs) > rowsPerTask {
		s.lone.start(pool, loneRows(s.inputs))
	}
	m.beginInput(s)
}

func (m *machine) beginInput(s *step) {
	in := &s.inputs[s.done]
	s.before = nil
	if !in.reachesQuery() {
		s.feed = feed{}
		return
	}
	s.feed.start(in, m.meta.pick(in.Message), s.looked, int(s.count), m.cores.pool)
	if !s.isReplayed {
		s.feed.showTo(&m.intake.counters.tap, in.Message)
	}
	if s.lone.rows != nil && in.elements == nil {
		s.feed.replaceLone(s.lone.from(s.done)[0])
	}
	if in.elements != nil && m.intake.transforms { // no other answer has counts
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
	if !m.timedApply(s) {
		s.wasPaused = true
		return false
	}
	s.lone.finish()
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

func (m *machine) apply(s *step) (done bool) {
	now := time.Unix(0, s.time)
	switch s.kind {
	case kindBegin:
		m.results.last, m.outbox.origin = ResultID{Epoch: s.epoch}, s.origin
		m.setLimits(s.limits)
		m.settleAnswers(&record{kind: kindReturned, number: m.answers.last, count: m.answers.last})
	case kindSkip:
		m.pipeline.Skip(now)
	case kindSourceState:
		m.hasSource = m.hasSource || s.hasSource
		return m.pipeline.SetSourceState(now, s.source)
	case kindAdvance:
		return m.pipeline.Advance(now)
	case kindFlush:
		for i := range s.inputs {
			m.marks.advance(&s.inputs[i].Position)
		}
		s.inputs = nil
		return m.pipeline.Flush(now)
	case kindPartialFlush:
		if s.stages != nil {
			return m.pipeline.FlushStages(now, s.stages)
		}
		return m.pipeline.FlushPartial(now)
	case kindBatch, kindPush:
		return m.applyBatch(s, now)
	default:
	}
	return true
}

// applyBatch gives the query one input after another. It ends after one whose
// lookup failed, since that may be sent again and must not be overtaken.
func (m *machine) applyBatch(s *step, now time.Time) (done bool) {
	for {
		in := &s.inputs[s.done]
		if in.reachesQuery() && !s.feed.into(m.pipeline, now, &m.intake) {
			return false
		}
		if s.kind == kindPush && !m.pipeline.Settle(now) { // under format 1, windows did not wait for rows out of order
			return false
		}
		s.outcomes = append(s.outcomes, Outcome{})
		outcome := &s.outcomes[len(s.outcomes)-1]
		m.finishInput(s, in, outcome)
		outcome.Position = in.Position
		if outcome.Failure != nil && outcome.Failure.Reason == engine.ReasonLookup {
			return true
		}
		if s.kind == kindBatch {
			m.account(s, in, outcome)
		}
		if s.done+1 == len(s.inputs) || s.answerBytes >= mostAnswerBytes {
			return true
		}
		s.done++
		s.count = 0
		m.beginInput(s)
	}
}

func (m *machine) finishInput(s *step, in *Input, outcome *Outcome) {
	counters := m.intake.counters
	switch {
	case in.Refusal != nil:
		*outcome = counters.refuseInput(in, in.Refusal)
	case in.empty:
		counters.In++
		counters.Filtered++
		m.intake.answer(jsonArray{}, outcome)
	case s.before == nil && !m.intake.failed():
		m.intake.finish(in, s.feed.taken, 1, outcome)
	default:
		counted := m.countedSince(s.before)
		if m.intake.failed() {
			counters.void(&counted, m.intake.failure.Reason, s.feed.taken)
		}
		m.intake.finish(in, s.feed.taken, counted.Used, outcome)
	}
}

func (m *machine) countedSince(before *engine.Stats) (counted counts) {
	if before == nil {
		counted.In, counted.Used = 1, 1 // only a row that was used can fail its message
		return counted
	}
	counted.add(m.pipeline.Stats(), 1)
	counted.add(*before, -1)
	return counted
}

// account notes that an input is done with, and keeps its answer if the record says so.
func (m *machine) account(s *step, in *Input, outcome *Outcome) {
	s.answerBytes += len(outcome.Output)
	if !m.stateful {
		return
	}
	m.marks.advance(&in.Position)
	if outcome.Outlet == Transformed {
		outcome.ID = m.results.nextID()
	}
	if !s.keep.Has(outcome.Outlet) {
		return
	}
	if !in.Position.Known() {
		outcome.Position = Position{Origin: m.outbox.origin.Via(StepOf("answers")), Offset: Offset{Minor: uint64(m.answers.last + 1)}}
	}
	answer := outcome.Answer(in.Message, m.intake.transforms)
	if answer.Outlet != Transformed {
		answer.Data = bytes.Clone(answer.Data)
	}
	answer.Callers = s.callers
	outcome.receipt = m.answers.add(answer)
}

// settleAnswers applies a record of kindSettled, which is valid even while a step is paused, or of kindReturned, which is not.
func (m *machine) settleAnswers(r *record) {
	if r.kind == kindSettled {
		m.answers.remove(r.number, r.count, nil)
		return
	}
	m.answers.remove(r.number, r.count, func(answer Message) { m.outbox.add(queued{Message: answer}) })
	m.outbox.lastAnswer = m.outbox.last
}
