package plan

import (
	"slices"
	"time"

	"github.com/weirsql/weir/engine/internal/analytic"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/live"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// ranking plans the calls of one SELECT that read all the rows of a window, or of a live table. A nil one has none.
//
// Their operator holds rows. So whatever else the SELECT reads is computed before it, and kept as a column.
type ranking struct {
	*block
	*kept
	calls []*syntax.Call
	// byAlias has the items that hold such a call, and holding remembers which expressions do.
	byAlias map[string]*syntax.Item
	holding map[syntax.Expr]bool
	// before and checkBefore bind what is kept, and after and checkAfter what the operator's rows give.
	before, after           eval.Binder
	checkBefore, checkAfter checker
	// columns has the kept form of each item that holds no such call.
	columns map[int]keptColumn
	// rank is set for a live table, and ofWindow for a window.
	rank     *logical.Rank
	ofWindow *analytics
	// qualify adds that clause's filter.
	qualify func()
}

// reads reports whether e holds one of the calls, or names a column that does.
func (k *ranking) reads(e syntax.Expr) bool {
	if k == nil || e == nil {
		return false
	}
	reads, known := k.holding[e]
	if !known {
		call, isCall := e.(*syntax.Call)
		reads = isCall && call.ReadsAll || k.itemOf(e) != nil || slices.ContainsFunc(e.Operands(), k.reads)
		k.holding[e] = reads
	}
	return reads
}

// itemOf returns the earlier item that e names, if that holds one of the calls.
func (k *ranking) itemOf(e syntax.Expr) *syntax.Item {
	if path, _ := fieldPath(e); isName(e) && !path.Qualified {
		if it := k.byAlias[path.Steps[0].Name]; it != nil && it.End <= path.Start {
			return it
		}
	}
	return nil
}

// lift makes the selected columns read the operator's rows. The arguments bind whatever else is kept.
func (k *ranking) lift(r *results, binder eval.Binder, c checker) {
	k.before, k.checkBefore = binder, c
	k.after = eval.Binder{Resolve: k.resolve, TimeUnit: binder.TimeUnit}
	k.checkAfter = checker{calendar: c.calendar, resolve: k.check}
	if r.unnest >= 0 {
		syntax.RefuseWithHint(k.items[r.unnest].Span, "unnest in a subquery", "%s ranks rows, and unnest beside it would make more of them", k.calls[0].Name)
	}
	for i, column := range r.columns {
		if i < len(k.items) && k.reads(k.items[i].Expr) {
			continue
		}
		text := column.Text
		if i < len(k.items) && !k.windowed {
			text = k.keptText(k.items[i].Expr)
		}
		k.columns[i] = k.column(text, column.Role, func() (eval.Func, *typed.Expr) { return r.values[i], column.Value })
	}
	if k.rank != nil {
		k.bindOrder(k.calls[0].Over)
	}
	for i := range r.columns {
		if column, isKept := k.columns[i]; isKept {
			r.values[i], r.columns[i].Value = column.read, column.value
		} else {
			r.values[i], r.columns[i].Value = k.after.Bind(k.items[i].Expr), k.checkAfter.check(k.items[i].Expr)
		}
	}
	if k.Qualify != nil {
		k.qualify = k.bindFilter("QUALIFY", k.Qualify, k.after, k.checkAfter)
		k.limitRankings(k.Qualify, k.limiter)
	}
}

// keptText tells a name that may be an alias from the field.
func (k *ranking) keptText(e syntax.Expr) string {
	if a := k.aliasOf(e); a != nil {
		return "the field or column " + syntax.Format(e)
	}
	return syntax.Format(e)
}

// keep returns the column for an expression that holds none of the calls.
func (k *ranking) keep(e syntax.Expr) keptColumn {
	if k.reads(e) {
		syntax.RefuseWithHint(e.Pos(), "compute the inner call in a subquery", "this call reads all the rows of a window or a table, and so cannot be inside another")
	}
	text := k.keptText(e)
	if k.windowed {
		text = "the result's " + text
		if path, ok := fieldPath(e); ok {
			if i, isItem := k.itemNamed(path); isItem && k.columns[i].read != nil {
				return k.columns[i]
			}
		}
	}
	return k.column(text, flow.Named, func() (eval.Func, *typed.Expr) { return k.before.Bind(e), k.checkBefore.check(e) })
}

func isConstantExpression(e syntax.Expr) bool {
	switch e.(type) {
	case *syntax.Literal, *syntax.Interval:
		return true
	default:
		return false
	}
}

func (k *ranking) resolve(e syntax.Expr) eval.Func {
	call, isCall := e.(*syntax.Call)
	switch path, isPath := fieldPath(e); {
	case isConstantExpression(e):
		return nil
	case !k.reads(e):
		return k.keep(e).read
	case k.itemOf(e) != nil:
		it := k.itemOf(e)
		k.repeat(it.End-it.Start, e.Pos())
		return k.after.Bind(it.Expr)
	case isPath:
		fixed := len(fixedSteps(path))
		return k.after.Steps(k.keep(prefix(path, fixed)).read, path.Steps[fixed:])
	case !isCall:
		return nil
	case !call.ReadsAll && (isAggregate(call) || isAnalytic(call)):
		syntax.RefuseWithHint(call.Span, "rank in a subquery", "%s runs before the rows are ranked, so it cannot read their ranks", call.Name)
	case !call.ReadsAll:
		return bindScalar(call, k.after, nil)
	case k.ofWindow != nil:
		return k.ofWindow.result(call)
	}
	scalar.CheckCall(call, 0, 0)
	by := numberingOf(call)
	k.rank.Spec.IsRead[by] = true
	return func(env *eval.Env) value.Value { return env.Analytic[by] }
}

func (k *ranking) check(e syntax.Expr) *typed.Expr {
	call, isCall := e.(*syntax.Call)
	switch path, isPath := fieldPath(e); {
	case isConstantExpression(e):
		return nil
	case !k.reads(e):
		return k.keep(e).value
	case k.itemOf(e) != nil:
		return k.checkAfter.check(k.itemOf(e).Expr)
	case isPath:
		fixed := len(fixedSteps(path))
		return k.checkAfter.steps(k.keep(prefix(path, fixed)).value, path.Steps[fixed:])
	case isCall && call.ReadsAll:
		return k.checkAfter.operation(call)
	default:
		return nil
	}
}

// numberingOf returns -1 for a call that is no ranking.
func numberingOf(call *syntax.Call) live.Numbering {
	if !isBuiltIn(call, call.Name) {
		return -1
	}
	return live.Numbering(slices.Index(live.NumberingNames[:], call.Name))
}

// openWindowCalls prepares for calls that read the rows of one window.
func (k *ranking) openWindowCalls() {
	k.ofWindow = newAnalytics(k.block, eval.Binder{}, nil)
	k.ofWindow.readsAll = true
	k.ofWindow.names = analytic.Names{Binder: eval.Binder{
		TimeUnit: func(e syntax.Expr) (time.Duration, bool) { return k.before.TimeUnit(e) },
		Resolve: func(e syntax.Expr) eval.Func {
			if isConstantExpression(e) {
				return nil
			}
			return k.keep(e).read
		},
	}}
	k.ofWindow.typeOf = func(key syntax.Expr) *typed.Expr { return k.checkAfter.check(key) }
	k.ofWindow.partOf = func(call *syntax.Call) *typed.Part {
		return &typed.Part{Name: syntax.Format(call), Holds: k.checkAfter.operation(call)}
	}
}

// bindOrder binds the one OVER that the rankings of a live table share.
func (k *ranking) bindOrder(over *syntax.Over) {
	op := k.rank
	op.PartitionTexts, op.OrderText, op.Directions = syntax.FormatEach(over.PartitionBy), syntax.FormatOrder(over.OrderBy), syntax.FormatDirections(over.OrderBy)
	for _, call := range k.calls {
		switch o := call.Over; {
		case o.Frame != nil || o.When != nil:
			syntax.Refuse(o.Span, "in a live table, %s takes only PARTITION BY and ORDER BY", call.Name)
		case !slices.Equal(syntax.FormatEach(o.PartitionBy), op.PartitionTexts) || syntax.FormatOrder(o.OrderBy) != op.OrderText:
			syntax.RefuseWithHint(o.Span, "put each ranking in a subquery of its own", "one SELECT can rank a live table in only one order")
		}
	}
	for _, e := range over.PartitionBy {
		k.checkKey(e)
		op.Spec.Partition, op.Partition = append(op.Spec.Partition, k.keep(e).read), append(op.Partition, k.checkBefore.check(e))
	}
	for i, key := range over.OrderBy {
		k.checkKey(key.Expr)
		if i == 0 {
			op.Spec.NewestFirst = key.Descending && k.isTime(key.Expr)
		}
		if i == 0 && isArrivalTime(key.Expr) && k.live == nil { // the order of arrival is right even where the clock steps back
			break
		}
		op.Spec.OrderBy, op.Order = append(op.Spec.OrderBy, k.orderValue(key.Expr)), append(op.Order, k.checkBefore.check(key.Expr))
		op.Spec.Order = append(op.Spec.Order, flow.SortKey{Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
}

func isArrivalTime(e syntax.Expr) bool {
	call, ok := e.(*syntax.Call)
	return ok && len(call.Args) == 0 && slices.ContainsFunc([]string{"now", "proctime", "current_timestamp"}, func(name string) bool { return isBuiltIn(call, name) })
}

// orderValue compares a time as one, however each row spells it.
func (k *ranking) orderValue(e syntax.Expr) eval.Func {
	read := k.keep(e).read
	unit, isTime := k.before.TimeUnit(e)
	if !isTime {
		return read
	}
	return func(env *eval.Env) value.Value {
		nanos, err := env.Instant(read(env), unit)
		if err != nil {
			return value.Null
		}
		return value.Int(nanos)
	}
}

// limiter returns what limits the live ranking whose number e is, or nil.
func (k *ranking) limiter(e syntax.Expr) func(most int64) {
	if k == nil || k.rank == nil {
		return nil
	}
	if it := k.itemOf(e); it != nil {
		e = it.Expr
	}
	call, ok := e.(*syntax.Call)
	if !ok || !call.ReadsAll {
		return nil
	}
	return func(most int64) {
		if spec := k.rank.Spec; most < int64(spec.Limit) {
			spec.Limit, spec.LimitBy = int32(max(most, 0)), numberingOf(call)
		}
	}
}

// addOperators comes before the SELECT's own.
func (k *ranking) addOperators() {
	if k == nil {
		return
	}
	k.then(k.project)
	if k.rank != nil {
		k.addLiveRank()
	} else {
		k.addWindowCalls()
	}
	if k.qualify != nil {
		k.qualify()
	}
}

func (k *ranking) addLiveRank() {
	spec, inherited := k.rank.Spec, k.keys
	spec.Parts = k.parts
	k.addRank(&k.feed, k.rank, k.calls[0].Span)
	partition := k.terms(k.resultKeys(k.calls[0].Over.PartitionBy))
	k.becomeLive(k.calls[0].Span, func() (keys []key) {
		if spec.KeepsOne() {
			keys = append(keys, partition)
		}
		for _, call := range k.calls {
			if numberingOf(call) == live.RowNumber {
				keys = append(keys, append(slices.Clone(partition), k.term(call)))
			}
		}
		return append(keys, keysOf(inherited)...)
	})
	k.finishing = append(k.finishing, func() { k.spell("limit %d", spec.Limit) })
}

// resultKeys replaces the names of a window's columns by their expressions.
func (k *ranking) resultKeys(keys []syntax.Expr) []syntax.Expr {
	keys = slices.Clone(keys)
	for i := 0; i < len(keys) && k.windowed; i++ {
		keys[i] = k.aliased(keys[i])
	}
	return keys
}

func (k *ranking) addWindowCalls() {
	k.requireFinal("ranking")
	if k.keyed != nil {
		syntax.RefuseWithHint(k.calls[0].Span, "remove WATERMARK='per_key'", "with a watermark for each key, each group emits by itself, so %s cannot compare groups", k.calls[0].Name)
	}
	row := logical.ObjectOf(k.project.Columns)
	if k.windows == mixedWindows {
		k.then(&logical.InOrder{InOrderSpec: flow.InOrderSpec{GroupsTies: true}, Layout: logical.LayoutOf(k.project.Columns), Row: row})
		k.await(&k.feed, k.Span, true)
		k.windows, k.scattered = wholeWindows, false
	}
	a := k.ofWindow
	a.op = &logical.Analyze{Spec: a.spec, OfWindow: row}
	a.node = k.then(a.op)
	a.finish()
}
