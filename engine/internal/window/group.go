// Package window groups rows into windows and emits one result row per group.
package window

import (
	"time"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// A result row holds whether it is final, the window's bounds, the keys, and the aggregates.
const (
	FinalSlot = iota
	StartSlot
	EndSlot
	FirstKeySlot
)

// Spec describes a GROUP BY with its window.
type Spec struct {
	*syntax.Window
	// ID tells it from the query's other windows, and Upstream lists those whose results it reads.
	ID       int
	Upstream []Upstream

	Keys       []eval.Func
	KeyNames   []string
	Aggregates []*aggregate.Spec
	// Parts has one for each of Aggregates.
	Parts []*typed.Part
	// Fires is a global window's trigger. It reads a result row in which only the first TriggerReads aggregates are set.
	Fires        func(*eval.Env) bool
	TriggerReads int
	// Batch is set when the window is a whole table: it has no bounds and, without keys, a result even over no rows.
	Batch    bool
	Lateness time.Duration
	Idleness flow.Idleness

	// The rest is for time windows. Every is EMITEVERY, and Multiples its grid.
	Grid, Multiples Grid
	Fill            bool
	Every           time.Duration
	PerKey          *flow.PerKey
	// Direct is set when each row is the input row, or a part of it, and no earlier operator is bound to keep it.
	Direct bool
	// isFirstStep is set by FirstStep.
	isFirstStep bool

	// IsAllOrNothing is set where a later operator drops all of a window's results if one fails.
	// CatchesFailures is set where an aggregate after the query's own takes a row's error, so that the row fails its group.
	IsAllOrNothing, CatchesFailures bool
	// NullKeys counts the aggregates of NullKey, which come last.
	NullKeys int
	Cuts
}

// The versions of the sections that hold cells. The latest of each has added the aggregates of NullKey.
const (
	windowVersion   = 3
	sequenceVersion = 2
	groupsVersion   = 2
)

// NullKey returns aggregate.NullKey for one of this window's keys, and counts it in NullKeys.
func (s *Spec) NullKey(key eval.Func) *aggregate.Spec {
	s.NullKeys++
	switch {
	case s.Kind == syntax.Given:
		return aggregate.NullKey(key, groupsVersion)
	case s.IsInOrder():
		return aggregate.NullKey(key, sequenceVersion)
	default:
		return aggregate.NullKey(key, windowVersion)
	}
}

// New returns the operator for spec.
func New(ctx *flow.Context, next flow.Operator, spec *Spec) flow.Operator {
	budget := &ctx.Budget
	if spec.Kind == syntax.Given {
		budget = new(state.Budget)
	}
	g := &grouper{ctx: ctx, next: next, spec: spec, table: aggregate.NewTable(spec.Aggregates, &ctx.Env, budget)}
	g.coverage.Parts, g.keyParts = spec.Parts, eval.OperandsOf(spec.Keys)
	g.out.Values = make([]value.Value, FirstKeySlot+len(spec.Keys)+len(spec.Aggregates))
	g.follow()
	switch {
	case spec.Kind == syntax.Given:
		return newGiven(g, budget)
	case spec.IsInOrder():
		return newSequenced(g)
	case spec.Kind > syntax.Session:
		return newTriggered(g)
	case spec.PerKey != nil:
		return newPerKey(g)
	case spec.Anchor != 0:
		return &anchored{timed: newTimed(g)}
	default:
		return newTimed(g)
	}
}

// grouper is what all windows share: it reads rows into keys and cells, and turns those into results.
type grouper struct {
	ctx      *flow.Context
	next     flow.Operator
	spec     *Spec
	table    *aggregate.Table
	coverage flow.Coverage
	keyParts eval.Operands // of spec.Keys
	key      []byte        // of the row last read
	out      flow.Row
	// isEarly is set while the result under way is one of EMITEVERY.
	isEarly bool

	holder holder
	sizes  sizes

	// These are scratch for Loss signals.
	lostGroup  flow.Group
	lostKey    []byte
	lostValues []value.Value
}

// read evaluates everything that a row contributes before any of it is stored.
func (g *grouper) read(row *flow.Row) *flow.Rejection {
	if rejection := g.readKey(row); rejection != nil {
		return rejection
	}
	g.table.Read(row.Time)
	if g.ctx.HasUnknown() {
		g.coverage.Note(g.ctx, g.table.Rows()+1)
	}
	return g.ctx.Failed()
}

func (g *grouper) readKey(row *flow.Row) *flow.Rejection {
	env := &g.ctx.Env
	env.Row = row.Values
	g.key = g.keyParts.AppendKey(value.Recycle(g.key), env)
	if g.ctx.Trace != nil {
		g.traceKey(row.Time)
	}
	return g.ctx.Failed()
}

// fill sets the result row, with as many aggregates as asked for.
func (g *grouper) fill(key []byte, cell aggregate.Cell, start, end int64, aggregates int) {
	values := g.out.Values
	values[FinalSlot] = value.Bool(!g.isEarly && !g.ctx.Stopping)
	values[StartSlot], values[EndSlot] = value.Int(start), value.Int(end)
	for i := range g.spec.Keys {
		values[FirstKeySlot+i], key = state.NextValue(key)
	}
	if g.spec.isFirstStep && aggregates > 0 {
		values[FirstKeySlot] = g.encode(cell)
	} else {
		g.table.Results(cell, values[FirstKeySlot+len(g.spec.Keys):][:aggregates])
	}
}

// emit sends one group's result, which carries the time at.
func (g *grouper) emit(key []byte, cell aggregate.Cell, start, end, at int64) {
	mark := g.ctx.Env.Arena.Mark()
	g.ctx.IsGiving = g.spec.IsAllOrNothing
	g.fill(key, cell, start, end, len(g.spec.Aggregates))
	known := g.ctx.UnknownCount()
	if first := g.table.First(cell); g.coverage.HasGaps(first) {
		g.blankUnknown(first)
	}
	g.out.Time = at
	rejection := g.ctx.Failed()
	if rejection == nil {
		rejection = g.next.Row(&g.out).Rejection
	}
	if rejection != nil {
		g.rejectResult(rejection)
	}
	g.ctx.UnmarkUnknown(known)
	g.ctx.Env.Arena.Release(mark)
}

// blankUnknown makes NULL of the aggregates that have not seen the row with which a group began.
func (g *grouper) blankUnknown(first int64) {
	g.coverage.Mark(g.ctx, first)
	for i := range g.spec.Parts {
		if g.coverage.Lacks(i, first) {
			g.out.Values[FirstKeySlot+len(g.spec.Keys)+i] = value.StatedNull
		}
	}
}

// transferParts begins the window's section.
func (g *grouper) transferParts(a *state.Archive) {
	a.Section("window", windowVersion)
	g.coverage.Transfer(a, len(g.spec.Parts)-g.spec.NullKeys, aggregate.Version)
}

// rejectIncomplete is emit for a group that has lost a row.
func (g *grouper) rejectIncomplete(key []byte, start, end, at int64) {
	g.fill(key, aggregate.Empty, start, end, 0)
	g.rejectResult(flow.Reject(flow.StateFull, errIncomplete))
	g.signalLoss(key, true, at, at)
}

func (g *grouper) endWindow() { g.next.Signal(flow.Signal{Kind: flow.WindowEnd}) }

// rejectResult reports the filled result by its bounds and keys.
func (g *grouper) rejectResult(rejection *flow.Rejection) {
	columns := []flow.Column{{Name: "window_start()"}, {Name: "window_end()"}}
	for _, name := range g.spec.KeyNames {
		columns = append(columns, flow.Column{Name: name})
	}
	from := StartSlot
	if g.spec.Batch {
		from = FirstKeySlot
	}
	g.ctx.RejectResult(rejection, flow.NewLayout(columns[from-StartSlot:]).Append(nil, &g.ctx.Env.JSON, g.out.Values[from:]))
}
