package stream

import (
	"maps"
	"strconv"

	"github.com/weirsql/weir/engine"
)

// The metadata in which a stage says what became of a message.
const (
	KeyReason        = "reason"
	KeyRejectedCount = "rejectedCount"
	// A transform's alone.
	keyMatch            = "match"
	keyOriginalCount    = "originalCount"
	keyTransformedCount = "transformedCount"
	keyFailedCount      = "failedCount"
	// KeyResultEnds says where an array of rows is several results: after so many rows each, as in "2 3".
	KeyResultEnds = "resultEnds"
)

var verdictKeys = []string{KeyReason, KeyRejectedCount, keyMatch, keyOriginalCount, keyTransformedCount, keyFailedCount, KeyResultEnds}

// VerdictKeys returns the keys that a stage removes from its input, since an earlier stage's values would pass for its own.
func VerdictKeys(transforms bool) []string {
	if transforms {
		return verdictKeys
	}
	return verdictKeys[:2]
}

// Outcome is what became of one input.
type Outcome struct {
	// Outlet is NoOutlet for a repeat, of which nothing more comes.
	Outlet Outlet
	// Failure says why the outlet is Rejected.
	Failure *engine.Rejection
	// Output is the result, if the outlet is Transformed.
	Output []byte
	// ID and Position are those of the answer.
	ID       ResultID
	Position Position

	// isArray is set when the input was read row by row.
	isArray        bool
	rows, rejected int
	// A transform gave results from so many matched rows.
	results, matched int
	resultEnds       string
	// receipt is the number of the copy that the job keeps of the answer, or 0.
	receipt int64
	// charge is how many bytes of the memory budget the answer takes until it is settled.
	charge int
}

// NotNow reports whether the input was not taken for a reason that will pass. Its sender should send it again.
func (o *Outcome) NotNow() bool { return o.Failure != nil && IsNotNow(o.Failure.Err) }

// NeedsSettling reports whether [Job.Settle] must hear of the answer.
func (o *Outcome) NeedsSettling() bool { return o.receipt != 0 || o.charge != 0 }

// Rows is how many the answer holds.
func (o *Outcome) Rows() int {
	if o.Outlet == Transformed {
		return o.results
	}
	return o.rows
}

// Annotate gives put the metadata that the answer gains.
func (o *Outcome) Annotate(transforms bool, put func(key, value string)) {
	if o.Failure != nil {
		put(KeyReason, string(o.Failure.Reason))
	}
	if o.isArray && o.rejected > 0 {
		put(KeyRejectedCount, strconv.Itoa(o.rejected))
	}
	if !transforms {
		return
	}
	put(keyMatch, strconv.FormatBool(o.results > 0))
	if o.isArray {
		put(keyOriginalCount, strconv.Itoa(o.rows))
		put(keyTransformedCount, strconv.Itoa(o.results))
		put(keyFailedCount, strconv.Itoa(o.rows-o.matched))
	}
	if o.results > 0 && o.resultEnds != "" {
		put(KeyResultEnds, o.resultEnds)
	}
}

// Answer returns the message that leaves the job for an input. It borrows the input's data unless the outlet is Transformed.
func (o *Outcome) Answer(input *Message, transforms bool) Message {
	answer := *input
	answer.Outlet, answer.Rows, answer.Position = o.Outlet, o.Rows(), o.Position
	answer.Cause, answer.Callers, answer.ChangesOf = nil, nil, nil
	answer.Metadata = o.annotated(input.Metadata, transforms)
	if o.ID.Epoch != "" {
		answer.ID = o.ID
	}
	switch o.Outlet {
	case Transformed:
		answer.Data, answer.DataType = o.Output, ""
	case Rejected:
		answer.Cause = o.Failure.Err
	default:
	}
	return answer
}

var matchedOnly = map[string]string{keyMatch: "true"}

// annotated makes a new map only where it must.
func (o *Outcome) annotated(metadata map[string]string, transforms bool) map[string]string {
	if o.Outlet == Transformed && !o.isArray && (len(metadata) == 0 || len(metadata) == 1 && metadata[keyMatch] != "") {
		return matchedOnly
	}
	if o.Outlet == Taken && o.rejected == 0 && len(metadata) == 0 {
		return nil
	}
	annotated := withoutVerdict(metadata, transforms)
	o.Annotate(transforms, func(key, value string) { annotated[key] = value })
	return annotated
}

// withoutVerdict returns a copy of the metadata.
func withoutVerdict(metadata map[string]string, transforms bool) map[string]string {
	copied := make(map[string]string, len(metadata)+1)
	maps.Copy(copied, metadata)
	for _, key := range VerdictKeys(transforms) {
		delete(copied, key)
	}
	return copied
}
