package plan

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/engine/internal/window"
)

// prepareWindow takes a window's FILTER into WHERE, which comes before the window too, and marks the analytic calls of its conditions.
func (b *block) prepareWindow() {
	w := b.Window
	if w == nil || b.WindowFirst {
		return
	}
	if w.Filter != nil {
		conditions := []syntax.Expr{w.Filter}
		if b.Where != nil {
			conditions = append(conjuncts(b.Where), w.Filter)
		}
		b.Where, w.Filter = conjunction(conditions), nil
	}
	b.spelledWhere = b.Where
	for _, condition := range w.Conditions() {
		markEarly(condition)
	}
}

// orderRows comes before a window that takes its rows one after another. Where time decides its edges, or the
// query allows for disorder, it sorts them. The analytic calls of the window's conditions then follow each of its lanes.
func (g *groups) orderRows() {
	w := g.spec.Window
	if !w.IsInOrder() || g.WindowFirst {
		return
	}
	if w.IsShared && g.Sets != nil {
		syntax.RefuseWithHint(w.Over.Span, "remove OVER, or group in a later SELECT", "grouping sets cannot share a window")
	}
	if g.keyed != nil && w.EndsByTime() {
		syntax.RefuseWithHint(w.Span, "run it in a node of its own", "this window has one watermark, and its rows have one for each key")
	}
	if g.onEventTime() && g.keyed == nil && (w.EndsByTime() || g.options[optionDisorder] != nil) {
		g.sortStrictly()
		g.openMemos(true)
	}
	if w.IsShared {
		g.addEarlyCalls(w.PartitionBy())
	} else {
		g.addEarlyCalls(slices.Clone(g.keys))
	}
}

// sortStrictly puts the rows in order of time, and rejects those that come too late for that.
func (b *block) sortStrictly() *logical.InOrder {
	op, rows := &logical.InOrder{InOrderSpec: flow.InOrderSpec{IsStrict: true}}, b.relation
	if w := b.Window; w != nil {
		op.Paces = w.Kind == syntax.Trailing || w.Kind == syntax.Capped && w.Anchor == 0
	}
	b.requireFinal("window")
	b.then(op)
	b.await(&b.feed, b.Span, true)
	b.finishing = append(b.finishing, func() { op.Layout, op.Row = rows.stored() })
	b.remembers, b.scattered = true, false
	b.spell("in order")
	return op
}

// bindCuts binds what decides the window's edges.
func (g *groups) bindCuts() {
	w, c := g.spec.Window, g.checker(g.relation)
	if w.Anchor != 0 {
		g.spec.Units = window.NewGrid(g.calendar().Zone, w.Anchor, 0, false)
	}
	if !w.IsInOrder() {
		return
	}
	if w.EndsByTime() {
		g.allowGrace()
	}
	for _, key := range w.PartitionBy() {
		g.checkKey(key)
		g.spec.Partition, g.op.Partition = append(g.spec.Partition, g.binder.Bind(key)), append(g.op.Partition, c.check(key))
	}
	g.spec.Opening, g.spec.Closing, g.spec.Triggers = g.bindEdge(w.Opens), g.bindEdge(w.Closes), g.bindEdge(w.When())
	g.op.Conditions = append(g.op.Conditions, c.checkAll(w.Conditions())...)
}

// bindEdge returns nil for nil. Where the window comes first, a condition that fails is counted, and does not hold.
func (g *groups) bindEdge(e syntax.Expr) func(*eval.Env) bool {
	if e == nil {
		return nil
	}
	holds, at := g.binder.Condition(e), eval.SiteOf(e)
	if !g.WindowFirst {
		return holds
	}
	return func(env *eval.Env) bool {
		isTrue := holds(env)
		if err := env.TakeErr(); err != nil {
			env.MismatchAt(at, value.Text(err.Error()))
			return false
		}
		return isTrue
	}
}

// refuseWeights refuses time-weighted aggregates in the windows that do not follow the time between rows.
func (g *groups) refuseWeights() {
	if g.spec.Kind > syntax.Global && slices.ContainsFunc(g.spec.Aggregates, (*aggregate.Spec).Weighs) {
		syntax.RefuseWithHint(g.spec.Span, "use it with OVER in a subquery, or in a tumbling, sliding or plain session window", "this window cannot weigh values by time")
	}
}
