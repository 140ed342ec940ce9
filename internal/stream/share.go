package stream

import (
	"bytes"
	"io"
	"maps"
	"time"

	"github.com/weirsql/weir/engine"
)

// Share is the part of a job that one key group of a cluster runs: it makes rows of messages, and messages of results.
// Whoever has it stores its state, and carries its parcels and outputs. It is not safe for concurrent use.
type Share struct {
	// Group is nil for a query with no state.
	Group *engine.KeyGroup

	job     *Job
	config  *Config
	split   *engine.Split
	dealers map[uint64]*engine.Dealer
	meta    metaPicker
	account account
	// refused counts the inputs that no dealer saw, and reported is what the job has been told.
	refused, reported counts

	// rows are those being pushed, and inputOf has the input of each.
	rows    []engine.Row
	inputOf []*Input
	// rejections counts the rows of a push that were rejected.
	rejections int

	labels  map[string]string
	table   *LiveTable
	results jsonArray
	// late has the key group's latest rejections, all for one reason.
	late        rejectedRows
	outputs     []Output
	outputBytes int
}

// NewShare returns one that runs a configuration of the job's. Call Start or Restore next, and Close in the end.
func (j *Job) NewShare(c *Config, split *engine.Split) *Share {
	return &Share{
		job: j, config: c, split: split, dealers: map[uint64]*engine.Dealer{}, meta: metaPicker{keys: c.Query.MetaKeys()},
		labels: labelsOf(c.Query, false), table: LiveTableOf(c.Query),
	}
}

// Stores is [Storage.Stores].
func (s *Share) Stores() func(key string) bool { return s.config.Storage.Stores }

func (s *Share) groupSink() engine.Sink {
	return engine.Sink{Result: s.addResult, WindowEnd: s.endResults, Reject: s.rejectInGroup}
}

// Start gives the share an empty key group: the one of that number among so many.
func (s *Share) Start(number, groups int) {
	if s.split.HasState() {
		s.adopt(s.split.Start(number, groups, s.groupSink()))
	}
}

// Restore is Start with [engine.Split.Restore].
func (s *Share) Restore(snapshot, changes io.Reader, number, groups int) (isEdited bool, _ error) {
	if !s.split.HasState() {
		return false, nil
	}
	group, isEdited, err := s.split.Restore(snapshot, changes, number, groups, s.groupSink())
	if err == nil {
		s.adopt(group)
	}
	return isEdited, err
}

func (s *Share) adopt(group *engine.KeyGroup) {
	s.Group = group
	s.account.open(s.config.Budget)
	s.limit()
}

// Dealer returns that of a partition. Its rows go through [Share.Push].
func (s *Share) Dealer(partition uint64) *engine.Dealer {
	if s.dealers[partition] == nil {
		sink := engine.Sink{Reject: s.rejectRow}
		if s.Group != nil {
			s.dealers[partition] = s.Group.NewDealer(partition, sink)
		} else {
			sink.Result = s.addResult
			s.dealers[partition] = s.split.NewDealer(sink)
		}
	}
	return s.dealers[partition]
}

// Push takes a partition's next inputs, after which it is to be read from position. await is told of the outage of a
// remote table, and then of nil. If it reports that it will not wait, Push fails, and the share is of no more use.
func (s *Share) Push(partition uint64, inputs []Input, position int64, await func(outage error) bool) error {
	for i := range inputs {
		inputs[i].parse(s.config.Points)
	}
	dealer := s.Dealer(partition)
	for {
		round, err := s.lookUp(inputs, await)
		if err != nil {
			return err
		}
		inputs = inputs[len(round.inputs):]
		s.pushRound(dealer, &round, position-int64(len(inputs)))
		if len(inputs) == 0 {
			return nil
		}
	}
}

func (s *Share) lookUp(inputs []Input, await func(outage error) bool) (lookupRound, error) {
	if len(inputs) == 0 || !s.config.tables().LooksUp() {
		return lookupRound{inputs: inputs}, nil
	}
	for {
		round, _ := lookUp(s.config, &Batch{Inputs: inputs}) // which refuses only for a sender that resends
		if !await(round.outage) || round.outage == nil {
			return round, round.outage
		}
	}
}

// pushRound gives a dealer with no key group one input at a time, since each has an answer of its own.
func (s *Share) pushRound(dealer *engine.Dealer, round *lookupRound, position int64) {
	now := time.Now()
	push := func(position int64) {
		s.rejections = 0
		dealer.Push(engine.Batch{Now: now, Rows: s.rows, Answers: round.answers}, position)
		if s.rejections < len(s.rows) {
			s.job.counters.rejections.noteTaken()
		}
		clear(s.rows)
		s.rows, s.inputOf = s.rows[:0], s.inputOf[:0]
	}
	for i := range round.inputs {
		in := &round.inputs[i]
		s.addRows(in)
		if s.Group == nil {
			push(position - int64(len(round.inputs)-1-i))
			s.answer(in)
		}
	}
	if s.Group != nil {
		push(position)
	}
}

