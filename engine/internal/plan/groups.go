package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirsql/weir/engine/internal/aggregate"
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
		found = found || ok && aggregate.Is(call.Name)
	})
	return found
}

func (p *planner) needsWindow() bool {
	q := p.query
	return q.Window != nil || len(q.GroupBy) > 0 || hasAggregate(q.Having) ||
		slices.ContainsFunc(q.Items, func(it syntax.Item) bool { return hasAggregate(it.Expr) })
}

func (p *planner) planGroups(windowColumns bool) {
	q := p.query
	if q.Window == nil {
		q.Window = &syntax.Window{Kind: syntax.Tumbling, Size: defaultWindow, Slide: defaultWindow}
	}
	if q.Window.Kind == syntax.Sliding && window.Panes(q.Window) > window.MaxPanes {
		syntax.RefuseWithHint(q.Window.Span, "use a longer slide, and one that divides the size",
			"this window has %d panes, more than the limit of %d", window.Panes(q.Window), window.MaxPanes)
	}
	g := newGroups(p)
	for _, key := range q.GroupBy {
		g.addKey(g.groupKey(key))
	}
	// The trigger binds first, so that it reads a prefix of the aggregates.
	if q.Window.Trigger != nil {
		g.spec.Fires = g.strict("TRIGGER WHEN").Condition(q.Window.Trigger)
		g.spec.TriggerReads = len(g.spec.Aggregates)
	}
	r := p.selectList(g.selecting, func() eval.Func { return g.firstRow("*", p.wholeRow) })
	at := len(p.Stages)
	p.add("window", "", func(ctx *flow.Context, next flow.Operator) flow.Operator { return window.New(ctx, next, g.spec) })
	if q.Having != nil {
		p.addFilter("HAVING", q.Having, g.strict("HAVING"))
	}
	if windowColumns {
		g.addWindowColumns(r)
	}
	for _, key := range q.OrderBy {
		r.order = append(r.order, flow.SortKey{Column: g.sortColumn(r, key.Expr), Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	p.addResults(r)
	p.Stages[at].Detail, p.State = g.describe(), g.describeState()
}

// itemAt returns the index of the item that a literal in GROUP BY or ORDER BY stands for, or -1 if e is no literal.
func (p *planner) itemAt(e syntax.Expr) int {
	v, isLiteral := syntax.Constant(e)
	switch {
	case !isLiteral:
		return -1
	case v.Kind() != value.KindInt:
		syntax.RefuseWithHint(e.Pos(), "quotes make text: write a name bare, or in backticks", "a constant is the same for every row")
	case v.Int() < 1 || v.Int() > int64(len(p.items)) || p.items[v.Int()-1].Expr == nil:
		syntax.Refuse(e.Pos(), "SELECT has no expression at position %d", v.Int())
	}
	return int(v.Int() - 1)
}

// groupKey returns the expression that an entry of GROUP BY stands for.
func (g *groups) groupKey(e syntax.Expr) syntax.Expr {
	if i := g.itemAt(e); i >= 0 {
		return g.items[i].Expr
	}
	path, ok := fieldPath(e)
	if !ok || len(path.Steps) > 1 {
		return e
	}
	i, isItem := g.itemByName[syntax.Format(path)]
	// In max(d) AS d … GROUP BY d, only the field can be meant.
	if !isItem || hasAggregate(g.items[i].Expr) && reads(g.items[i].Expr, path.Steps[0].Name) {
		return e
	}
	return g.items[i].Expr
}

func reads(e syntax.Expr, field string) (found bool) {
	syntax.Walk(e, func(e syntax.Expr) {
		path, ok := fieldPath(e)
		found = found || ok && path.Steps[0].Name == field
	})
	return found
}

func (g *groups) sortColumn(r *results, e syntax.Expr) int {
	if i := g.itemAt(e); i >= 0 {
		return i
	}
	if path, ok := fieldPath(e); ok {
		if i, found := g.itemByName[syntax.Format(path)]; found {
			return i
		}
	}
	r.values = append(r.values, g.strict("ORDER BY").Bind(e))
	return len(r.values) - 1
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
		text = "one group for each key with an unfinished window, " + g.options.forgetting()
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
