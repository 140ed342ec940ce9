package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/weirsql/weir/engine/internal/flow"
)

// Recorder is a pipeline that notes what its operators do with each row. It keeps
// something of every row, so it is for trials. Give it rows with Take, and do not pause, edit or save it.
type Recorder struct {
	*Pipeline
	trace   *flow.Trace
	rows    []TimelineRow
	results []recordedResult
}

type recordedResult struct {
	after  int
	window *flow.TracedWindow
}

// Timeline is what a [Recorder] has noted. Rows are numbered from 0, in order of arrival.
type Timeline struct {
	// OnEventTime is set if the rows brought their own time.
	OnEventTime bool
	Rows        []TimelineRow
	Windows     []TimelineWindow
	Results     []TimelineResult
}

// TimelineRow is what became of one row.
type TimelineRow struct {
	// Time is zero if the row has none. Watermark is as it stood after the row, or zero. Under WATERMARK = 'per_key' it is the key's.
	Time, Watermark time.Time
	// Used and Rejected are as [Stats] counts the row. One that is neither was filtered.
	Used     bool
	Rejected Reason
	// Matched is set if it has been part of a joined pair, or of a pattern's match.
	Matched bool
	// Key spells its group, its partition or its key in a join.
	Key string
	// Windows has the place in [Timeline.Windows] of each window that it went into.
	Windows []int
}

// TimelineWindow is a window that has had a row or given a result.
// A counting or global one reaches from the earliest time of its rows to the latest.
type TimelineWindow struct {
	Start, End time.Time
	// Key is set, with HasKey, where each key has windows of its own.
	Key    string
	HasKey bool
	// FiredAfter is the last row that had arrived when it first fired, if it has Fired. Flushed is set if a flush made it fire.
	FiredAfter     int
	Fired, Flushed bool
}

// TimelineResult says when a result came.
type TimelineResult struct {
	// After is the last row that had arrived, and Window the place of the window that gave the result. Either is -1 for none.
	After, Window int
}

// Record is Start for a pipeline that has a timeline.
func (q *Query) Record(sink Sink, limits Limits) *Recorder {
	r := &Recorder{trace: flow.NewTrace()}
	noting := sink
	noting.Result = func(result Result) {
		r.results = append(r.results, recordedResult{len(r.rows) - 1, r.trace.ResultOf})
		if sink.Result != nil {
			sink.Result(result)
		}
	}
	noting.Reject = func(rejection Rejection) {
		if rejection.Index >= 0 {
			r.rows[len(r.rows)-1].Rejected = rejection.Reason
		}
		if sink.Reject != nil {
			sink.Reject(rejection)
		}
	}
	r.Pipeline = q.Start(noting, limits)
	r.ctx.Trace = r.trace
	for _, in := range r.inputs {
		if in.Rows == nil { // those of VALUES are no input
			in.head = tracedInput{in.head, r.trace}
		}
	}
	return r
}

// tracedInput tells the trace that the row under way is the latest input row.
type tracedInput struct {
	flow.Operator
	trace *flow.Trace
}

func (in tracedInput) Row(row *flow.Row) flow.Outcome {
	latest := len(in.trace.Rows) - 1
	in.trace.Rows[latest].Time = row.Time
	in.trace.Origins = []int{latest}
	outcome := in.Operator.Row(row)
	in.trace.Origins = nil
	return outcome
}

// Take pushes one row.
func (r *Recorder) Take(now time.Time, row Row) {
	r.Advance(now) // what the clock fires comes before the row arrives
	r.trace.Arrive()
	r.rows = append(r.rows, TimelineRow{})
	used := r.stats.Used
	r.Push(Batch{Now: now, Rows: []Row{row}})
	taken := &r.rows[len(r.rows)-1]
	taken.Used = r.stats.Used > used
	if watermark, ok := r.Watermark(); ok {
		taken.Watermark = watermark
	}
}

// Flush is [Pipeline.Flush].
func (r *Recorder) Flush(now time.Time) (done bool) {
	r.Settle(now) // the windows that this fires are not cut short
	r.trace.IsFlushing = true
	return r.Pipeline.Flush(now)
}

// Timeline returns what has been noted so far. It fails if there were too many windows to follow.
func (r *Recorder) Timeline() (Timeline, error) {
	if r.trace.IsFull {
		return Timeline{}, fmt.Errorf("a timeline holds at most %d windows, and %d rows over all of them", flow.MostTracedWindows, flow.MostTracedMembers)
	}
	timeline := Timeline{OnEventTime: r.query.OnEventTime(), Rows: slices.Clone(r.rows)}
	places := map[*flow.TracedWindow]int{}
	for _, w := range r.trace.Windows {
		if w.Current() == w {
			places[w] = len(timeline.Windows)
			timeline.Windows = append(timeline.Windows, TimelineWindow{timeOf(w.Start), timeOf(w.End), w.Key, w.HasKey, w.FiredAfter, w.HasFired, w.IsFlushed})
		}
	}
	for i, traced := range r.trace.Rows {
		timeline.Rows[i].complete(traced, places)
		timeline.OnEventTime = timeline.OnEventTime || traced.IsRedated
	}
	for _, result := range r.results {
		place := -1
		if result.window != nil {
			place = places[result.window.Current()]
		}
		timeline.Results = append(timeline.Results, TimelineResult{result.after, place})
	}
	return timeline, nil
}

func (row *TimelineRow) complete(traced flow.TracedRow, places map[*flow.TracedWindow]int) {
	row.Time = timeOf(traced.Time)
	row.Key = traced.Key
	row.Matched = traced.IsMatched
	if traced.HasOwnWatermark {
		row.Watermark = timeOf(traced.Watermark)
	}
	for _, w := range traced.Windows {
		row.Windows = append(row.Windows, places[w.Current()])
	}
	slices.Sort(row.Windows)
	row.Windows = slices.Compact(row.Windows)
}

// timeOf returns the zero Time for one that no row can have.
func timeOf(nanos int64) time.Time {
	if nanos == flow.Dawn || nanos == flow.Never {
		return time.Time{}
	}
	return time.Unix(0, nanos)
}
