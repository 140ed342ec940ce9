package window

import (
	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// totals holds the rows up to each end of a window, and then passes them on with aggregates over them all in Env.Frame.
// They stand in for rows that were charged, so it has a budget of its own.
type totals struct {
	flow.Outlet
	budget state.Budget
	table  *aggregate.Table
	cell   aggregate.Cell
	// rows holds each after its length. Once isEnded is set, those from sent on are still to go.
	rows, scratch []byte
	sent          int64
	isEnded       bool

	// results are computed once for each window, and their text lies in texts.
	results    []value.Value
	texts      value.Arena
	hasResults bool
	out        flow.HeldRow
}

// NewTotals returns the operator for aggregates that are read beside the rows that they cover.
func NewTotals(next flow.Outlet, aggregates []*aggregate.Spec) flow.Operator {
	t := &totals{Outlet: next, results: make([]value.Value, len(aggregates))}
	t.table = aggregate.NewTable(aggregates, &next.Ctx.Env, &t.budget)
	t.cell = t.table.New()
	return t
}

func (t *totals) Row(row *flow.Row) flow.Outcome {
	env := &t.Ctx.Env
	env.Row = row.Values
	t.table.Read(0) // so that the first and the last are those of the order in which they come
	if rejection := t.Ctx.Failed(); rejection != nil {
		return flow.Decline(rejection)
	}
	t.scratch = flow.AppendHeld(value.Recycle(t.scratch), env, row.Time)
	growth := t.table.Growth(t.cell)
	t.budget.MaxBytes = 2 * t.Ctx.Budget.MaxBytes
	if err := t.budget.Check(0, len(t.rows)+len(t.scratch)+growth); err != nil {
		t.Ctx.Spoil()
		return flow.Decline(flow.Reject(flow.StateFull, err))
	}
	t.table.Add(t.cell, growth)
	if trace := t.Ctx.Trace; trace != nil {
		trace.Hold(t, int64(len(t.rows)))
	}
	t.rows = state.AppendBytes(t.rows, t.scratch)
	return flow.Use()
}

func (t *totals) Signal(signal flow.Signal) {
	for t.isEnded {
		t.Step()
	}
	if signal.Kind == flow.WindowEnd {
		t.isEnded = true
	} else {
		t.Outlet.Signal(signal)
	}
}

func (t *totals) Step() bool {
	switch {
	case !t.isEnded:
		return false
	case t.sent < int64(len(t.rows)) && !t.Ctx.IsSpoiled:
		t.sendNext()
	default:
		t.table.Free(t.cell)
		t.cell = t.table.New()
		t.rows, t.sent, t.isEnded, t.hasResults = value.Recycle(t.rows), 0, false, false
		t.Outlet.Signal(flow.Signal{Kind: flow.WindowEnd})
	}
	return true
}

func (t *totals) sendNext() {
	if trace := t.Ctx.Trace; trace != nil {
		defer trace.Release(t, t.sent)()
	}
	row, rest := state.NextBytes(t.rows[t.sent:])
	t.sent = int64(len(t.rows) - len(rest))
	t.out.Load(row)
	if rejection := t.compute(); rejection != nil {
		t.Report(&t.out.Row, rejection)
		t.sent = int64(len(t.rows))
		return
	}
	t.Ctx.Env.Early, t.Ctx.Env.Frame.Totals = t.out.Early, t.results
	t.EmitPart(&t.out.Row)
}

func (t *totals) compute() *flow.Rejection {
	if t.hasResults {
		return nil
	}
	arena := &t.Ctx.Env.Arena
	defer arena.Release(arena.Mark())
	t.texts.Reset()
	t.table.Results(t.cell, t.results)
	for i, result := range t.results {
		t.results[i] = t.texts.Keep(result)
	}
	t.hasResults = true
	return t.Ctx.Failed()
}

func (t *totals) Transfer(a *state.Archive) {
	a.Section("totals", 1)
	a.Bytes(&t.rows)
	a.Int(&t.sent)
	a.Bool(&t.isEnded)
	t.table.Transfer(a)
	t.table.TransferCell(a, &t.cell)
}
