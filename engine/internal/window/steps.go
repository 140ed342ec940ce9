package window

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// A window with no key can run in two steps. The first runs on each share of the rows,
// and gives its accumulators in place of its first aggregate. The second merges those.

// HasTwoSteps reports whether two steps give what one would.
func (s *Spec) HasTwoSteps() bool {
	isPlain := s.Kind <= syntax.Sliding && !s.Batch && !s.Fill && s.Every == 0 && s.Lateness == 0 && s.PerKey == nil
	isInexact := func(call *aggregate.Spec) bool { return !call.MergesExactly() }
	return isPlain && len(s.Keys) == 0 && len(s.Aggregates) > 0 && !slices.ContainsFunc(s.Aggregates, isInexact)
}

// FirstStep returns the spec of that step.
func (s *Spec) FirstStep() *Spec {
	first := *s
	first.isFirstStep = true
	return &first
}

// encode returns the accumulators of a cell as text, in the arena.
func (g *grouper) encode(cell aggregate.Cell) value.Value {
	arena := &g.ctx.Env.Arena
	mark := arena.Mark()
	arena.Buf = g.table.AppendEncoded(arena.Buf, cell)
	return value.Text(arena.Since(mark))
}

// secondStep merges the rows up to the end of each window into one.
type secondStep struct {
	*grouper
	// parts has the accumulators of the window under way, which has these bounds and this time.
	parts          [][]byte
	start, end, at int64
	// The results from lostFrom to lostTo lack a part.
	lostFrom, lostTo int64
	merged           aggregate.Cell
}

// NewSecondStep returns the operator that takes the results of first steps, a window at a time.
func NewSecondStep(ctx *flow.Context, next flow.Operator, spec *Spec) flow.Operator {
	g := &grouper{ctx: ctx, next: next, spec: spec, table: aggregate.NewTable(spec.Aggregates, &ctx.Env, new(state.Budget))}
	g.out.Values = make([]value.Value, FirstKeySlot+len(spec.Aggregates))
	return &secondStep{grouper: g, merged: g.table.New(), lostFrom: flow.Never, lostTo: flow.Dawn}
}

func (s *secondStep) Row(row *flow.Row) flow.Outcome {
	s.start, s.end, s.at = row.Values[StartSlot].Int(), row.Values[EndSlot].Int(), row.Time
	s.parts = append(s.parts, []byte(row.Values[FirstKeySlot].Text()))
	return flow.Use()
}

func (s *secondStep) Signal(signal flow.Signal) {
	switch {
	case signal.Kind == flow.Loss:
		s.lostFrom, s.lostTo = min(s.lostFrom, signal.From), max(s.lostTo, signal.Time)
	case signal.Kind == flow.WindowEnd && len(s.parts) > 0:
		s.finish()
	case signal.Kind == flow.Watermark && signal.Time > s.lostTo:
		s.lostFrom, s.lostTo = flow.Never, flow.Dawn
	}
	s.next.Signal(signal)
}

func (s *secondStep) finish() {
	s.table.Clear(s.merged)
	for _, part := range s.parts {
		s.table.MergeEncoded(s.merged, part)
	}
	s.parts = nil
	if s.lostFrom <= s.at && s.at <= s.lostTo {
		s.rejectIncomplete(nil, s.start, s.end, s.at)
	} else {
		s.emit(nil, s.merged, s.start, s.end, s.at)
	}
}

func (s *secondStep) Due() int64 { return s.next.Due() }

func (s *secondStep) Transfer(a *state.Archive) {
	a.Section("second step", 1)
	state.List(a, &s.parts, a.Bytes)
	for _, n := range []*int64{&s.start, &s.end, &s.at, &s.lostFrom, &s.lostTo} {
		a.Int(n)
	}
}
