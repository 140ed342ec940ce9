package engine

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"time"
)

// ErrClosed is the error of a Runner after Close.
var ErrClosed = errors.New("the runner is closed")

// Runner drives a Pipeline by the real clock, so that windows fire with no
// further input. It is safe for concurrent use.
//
// It calls the sink one call at a time, from the caller's goroutine or its
// timer's. A slow sink slows Push, and that time does not count as silence.
type Runner struct {
	mu       sync.Mutex
	pipeline *Pipeline
	timer    *time.Timer
	wakeAt   time.Time // zero while the timer is not set
	rejected []error   // during one Push
	position int       // in its array, of the row that PushJSON is pushing
	held     bool      // input had to wait during this turn, for the sink or a snapshot
	closed   bool
	// read gives the wall clock, which can step, and one that cannot. The last two are its latest reading.
	read         func() (wall, steady time.Time)
	wall, steady time.Time
}

// Run compiles sql and starts it, with no limits on its state. Each result goes to onResult.
// For limits, or to hear of results that could not be computed, use [NewRunner].
func Run(sql string, onResult func(Result)) (*Runner, error) {
	query, err := Compile(sql)
	if err != nil {
		return nil, err
	}
	return NewRunner(query.Start(Sink{Result: onResult}, Limits{})), nil
}

// NewRunner takes over a pipeline that was just started or restored; do not use
// the pipeline afterwards. A Runner never pauses, so it does not ask [Sink.Full].
func NewRunner(pipeline *Pipeline) *Runner {
	r, sink := &Runner{pipeline: pipeline, read: readClocks}, pipeline.sink
	pipeline.sink.Full = nil
	pipeline.sink.Result = func(result Result) {
		r.held = true
		if sink.Result != nil {
			sink.Result(result)
		}
	}
	pipeline.sink.Reject = func(rejection Rejection) {
		if rejection.Index >= 0 {
			rejection.Index, rejection.Row = rejection.Index+r.position, bytes.Clone(rejection.Row)
			r.rejected = append(r.rejected, rejection)
		}
		r.held = true
		if sink.Reject != nil {
			sink.Reject(rejection)
		}
	}
	r.whileOpen(pipeline.Skip)
	return r
}

// Push takes rows in order. Its error joins a [Rejection] for each row that was rejected; the others were taken.
func (r *Runner) Push(rows ...Row) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.pipeline; p.shortcuts.isPlain && p.drained && p.ctx.Trace == nil && !r.closed {
		p.pushPlain(rows)
		p.letGo()
		return r.takeRejected()
	}
	return r.lockedTurn(func(now time.Time) error {
		r.pipeline.Push(Batch{Now: now, Rows: rows})
		return r.takeRejected()
	})
}

// PushMap is Push for one row of Go values.
func (r *Runner) PushMap(row map[string]any) error {
	if row == nil {
		row = map[string]any{}
	}
	var rows [1]Row // filled in place, since a copy of a Row shows in a filter's time
	rows[0].Map = row
	return r.Push(rows[:]...)
}

// PushJSON is Push for a JSON object, or an array of objects.
func (r *Runner) PushJSON(message []byte) error {
	elements, err := SplitArray(message)
	if elements == nil || err != nil {
		return r.Push(Row{JSON: message}) // which rejects and counts a broken array
	}
	return r.turn(func(now time.Time) error {
		for row := range elements {
			r.pipeline.Push(Batch{Now: now, Rows: []Row{row}})
			r.position++
		}
		return r.takeRejected()
	})
}

// takeRejected ends a push.
func (r *Runner) takeRejected() (rejected error) {
	r.position = 0
	if r.rejected != nil {
		rejected, r.rejected = errors.Join(r.rejected...), nil
	}
	return rejected
}

// Flush closes the open windows, as [Pipeline.Flush] does, and returns once the sink has their results.
func (r *Runner) Flush() { r.whileOpen(func(now time.Time) { r.pipeline.Flush(now) }) }

