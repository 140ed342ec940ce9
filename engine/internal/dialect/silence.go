package dialect

import (
	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// answerSilence gives the empty windows to a rule that asks whether an aggregate is NULL, as an alarm for a silent
// stream does. eKuiper evaluates such windows for a rule with no key and no join, and even a count is NULL in them.
// For other rules they hold nothing of use. The calls have yet to be translated.
func (r *rule) answerSilence() {
	w := r.Window
	isPeriodic := w != nil && (w.Kind == syntax.Tumbling || w.Kind == syntax.Sliding)
	if !isPeriodic || r.GroupBy != nil || len(r.Joins) > 0 || r.hasOption("FILL") || !r.testsAggregateForNull() {
		return
	}
	r.imply("FILL", "empty", w.Span)
	r.RewriteAll(func(e syntax.Expr) syntax.Expr {
		call, isCall := e.(*syntax.Call)
		if !isCall || call.Name != "count" || call.Over != nil {
			return e
		}
		rows, none := &syntax.Call{Span: call.Span, Name: "count", Star: true}, &syntax.Literal{Span: call.Span, Value: value.Int(0)}
		hasRows := &syntax.Comparison{Span: call.Span, Op: ">", X: rows, Y: none}
		return &syntax.Case{Span: call.Span, When: []syntax.Expr{hasRows}, Then: []syntax.Expr{call}}
	})
}

func (r *rule) testsAggregateForNull() (does bool) {
	isAggregate := func(call *syntax.Call) bool {
		return call.Over == nil && (aggregates[call.Name].Description != "" || aggregate.Is(call.Name))
	}
	r.Walk(func(e syntax.Expr) {
		call, isCall := e.(*syntax.Call)
		if isCall && (call.Name == "isnull" || call.Name == "coalesce") && len(call.Args) > 0 {
			does = does || syntax.HoldsCall(call.Args[0], isAggregate)
		}
	})
	return does
}
