package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/weirsql/weir/cmd/weir/internal/output"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/adhoc"
)

// feed drives one query: rows in, results and rejected rows out. Its clock
// moves only around the waits for a pipe, so over a file it stands still.
type feed struct {
	pipeline *engine.Pipeline
	results  output.Writer
	// final is nil unless the results are changes, and only their table is printed.
	final    *adhoc.FinalTable
	rejects  *rejects
	progress *progress
	state    *savedState
	missing  missingFields
	now      time.Time
	// stopped keeps the clock still over pipes too.
	stopped bool
	// replays is set if the input is all there already, like a backlog.
	replays bool
	from    *source // of the latest row
	rows    int64
	// lines are those of the rows being pushed, and line is the last of them.
	lines    []int
	line     int
	rejected bool // the latest row was
	writeErr error
}

// restore gives the feed the pipeline of the query that saved the state, or else a new one.
func (f *feed) restore(query *engine.Query, limits engine.Limits, stderr io.Writer) (err error) {
	sink := engine.Sink{Result: f.takeResult, Reject: f.reject}
	f.pipeline, err = f.state.restore(query, sink, limits, stderr)
	if f.pipeline == nil {
		f.pipeline = query.Start(sink, limits)
	}
	if err == nil {
		f.pipeline.Skip(f.now) // the time between two runs was not silence
	}
	return err
}

func (f *feed) takeResult(result engine.Result) {
	if f.final != nil {
		f.final.Take(result.JSON)
	} else {
		f.print(result.JSON)
	}
}

func (f *feed) print(row []byte) { f.wrote("results", f.results.Write(row)) }

func (f *feed) reject(rejection engine.Rejection) {
	var where place
	if rejection.Index >= 0 {
		f.rejected = true
		where.line = f.lines[rejection.Index]
		if f.from.stream != "" {
			where.file = f.from.in.name
		}
	}
	f.wrote("rejected rows", f.rejects.add(rejection, where))
}

func (f *feed) wrote(what string, err error) {
	if err != nil && f.writeErr == nil {
		f.writeErr = fmt.Errorf("writing %s: %w", what, err)
	}
}

// pushAll runs until the rows end, they cannot be read, or writing fails.
func (f *feed) pushAll(sources []*source) error {
	next := func() (*source, error) { return sources[0], sources[0].read(math.MaxInt) }
	merged := newMerge(sources, f.pipeline.EventTime)
	if len(sources) > 1 {
		next = merged.next
	}
	// Only a join holds rows for another stream. Without one, moving time on would
	// just close windows to rows that are out of order.
	joins := len(f.pipeline.Stats().Joins) > 0
	for f.writeErr == nil {
		from, err := next()
		if errors.Is(err, io.EOF) {
			f.pipeline.SetSourceState(f.now, engine.SourceState{})
			f.pipeline.Settle(f.now)
			break
		}
		if err != nil {
			return err
		}
		rows, lines := from.lastRead()
		f.from, f.lines, f.line, f.rejected = from, lines, lines[len(lines)-1], false
		f.rows += int64(len(rows))
		f.progress.addRows(len(rows))
		if from.fault != nil {
			f.reject(engine.Rejection{Reason: adhoc.ReasonOf(from.fault), Err: from.fault, Row: rows[0].JSON})
			continue
		}
		f.pipeline.Push(engine.Batch{Now: f.now, Rows: rows})
		// With --state, a stream whose file has ended goes on from there in the next run.
		if joins && from.dated && !f.rejected && (f.state == nil || !merged.someEnded) {
			// No file has an earlier row next, so one with a gap need not hold the others' rows in memory.
			f.pipeline.Reach(from.time)
		}
	}
	return nil
}

// finish closes the outputs and then saves any state. It returns the first error in writing them.
func (f *feed) finish(flushWindows bool, stdout io.Writer) error {
	if flushWindows && f.writeErr == nil {
		f.pipeline.Flush(f.now)
	}
	f.final.Finish(f.pipeline)
	f.wrote("results", f.results.Close())
	f.wrote("rejected rows", f.rejects.close(f.state != nil))
	switch {
	case f.state == nil:
		return f.writeErr
	case f.writeErr != nil:
		return fmt.Errorf("%w; the state is as it was before this run", f.writeErr)
	}
	return f.state.save(f.pipeline, stdout)
}

func (f *feed) waiting() error {
	f.flushOutputs()
	f.missing.noteWhileWaiting(f.pipeline, f.rows)
	if !f.stopped {
		// The time since the last wait went on work, or on a slow reader of the
		// output. The input was not silent.
		f.now = time.Now()
		f.pipeline.Skip(f.now)
	}
	f.progress.show()
	return f.writeErr
}

func (f *feed) resumed() {
	if !f.stopped {
		f.now = time.Now()
	}
}

func (f *feed) alarm() <-chan time.Time {
	if deadline, ok := f.pipeline.Deadline(); ok && !f.stopped {
		return time.After(time.Until(deadline))
	}
	return nil
}

func (f *feed) wake() error {
	f.pipeline.Advance(time.Now())
	return f.waiting()
}

func (f *feed) flushOutputs() {
	f.wrote("results", f.results.Flush())
	f.wrote("rejected rows", f.rejects.flush())
}

// noteLosses tells of what changed the results without rejecting a row.
func noteLosses(stderr io.Writer, stats engine.Stats) {
	for _, loss := range adhoc.Losses(stats) {
		note(stderr, "%s", output.Printable(loss))
	}
}