// FlushPartial is Flush for a stop with nowhere to save the state, as [Pipeline.FlushPartial] is.
func (r *Runner) FlushPartial() { r.whileOpen(func(now time.Time) { r.pipeline.FlushPartial(now) }) }

// Edit makes the runner go on with another query, as [Pipeline.Edit] does, and tells what that did to the state.
func (r *Runner) Edit(next *Query) (edit Edit, _ error) {
	err := r.turn(func(time.Time) error {
		edit, r.held = r.pipeline.PlanEdit(next), true
		r.pipeline.Edit(next)
		return nil
	})
	return edit, err
}

// Snapshot writes the state, as [Pipeline.Snapshot] does. It works after Close too.
func (r *Runner) Snapshot(w io.Writer) (err error) {
	open := r.whileOpen(func(now time.Time) {
		r.stopTimer()
		r.pipeline.Advance(now)
		err, r.held = r.pipeline.Snapshot(w), true
	})
	if open {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pipeline.Snapshot(w)
}

// Rows returns a page of the current rows, as [Pipeline.Rows] does. It fills the page, and lets input pass meanwhile.
func (r *Runner) Rows(request RowsRequest) (Page, error) {
	return request.Fill(func(part RowsRequest) (Page, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.pipeline.Rows(part)
	})
}

// Stats returns the counts so far.
func (r *Runner) Stats() Stats {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pipeline.Stats()
}

// Close stops the clock; once it returns, the sink is not called again.
// It fires the windows whose end a row has passed, and leaves the others as they are: call Flush first, or Snapshot.
func (r *Runner) Close() {
	r.whileOpen(func(now time.Time) { r.pipeline.Settle(now) })
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.stopTimer()
}

func (r *Runner) stopTimer() {
	r.wakeAt = (time.Time{})
	if r.timer != nil {
		r.timer.Stop()
	}
}

// turn gives work the pipeline and the time, then makes sure that the timer is early enough.
func (r *Runner) turn(work func(now time.Time) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lockedTurn(work)
}

func (r *Runner) lockedTurn(work func(now time.Time) error) error {
	if r.closed {
		return ErrClosed
	}
	if r.pipeline.plan.Clockless { // reading the clock would be a quarter of a filter's time
		return work(time.Time{})
	}
	now := r.now()
	err := work(now)
	if r.held && r.pipeline.plan.Timed {
		now, r.held = r.now(), false
		r.pipeline.Skip(now)
	}
	if deadline, ok := r.pipeline.Deadline(); ok && (r.wakeAt.IsZero() || deadline.Before(r.wakeAt)) {
		r.setTimer(now, deadline)
	}
	return err
}

// whileOpen takes a turn that cannot fail, unless the runner is closed.
func (r *Runner) whileOpen(work func(now time.Time)) (open bool) {
	return r.turn(func(now time.Time) error { work(now); return nil }) == nil
}

func readClocks() (wall, steady time.Time) {
	now := time.Now()
	return now.Round(0), now
}

// now reads the wall clock, and keeps a step of it from counting as silence.
func (r *Runner) now() time.Time {
	wall, steady := r.read()
	if stepped := wall.Add(-steady.Sub(r.steady)); !r.steady.IsZero() && stepped.Sub(r.wall).Abs() >= time.Second {
		r.pipeline.Skip(stepped)
		r.wakeAt = time.Time{}
	}
	r.wall, r.steady = wall, steady
	return wall
}

func (r *Runner) setTimer(now, deadline time.Time) {
	// Timers follow the monotonic clock and windows the wall clock, which may step: look again before long.
	const longestSleep = time.Minute
	r.wakeAt = deadline
	if deadline.Sub(now) > longestSleep {
		r.wakeAt = now.Add(longestSleep).Round(0)
	}
	if r.timer == nil {
		r.timer = time.AfterFunc(r.wakeAt.Sub(now), r.wake)
	} else {
		r.timer.Reset(r.wakeAt.Sub(now))
	}
}

func (r *Runner) wake() {
	r.whileOpen(func(now time.Time) {
		r.wakeAt = time.Time{}
		r.pipeline.Advance(now)
	})
}
