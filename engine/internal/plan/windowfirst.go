package plan

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/engine/internal/window"
)

// A SELECT with WindowFirst means: sort by event time, analytic calls, FILTER, the window, joins, WHERE, and then the
// other clauses. Its window holds rows only if something must see them together. Otherwise it accumulates, as any window does.

// windowFirst is what the planner has settled about such a SELECT.
type windowFirst struct {
	// streams are the joins with other streams, and tables those with tables that are still to be planned.
	streams, tables []syntax.Join
	merged          *merged
	sorter          *logical.InOrder
	// holder is the window, if it holds its rows, and rows the operator that then gives them.
	holder *groups
	rows   *logical.WindowRows
	// accumulator is the window, if it does not.
	accumulator *groups
	// late is a WHERE that the window applies itself, or nil.
	late syntax.Expr
	// isGiven is set from where the rows of each window or message come one by one.
	isGiven bool
	// totals is the operator of the aggregates that the clause being bound reads beside its rows, or nil.
	totals *logical.Totals
}

// needsGroups reports whether the results of a SELECT are groups.
func needsGroups(q *syntax.Select) bool {
	if !q.WindowFirst {
		return needsWindow(q)
	}
	return len(q.GroupBy) > 0 || slices.ContainsFunc(q.Items, func(it syntax.Item) bool { return slices.ContainsFunc(it.Expressions(), hasAggregate) })
}

// planWindowFirst plans the sources, and all else that comes before WHERE.
func (b *block) planWindowFirst() {
	f := new(windowFirst)
	b.first, b.windowFirst = f, b
	b.spell("window first %t", b.FiltersFirst)
	b.Walk(b.heedLayout)
	b.checkAliases()
	b.Walk(b.qualify)
	for _, j := range b.Joins {
		if _, isTable := b.table(j.Source); isTable {
			f.tables = append(f.tables, j)
		} else {
			b.checkJoinOrder(j)
			f.streams = append(f.streams, j)
		}
	}
	if f.streams != nil && b.Window == nil {
		syntax.RefuseWithHint(f.streams[0].Span, "GROUP BY a window, or declare "+f.streams[0].Source.Name+" with CREATE TABLE", "streams are joined inside a window, and this query has none")
	}
	b.relation = b.from(b.From)
	if b.mayJoinTablesFirst() {
		b.joinTables()
	} else if f.streams != nil || slices.ContainsFunc(f.tables, b.isRemote) && (b.Window != nil || b.onEventTime() || b.hasEarlyCalls()) {
		b.mergeStreams()
	}
	if b.onEventTime() && !b.Batch {
		f.sorter = b.sortStrictly()
	}
	callsReadTables := b.Window == nil && b.earlyCallsReadTables()
	if !callsReadTables {
		b.addEarlyCalls(nil)
	}
	if b.Window == nil {
		b.giveMessages()
	} else {
		b.enterWindow()
	}
	b.joinTables()
	for _, j := range b.Joins {
		b.find(j.Source.Alias).leads = j.KeepRight && !j.KeepLeft
	}
	if callsReadTables {
		b.addEarlyCalls(nil)
	}
}

// checkJoinOrder refuses a join of a stream that cannot change places with those of the tables before it, since streams are joined first.
func (b *block) checkJoinOrder(stream syntax.Join) {
	for _, j := range b.first.tables {
		table, _ := b.table(j.Source)
		isLookedUp := table.Remote || len(table.Key) > 0 // which comes last in any case
		if j.KeepRight || stream.KeepRight && !j.KeepLeft && !isLookedUp {
			syntax.RefuseWithHint(stream.Span, "join the streams first, and then the tables", "this join would give other rows if it came before that of the table %s, as it must", j.Source.Name)
		}
	}
}

func (b *block) hasEarlyCalls() bool {
	return b.hasCall(func(call *syntax.Call) bool { return call.IsEarly })
}

func (b *block) isRemote(j syntax.Join) bool {
	table, _ := b.table(j.Source)
	return table.Remote
}

// mayJoinTablesFirst reports whether it makes no difference if each row is joined as it arrives, which spares the window holding it.
func (b *block) mayJoinTablesFirst() bool {
	changes := func(j syntax.Join) bool {
		table, _ := b.table(j.Source)
		return table.Key != nil || j.KeepRight || syntax.HoldsCall(j.On, readsFrame)
	}
	w := b.Window
	return w != nil && w.Kind <= syntax.Sliding && b.first.streams == nil && !b.hasEarlyCalls() && !slices.ContainsFunc(b.first.tables, changes)
}

// earlyCallsReadTables reports whether an analytic call names a table's column, which only joined rows have.
func (b *block) earlyCallsReadTables() bool {
	return b.hasCall(func(call *syntax.Call) (reads bool) {
		syntax.Walk(call, func(e syntax.Expr) {
			path, isPath := fieldPath(e)
			reads = reads || isPath && call.IsEarly && path.Source != b.sourceName(b.From.Alias)
		})
		return reads
	})
}

