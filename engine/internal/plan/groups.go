package plan

import (
	"slices"
	"strconv"
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/engine/internal/window"
)

// defaultWindow is StreamSQL's, for a query that aggregates and names none.
const defaultWindow = 10 * time.Second

func hasAggregate(e syntax.Expr) bool { return syntax.HoldsCall(e, isAggregate) }

func needsWindow(q *syntax.Select) bool {
	return q.Window != nil || len(q.GroupBy)+len(q.Sets) > 0 || hasAggregate(q.Having) || hasAggregate(q.Qualify) ||
		slices.ContainsFunc(q.Items, func(it syntax.Item) bool { return slices.ContainsFunc(it.Expressions(), hasAggregate) })
}

// window returns the window that the groups are in. All the rows of a batch have one time, so any window holds them.
func (b *block) window() *syntax.Window {
	switch w := b.Window; {
	case b.Batch && w != nil:
		syntax.RefuseWithHint(w.Span, "remove it, or group by an expression such as date_trunc('hour', ts)", "a batch is one table, and takes no window")
	case b.first != nil && b.first.isGiven:
		return &syntax.Window{Span: b.Span, Kind: syntax.Given}
	case b.Batch:
		return &syntax.Window{Span: b.Span, Size: 1, Slide: 1}
	case b.impliedWindow != nil:
		return b.impliedWindow
	case w == nil:
		return &syntax.Window{Span: b.Span, Size: defaultWindow, Slide: defaultWindow}
	}
	return b.Window
}

func (b *block) planGroups() *results {
	g := newGroups(b, b.window())
	isLive := b.keepsGroups()
	if !isLive && g.spec.Kind != syntax.Given {
		g.heedOptions()
	}
	added := map[string]bool{}
	for _, written := range b.GroupBy {
		if text := syntax.Format(written); !added[text] {
			added[text] = true
			g.addKey(g.groupKey(written))
		}
	}
	g.spec.Batch = b.Batch || g.spec.Kind == syntax.Given && b.Window == nil
	g.orderRows()
	g.addSets()
	g.bindCuts()
	if g.spec.Kind <= syntax.Session && !isLive {
		g.followKeys(g.keys, g.spec.Span)
	}
	// The trigger binds first, so that it reads a prefix of the aggregates.
	if trigger := g.spec.Trigger; trigger != nil {
		g.spec.Fires = g.trigger().Condition(trigger)
		g.spec.TriggerReads = len(g.spec.Aggregates)
	}
	a := g.analytics()
	selecting := a.itemBinder(g.selecting)
	r := b.selectList(selecting, g.checkColumn)
	g.op.Trigger = g.resultChecker(allColumns).check(g.spec.Trigger)
	readsLive := b.live != nil
	g.addGroups(isLive)
	if b.Having != nil {
		b.filter("HAVING", b.Having, g.strict("HAVING", g.selecting), g.resultChecker(allColumns))
	}
	if b.WindowFirst {
		b.numberRows()
	}
	a.addOperator()
	if b.Settings.WindowColumns && b.around.outermost && !b.Batch && !isLive && !b.WindowFirst {
		g.addWindowColumns(r)
	}
	g.bindLastClauses(r, a, selecting)
	a.finish()
	g.checkWeights(readsLive)
	g.refuseWeights()
	if g.failure != nil {
		g.catchFailures()
	}
	g.keepNullKeys(r)
	if !isLive && g.spec.Kind != syntax.Given {
		g.linkOrigins()
	}
	b.spell("window %q %d %d %d", syntax.FormatWindow(g.spec.Window), g.spec.Lateness, g.spec.Idleness.TTL, len(r.columns))
	return r
}

// addGroups adds the operator that makes the groups.
func (g *groups) addGroups(isLive bool) {
	switch {
	case isLive:
		g.addLiveGroups()
	case g.spec.Kind == syntax.Given:
		g.spec.IsAllOrNothing = g.needsGate()
		g.then(&logical.GroupGiven{Spec: g.spec, Keys: g.op.Keys, Scope: g.scope()})
	case g.WindowFirst:
		g.first.accumulator = g
		g.addFirstWindow()
	default:
		g.addWindow()
	}
}

