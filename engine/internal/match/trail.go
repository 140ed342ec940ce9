package match

import (
	"errors"
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/value"
)

// mostRuns bounds the memory that tracing one match takes.
const mostRuns = 1 << 20

// label is what a match made of one row.
type label struct {
	symbol   int32
	excluded bool
}

// trail records the symbols of a search. Attempts keep none, so that they
// are small and can become one: a match, once found, is searched for again with a trail.
type trail struct {
	runs []run
	// tails holds the last run of each thread, and next those of the step under way.
	tails, next []int32
	accepted    int32
	start       int64
}

// run is rows in a row with one label.
type run struct {
	label
	before, from int32
}

const noRun = -1

// extend notes that thread i took the row at a position, and became so many threads, and perhaps a match.
func (t *trail) extend(i int, in *instruction, position, threads int64, accepts bool) {
	tail, l := t.tails[i], label{in.symbol, in.excluded}
	if (threads > 0 || accepts) && (tail == noRun || t.runs[tail].label != l) {
		t.runs = append(t.runs, run{l, tail, int32(position - t.start)})
		tail = int32(len(t.runs) - 1)
	}
	for range threads {
		t.next = append(t.next, tail)
	}
	if accepts {
		t.accepted = tail
	}
}

// trace appends the label of each row of the preferred match from start, which a search found to reach end.
func (o *operator) trace(labels []label, start, end int64) ([]label, *flow.Rejection) {
	s, t, again := o.search, &o.trail, &o.trial
	if evident, areEvident := s.evidentLabels(labels, start, end); areEvident {
		return evident, nil
	}
	s.begin(again, start)
	t.runs, t.tails, t.start = value.Recycle(t.runs), t.tails[:0], start
	for range again.count {
		t.tails = append(t.tails, noRun)
	}
	invalid := o.Ctx.Env.Invalid
	s.trail, o.judge.retracing = t, true
	for again.at < end && again.count > 0 && len(t.runs) < mostRuns {
		t.next = t.next[:0]
		s.step(again)
		t.tails, t.next = t.next, t.tails
	}
	if o.judge.ended && again.at == o.judge.released {
		s.finish(again)
	}
	s.trail, o.judge.retracing, o.Ctx.Env.Invalid = nil, false, invalid
	switch {
	case len(t.runs) >= mostRuns:
		return labels, flow.Reject(flow.TooLarge, errors.New("a match can be made in too many ways to trace; let fewer of its symbols fit one row"))
	case again.end == noMatch:
		return labels, flow.Reject(flow.Function, errors.New("a function in DEFINE gave two different answers for one row"))
	}
	rows := int32(again.end - start)
	for tail := t.accepted; tail != noRun; tail = t.runs[tail].before {
		for ; rows > t.runs[tail].from; rows-- {
			labels = append(labels, t.runs[tail].label)
		}
	}
	slices.Reverse(labels)
	return labels, nil
}
