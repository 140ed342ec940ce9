package dialect

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/analytic"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// window gives the SELECT the window, the groups and the joins that it has in eKuiper. Its expressions have been translated.
func (r *rule) window() {
	r.WindowFirst = true
	r.shapeWindow()
	r.shapeJoins()
	r.translateWindowCalls()
	for i := range r.OrderBy {
		r.OrderBy[i].NullsFirst = false
	}
}

func (r *rule) shapeWindow() {
	w := r.Window
	if w == nil {
		return
	}
	w.IsShared = w.IsInOrder()
	w.Twice = r.sendsSlidingTwice && w.Kind == syntax.Trailing && w.Delay > 0
	r.FiltersFirst = !r.isEventTime && w.Kind != syntax.Stepped && w.Kind != syntax.Trailing
	if w.Kind == syntax.State && r.GroupBy != nil { // eKuiper makes one group of a state window, whatever its keys
		r.GroupBy = []syntax.Expr{always(w.Span)}
	}
}

// always returns 1 = 1.
func always(at syntax.Span) syntax.Expr {
	one := &syntax.Literal{Span: at, Value: value.Int(1)}
	return &syntax.Comparison{Span: at, Op: "=", X: one, Y: one}
}

func isTable(source syntax.Source) bool {
	return source.Declaration != nil && source.Declaration.IsTable
}

func (r *rule) shapeJoins() {
	if len(r.Joins) > 0 && isTable(r.From) && !isTable(r.Joins[0].Source) { // it is a stream's rows that set a join off
		first := &r.Joins[0]
		r.From, first.Source = first.Source, r.From
		first.KeepLeft, first.KeepRight = first.KeepRight, first.KeepLeft
	}
	for i := range r.Joins {
		j := &r.Joins[i]
		if j.On == nil {
			j.On = always(j.Span)
		}
		if isTable(j.Source) {
			j.Source.Filled = fillingOf(j.Source)
		}
	}
}

// sourcesByPrecedence returns the sources in the order in which a joined row looks for a field: that of a right join comes first.
func (r *rule) sourcesByPrecedence() []*syntax.Source {
	sources := []*syntax.Source{&r.From}
	for i, j := range r.Joins {
		if j.KeepRight && !j.KeepLeft {
			sources = slices.Insert(sources, 0, &r.Joins[i].Source)
		} else {
			sources = append(sources, &r.Joins[i].Source)
		}
	}
	return sources
}

// fillingOf returns which rows a declared table keeps of those that are sent to its name.
func fillingOf(source syntax.Source) *syntax.Filling {
	const retainedOfFile = 9999
	option := func(name string) string { return source.Declaration.Option(name).Value }
	kind := strings.ToLower(option("TYPE"))
	if strings.EqualFold(option("KIND"), "lookup") {
		if option("KEY") == "" || kind != "memory" && kind != "" {
			return &syntax.Filling{}
		}
		return &syntax.Filling{Key: []string{"`" + option("KEY") + "`"}, Deletes: deletion(source.Span, option("ROWKIND_FIELD"))}
	}
	if size, _ := strconv.ParseInt(option("RETAIN_SIZE"), 10, 64); size > 0 {
		return &syntax.Filling{Last: size}
	}
	if kind == "file" || kind == "" {
		return &syntax.Filling{Last: retainedOfFile}
	}
	return &syntax.Filling{Last: 1}
}

// deletion returns the condition of a row that deletes its key. Its kind is in its
// metadata, in the field that its metadata names as opField, or in the declared field.
func deletion(at syntax.Span, field string) syntax.Expr {
	path := func(name string) *syntax.Path { return syntax.Column(at, "", name) }
	named := &syntax.Path{Span: at, Base: &syntax.Path{Span: at}, Steps: []syntax.Step{{Span: at, Index: path(syntax.MetaName("opField"))}}}
	kinds := []syntax.Expr{path(syntax.MetaName("rowkind")), named}
	if field != "" {
		kinds = append(kinds, path(field))
	}
	return &syntax.In{Span: at, X: textAt(at, "delete"), List: kinds}
}

