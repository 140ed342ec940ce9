package dialect

import (
	"strings"

	"github.com/weirsql/weir/engine/internal/analytic"
	"github.com/weirsql/weir/engine/internal/syntax"
)

// mostFollowers bounds the calls that each hold a copy of a condition.
const mostFollowers = 32

// followConditions gives a copy of a condition to each call whose state moves only with the rows that pass it.
// That is the window's condition in which it stands, HAVING for last_agg_hit_count and last_agg_hit_time, and otherwise WHERE.
func (r *rule) followConditions() {
	followers := 0
	copyFor := func(call *syntax.Call, condition syntax.Expr) syntax.Expr {
		followers++
		if followers > mostFollowers {
			syntax.Refuse(call.Span, "the query passes the limit of %d calls of last_hit_count, its kin and the inc_ functions", mostFollowers)
		}
		return syntax.Clone(condition)
	}
	follow := func(calls []*syntax.Call, condition syntax.Expr) {
		if calls == nil {
			return
		}
		if condition == nil {
			condition = always(r.Span)
		}
		condition = analytic.SeenFromInside(condition)
		for _, call := range calls {
			call.Args, call.Over = []syntax.Expr{copyFor(call, condition), newCall(call.Span, "event_time")}, overAll(call.Span)
		}
	}
	if w := r.Window; w != nil {
		conditions := []syntax.Expr{w.Filter, w.Opens, w.Closes}
		if w.Over != nil {
			conditions = append(conditions, w.Over.When)
		}
		for _, condition := range conditions {
			follow(awaiting(false, condition), condition)
		}
	}
	var all []syntax.Expr
	for _, place := range r.Places() {
		all = append(all, *place)
	}
	for _, call := range awaiting(true, r.Where) {
		syntax.RefuseWithHint(call.Span, "write last_hit_count or last_hit_time", "%s follows HAVING, which comes after WHERE", call.WrittenName())
	}
	follow(awaiting(false, all...), r.Where)
	isInHaving := awaiting(true, r.Having) != nil
	follow(awaiting(true, all...), r.Having)
	if isInHaving { // an analytic call over results runs after HAVING
		r.Qualify, r.Having = r.Having, nil
	}
	for _, item := range r.Items {
		for _, call := range callsIn(isIncrement, item.Expr) {
			if r.Where != nil {
				call.Filter = copyFor(call, r.Where)
			}
		}
	}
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
