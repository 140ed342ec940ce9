// Package dialect rewrites a query of eKuiper's into the tree of ours that means the same.
// The planner and the operators then need not know where it came from.
package dialect

import "github.com/weirsql/weir/engine/internal/syntax"

// Translate rewrites the query in place, or refuses it through syntax.Refuse.
func Translate(query *syntax.Query) {
	for _, branch := range query.Branches {
		branch.RewriteAll(func(e syntax.Expr) syntax.Expr {
			if call, isCall := e.(*syntax.Call); isCall {
				return translateCall(call)
			}
			return e
		})
		translateWindow(branch)
	}
}
