// Package dialect rewrites a query of eKuiper's into the tree of ours that means the same.
// The planner and the operators then need not know where it came from.
package dialect

import "github.com/weirsql/weir/engine/internal/syntax"

// rule is a SELECT of eKuiper's while it is translated. Each of its sources holds its own declaration.
type rule struct {
	*syntax.Select
	ruleOptions
}

// Translate rewrites the query in place, or refuses it through syntax.Refuse.
func Translate(query *syntax.Query) {
	r := &rule{Select: query.Branches[0]}
	r.readOptions()
	r.RewriteAll(func(e syntax.Expr) syntax.Expr {
		if call, isCall := e.(*syntax.Call); isCall {
			return r.call(call)
		}
		return e
	})
	r.window()
}