func (b *block) joinTables() {
	for _, j := range b.first.tables {
		b.join(j)
	}
	b.first.tables = nil
}

// readsFrame reports whether a call reads a window as a whole.
func readsFrame(call *syntax.Call) bool { return isBound(call) || isAggregate(call) }

// giveMessages makes a window of each row, if any clause reads one as a whole, or if a sort lets several go on at once.
func (b *block) giveMessages() {
	keepsTable := slices.ContainsFunc(b.Joins, func(j syntax.Join) bool { return j.KeepRight })
	readsAll := b.hasCall(func(call *syntax.Call) bool {
		return isAggregate(call) || isRowNumber(call) || call.Over != nil && !call.IsEarly
	})
	b.first.isGiven = true
	if keepsTable || readsAll || b.first.sorter != nil || b.windowed || b.Distinct || b.OrderBy != nil || b.Limit != syntax.NoLimit {
		b.then(new(logical.EachMessage))
		b.windows = wholeWindows
	}
}

// enterWindow adds the filters that come before the window and, if that must hold its rows, the window itself.
func (b *block) enterWindow() {
	f, w := b.first, b.window() // which a batch refuses
	b.spell("filter %q", syntax.Format(w.Filter))
	if w.Filter != nil {
		b.filterStreams(w.Filter)
	}
	isJoined := f.streams != nil || f.tables != nil
	if !isJoined && !syntax.HoldsCall(b.Where, readsFrame) {
		f.late, b.Where = b.Where, nil
		if b.FiltersFirst && f.late != nil {
			b.filter("WHERE", f.late, b.binder, b.checker(b.relation))
			f.late = nil
		}
	}
	readsBounds := func(e syntax.Expr) bool { return syntax.HoldsCall(e, isBound) }
	rowsReadBounds := slices.ContainsFunc(b.GroupBy, readsBounds) || b.hasCall(func(call *syntax.Call) bool { return isAggregate(call) && readsBounds(call) })
	if !b.windowed || isJoined || b.Where != nil || rowsReadBounds {
		b.holdRows()
	}
}

// holdRows adds a window whose one group holds its rows, and the operator that gives and joins them.
func (b *block) holdRows() {
	f, g, rows := b.first, newGroups(b, b.Window), b.relation
	g.heedOptions()
	g.bindCuts()
	held := &typed.Expr{Op: "rows"}
	f.holder = g
	f.rows = &logical.WindowRows{Spec: &join.WindowSpec{Frame: frameOf}}
	f.rows.Spec.Rows = g.aggregate("its rows", func() (*aggregate.Spec, *typed.Expr) { return aggregate.Rows(), held })
	f.rows.Rows = g.spec.Parts[0].Value()
	b.finishing = append(b.finishing, func() {
		_, row := rows.stored()
		held.Args = append([]*typed.Expr{row}, b.early.values()...)
	})
	canFail := f.late != nil
	g.addFirstWindow()
	if canFail {
		g.catchFailures()
	}
	g.linkOrigins()
	b.spell("window %q %d", syntax.FormatWindow(b.Window), g.spec.Idleness.TTL)
	b.requireOnce("query")
	b.then(f.rows)
	f.isGiven = true
	b.joinStreams()
}

func frameOf(result []value.Value) eval.Frame {
	return eval.Frame{Start: result[window.StartSlot].Int(), End: result[window.EndSlot].Int(), IsFinal: result[window.FinalSlot].IsTrue()}
}

// addFirstWindow is addWindow, with the late WHERE. A row on which that or a key fails still goes in, and fails its group.
func (g *groups) addFirstWindow() {
	f := g.first
	g.spec.IsAllOrNothing = g.needsGate()
	for i, key := range g.keys {
		if !isPlainPath(key) {
			g.spec.Keys[i] = eval.Postponing(g.spec.Keys[i])
		}
	}
	if f.late != nil {
		holds, condition := g.binder.Condition(f.late), g.checker(g.relation).check(f.late)
		takes := func(env *eval.Env) bool {
			passes := holds(env)
			return env.PostponeErr() || passes
		}
		if g.spec.IsInOrder() {
			g.spec.Takes, g.op.Conditions, g.op.Where = takes, append(g.op.Conditions, condition), syntax.Format(f.late)
		} else {
			g.then(&logical.Filter{Clause: "WHERE", Text: syntax.Format(f.late), Holds: takes, Condition: condition})
		}
	}
	g.addWindow()
	failure := new(eval.Func)
	g.failure = failure
	g.then(&logical.Filter{Holds: func(env *eval.Env) bool {
		if *failure != nil && !(*failure)(env).IsNull() {
			env.Failf("%s", (*failure)(env).Text())
		}
		return true
	}})
}

