package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weirsql/weir/engine/internal/analytic"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// analytics collects the analytic calls that run over one set of rows. A nil one has none.
type analytics struct {
	*block
	spec  *analytic.Spec
	names analytic.Names
	node  *logical.Node
	op    *logical.Analyze
	// partOf returns the part of the state that a call is.
	partOf func(*syntax.Call) *typed.Part
	// typeOf checks a key of PARTITION BY.
	typeOf func(syntax.Expr) *typed.Expr
	// overResults is set when the rows are a window's results.
	overResults bool
	// readsAll is set when the calls read all the rows of a window, as those of a batch do.
	readsAll         bool
	defaultPartition []syntax.Expr

	// Calls of one canonical text are one call, and so are partitionings.
	texts              []string
	results, partition map[string]int
	partitionTexts     []string
	// written and partitionKeys hold the expressions of texts and partitionTexts.
	written       []*syntax.Call
	partitionKeys [][]syntax.Expr
	// reads gathers the results that the expression being bound reads.
	reads []int
	// conditions are the parts of WHERE that must be true or false.
	conditions map[syntax.Expr]bool
}

// newAnalytics takes what binds the calls' arguments, apart from other calls.
func newAnalytics(b *block, arguments eval.Binder, wholeRow func() eval.Func) *analytics {
	a := &analytics{block: b, spec: new(analytic.Spec), results: map[string]int{}, partition: map[string]int{}, conditions: map[syntax.Expr]bool{}}
	rows := b.relation
	a.partOf = func(call *syntax.Call) *typed.Part { return rows.calls.part(b.checker(rows), call, nil) }
	a.typeOf = func(key syntax.Expr) *typed.Expr { return b.checker(rows).check(key) }
	a.names = analytic.Names{Binder: a.binder(arguments), WholeRow: wholeRow}
	return a
}

func (b *block) holdsAnalytic(e syntax.Expr) bool {
	holds, known := b.analyzed[e]
	if !known && e != nil {
		call, isCall := e.(*syntax.Call)
		holds = isCall && isAnalytic(call) || slices.ContainsFunc(e.Operands(), b.holdsAnalytic)
		b.analyzed[e] = holds
	}
	return holds
}

func (b *block) selectsAnalytic() bool {
	return b.holdsAnalytic(b.Qualify) || slices.ContainsFunc(b.items, func(it item) bool { return b.holdsAnalytic(it.Expr) }) ||
		slices.ContainsFunc(b.OrderBy, func(key syntax.SortKey) bool { return b.holdsAnalytic(key.Expr) })
}

// refuseSharedOver refuses an item whose last OVER StreamSQL would apply to its other calls too.
func (b *block) refuseSharedOver(it syntax.Item) {
	var bare *syntax.Call
	var visit func(syntax.Expr)
	endsInOver := false
	visit = func(e syntax.Expr) {
		if !b.holdsAnalytic(e) {
			return
		}
		operands := e.Operands()
		if call, ok := e.(*syntax.Call); ok && call.Over != nil && isAnalytic(call) {
			endsInOver, operands = endsInOver || call.End == it.End, append([]syntax.Expr{call.Filter}, call.Args...)
		} else if ok && isAnalytic(call) {
			bare = cmp.Or(bare, call)
		}
		for _, operand := range operands {
			visit(operand)
		}
	}
	visit(it.Expr)
	if endsInOver && bare != nil {
		syntax.RefuseWithHint(bare.Span, "give it an OVER of its own: the same one, or OVER () for none",
			"this is ambiguous: the OVER at the end belongs to one call, and in StreamSQL it would cover %s too", bare.Name)
	}
}

// owning marks the errors of what binder binds as the row's own.
func (b *block) owning(binder eval.Binder) eval.Binder {
	return eval.Binder{TimeUnit: binder.TimeUnit, Resolve: func(e syntax.Expr) eval.Func {
		if isPlainPath(e) {
			return binder.Bind(e) // it cannot fail
		}
		if b.readsAnalytic(e) {
			return binder.Bind(e)
		}
		return eval.Own(binder.Bind(e))
	}}
}

