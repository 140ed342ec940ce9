package stream

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rawjson"
)

// mostOutputBytes bounds the results of one message, which unnest and joins can multiply.
const mostOutputBytes = 2 * engine.MaxMessageBytes

// rejectedRows were rejected for one reason.
type rejectedRows struct {
	first engine.Rejection
	rows  jsonArray
}

func (r *rejectedRows) message(msgType string) Message {
	payload, rows := r.rows.take()
	return rejectedMessage(msgType, payload, rows, r.first)
}

// intake gathers what the engine answers to the rows of one input at a time.
type intake struct {
	counters *counters
	outbox   *outbox
	// transforms is set if the results are the input's answer. alwaysArray makes even a lone one an array.
	transforms, alwaysArray bool
	// isBatch makes want of room fail the whole input, whose answer would otherwise be that of a part.
	isBatch bool
	// countsMatches is set for a query of eKuiper's that joins a table, where what each row gives is one result.
	countsMatches bool

	output jsonArray
	// rowEnds has, under countsMatches, the length of output after each row that has added to it.
	rowEnds []int
	// failure, once set, rejects every row of the input.
	failure  *engine.Rejection
	rejected []rejectedRows
	// failedResult is the input's first result that could not be computed.
	failedResult engine.Rejection
}

func newIntake(p *Program, outbox *outbox, counters *counters) intake {
	isBatch := p.Query.Kind() == engine.KindBatch
	return intake{
		counters: counters, outbox: outbox, transforms: p.Transforms(), alwaysArray: isBatch || p.Query.Unnests(), isBatch: isBatch,
		countsMatches: p.Query.Dialect() == engine.DialectEKuiper && len(p.Query.MultiplyingTables()) > 0 && !p.Query.Unnests() && !isBatch,
	}
}

func (t *intake) sink() engine.Sink {
	return engine.Sink{Result: t.collect, WindowEnd: t.endRow, Reject: t.reject}
}

func (t *intake) endRow() {
	if t.countsMatches {
		t.rowEnds = append(t.rowEnds, t.output.rows)
	}
}

// takeResultEnds returns the value of KeyResultEnds, or "" if at most one row has given results.
func (t *intake) takeResultEnds() string {
	var text []byte
	for _, end := range t.rowEnds {
		if end < t.output.rows {
			text = append(strconv.AppendInt(text, int64(end), 10), ' ')
		}
	}
	t.rowEnds = t.rowEnds[:0]
	return string(bytes.TrimSpace(text))
}

func (t *intake) collect(result engine.Result) {
	switch {
	case t.failed():
	case t.output.sizeWith(result.JSON) > mostOutputBytes:
		t.failure = &engine.Rejection{Reason: engine.ReasonTooLarge, Err: fmt.Errorf("the message's results are larger than the limit of %d MiB", mostOutputBytes>>20)}
	default:
		t.counters.tap.showResult(result.JSON)
		t.output.add(result.JSON)
	}
}

func (t *intake) failed() bool { return t.failure != nil }

func (t *intake) reject(rejection engine.Rejection) {
	if t.isBatch && rejection.Reason == engine.ReasonStateFull && !t.failed() {
		t.failure = &engine.Rejection{Reason: rejection.Reason, Err: rejection.Err}
	}
	if t.failed() {
		return
	}
	t.counters.tap.showRejection(&rejection, rejection.Row)
	if rejection.Index < 0 {
		if t.transforms && t.failedResult.Err == nil {
			t.failedResult = engine.Rejection{Reason: rejection.Reason, Err: rejection.Err}
		}
		t.rejectResult(rejection)
		return
	}
	at := slices.IndexFunc(t.rejected, func(r rejectedRows) bool { return r.first.Reason == rejection.Reason })
	if at < 0 {
		at = len(t.rejected)
		t.rejected = append(t.rejected, rejectedRows{first: rejection})
	}
	t.rejected[at].rows.add(rejection.Row)
}

// rejectResult touches nothing of the input under way, for there may be none.
func (t *intake) rejectResult(rejection engine.Rejection) {
	t.counters.Note("results rejected as "+string(rejection.Reason), 1, rejection.Err)
	rejected := rejectedRows{first: rejection}
	rejected.rows.add(rejection.Row)
	t.outbox.add(queued{Message: rejected.message(StreamEvent), ofResults: true})
}

// finish ends an input of so many rows, and so many used. The rejected rows of one that was partly taken go to the outbox.
func (t *intake) finish(in *Input, rows int, used int64, outcome *Outcome) {
	outcome.isArray, outcome.rows = in.elements != nil, rows
	if len(t.rowEnds) > 0 {
		outcome.resultEnds = t.takeResultEnds()
	}
	output, rejected, failedResult := t.output, t.rejected, t.failedResult
	if t.failed() {
		t.counters.tap.showRejection(t.failure, in.Message.Data)
		rejected = []rejectedRows{{*t.failure, jsonArray{rows: rows}}}
	}
	t.output, t.failure, t.rejected, t.failedResult = jsonArray{}, nil, nil, engine.Rejection{}
	if len(rejected) == 1 && rejected[0].first.Reason == engine.ReasonMalformed && rawjson.IsBare(in.Message.Data) {
		rejected[0].first.Err = fmt.Errorf(`%w; to read a bare number, boolean or word, put x/streamDecode with "format": "value" before this node`, rejected[0].first.Err)
	}
	for _, r := range rejected {
		outcome.rejected += r.rows.rows
		t.counters.noteRejected(r.first, r.rows.rows)
	}
	switch {
	case len(rejected) == 1 && outcome.rejected == rows:
		outcome.Outlet, outcome.Failure = Rejected, &rejected[0].first
	case len(rejected) > 1 && outcome.rejected == rows:
		outcome.Outlet, outcome.Failure = Rejected, &engine.Rejection{Reason: rejected[0].first.Reason, Err: withReasons(nil, rejected)}
	case output.rows == 0 && failedResult.Err != nil: // which is not the same as having no result
		outcome.Outlet, outcome.Failure = Rejected, &engine.Rejection{Reason: failedResult.Reason, Err: withReasons(failedResult.Err, rejected)}
	default:
		t.queueRejected(in.Message, rejected)
		t.counters.rejections.noteTaken()
		outcome.matched = int(used)
		t.answer(output, outcome)
	}
}

func (t *intake) queueRejected(input *Message, rejected []rejectedRows) {
	for i := range rejected {
		t.outbox.add(queued{Message: rejected[i].message(input.Type), private: withoutVerdict(input.AllMetadata(), t.transforms)})
	}
}

func (t *intake) answer(output jsonArray, outcome *Outcome) {
	switch {
	case !t.transforms:
		outcome.Outlet = Taken
	case output.rows == 0:
		outcome.Outlet = Filtered
	case output.rows == 1 && !outcome.isArray && !t.alwaysArray:
		outcome.Outlet, outcome.Output, outcome.results = Transformed, output.open[1:], 1
	default:
		outcome.Outlet = Transformed
		outcome.Output, outcome.results = output.take()
	}
}

// withReasons adds to err, which may be nil, each reason with its count and its first cause.
func withReasons(err error, rejected []rejectedRows) error {
	for _, r := range rejected {
		next := fmt.Errorf("%d rejected as %w", r.rows.rows, r.first)
		if err != nil {
			next = fmt.Errorf("%w; %w", err, next)
		}
		err = next
	}
	return err
}
