package stream

import (
	"maps"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/engine"
)

// counts are a job's counters, or a change in them.
type counts struct {
	metrics.Node
	invalid, unfinished int64
}

// add takes in a pipeline's counts, or with a sign of -1 takes them out.
func (c *counts) add(s engine.Stats, sign int64) {
	c.In += sign * s.In
	c.Used += sign * s.Used
	c.Filtered += sign * s.Filtered
	c.Out += sign * s.Out
	c.RejectedResults += sign * s.RejectedResults
	c.Evicted += sign * s.Evicted
	c.invalid += sign * s.Invalid
	c.unfinished += sign * s.Unfinished
	for reason, n := range s.Rejected {
		increase(&c.Rejected, reason, sign*n)
	}
	for guard, n := range s.Guards {
		increase(&c.Guards, guard, sign*n)
	}
	for _, invalid := range s.InvalidValues {
		increase(&c.InvalidValues, invalid.Expression, sign*invalid.Count)
	}
}

func (c *counts) stats() engine.Stats {
	return engine.Stats{
		In: c.In, Used: c.Used, Filtered: c.Filtered, Rejected: c.Rejected, Out: c.Out, RejectedResults: c.RejectedResults,
		Evicted: c.Evicted, Guards: c.Guards, Invalid: c.invalid, Unfinished: c.unfinished,
	}
}

// refuse counts rows that the job rejected, where the pipeline did not.
func (c *counts) refuse(reason engine.Reason, rows int) {
	c.In += int64(rows)
	increase(&c.Rejected, reason, int64(rows))
}

func increase[K comparable](counters *map[K]int64, key K, by int64) {
	if *counters == nil {
		*counters = map[K]int64{}
	}
	(*counters)[key] += by
	if (*counters)[key] == 0 {
		delete(*counters, key)
	}
}

// counters account for a job's rows, in the log and in counts that add to those of the running pipeline.
// The counts need the job's lock.
type counters struct {
	Log
	counts
	rejections rejectionWatch
	tap        tap
	stopwatch  stopwatch
}

func (c *counters) noteRejected(first engine.Rejection, rows int) {
	c.Note("rows rejected as "+string(first.Reason), rows, first.Err)
	c.rejections.note(first, rows)
}

// refuseInput rejects all of an input that the pipeline has not seen.
func (c *counters) refuseInput(in *Input, why *engine.Rejection) Outcome {
	rows := in.countRows()
	c.refuse(why.Reason, rows)
	c.tap.showRefused(in, why)
	c.noteRejected(*why, rows)
	return Outcome{Outlet: Rejected, Failure: why, isArray: in.elements != nil, rows: rows, rejected: rows}
}

// void rejects a whole message, of which the pipeline has counted a part.
func (c *counters) void(counted *counts, reason engine.Reason, rows int) {
	c.add(engine.Stats{In: counted.In, Used: counted.Used, Filtered: counted.Filtered, Rejected: counted.Rejected}, -1)
	c.refuse(reason, rows)
}

func (c *counters) total(running engine.Stats) counts {
	total := c.counts
	total.Rejected, total.Guards = maps.Clone(total.Rejected), maps.Clone(total.Guards)
	total.InvalidValues = maps.Clone(total.InvalidValues)
	total.add(running, 1)
	total.Keys, total.StateBytes = running.Keys, running.StateBytes
	return total
}
