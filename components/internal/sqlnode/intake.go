package sqlnode

import (
	"fmt"
	"slices"

	"github.com/weirsql/weir/engine"
)

// mostOutputBytes bounds the results of one message, which unnest and joins can multiply.
const mostOutputBytes = 2 * engine.MaxMessageBytes

// Outcome is what became of one message's rows.
type Outcome struct {
	// IsArray is set when the message was read row by row.
	IsArray        bool
	Rows, Rejected int
	// A row or batch query gave Results, from Matched of the rows. Output is their JSON.
	Results, Matched int
	Output           []byte

	failure *engine.Rejection // when no row was taken, or every result failed
}

// rejectedRows were rejected for one reason.
type rejectedRows struct {
	first engine.Rejection
	rows  jsonArray
}

func (r *rejectedRows) delivery(msgType string) *delivery {
	payload, rows := r.rows.take()
	return &delivery{payload: payload, rows: rows, cause: r.first.Err, reason: r.first.Reason, msgType: msgType}
}

// intake gathers what the engine answers to the rows of one message at a time.
type intake struct {
	ledger *ledger
	outbox *outbox
	// isBatch makes want of room fail the whole message, whose answer would otherwise be that of a part.
	isBatch bool

	output jsonArray
	// failure, once set, rejects every row of the message.
	failure  *engine.Rejection
	rejected []rejectedRows
	// failedResult is the message's first result that could not be computed.
	failedResult engine.Rejection
}

func (t *intake) sink() engine.Sink { return engine.Sink{Result: t.collect, Reject: t.reject} }

func (t *intake) collect(result engine.Result) {
	switch {
	case t.failed():
	case t.output.sizeWith(result.JSON) > mostOutputBytes:
		t.failure = &engine.Rejection{Reason: engine.ReasonTooLarge, Err: fmt.Errorf("the message's results are larger than the limit of %d MiB", mostOutputBytes>>20)}
	default:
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
	if rejection.Index < 0 {
		if t.failedResult.Err == nil {
			t.failedResult = engine.Rejection{Reason: rejection.Reason, Err: rejection.Err}
		}
		t.rejectResult(rejection)
		return
	}
	at := slices.IndexFunc(t.rejected, func(r rejectedRows) bool { return r.first.Reason == rejection.Reason })
	if at < 0 {
		at, t.rejected = len(t.rejected), append(t.rejected, rejectedRows{first: rejection})
	}
	t.rejected[at].rows.add(rejection.Row)
}

// rejectResult touches nothing of the message under way, for there may be none.
func (t *intake) rejectResult(rejection engine.Rejection) {
	t.ledger.note("results rejected as "+string(rejection.Reason), 1, rejection.Err)
	rejected := rejectedRows{first: rejection}
	rejected.rows.add(rejection.Row)
	d := rejected.delivery(StreamEvent)
	d.ofResults = true
	t.outbox.add(d)
}

// settle ends a message of so many rows, and so many used. It sends on the rejected rows of one that was partly taken.
func (t *intake) settle(in *input, rows int, used int64) Outcome {
	outcome := Outcome{IsArray: in.elements != nil, Rows: rows}
	output, rejected, failedResult := t.output, t.rejected, t.failedResult
	if t.failed() {
		rejected = []rejectedRows{{*t.failure, jsonArray{rows: outcome.Rows}}}
	}
	t.output, t.failure, t.rejected, t.failedResult = jsonArray{}, nil, nil, engine.Rejection{}

	for _, r := range rejected {
		outcome.Rejected += r.rows.rows
		t.ledger.noteRejected(r.first, r.rows.rows)
	}
	if len(rejected) > 0 && outcome.Rejected == outcome.Rows {
		outcome.failure = &rejected[0].first
		if len(rejected) > 1 {
			outcome.failure = &engine.Rejection{Reason: rejected[0].first.Reason, Err: withReasons(nil, rejected)}
		}
		return outcome
	}
	if output.rows == 0 && failedResult.Err != nil { // which is not the same as having no result
		outcome.failure = &engine.Rejection{Reason: failedResult.Reason, Err: withReasons(failedResult.Err, rejected)}
		return outcome
	}
	for i := range rejected {
		d := rejected[i].delivery(in.msgType)
		if in.metadata != nil {
			d.metadata = in.metadata.Copy()
		}
		t.outbox.add(d)
	}
	if outcome.Matched = int(used); output.rows > 0 {
		outcome.Output, outcome.Results = output.take()
	}
	return outcome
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
