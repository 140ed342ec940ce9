package sqlnode

import (
	"maps"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/engine"
)

// counts are a node's counters, or a change in them.
type counts struct {
	metrics.Node
	invalid, unfinished int64
}

// add takes in a pipeline's counts, or with a sign of -1 takes them out.
func (c *counts) add(s engine.Stats, sign int64) {
	c.In, c.Used, c.Filtered = c.In+sign*s.In, c.Used+sign*s.Used, c.Filtered+sign*s.Filtered
	c.Out, c.RejectedResults, c.Evicted = c.Out+sign*s.Out, c.RejectedResults+sign*s.RejectedResults, c.Evicted+sign*s.Evicted
	c.invalid, c.unfinished = c.invalid+sign*s.Invalid, c.unfinished+sign*s.Unfinished
	for reason, n := range s.Rejected {
		increase(&c.Rejected, reason, sign*n)
	}
	for guard, n := range s.Guards {
		increase(&c.Guards, guard, sign*n)
	}
}

func (c *counts) stats() engine.Stats {
	return engine.Stats{
		In: c.In, Used: c.Used, Filtered: c.Filtered, Rejected: c.Rejected, Out: c.Out, RejectedResults: c.RejectedResults,
		Evicted: c.Evicted, Guards: c.Guards, Invalid: c.invalid, Unfinished: c.unfinished,
	}
}

// refuse counts rows that the node rejected, where the pipeline did not.
func (c *counts) refuse(reason engine.Reason, rows int) {
	c.In += int64(rows)
	increase(&c.Rejected, reason, int64(rows))
}

func increase[K comparable](counters *map[K]int64, key K, by int64) {
	if *counters == nil {
		*counters = map[K]int64{}
	}
	if (*counters)[key] += by; (*counters)[key] == 0 {
		delete(*counters, key)
	}
}

// ledger accounts for a node's rows, in the log and in counts that add to those of the running pipeline.
// The counts need the holder's lock.
type ledger struct {
	throttle
	counts
}

func (l *ledger) noteRejected(first engine.Rejection, rows int) {
	l.note("rows rejected as "+string(first.Reason), rows, first.Err)
}

// void rejects a whole message, of which the pipeline has counted a part.
func (l *ledger) void(counted *counts, reason engine.Reason, rows int) {
	l.add(engine.Stats{In: counted.In, Used: counted.Used, Filtered: counted.Filtered, Rejected: counted.Rejected}, -1)
	l.refuse(reason, rows)
}

func (l *ledger) total(running engine.Stats) counts {
	total := l.counts
	total.Rejected, total.Guards = maps.Clone(total.Rejected), maps.Clone(total.Guards)
	total.add(running, 1)
	total.Keys, total.StateBytes = running.Keys, running.StateBytes
	return total
}
