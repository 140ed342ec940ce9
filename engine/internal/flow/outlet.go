package flow

import (
	"fmt"

	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/value"
)

// Outlet is the next operator, as seen by one that makes rows of its own.
// No input row can answer for those, so a rejected one is reported, in Layout.
type Outlet struct {
	Operator
	Ctx    *Context
	Layout *Layout
}

// Emit passes on a row that state gave.
func (o Outlet) Emit(row *Row) {
	mark := o.Ctx.Env.Arena.Mark()
	if rejection := o.Row(row).Rejection; rejection != nil {
		o.Report(row, rejection)
	}
	o.Ctx.Env.Arena.Release(mark)
}

// Report rejects a row that state gave.
func (o Outlet) Report(row *Row, rejection *Rejection) {
	o.Ctx.RejectResult(rejection, o.describe(row))
}

func (o Outlet) describe(row *Row) []byte { return o.Layout.Append(nil, &o.Ctx.Env.JSON, row.Values) }

// Fanout accounts for an input row that becomes several. If any part is used,
// so is the row, and the parts that failed are reported one by one.
// If none is, nothing has changed, and the first failure rejects the row.
type Fanout struct {
	Outlet
	// verdict is Used or Deferred once a part has been.
	verdict Verdict
	failed  []failedPart
}

type failedPart struct {
	rejection *Rejection
	json      []byte
}

// Send passes on one part.
func (f *Fanout) Send(part *Row) {
	if f.verdict == Deferred { // all the parts will come again
		return
	}
	mark := f.Ctx.Env.Arena.Mark()
	outcome := f.Row(part)
	switch outcome.Verdict {
	case Used:
		f.verdict = Used
		f.Ctx.MayDefer = false // or this part would be taken twice
	case Deferred:
		f.verdict = Deferred
	case Filtered, Rejected:
	}
	if outcome.Rejection != nil {
		f.Fail(part, outcome.Rejection)
	}
	f.Ctx.Env.Arena.Release(mark)
}

// Fail notes a part that could not go on.
func (f *Fanout) Fail(part *Row, rejection *Rejection) {
	f.failed = append(f.failed, failedPart{rejection, f.describe(part)})
}

// Finish returns what became of the row, and makes ready for the next.
func (f *Fanout) Finish() Outcome {
	verdict, failed := f.verdict, f.failed
	f.verdict, f.failed = Filtered, nil
	switch {
	case verdict == Used:
		for _, part := range failed {
			f.Ctx.RejectResult(part.rejection, part.json)
		}
	case verdict == Filtered && len(failed) > 0:
		return Decline(failed[0].rejection)
	}
	return Outcome{Verdict: verdict}
}

const (
	// mostRepeatedBytes stops SELECT *, unnest(a) from turning one message into terabytes.
	mostRepeatedBytes = 16 * value.MaxBytes
	// mostElements is as many as one array can have. Only one UNNEST after another, which multiplies rows, can pass it.
	mostElements = value.MaxBytes / len("0,")
)

// Each sends part once for each element of array, after place has put that element, and its position from 1, into it.
func (f *Fanout) Each(array value.Value, part *Row, place func(element value.Value, position int64)) Outcome {
	if array.IsNull() {
		return Decline(nil)
	}
	if array.Kind() != value.KindArray {
		return Decline(Reject(Function, fmt.Errorf("unnest: %s is not an array", array.Describe())))
	}
	arena, repeated := &f.Ctx.Env.Arena, int64(0)
	for _, v := range part.Values {
		repeated += int64(v.Size())
	}
	if repeated*int64(array.Size()) > mostRepeatedBytes && repeated*int64(jsonrow.Length(array, arena)) > mostRepeatedBytes {
		return Decline(Reject(TooLarge, fmt.Errorf("unnest would repeat the other columns past the limit of %d MiB", mostRepeatedBytes>>20)))
	}
	position, elements, outermost := int64(1), jsonrow.Open(array, arena), f.Ctx.elements == 0
	for ; f.Ctx.elements <= mostElements && elements.More(); position++ {
		f.Ctx.elements++
		place(elements.Value(), position)
		f.Send(part)
	}
	if outermost {
		if f.Ctx.elements > mostElements {
			f.Fail(part, Reject(TooLarge, fmt.Errorf("unnest stopped at the limit of %d elements for one row", mostElements)))
		}
		f.Ctx.elements = 0
	}
	return f.Finish()
}