// translateWindowCalls gives the calls that read a window their names and units, and marks the analytic calls that come before it.
func (r *rule) translateWindowCalls() {
	isGrouped := len(r.GroupBy) > 0
	for _, it := range r.Items {
		for _, e := range it.Expressions() {
			if r.GroupBy == nil && syntax.HoldsCall(e, followsHaving) { // which eKuiper takes for an aggregate
				r.GroupBy = []syntax.Expr{always(r.Span)}
			}
			isGrouped = isGrouped || r.GroupBy != nil || syntax.HoldsCall(e, foldsGroup)
		}
	}
	if !isGrouped && r.Qualify != nil {
		r.judgeOncePerWindow()
	}
	if r.Window != nil {
		r.RewriteResults(r.timingResults(isGrouped || len(r.Joins) > 0))
		r.Qualify = syntax.Rewrite(r.Qualify, r.timingResults(true))
	}
	r.RewriteAll(func(e syntax.Expr) syntax.Expr {
		call, isCall := e.(*syntax.Call)
		if !isCall {
			return e
		}
		switch call.Name {
		case "window_start", "window_end", "window_trigger":
			return r.bound(call, call.Name)
		case "event_time":
			refuseArguments(call)
			return newCall(call.Span, syntax.RowMillis)
		case "row_number":
			refuseArguments(call)
			if call.Over == nil || call.Over.PartitionBy == nil && call.Over.OrderBy == nil {
				return newCall(call.Span, syntax.RowNumber)
			}
		default:
			call.IsEarly = followsRows(call) && !readsResults(call)
		}
		return call
	})
}

// foldsGroup and followsRows tell an aggregate and an analytic function by the names that the translation has given them.
func foldsGroup(call *syntax.Call) bool { return call.Over == nil && aggregate.Is(call.Name) }

func followsRows(call *syntax.Call) bool {
	return analytic.Is(call.Name) || call.Over != nil && aggregate.Is(call.Name)
}

// readsResults reports whether an analytic function runs over the results, and not over the rows as they arrive.
func readsResults(call *syntax.Call) bool {
	return followsHaving(call) || call.Name == analytic.ChangedColumns
}

// timingResults returns the rewrite that makes event_time() the window's, where the results have no time of their own.
func (r *rule) timingResults(areOfWindow bool) func(syntax.Expr) syntax.Expr {
	return func(e syntax.Expr) syntax.Expr {
		call, isCall := e.(*syntax.Call)
		switch {
		case !isCall:
			return nil
		case call.Name == "event_time" && areOfWindow:
			return r.bound(call, "window_trigger")
		case foldsGroup(call) || followsRows(call) && !readsResults(call) && call.Name != "row_number":
			return call
		default:
			return nil
		}
	}
}

func refuseArguments(call *syntax.Call) {
	if len(call.Args) > 0 || call.Star {
		syntax.Refuse(call.Span, "%s takes no arguments", call.Name)
	}
}

// bound translates a call that gives one of a window's times.
func (r *rule) bound(call *syntax.Call, name string) syntax.Expr {
	refuseArguments(call)
	start, end := newCall(call.Span, syntax.StartMillis), newCall(call.Span, syntax.EndMillis)
	switch w := r.Window; {
	case w == nil:
		return &syntax.Literal{Span: call.Span, Value: value.Null}
	case name == "window_start" && w.Kind != syntax.Stepped: // both bounds of a counting window are the time at which it closes
		return start
	case name == "window_trigger" && w.Twice: // the row's time is the end of the first part, and the start of the second
		isSecond := newCall(call.Span, "window_final")
		return &syntax.Case{Span: call.Span, When: []syntax.Expr{isSecond}, Then: []syntax.Expr{start}, Else: end}
	default:
		return end
	}
}
