package engine

import (
	"encoding/json"
	"errors"
	"iter"
	"time"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/live"
	"github.com/weirsql/weir/engine/internal/value"
)

// MaxMessageBytes is the size of the largest message, and so of the largest row.
const MaxMessageBytes = value.MaxBytes

// Row is one input row: Map if that is not nil, or else Record, or else the JSON of an object.
// The engine reads it during the call only, and copies what it keeps.
type Row struct {
	// Stream names the row's stream. A query of one stream takes any name that is not a table's.
	Stream string
	JSON   []byte
	// Map holds what encoding/json can write. A time.Time is a timestamp.
	Map    map[string]any
	Record *Record
	// Meta is what meta(key) reads. Only the keys of [Query.MetaKeys] matter.
	Meta map[string]string
	// Partition is 0, or names the one of its source's partitions that the row is from. See [SourceState].
	Partition uint64

	// prepared is set by [Preparer.Prepare].
	prepared *preparedRow
}

// Batch is rows that arrive together, with one reading of the clock.
type Batch struct {
	Now  time.Time
	Rows []Row
	// Answers are those that [Query.LookUp] gave for these rows, or for more that include them.
	Answers Answers
}

// SplitArray returns the rows of a message that is a JSON array, which borrow
// from it. For any other message it returns nil: push that as one Row.
// An array that is not valid JSON, or is past a limit, gives a [Rejection].
func SplitArray(message []byte) (iter.Seq[Row], error) {
	elements, isArray, err := jsonrow.Split(message)
	if err != nil {
		return nil, Rejection{Reason: Reason(unreadable(err).Reason), Err: err, Row: message}
	}
	if !isArray {
		return nil, nil
	}
	return rowsOf(elements), nil
}

// NormalizeJSON checks that a message is JSON as the engine reads it, where a bare NaN or Infinity
// is NULL. It returns the message with null in their place, or the message itself if it has none.
// Any other fault, or a message past a limit, gives a [Rejection].
func NormalizeJSON(message []byte) ([]byte, error) {
	normal, err := jsonrow.Normalize(message)
	if err != nil {
		return nil, Rejection{Reason: Reason(unreadable(err).Reason), Err: err, Row: message}
	}
	return normal, nil
}

func rowsOf(elements jsonrow.Elements) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for element := range elements.All {
			if !yield(Row{JSON: element}) {
				return
			}
		}
	}
}

func unreadable(err error) *flow.Rejection {
	if errors.Is(err, jsonrow.ErrTooLarge) || errors.Is(err, jsonrow.ErrTooDeep) {
		return flow.Reject(flow.TooLarge, err)
	}
	return flow.Reject(flow.Malformed, err)
}

// OpColumn is the column that a query which ends in EMIT CHANGES adds to each result. OpUpsert and OpDelete are its values.
const (
	OpColumn = live.OpColumn
	OpUpsert = live.Upsert
	OpDelete = live.Delete
)

// Result is one output row.
type Result struct {
	// JSON is one object, with the columns in SELECT order. The engine reuses
	// these bytes once the sink returns: copy or decode what you keep.
	JSON []byte
	// Flushed is set when a flush closed the window before its time.
	Flushed bool
}

// Decode stores the result in the struct or map that into points to, as [json.Unmarshal] does.
func (r Result) Decode(into any) error { return json.Unmarshal(r.JSON, into) }

// String returns a copy of the JSON.
func (r Result) String() string { return string(r.JSON) }

// Reason is the short cause of a Rejection. Later releases may add others.
type Reason string

const (
	// ReasonMalformed is a row that is not a JSON object in UTF-8.
	ReasonMalformed = Reason(flow.Malformed)
	// ReasonTooLarge is a row past the limit on size or nesting.
	ReasonTooLarge = Reason(flow.TooLarge)
	// ReasonNoTimestamp is a row whose TIMESTAMP field is missing or holds no time.
	ReasonNoTimestamp = Reason(flow.NoTimestamp)
	// ReasonLate is a row whose windows are all closed, or that is older than its join or its partition allows.
	ReasonLate = Reason(flow.Late)
	// ReasonFuture is a row further ahead of the clock than MAXFUTURE.
	ReasonFuture = Reason(flow.Future)
	// ReasonFunction is a row or result for which a function returned an error or panicked.
	ReasonFunction = Reason(flow.Function)
	// ReasonUnknownStream is a row of a stream that the query does not read.
	ReasonUnknownStream = Reason(flow.UnknownStream)
	// ReasonLookup is a row for which a remote table gave no answer, a TableSource panicked, or either gave a row that cannot be read.
	ReasonLookup = Reason(flow.Lookup)
	// ReasonStateFull is a row that needs more state than the Limits allow, the result of a
	// group that has lost such a row, or an outer row of a join whose result is unknown because a row was evicted.
	ReasonStateFull = Reason(flow.StateFull)
	// ReasonInterrupted is a result that was still undecided at [Pipeline.FlushPartial],
	// such as an outer row of a join that waited for its match.
	ReasonInterrupted = Reason(flow.Interrupted)
)

// Rejection is a row that was not taken, or a result of rows that were which could not go on.
// A rejected row changes no state, except that ReasonStateFull still moves the watermark, and marks its groups as incomplete.
type Rejection struct {
	Reason Reason
	Err    error
	// Row is the row as it was pushed, which may not be valid JSON, or else a result's
	// window and keys, or a joined row's columns. It is borrowed, as [Result.JSON] is.
	Row []byte
	// Index is the row's position in its batch, or -1 for a result.
	Index int
}

func (r Rejection) Error() string { return string(r.Reason) + ": " + r.Err.Error() }

// Unwrap returns Err.
func (r Rejection) Unwrap() error { return r.Err }

// Sink receives what a pipeline gives, during the call that causes it. Any
// field may be nil. Its functions must not call the pipeline or its Runner.
type Sink struct {
	Result func(Result)
	// WindowEnd follows the last result of each window that had any. Results of
	// no window have it once the row, or the step in time, that caused them is done.
	WindowEnd func()
	Reject    func(Rejection)
	// Full pauses the pipeline while it returns true. It is asked between input
	// rows and between the groups of a firing window; what one row causes is not split.
	Full func() bool
}