func (g *groups) addWindow() {
	g.grouped, g.matched, g.scattered, g.remembers, g.windows = true, false, false, true, wholeWindows
	g.feed.keys = nil
	if g.spec.Kind < syntax.Session || g.spec.Kind == syntax.Session && g.revised == nil { // a session that is emitted again may have other bounds
		g.feed.keys = g.groupKeys(term{isWindow: true})
	}
	g.then(g.op)
}

// bindLastClauses binds QUALIFY and ORDER BY.
func (g *groups) bindLastClauses(r *results, a *analytics, selecting eval.Binder) {
	if k := g.ranking; k != nil {
		k.lift(r, a.binder(g.analyzing()), g.resultChecker(plainColumns))
		g.sortBy(r, k.after, k.checkAfter)
		return
	}
	if g.Qualify != nil {
		a.noteConditions(g.Qualify)
		g.filter("QUALIFY", g.Qualify, a.binder(g.strict("QUALIFY", selecting)), g.resultChecker(allColumns))
	}
	g.sortBy(r, a.binder(g.strict("ORDER BY", selecting)), g.resultChecker(allColumns))
}

// analytics returns the calls that run over the results, or nil.
func (g *groups) analytics() *analytics {
	if !g.selectsAnalytic() {
		return nil
	}
	a := newAnalytics(g.block, g.analyzing(), nil)
	a.overResults, a.defaultPartition = true, g.defaultPartition()
	a.typeOf = func(key syntax.Expr) *typed.Expr { return g.resultChecker(plainColumns).check(key) }
	a.partOf = func(call *syntax.Call) *typed.Part {
		return g.resultCalls.part(g.resultChecker(plainColumns), call, a.defaultPartition)
	}
	return a
}

// defaultPartition is that of an analytic call over the results. In a batch each group comes once, so its keys are no partition.
func (g *groups) defaultPartition() []syntax.Expr {
	if g.Batch || g.WindowFirst {
		return nil
	}
	return g.keys
}

func (g *groups) heedOptions() {
	g.HasWindow = true
	g.requireFinal("window")
	byTime, ttl := g.spec.Kind <= syntax.Session, g.options.heed(optionTTL)
	g.await(&g.feed, g.spec.Span, g.spec.EndsByTime() || ttl > 0)
	if g.impliedWindow != nil { // its rows come in order, and once
		g.spec.PerKey = g.perKey
		return
	}
	g.setIdleness(&g.spec.Idleness, g.inputs, ttl)
	if byTime && g.onEventTime() && !g.WindowFirst {
		g.spec.Lateness = g.options.heed(optionLateness)
		if g.spec.Lateness > 0 {
			g.revised = g.options[optionLateness]
		}
	}
	if byTime && !g.Batch {
		g.heedTimeOptions()
	}
}

func (g *groups) heedTimeOptions() {
	spec, zone := g.spec, g.calendar().Zone
	spec.PerKey, spec.Direct = g.perKey, !g.remembers
	g.allowGrace()
	if spec.Kind != syntax.Session {
		spec.Grid = window.NewGrid(zone, spec.Period(), spec.Start(), spec.Months)
		if fill := g.options[optionFill]; fill != nil && fill.on {
			spec.Fill, fill.heeded = true, true
			if ttl := spec.Idleness.TTL; ttl > 0 && ttl < spec.Slide {
				syntax.RefuseWithHint(g.options[optionTTL].Span, "make it longer than the silence that you want to see", "STATETTL forgets a key before FILL could give it an empty window")
			}
		}
		if spec.PerKey != nil && len(g.GroupBy) > 0 && (len(g.OrderBy) > 0 || g.Limit != syntax.NoLimit) {
			syntax.RefuseWithHint(g.options[optionWatermark].Span, "remove one of them", "with a watermark for each key, each group emits by itself, so ORDER BY and LIMIT cannot compare groups")
		}
	}
	isOwn := slices.ContainsFunc(g.Options, func(o syntax.Option) bool { return o.Name == optionEvery })
	if isOwn || !g.EmitsChanges || g.around.givesResults { // or it is the pace of the query's changes
		spec.Every = g.options.heed(optionEvery)
	}
	if spec.Every > 0 {
		g.revised = g.options[optionEvery]
		if spec.Kind != syntax.Session && spec.Every >= spec.Size {
			syntax.RefuseWithHint(g.revised.Span, "make it shorter", "EMITEVERY is as long as the window, which would end before its first early result")
		}
		spec.Multiples = window.NewGrid(zone, spec.Every, 0, false)
	}
	if spec.Fill || spec.Every > 0 {
		g.spell("fill %t every %d", spec.Fill, spec.Every)
	}
}

