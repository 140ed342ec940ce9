// Package flow defines how operators connect, and holds those that work on single rows.
package flow

import (
	"math"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// Times are nanoseconds since the epoch. These two lie outside the times that a row can have.
const (
	Dawn  = math.MinInt64
	Never = math.MaxInt64
)

// Row is lent to an operator for the length of one call.
type Row struct {
	Time   int64
	Values []value.Value
}

// Operator takes rows and signals, and passes rows and signals to the next one.
type Operator interface {
	// Row takes a row. Results that the row itself causes go out during the call.
	Row(*Row) Outcome
	Signal(Signal)
	// Due returns the watermark at which this operator, or one after it, may next have work, or Never.
	Due() int64
}

// Stateful is an operator that remembers something between rows.
type Stateful interface {
	Transfer(*state.Archive)
}

// Heir is an operator that can take over the state of one of the query before an edit. The pipeline has no work left
// then, and an empty budget, to which Inherit charges all that it takes. The former operator is not used again.
type Heir interface {
	Inherit(former Operator, sources typed.Sources)
}

// Covered is an operator whose rows may lack the parts that an edit has added.
type Covered interface {
	// AddIncomplete adds those parts to a set.
	AddIncomplete(set map[*typed.Part]bool)
}

// Stepper is an operator to which a signal can give any amount of work. It
// only notes the signal, and does the work in steps, between which the
// pipeline can pause. No row arrives while an operator has steps left.
type Stepper interface {
	// Step passes on at most one row, and returns false if it had nothing to do.
	Step() bool
}

// Clocked is an operator that measures silence for itself. Its methods are those of Clock.
type Clocked interface {
	Tick(now int64)
	Skip(now int64)
	Settle()
	// Deadline returns the clock reading at which it next has work, or Never.
	Deadline() int64
}

// Evictor is an operator that gives up its least recently used state when the budget is exceeded.
type Evictor interface {
	// LastUse returns the Context.Sequence at which that state was last used, or Never if there is none.
	LastUse() int64
	Evict()
}

// SignalKind tells signals apart.
type SignalKind uint8

const (
	// Watermark says that time has reached Signal.Time.
	Watermark SignalKind = iota
	// WindowEnd follows the last result of one window.
	WindowEnd
	// Flush asks for every result that is waiting for time to pass.
	Flush
	// Loss says that rows from Signal.From to Signal.Time may be missing, for want of room.
	// The operator that loses them sends it, before the watermark that would close their windows.
	Loss
	// Resume takes the watermark back to Signal.Time, because a stream that was presumed idle has spoken. What was closed stays closed.
	Resume
	// Rewind says that arrival time has stepped back to Signal.Time, because the clock was wrong. A watermark follows.
	Rewind
	// Gap says that the pipeline was not listening from Signal.From to Signal.Time, on arrival time. It is sent again as it grows.
	Gap
)

// Signal travels between rows.
type Signal struct {
	Kind       SignalKind
	From, Time int64
	// Lead is how far a Watermark would be ahead of Time without the default grace. Early results go by that.
	Lead int64
	// Group is set in a Loss of the results of one group of a window. It is lent, as a row is.
	Group *Group
}

// Reason is the short cause of a rejection.
type Reason string

// The reasons, which package engine documents.
const (
	Malformed     Reason = "malformed"
	TooLarge      Reason = "too_large"
	NoTimestamp   Reason = "no_timestamp"
	Late          Reason = "late"
	Future        Reason = "future"
	Function      Reason = "function"
	UnknownStream Reason = "unknown_stream"
	Lookup        Reason = "lookup"
	StateFull     Reason = "state_full"
	Interrupted   Reason = "interrupted"
)

// Rejection says why a row was not taken.
type Rejection struct {
	Reason Reason
	Err    error
	// Own is set where nothing that an analytic function gave can be the cause, so that the function need not take the row.
	Own bool
}

// Reject returns a rejection, or nil when err is nil.
func Reject(reason Reason, err error) *Rejection {
	if err == nil {
		return nil
	}
	return &Rejection{Reason: reason, Err: err}
}

// TooLate returns the rejection of a row for the time that its stream gave it.
func TooLate(err error) *Rejection { return &Rejection{Late, err, true} }

// Guard is a bound that ends work or drops state, where no one row can be rejected for it.
type Guard int

// The guards, which package engine documents.
const (
	EvictedKey Guard = iota
	PastWithin
	LongMatch
	CrowdedPartition
	StuckSkip
	LongGap
	GuardCount
)

// Context is what the operators of one pipeline share.
type Context struct {
	Env    eval.Env
	Budget state.Budget
	// Evictable counts the state of Evictors. It shares the limits of Budget, and gives way to it.
	Evictable state.Budget
	// Clocks are those of the inputs, and of the operators that date rows afresh.
	Clocks []*Clock
	Source Source
	// TimeLimit is how much of the time of the input row under way counts for other rows, or Never.
	TimeLimit int64
	// Redated is set when the input row under way has moved a watermark other than its stream's.
	Redated bool
	// Skipped is how far arrival time is ahead of the time spent listening, and Rewound the sum of its steps back.
	Skipped, Rewound int64
	// Mover describes the row that has moved the watermark, for the message about a late one. It returns "" if that is not known.
	Mover func() string
	// JoinKeys and JoinRows limit each side of each stream join; 0 is no limit.
	JoinKeys, JoinRows int
	// Sequence numbers the rows that Evictors store.
	Sequence int64
	// Unfinished counts the rows of counting and global windows that never fired.
	Unfinished int64
	// Expired counts the keys that STATETTL forgot.
	Expired int64
	// Guards counts how often each has cut something short.
	Guards [GuardCount]int64
	// Answered holds, for the length of a push, the answers to each join with a remote table.
	Answered []Answered
	// Stopping is set during a partial flush, in which the input has not ended but was cut off.
	// An operator then gives nothing that only later rows could confirm, unless it marks that as partial.
	Stopping bool
	// Interrupted is set once that flush has rejected a result, which later operators therefore lack.
	Interrupted bool
	// MayDefer holds while the operator that takes the input row may answer Deferred.
	MayDefer bool
	// MayRetry holds while a refusal of the input row under way is not final, since the windows that the row closes may make room.
	MayRetry    bool
	refusals    []refusal
	refusedKeys []byte
	// SplitsRows is set where an input row can become several, so that one part may be refused and another used.
	SplitsRows bool
	// LongestSlide is the longest time from one firing of a window to the next.
	LongestSlide int64
	// Followers holds, by a window's ID, the window that reads its results.
	Followers map[int]Follower
	unknowns
	Verdicts
	// HasBegun is set from the first row or flush.
	HasBegun bool
	// Editing is set during the partial flush that comes before an edit.
	Editing bool
	// elements counts those that the row under way has been unnested into.
	elements int

	// Trace is nil unless the pipeline is being recorded.
	Trace *Trace

	// Emit takes the JSON of a result, and EndWindow the end of a window's results.
	Emit      func(result []byte)
	EndWindow func()
	// RejectResult takes a row that state gave, or a part of one, that could not go on, and JSON that identifies it.
	RejectResult func(rejection *Rejection, group []byte)
}

// Interrupt returns the rejection of a result that a partial flush leaves undecided.
func (c *Context) Interrupt(err error) *Rejection {
	c.Interrupted = true
	return Reject(Interrupted, err)
}

// Failed returns the rejection for an error in the expressions evaluated since the last call.
func (c *Context) Failed() *Rejection {
	if !c.Env.HasFailed() {
		return nil
	}
	return c.failure()
}

func (c *Context) failure() *Rejection {
	own := c.Env.ErrIsOwn()
	return &Rejection{Function, c.Env.TakeErr(), own}
}