func (s *Share) addRows(in *Input) {
	switch {
	case in.Refusal != nil:
		rows := in.countRows()
		s.refused.refuse(in.Refusal.Reason, rows)
		s.job.counters.noteRejected(*in.Refusal, rows)
		s.rejectInput(in, in.Refusal)
	case in.empty:
		s.refused.In++
		s.refused.Filtered++
	case in.elements == nil:
		s.rows = append(s.rows, engine.Row{Stream: in.Stream, JSON: in.object, Meta: maps.Clone(s.meta.pick(in.Message))})
		s.inputOf = append(s.inputOf, in)
	default:
		in.yieldRows(maps.Clone(s.meta.pick(in.Message)), func(row engine.Row) bool {
			s.rows, s.inputOf = append(s.rows, row), append(s.inputOf, in)
			return true
		})
	}
}

// Add takes an output, which must own its data.
func (s *Share) Add(o Output) {
	const overhead = 256
	s.outputs = append(s.outputs, o)
	s.outputBytes += len(o.Data) + overhead
}

func (s *Share) addResult(result engine.Result) {
	if s.results.rows > 0 && !s.results.hasRoomFor(result.JSON) {
		s.endResults()
	}
	s.results.add(result.JSON)
}

// endResults makes a message of the results of a window, or of a row that was dealt.
func (s *Share) endResults() {
	switch {
	case s.results.rows == 0:
	case s.config.Transforms():
		s.addTransformed(Message{Type: StreamEvent, Metadata: matchedOnly}, false)
	default:
		m := Message{Type: StreamEvent, Outlet: Emitted, Metadata: s.labels, ChangesOf: s.table}
		m.Data, m.Rows = s.results.take()
		s.Add(Output{Message: m})
	}
}

// answer makes a message of an input's results, which has its type and its metadata.
func (s *Share) answer(in *Input) {
	if s.results.rows > 0 {
		m := Message{Type: in.Message.Type, Topic: in.Message.Topic, Metadata: withoutVerdict(in.Message.Metadata, true)}
		m.Metadata[keyMatch] = "true"
		s.addTransformed(m, in.elements != nil)
	}
}

func (s *Share) addTransformed(m Message, isArray bool) {
	m.Outlet = Transformed
	m.Data, m.Rows = s.results.take()
	if m.Rows == 1 && !isArray && !s.config.Query.Unnests() {
		m.Data = m.Data[1 : len(m.Data)-1]
	}
	s.Add(Output{Message: m})
}

// rejectRow hears from a dealer.
func (s *Share) rejectRow(rejection engine.Rejection) {
	if rejection.Index < 0 || rejection.Index >= len(s.inputOf) {
		s.rejectInGroup(rejection)
		return
	}
	s.rejections++
	s.job.counters.noteRejected(rejection, 1)
	in := s.inputOf[rejection.Index]
	if in.elements == nil {
		s.rejectInput(in, &rejection)
		return
	}
	rejected := rejectedRows{first: rejection}
	rejected.rows.add(rejection.Row)
	m := rejected.message(in.Message.Type)
	metadata := withoutVerdict(in.Message.AllMetadata(), true)
	maps.Copy(metadata, m.Metadata)
	m.Metadata = metadata
	s.Add(Output{Message: m})
}

func (s *Share) rejectInput(in *Input, why *engine.Rejection) {
	outcome := Outcome{Outlet: Rejected, Failure: why, rows: in.countRows()}
	m := outcome.Answer(in.Message, s.config.Transforms())
	m.Data = bytes.Clone(m.Data)
	s.Add(Output{Message: m})
}

// rejectInGroup hears of a result, or of a row whose message was read elsewhere.
func (s *Share) rejectInGroup(rejection engine.Rejection) {
	s.job.counters.noteRejected(rejection, 1)
	row := rejection.Row
	if len(row) == 0 {
		row = []byte("{}")
	}
	if rejection.Reason != s.late.first.Reason || !s.late.rows.hasRoomFor(row) {
		s.endRejections()
	}
	if s.late.rows.rows == 0 {
		s.late.first = engine.Rejection{Reason: rejection.Reason, Err: rejection.Err}
	}
	s.late.rows.add(row)
}

func (s *Share) endRejections() {
	if s.late.rows.rows > 0 {
		s.Add(Output{Message: s.late.message(StreamEvent)})
	}
}

// HasOutputs reports whether TakeOutputs would return any.
func (s *Share) HasOutputs() bool { return len(s.outputs)+s.results.rows+s.late.rows.rows > 0 }

// OutputBytes estimates the memory that they take.
func (s *Share) OutputBytes() int { return s.outputBytes }

// TakeOutputs returns those since it was last called, in order.
func (s *Share) TakeOutputs() []Output {
	s.endResults()
	s.endRejections()
	outputs := s.outputs
	s.outputs, s.outputBytes = nil, 0
	return outputs
}
