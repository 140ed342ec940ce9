package dialect

import (
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/analytic"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// mostFollowers bounds the calls that each hold a copy of a condition.
const mostFollowers = 32

// followConditions gives a copy of a condition to each call whose state moves only with the rows that pass it.
// That is the window's condition in which it stands, HAVING for last_agg_hit_count and last_agg_hit_time, and otherwise WHERE.
func (r *rule) followConditions() {
	if w := r.Window; w != nil {
		conditions := []syntax.Expr{w.Filter, w.Opens, w.Closes}
		if w.Over != nil {
			conditions = append(conditions, w.Over.When)
		}
		for _, condition := range conditions {
			r.follow(awaiting(false, condition), condition)
		}
	}
	var all []syntax.Expr
	for _, place := range r.Places() {
		all = append(all, *place)
	}
	for _, call := range awaiting(true, r.Where) {
		syntax.RefuseWithHint(call.Span, "write last_hit_count or last_hit_time", "%s follows HAVING, which comes after WHERE", call.WrittenName())
	}
	r.follow(awaiting(false, all...), r.Where)
	r.followHaving(all)
	for _, item := range r.Items {
		for _, call := range callsIn(isIncrement, item.Expr) {
			if r.Where != nil {
				call.Filter = r.copyFor(call, r.Where)
			}
		}
	}
}

// followHaving takes every expression of the rule. To a call that HAVING reads, also
// through an alias, a window is one hit if any of its groups passes. To any other, each such group is.
func (r *rule) followHaving(all []syntax.Expr) {
	inHaving := awaiting(true, r.Having)
	if inHaving != nil && r.GroupBy != nil {
		ofWindows := slices.DeleteFunc(awaiting(true, all...), func(call *syntax.Call) bool {
			return !slices.ContainsFunc(inHaving, func(read *syntax.Call) bool { return read.Span == call.Span })
		})
		r.follow(ofWindows, r.Having)
		for _, call := range ofWindows {
			call.Args = append(call.Args, isFirstRow(call.Span))
		}
	}
	r.follow(awaiting(true, all...), r.Having)
	if inHaving != nil { // an analytic call over results runs after HAVING
		r.Qualify, r.Having = r.Having, nil
	}
}

// follow gives calls their condition, which is nil if every row passes.
func (r *rule) follow(calls []*syntax.Call, condition syntax.Expr) {
	if calls == nil {
		return
	}
	if condition == nil {
		condition = always(r.Span)
	}
	condition = analytic.SeenFromInside(condition)
	for _, call := range calls {
		call.Args, call.Over = []syntax.Expr{r.copyFor(call, condition), newCall(call.Span, "event_time")}, overAll(call.Span)
	}
}

func (r *rule) copyFor(call *syntax.Call, condition syntax.Expr) syntax.Expr {
	r.followers += 1 + len(callsIn(followsHaving, condition))
	if r.followers > mostFollowers {
		syntax.Refuse(call.Span, "the query passes the limit of %d calls of last_hit_count, its kin and the inc_ functions", mostFollowers)
	}
	return syntax.Clone(condition)
}

// isFirstRow returns the condition that holds for the first result of each window.
func isFirstRow(at syntax.Span) syntax.Expr {
	return &syntax.Comparison{Span: at, Op: "=", X: newCall(at, syntax.RowNumber), Y: &syntax.Literal{Span: at, Value: value.Int(1)}}
}

// judgeOncePerWindow is for a HAVING that counts its own hits, in a window that gives its rows. Only the first of them is tested, and counts.
func (r *rule) judgeOncePerWindow() {
	at := r.Qualify.Pos()
	for _, call := range callsIn(followsHaving, r.Qualify) {
		call.Over.When = isFirstRow(at)
	}
	r.Qualify = newCall(at, syntax.ByFirstRow, r.Qualify)
}

func followsHaving(call *syntax.Call) bool {
	return strings.HasPrefix(call.WrittenName(), "last_agg_hit")
}

func isIncrement(call *syntax.Call) bool {
	return strings.HasPrefix(call.Name, syntax.EKuiperPrefix+"inc_")
}

// awaiting returns the calls that have yet to be given their condition: those that follow HAVING, or the others.
func awaiting(ofResults bool, list ...syntax.Expr) []*syntax.Call {
	return callsIn(func(call *syntax.Call) bool {
		return analytic.AwaitsCondition(call) && readsResults(call) == ofResults
	}, list...)
}

func callsIn(matches func(*syntax.Call) bool, list ...syntax.Expr) (calls []*syntax.Call) {
	for _, e := range list {
		syntax.Walk(e, func(e syntax.Expr) {
			if call, isCall := e.(*syntax.Call); isCall && matches(call) {
				calls = append(calls, call)
			}
		})
	}
	return calls
}
