package trial

import (
	"errors"
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/host/internal/fields"
	"github.com/weirsql/weir/internal/adhoc"
)

// run is one trial under way.
type run struct {
	*Request
	query *engine.Query
	input *input
	// recorder is nil unless a timeline is wanted. It is otherwise the same pipeline.
	pipeline *engine.Pipeline
	recorder *engine.Recorder
	// final is nil unless the results are a live table as it ends.
	final *adhoc.FinalTable

	now time.Time
	// rows are the steps so far that had one.
	rows   []*step
	fields fields.List
	output output
}

// Run tries a query. Call it within [Queue.Do].
func Run(guard *Guard, request *Request) (*Outcome, error) {
	query, err := request.Compile(guard)
	if err != nil {
		return nil, err
	}
	in, err := readInput(guard, request, query)
	if err != nil {
		return nil, err
	}
	r := &run{Request: request, query: query, input: in, output: newOutput()}
	r.start()
	guard.stateBytes = r.pipeline.StateBytes
	if err := r.play(); err != nil {
		return nil, err
	}
	return r.outcome(), nil
}

func (r *run) start() {
	sink := engine.Sink{Result: r.takeResult, Reject: r.takeRejection}
	if r.Timeline {
		r.recorder = r.query.Record(sink, engine.Limits{})
		r.pipeline = r.recorder.Pipeline
	} else {
		r.pipeline = r.query.Start(sink, engine.Limits{})
	}
	if r.Final {
		r.final = adhoc.NewFinalTable(r.query, r.output.addResult)
	}
	switch steps := r.input.steps; {
	case !r.Start.IsZero():
		r.now = r.Start
	case len(steps) > 0 && !steps[0].At.IsZero():
		r.now = steps[0].At
	default:
		r.now = time.Now()
	}
}

func (r *run) takeResult(result engine.Result) {
	if r.final != nil {
		r.final.Take(result.JSON)
	} else {
		r.output.addResult(result.JSON)
	}
}

func (r *run) takeRejection(rejection engine.Rejection) {
	if rejection.Index >= 0 {
		rejection.Index = len(r.rows) - 1
		if s := r.rows[rejection.Index]; s.fault != nil {
			rejection = engine.Rejection{Reason: adhoc.ReasonOf(s.fault), Err: s.fault, Row: s.Row, Index: rejection.Index}
		}
	}
	r.output.addRejection(rejection)
}

var errClock = errors.New("the clock must stay within the years 1678 to 2262")

func (r *run) play() error {
	// Rows that come all at once are a backlog, as those of a file are to `weir query`.
	hasSteps := isGiven(r.Steps)
	if !r.moveClock(r.now) {
		return errClock
	}
	r.pipeline.SetSourceState(r.now, engine.SourceState{CatchingUp: !hasSteps && r.input.interval == 0})
	for i := range r.input.steps {
		s := &r.input.steps[i]
		if s.At.After(r.now) && !r.moveClock(s.At) || s.wait > 0 && !r.moveClock(r.now.Add(s.wait)) {
			return errClock
		}
		if s.hasRow() {
			r.push(s)
		}
		if s.Flush {
			r.flush()
		}
	}
	if !hasSteps {
		r.pipeline.SetSourceState(r.now, engine.SourceState{})
		r.pipeline.Settle(r.now)
	}
	if r.Flush == nil || *r.Flush {
		r.flush()
	}
	r.final.Finish(r.pipeline)
	return nil
}

// moveClock reports whether the engine can hold the time.
func (r *run) moveClock(to time.Time) bool {
	if !time.Unix(0, to.UnixNano()).Equal(to) {
		return false
	}
	r.now = to
	r.pipeline.Advance(to)
	return true
}

func (r *run) push(s *step) {
	r.rows = append(r.rows, s)
	row := engine.Row{Stream: s.Stream, Meta: s.Meta}
	if s.fault == nil { // or else the engine rejects it for having no text
		row.JSON = s.Row
	}
	s.Stream = r.query.StreamOf(row)
	r.fields.Add(s.Stream, row.JSON)
	if r.recorder != nil {
		r.recorder.Take(r.now, row)
	} else {
		r.pipeline.Push(engine.Batch{Now: r.now, Rows: []engine.Row{row}})
	}
}

func (r *run) flush() {
	if r.recorder != nil {
		r.recorder.Flush(r.now)
	} else {
		r.pipeline.Flush(r.now)
	}
}
