package plan

import (
	"github.com/weirsql/weir/engine/internal/analytic"
	"github.com/weirsql/weir/engine/internal/syntax"
)

// followWhere gives a copy of WHERE to each last_hit_count() and last_hit_time() in it.
func (b *block) followWhere() {
	var calls []*syntax.Call
	syntax.Walk(b.Where, func(e syntax.Expr) {
		if analytic.AwaitsCondition(e) {
			calls = append(calls, e.(*syntax.Call))
		}
	})
	if calls == nil {
		return
	}
	over := func(call *syntax.Call) string { return syntax.Format(&syntax.Call{Over: call.Over}) }
	condition := analytic.SeenFromInside(b.Where)
	for _, call := range calls {
		if over(call) != over(calls[0]) {
			syntax.RefuseWithHint(call.Span, "give each the same OVER", "the calls that follow WHERE share one state, and this one has another OVER")
		}
		call.Args = []syntax.Expr{syntax.Clone(condition)}
	}
}