// catchFailures follows all the window's other aggregates.
func (g *groups) catchFailures() {
	const name = "the first failure"
	*g.failure = g.aggregate(name, func() (*aggregate.Spec, *typed.Expr) { return aggregate.FirstFailure(), &typed.Expr{Op: name} })
	g.spec.Parts[len(g.spec.Parts)-1].IsInternal = true
	g.spec.CatchesFailures = true
}

// keepNullKeys gives a selected key the null that the first row of its group has, where a missing one is left out.
func (g *groups) keepNullKeys(r *results) {
	for i, it := range g.items {
		if it.Omit != syntax.OmitMissing || g.key(it.Expr) == nil {
			continue
		}
		const name = "the kind of NULL of "
		key, isStated := r.values[i], g.aggregate(name+it.text, func() (*aggregate.Spec, *typed.Expr) {
			return g.spec.NullKey(g.binder.Bind(it.Expr)), &typed.Expr{Op: name + "?", Args: []*typed.Expr{r.columns[i].Value}}
		})
		g.spec.Parts[len(g.spec.Parts)-1].IsInternal = true
		r.values[i] = func(env *eval.Env) value.Value {
			v := key(env)
			if v.IsNull() && isStated(env).IsTrue() {
				return value.StatedNull
			}
			return v
		}
	}
}

// needsGate reports whether a window can have several results, which must then wait for each other.
func (b *block) needsGate() bool {
	if b.first == nil || b.Window == nil {
		return false
	}
	isUnnest := func(call *syntax.Call) bool { return isBuiltIn(call, "unnest") }
	return b.first.holder != nil || len(b.GroupBy) > 0 || b.hasCall(isUnnest)
}

// filterGiven applies WHERE and, where the results are not groups, HAVING. Their aggregates cover all the rows that reach them.
func (b *block) filterGiven() {
	if b.Where != nil {
		b.addTotals(b.Where)
		b.filter("WHERE", b.Where, b.binder, b.checker(b.relation))
		b.Where, b.first.totals = nil, nil
	}
	if b.windowed {
		return
	}
	later := []syntax.Expr{b.Having, b.Qualify}
	for _, key := range b.OrderBy {
		later = append(later, key.Expr)
	}
	b.addTotals(later...)
	if b.Having != nil {
		b.filter("HAVING", b.Having, b.binder, b.checker(b.relation))
		b.Having = nil
	}
	b.numberRows()
}

// addTotals adds the operator for the aggregates of some clauses, if they have any.
func (b *block) addTotals(clauses ...syntax.Expr) {
	if slices.ContainsFunc(clauses, hasAggregate) {
		b.first.totals = &logical.Totals{Scope: b.scope()}
		b.then(b.first.totals)
		b.openMemos(b.windowed)
	}
}

func isRowNumber(call *syntax.Call) bool { return call.Name == syntax.RowNumber }

func (b *block) numberRows() {
	if b.hasCall(isRowNumber) {
		b.then(new(logical.Numbering))
	}
}

// resolveGiven binds the calls that a row which comes with the rest of its window or message can answer. It returns nil for any other.
func (r *relation) resolveGiven(call *syntax.Call) eval.Func {
	b := r.planner.windowFirst
	switch {
	case b == nil || !b.first.isGiven:
		return nil
	case isAggregate(call) && b.first.totals != nil:
		return r.bindTotal(call, b.first)
	case isBound(call) && b.Window != nil:
		return boundOf(call, readFrame[boundSlots[call.Name]])
	default:
		return nil
	}
}

var readFrame = [...]eval.Func{
	window.FinalSlot: func(env *eval.Env) value.Value { return value.Bool(env.Frame.IsFinal) },
	window.StartSlot: func(env *eval.Env) value.Value { return value.Int(env.Frame.Start) },
	window.EndSlot:   func(env *eval.Env) value.Value { return value.Int(env.Frame.End) },
}

func (r *relation) bindTotal(call *syntax.Call, f *windowFirst) eval.Func {
	op, text := f.totals, syntax.Format(call)
	index := slices.Index(op.Texts, text)
	if index < 0 {
		f.totals = nil // so that one inside it is refused
		index = len(op.Texts)
		op.Texts, op.Aggregates = append(op.Texts, text), append(op.Aggregates, aggregate.Bind(call, r.binder, r.wholeRow))
		f.totals = op
	}
	return func(env *eval.Env) value.Value { return env.Frame.Totals[index] }
}

// finishWindowFirst follows the binding of every clause. Rows need no sorting where only sums and the like read them.
func (b *block) finishWindowFirst() {
	f := b.first
	switch {
	case f.sorter == nil:
	case b.Window == nil:
		b.Sorts, f.sorter.Passes = true, b.Settings.ArrivalOrder
	case b.early == nil && f.holder == nil && b.Window.Kind <= syntax.Sliding:
		f.sorter.Passes = !slices.ContainsFunc(f.accumulator.spec.Aggregates, (*aggregate.Spec).FollowsOrder)
	}
}