// checkWeights refuses time-weighted aggregates where the time between rows is not known.
func (g *groups) checkWeights(readsLive bool) {
	g.Walk(func(e syntax.Expr) {
		call, ok := e.(*syntax.Call)
		if !ok || !isAggregate(call) {
			return
		}
		switch slot, bound := g.slots[syntax.Format(call)]; {
		case !bound || !g.spec.Aggregates[slot-window.FirstKeySlot-len(g.keys)].Weighs():
		case readsLive:
			syntax.RefuseWithHint(call.Span, "compute it where the stream is read", "%s needs the rows' times, and those of a live table have none", call.Name)
		case g.Batch:
			syntax.RefuseWithHint(call.Span, "add OVER (ORDER BY ts)", "%s needs the rows' times, and those of a batch have none", call.Name)
		case g.spec.Kind == syntax.Sliding && g.spec.Slide > g.spec.Size:
			syntax.RefuseWithHint(call.Span, "use a slide no longer than the window", "%s needs every row, and those between two windows are filtered", call.Name)
		}
	})
}

// groupKey returns the expression that an entry of GROUP BY stands for.
func (g *groups) groupKey(e syntax.Expr) syntax.Expr {
	if i := g.itemAt(e); i >= 0 {
		return g.items[i].Expr
	}
	path, ok := fieldPath(e)
	if !ok || len(path.Steps) != 1 {
		return e
	}
	i, isItem := g.itemNamed(path)
	// In max(d) AS d … GROUP BY d, only the field can be meant.
	// So too in coalesce(d, 'all') AS d … GROUP BY ROLLUP (d), which names the total.
	if !isItem || (g.Sets != nil || hasAggregate(g.items[i].Expr) || g.holdsAnalytic(g.items[i].Expr)) && reads(g.items[i].Expr, path.Steps[0].Name) {
		return e
	}
	return g.items[i].Expr
}

func reads(e syntax.Expr, field string) (found bool) {
	syntax.Walk(e, func(e syntax.Expr) {
		path, ok := fieldPath(e)
		found = found || ok && len(path.Steps) > 0 && path.Steps[0].Name == field
	})
	return found
}

func (g *groups) addWindowColumns(r *results) {
	named, selected := map[string]bool{}, map[string]bool{}
	for _, it := range g.items {
		named[it.name], selected[it.text] = true, true
	}
	add := func(name string, checked *typed.Expr, value eval.Func) {
		if !named[name] {
			named[name] = true
			r.add(logical.Column{Column: flow.Column{Name: name, Role: flow.Added}, Text: name, Value: checked}, value)
		}
	}
	for i, key := range g.keys {
		if _, isPlain := fieldPath(key); isPlain && !selected[g.spec.KeyNames[i]] {
			add(g.columnName(key, key.Pos()), g.op.Keys[i], eval.Slot(window.FirstKeySlot+i))
		}
	}
	add("window_id", &typed.Expr{Op: "window_id", Type: typed.Text}, func(env *eval.Env) value.Value {
		mark := env.Arena.Mark()
		id := append(strconv.AppendInt(env.Arena.Buf, env.Row[window.StartSlot].Int(), 10), '_')
		env.Arena.Buf = strconv.AppendInt(id, env.Row[window.EndSlot].Int(), 10)
		return value.Text(env.Arena.Since(mark))
	})
	add("timestamp", &typed.Expr{Op: "window_end()", Type: typed.Integer}, eval.Slot(window.EndSlot))
}
