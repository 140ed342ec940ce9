package live

import (
	"fmt"
	"slices"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/engine/internal/window"
)

// totals is GROUP BY with no window over a stream. It keeps one cell for each key.
type totals struct {
	*keys[total]
	results
	table    *aggregate.Table
	coverage flow.Coverage
	rows     *Rows[*state.Entry[total]]
}

type total struct {
	cell aggregate.Cell
	id   ID
}

// idBytes is what a key is charged for its place in Rows.
const idBytes = 10

// results is the row that a GROUP BY sends, in the slots of a window's.
type results struct {
	spec *window.Spec
	out  flow.Row
}

func newResults(ctx *flow.Context, next flow.Operator, spec *window.Spec) (results, flow.Outlet) {
	var columns []flow.Column
	for _, name := range spec.KeyNames {
		columns = append(columns, flow.Column{Name: name})
	}
	values := make([]value.Value, window.FirstKeySlot+len(spec.Keys)+len(spec.Aggregates))
	return results{spec, flow.Row{Values: values}}, flow.Outlet{Operator: next, Ctx: ctx, Layout: flow.NewLayout(columns)}
}

// setKey fills in the keys, and returns the slots of the aggregates.
func (r *results) setKey(key []byte) []value.Value {
	slots := r.out.Values[window.FirstKeySlot:]
	state.Values(slots[:0], key)
	return slots[len(r.spec.Keys):]
}

// send passes the row on. A result that fails is reported by its keys.
func (r *results) send(out flow.Outlet) {
	rejection := out.Ctx.Failed()
	if rejection == nil {
		rejection = out.Row(&r.out).Rejection
	}
	if rejection != nil {
		out.Report(&flow.Row{Values: r.out.Values[window.FirstKeySlot:]}, rejection)
	}
}

// NewTotals returns the operator for a GROUP BY over a stream.
func NewTotals(ctx *flow.Context, next flow.Operator, port *Port, spec *window.Spec) flow.Operator {
	g := &totals{table: aggregate.NewTable(spec.Aggregates, &ctx.Env, &ctx.Budget), coverage: flow.Coverage{Parts: spec.Parts}}
	heals := !slices.ContainsFunc(spec.Aggregates, func(s *aggregate.Spec) bool { return !s.IsLatest() })
	g.keys = newKeys(ctx, next, spec.Idleness, heals, g.release)
	var out flow.Outlet
	g.results, out = newResults(ctx, next, spec)
	g.rows = NewRows[*state.Entry[total]](out, port)
	return g
}

func (g *totals) fixedBytes() int { return g.table.CellBytes() + idBytes }

func (g *totals) release(t *total) {
	g.table.Free(t.cell)
	g.ctx.Budget.Grow(-g.fixedBytes())
	g.rows.Remove(t.id)
}

func (g *totals) Row(row *flow.Row) flow.Outcome {
	g.read(row, g.spec.Keys)
	if g.OnArrival { // the time between rows never goes back
		g.table.Read(row.Time + g.ctx.Rewound)
	} else {
		g.table.Read(row.Time)
	}
	if rejection := g.ctx.Failed(); rejection != nil {
		return flow.Decline(rejection)
	}
	entry := g.find(row.Time)
	cell, fixed := aggregate.Empty, g.fixedBytes()
	if entry != nil {
		cell, fixed = entry.State.cell, 0
	}
	if g.table.Weighs() && g.table.Misses(cell) {
		return flow.Decline(flow.TooLate(fmt.Errorf("the row is behind more than %d rows of its group, whose time has been weighed", aggregate.Unsettled)))
	}
	growth := g.table.Growth(cell)
	if rejection := g.admit(entry, row.Time, fixed+growth); rejection != nil {
		return flow.Decline(rejection)
	}
	if g.ctx.HasUnknown() {
		g.coverage.Note(g.ctx, g.table.Rows()+1)
	}
	if entry == nil {
		entry = g.open()
	} else {
		g.Use(entry, g.key)
		g.rows.Touch(entry.State.id)
	}
	g.table.Add(entry.State.cell, growth)
	return flow.Use()
}

// open adds the key last read.
func (g *totals) open() *state.Entry[total] {
	entry := g.Use(nil, g.key)
	entry.State = total{g.table.New(), g.rows.Add()}
	*g.rows.At(entry.State.id) = entry
	g.ctx.Budget.Grow(g.fixedBytes())
	return entry
}

func (g *totals) Commit() {
	if len(g.spec.Keys) == 0 && g.Len() == 0 && g.ctx.HasBegun && !g.lost.Has(nil, g.Horizon()) {
		g.key = g.key[:0]
		g.open() // aggregates with no keys have a row even over no rows
	}
	g.rows.Send(g.emit)
}

func (g *totals) emit(row **state.Entry[total]) {
	mark := g.ctx.Env.Arena.Mark()
	cell := (*row).State.cell
	aggregates := g.setKey((*row).Key())
	g.table.Results(cell, aggregates)
	if first := g.table.First(cell); g.coverage.HasGaps(first) {
		g.blankUnknown(aggregates, first)
	}
	g.send(g.rows.Out)
	g.ctx.Env.Arena.Release(mark)
}

// blankUnknown makes NULL of the aggregates that an edit has added since a group's first row. The latest value needs no earlier one.
func (g *totals) blankUnknown(aggregates []value.Value, first int64) {
	for i, part := range g.spec.Parts {
		if g.coverage.Lacks(i, first) && (aggregates[i].IsNull() || !g.spec.Aggregates[i].IsLatest()) {
			aggregates[i] = value.StatedNull
			g.ctx.MarkUnknown(part)
		}
	}
}

func (g *totals) Transfer(a *state.Archive) {
	a.Section("totals", 1)
	g.coverage.Transfer(a, len(g.spec.Parts), aggregate.Version)
	g.table.Transfer(a)
	g.rows.Transfer(a, nil)
	g.transfer(a, func(entry *state.Entry[total]) {
		g.table.TransferCell(a, &entry.State.cell)
		TransferID(a, &entry.State.id)
		if a.Restoring() && !a.Failed() {
			*g.rows.At(entry.State.id) = entry
			g.ctx.Budget.Grow(g.fixedBytes())
		}
	})
}

func (g *totals) Inherit(former flow.Operator, sources typed.Sources) {
	before := former.(*totals)
	g.table.Inherit(before.table, sources.Places(g.spec.Parts, before.spec.Parts))
	g.coverage.Inherit(&before.coverage, sources, before.table.Rows())
	g.inherit(before.keys)
	for _, row := range before.rows.All() {
		entry := *row
		entry.State = total{g.table.InheritCell(before.table, entry.State.cell), g.rows.Add()}
		*g.rows.At(entry.State.id) = entry
		g.ctx.Budget.Grow(g.fixedBytes())
	}
}

func (g *totals) AddIncomplete(set map[*typed.Part]bool) {
	g.coverage.AddIncomplete(set, func(yield func(int64) bool) {
		for entry := range g.All() {
			if !yield(g.table.First(entry.State.cell)) {
				return
			}
		}
	})
}