// binder returns one that binds the analytic calls, and leaves the expressions that hold none to plain.
func (a *analytics) binder(plain eval.Binder) eval.Binder {
	if a == nil {
		return plain
	}
	own, binder := a.owning(plain), eval.Binder{TimeUnit: plain.TimeUnit}
	binder.Resolve = func(e syntax.Expr) eval.Func {
		call, isCall := e.(*syntax.Call)
		switch path, isPath := fieldPath(e); {
		case !a.holdsAnalytic(e):
			return own.Bind(e)
		case isPath:
			fixed := len(fixedSteps(path))
			return binder.Steps(plain.Bind(prefix(path, fixed)), path.Steps[fixed:])
		case !isCall:
			return nil
		case isAggregate(call):
			return plain.Bind(call) // which refuses the analytic call in it
		case isAnalytic(call):
			return a.result(call)
		default:
			return bindScalar(call, binder, a.names.WholeRow)
		}
	}
	return binder
}

// itemBinder binds a whole item that holds an analytic call as it does the call's arguments, so that a name means one thing in it.
func (a *analytics) itemBinder(plain eval.Binder) eval.Binder {
	if a == nil {
		return plain
	}
	others := a.binder(plain)
	return eval.Binder{TimeUnit: plain.TimeUnit, Resolve: func(e syntax.Expr) eval.Func {
		if a.holdsAnalytic(e) {
			return a.names.Bind(e)
		}
		return others.Bind(e)
	}}
}

func (a *analytics) noteConditions(e syntax.Expr) {
	if a == nil {
		return
	}
	a.conditions[e] = true
	chain, isChain := e.(*syntax.Chain)
	if not, isUnary := e.(*syntax.Unary); isUnary && not.Op == "NOT" || isChain && (chain.Ops[0] == "AND" || chain.Ops[0] == "OR") {
		for _, operand := range e.Operands() {
			a.noteConditions(operand)
		}
	}
}

func (a *analytics) result(call *syntax.Call) eval.Func {
	if isBuiltIn(call, analytic.ChangedColumns) && !slices.ContainsFunc(a.items, func(it item) bool { return it.Expr == call }) {
		syntax.Refuse(call.Span, "%s gives columns, so it must be a whole item of SELECT", call.Name)
	}
	text := syntax.Format(call)
	index, bound := a.results[text]
	if !bound {
		outer := a.reads
		planned := a.bindCall(call)
		index, a.reads, a.written = len(a.texts), outer, append(a.written, call)
		planned.Result, a.results[text], a.texts, a.spec.Calls = index, index, append(a.texts, text), append(a.spec.Calls, planned)
	}
	a.reads = append(a.reads, index)
	if a.conditions[call] && isBuiltIn(call, analytic.ChangedColumn) {
		return func(env *eval.Env) value.Value { // as in StreamSQL, it asks whether there was a change
			v := env.Analytic[index]
			return value.Bool(v.IsTrue() || v.Kind() > value.KindBool)
		}
	}
	return func(env *eval.Env) value.Value { return env.Analytic[index] }
}

func (a *analytics) bindCall(call *syntax.Call) *analytic.Call {
	over := cmp.Or(call.Over, &syntax.Over{Span: call.Span})
	for _, key := range over.PartitionBy {
		a.checkKey(key)
	}
	for _, key := range over.OrderBy {
		a.checkKey(key.Expr)
	}
	a.reads = nil
	planned := &analytic.Call{Partitioning: a.partitioning(over)}
	a.reads = slices.Clone(a.spec.KeyReads[planned.Partitioning])
	planned.Function = analytic.Bind(call, a.names)
	if over.When != nil {
		planned.When = a.names.Condition(over.When)
	}
	if a.Batch || a.readsAll {
		a.orderBatch(planned, call, over)
	} else {
		a.orderStream(planned, over)
	}
	if planned.IsOrdered() && planned.Order == nil {
		for _, input := range a.inputs {
			input.isMeasured = true
		}
	}
	a.remembers = a.remembers || planned.Irrevocable
	planned.Reads, a.Unsaveable = a.reads, cmp.Or(a.Unsaveable, planned.Unsaveable)
	return planned
}

