package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/engine/internal/window"
)

// defaultWindow is StreamSQL's, for a query that aggregates and names none.
const defaultWindow = 10 * time.Second

func hasAggregate(e syntax.Expr) (found bool) {
	syntax.Walk(e, func(e syntax.Expr) {
		call, ok := e.(*syntax.Call)
		found = found || ok && isAggregate(call)
	})
	return found
}

func needsWindow(q *syntax.Select) bool {
	return q.Window != nil || len(q.GroupBy) > 0 || hasAggregate(q.Having) ||
		slices.ContainsFunc(q.Items, func(it syntax.Item) bool { return slices.ContainsFunc(it.Expressions(), hasAggregate) })
}

// window returns the window that the groups are in. All the rows of a batch have one time, so any window holds them.
func (b *block) window() *syntax.Window {
	switch w := b.Window; {
	case b.Batch && w != nil:
		syntax.RefuseWithHint(w.Span, "remove it, or group by an expression such as date_trunc('hour', ts)", "a batch is one table, and takes no window")
	case b.Batch:
		return &syntax.Window{Span: b.Span, Size: 1, Slide: 1}
	case w == nil:
		return &syntax.Window{Span: b.Span, Size: defaultWindow, Slide: defaultWindow}
	case w.Kind == syntax.Sliding && window.Panes(w) > window.MaxPanes:
		syntax.RefuseWithHint(w.Span, "use a longer slide, and one that divides the size",
			"this window has %d panes, more than the limit of %d", window.Panes(w), window.MaxPanes)
	}
	return b.Window
}

func (b *block) planGroups() *results {
	g := newGroups(b, b.window())
	g.heedOptions()
	added := map[syntax.Expr]bool{}
	for _, written := range b.GroupBy {
		if key := g.groupKey(written); !added[key] {
			added[key] = true
			g.addKey(key)
		}
	}
	g.spec.Batch = b.Batch
	// The trigger binds first, so that it reads a prefix of the aggregates.
	if trigger := g.spec.Trigger; trigger != nil {
		g.spec.Fires = g.trigger().Condition(trigger)
		g.spec.TriggerReads = len(g.spec.Aggregates)
	}
	a := g.analytics()
	selecting := a.binder(g.selecting)
	r, inputs := b.selectList(selecting), b.inputs
	b.grouped, b.matched = true, false
	node := b.then("window", "", func(ctx *flow.Context, next flow.Operator) flow.Operator {
		spec := *g.spec
		spec.Idleness = idleness(inputs, spec.Idleness.TTL)
		return window.New(ctx, next, &spec)
	})
	if b.Having != nil {
		b.filter("HAVING", b.Having, g.strict("HAVING", g.selecting))
	}
	a.addOperator()
	if b.Settings.WindowColumns && b.around.outermost && !b.Batch {
		g.addWindowColumns(r)
	}
	b.sortBy(r, a.binder(g.strict("ORDER BY", selecting)))
	a.finish()
	b.spell("window %q %d %d %d", syntax.FormatWindow(g.spec.Window), g.spec.Lateness, g.spec.Idleness.TTL, len(r.columns))
	if node.Detail = g.describe(); b.Batch {
		node.Verb = "group"
	}
	b.keeps(g.describeState())
	return r
}

// analytics returns the calls that run over the results, or nil. In a batch each group comes once, so its keys are no partition.
func (g *groups) analytics() *analytics {
	if !g.selectsAnalytic() {
		return nil
	}
	a := newAnalytics(g.block, g.analyzing(), nil)
	if a.overResults = true; !g.Batch {
		a.defaultPartition = g.keys
	}
	return a
}

func (g *groups) heedOptions() {
	g.HasWindow = true
	g.requireFinal("window")
	byTime, ttl := g.spec.Kind <= syntax.Session, g.options.heed(optionTTL)
	g.await(&g.feed, g.spec.Span, byTime || ttl > 0)
	if g.spec.Idleness.TTL = ttl; byTime && g.onEventTime() {
		if g.spec.Lateness = g.options.heed(optionLateness); g.spec.Lateness > 0 {
			g.revised = g.options[optionLateness]
		}
	}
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
	if !isItem || hasAggregate(g.items[i].Expr) && reads(g.items[i].Expr, path.Steps[0].Name) {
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
	add := func(name string, value eval.Func) {
		if !named[name] {
			named[name] = true
			r.add(flow.Column{Name: name, Role: flow.Added}, value)
		}
	}
	for i, key := range g.keys {
		if _, isPlain := fieldPath(key); isPlain && !selected[g.spec.KeyNames[i]] {
			add(g.columnName(key, key.Pos()), eval.Slot(window.FirstKeySlot+i))
		}
	}
	add("window_id", func(env *eval.Env) value.Value {
		mark := env.Arena.Mark()
		id := append(strconv.AppendInt(env.Arena.Buf, env.Row[window.StartSlot].Int(), 10), '_')
		env.Arena.Buf = strconv.AppendInt(id, env.Row[window.EndSlot].Int(), 10)
		return value.Text(env.Arena.Since(mark))
	})
	add("timestamp", eval.Slot(window.EndSlot))
}

func (g *groups) describe() string {
	text := syntax.FormatWindow(g.spec.Window)
	if g.Batch {
		text = "the batch"
	}
	if g.spec.Lateness > 0 {
		text += ", taking rows up to " + syntax.FormatDuration(g.spec.Lateness) + " late"
	}
	if len(g.keys) > 0 {
		text += ", by " + strings.Join(g.spec.KeyNames, ", ")
	}
	if len(g.aggregateNames) > 0 {
		text += ": " + strings.Join(g.aggregateNames, ", ")
	}
	return text
}

func (g *groups) describeState() string {
	var text string
	switch w := g.spec.Window; w.Kind {
	case syntax.Tumbling:
		text = "one group for each key and open window"
	case syntax.Sliding:
		text = fmt.Sprintf("one group for each key and pane with rows, of which a window has %d", window.Panes(w))
	case syntax.Session:
		text = "one group for each open session"
	default:
		text = "one group for each key with an unfinished window, " + describeForgetting(g.spec.Idleness.TTL)
	}
	var keeping []string
	for i, spec := range g.spec.Aggregates {
		if spec.Keeps() {
			keeping = append(keeping, g.aggregateNames[i])
		}
	}
	if len(keeping) == 0 {
		return text + "; it does not grow with rows"
	}
	return text + "; it grows with the values kept by " + strings.Join(keeping, ", ")
}