// checkKey refuses a key of OVER that would be the same for every row by mistake.
func (b *block) checkKey(key syntax.Expr) {
	if v, _ := syntax.Constant(key); v.Kind() == value.KindText {
		refuseConstant(key)
	}
	path, ok := fieldPath(key)
	if !ok || b.windowed || path.Qualified || path.MayBeAlias || len(path.Steps) != 1 {
		return
	}
	if name := path.Steps[0].Name; !reads(b.aliased(key), name) {
		syntax.RefuseWithHint(key.Pos(), "write the expression that it stands for or, for a field of that name, put the stream's name and a dot before it",
			"%s is an alias, and OVER can read only those of earlier columns", name)
	}
}

func (a *analytics) partitioning(over *syntax.Over) int {
	keys := over.PartitionBy
	if keys == nil {
		keys = a.defaultPartition
	}
	text := syntax.FormatList(keys)
	if _, bound := a.partition[text]; !bound {
		by := a.names.BindAll(keys)
		a.partitionKeys = append(a.partitionKeys, keys)
		a.partition[text], a.partitionTexts = len(a.partitionTexts), append(a.partitionTexts, text)
		a.spec.Partitionings, a.spec.KeyReads = append(a.spec.Partitionings, by), append(a.spec.KeyReads, a.reads)
	}
	return a.partition[text]
}

func (a *analytics) orderStream(planned *analytic.Call, over *syntax.Over) {
	if over.Frame != nil && over.Frame.ToEnd {
		syntax.RefuseWithHint(over.Frame.Span, "end the frame at CURRENT ROW, or GROUP BY a window", "a stream has no end")
	}
	if over.OrderBy != nil {
		planned.Order = a.order(over, "a stream's rows come in order of time")
		planned.Order.OrdersOnly = !planned.Timed
	}
}

func (a *analytics) order(over *syntax.Over, why string) *flow.Timing {
	key := over.OrderBy[0]
	if len(over.OrderBy) > 1 || key.Descending {
		syntax.RefuseWithHint(over.OrderBy[len(over.OrderBy)-1].Expr.Pos(), "to rank rows, GROUP BY a window, end the query in EMIT CHANGES, or use a batch query",
			"ORDER BY in OVER takes one ascending key here: %s", why)
	}
	if a.readsAnalytic(key.Expr) {
		syntax.RefuseWithHint(key.Expr.Pos(), "compute it in a subquery", "ORDER BY in OVER cannot hold an analytic call")
	}
	timing := a.timeKey(key.Expr, a.names.Bind(key.Expr))
	if t, isBound := a.bound(a.aliased(key.Expr)); isBound && a.overResults {
		timing.Unit = t.unit
	}
	if a.overResults {
		timing.MaxFuture = -1
	}
	a.spell("over %s", spellTiming(timing))
	return &timing
}

// aliased returns the selected expression that e names, or else e.
func (b *block) aliased(e syntax.Expr) syntax.Expr {
	if path, ok := fieldPath(e); ok {
		if i, isItem := b.itemNamed(path); isItem {
			return b.items[i].Expr
		}
	}
	return e
}

// orderBatch follows standard SQL: ORDER BY sorts, and an aggregate without a frame of ROWS reads the rows that tie.
func (a *analytics) orderBatch(planned *analytic.Call, call *syntax.Call, over *syntax.Over) {
	const measuresTime = "it measures the time between rows"
	switch {
	case planned.Timed && over.OrderBy == nil:
		syntax.RefuseWithHint(call.Span, "write OVER (ORDER BY ts)", "%s needs ORDER BY in a batch: %s", call.Name, measuresTime)
	case planned.Timed:
		planned.Order = a.order(over, measuresTime)
	default:
		for _, key := range over.OrderBy {
			planned.SortBy = append(planned.SortBy, a.names.Bind(key.Expr))
			planned.SortKeys = append(planned.SortKeys, flow.SortKey{Descending: key.Descending, NullsFirst: key.NullsFirst})
		}
	}
	switch frame := over.Frame; {
	case analytic.Is(call.Name):
	case frame != nil && frame.ToEnd && over.When != nil:
		syntax.RefuseWithHint(over.When.Pos(), "use FILTER (WHERE …)", "WHEN holds a running result, and this frame has one result for all its rows")
	case over.When != nil:
	case frame != nil && frame.ToEnd:
		planned.Peers = analytic.WholePartition
	case frame == nil || frame.Range:
		planned.Peers = analytic.Ties
	}
}

// addOperator puts the operator in its place. Calls can be added until finish.
func (a *analytics) addOperator() {
	if a == nil {
		return
	}
	a.requireFinal("analytic function")
	ttl := a.options.heed(optionTTL)
	a.setIdleness(&a.spec.Idleness, a.inputs, ttl)
	a.spec.Idleness.OwnTime = a.keysHaveOwnTime()
	if ttl > 0 {
		a.await(&a.feed, a.Span, true)
	}
	a.op = &logical.Analyze{Spec: a.spec, Batch: a.Batch}
	a.node = a.then(a.op)
	if !a.overResults {
		a.openMemos(a.windowed) // again, since a batch or a sort may have held the row
	}
}

// checkFirst notes the columns that every row gives without an analytic call.
func (a *analytics) checkFirst(r *results) {
	if a == nil || a.readsAnalytic(a.Where) || a.Qualify != nil || a.ranking != nil {
		return
	}
	for i, it := range a.items {
		if !a.readsAnalytic(it.Expr) && !a.readsElement(it.Expr) && !isPlainPath(it.Expr) {
			a.spec.Checks = append(a.spec.Checks, r.values[i])
		}
	}
}

func isPlainPath(e syntax.Expr) bool {
	path, ok := fieldPath(e)
	return ok && !path.MayBeAlias && len(fixedSteps(path)) == len(path.Steps)
}

func (a *analytics) finish() {
	if a == nil {
		return
	}
	a.sortRows()
	// Users' functions run as late as they can, so that a fault in another call's row comes before they have taken it.
	late := make([]int, len(a.texts))
	var columns []flow.Column
	for i, call := range a.spec.Calls {
		if call.Irrevocable || slices.ContainsFunc(call.Reads, func(read int) bool { return late[read] == 1 }) {
			late[i] = 1
		}
		call.Part = a.partOf(a.written[i])
		call.Part.Form = call.Form
		if t := call.Order; t != nil {
			call.Part.Form += fmt.Sprint(" by times in ", t.Unit, t.Zone, t.Layout)
		}
		if analytic.Falls(a.written[i]) {
			call.Part.Form += " falling"
		}
		a.op.Calls = append(a.op.Calls, call.Part)
		columns = append(columns, flow.Column{Name: a.texts[i], Role: flow.Named})
	}
	slices.SortStableFunc(a.spec.Calls, func(x, y *analytic.Call) int { return late[x.Result] - late[y.Result] })
	a.followAliases()
	a.describeKeys()
	a.spec.Layout, a.op.Partitionings = flow.NewLayout(columns), a.partitionTexts
	a.spell("analytics %q %d", a.partitionTexts, a.spec.Idleness.TTL)
	if a.keysHaveOwnTime() {
		a.spell("own time")
	}
}

func (a *analytics) describeKeys() {
	for _, keys := range a.partitionKeys {
		checked := make([]*typed.Expr, len(keys))
		for i, key := range keys {
			checked[i] = a.typeOf(key)
		}
		a.op.Keys, a.op.KeyTexts = append(a.op.Keys, checked), append(a.op.KeyTexts, syntax.FormatEach(keys))
	}
}
