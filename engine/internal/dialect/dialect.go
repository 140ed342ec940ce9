// Package dialect rewrites a query of eKuiper's into the tree of ours that means the same.
// The planner and the operators then need not know where it came from.
package dialect

import "github.com/weirsql/weir/engine/internal/syntax"

// rule is a SELECT of eKuiper's while it is translated. Each of its sources holds its own declaration.
type rule struct {
	*syntax.Select
	ruleOptions
	// memos has the alias of each Shared expression.
	memos []string
	// followers counts the copies of conditions that calls have been given.
	followers int
}

// Translate rewrites the query in place, or refuses it through syntax.Refuse.
func Translate(query *syntax.Query) {
	r := &rule{Select: query.Branches[0]}
	r.IsTranslated = true
	r.readOptions()
	r.typeSources()
	r.setTime()
	r.expandAliases()
	r.nameColumns()
	r.answerSilence()
	if r.marksFloats {
		r.markColumns()
	}
	r.RewriteAll(func(e syntax.Expr) syntax.Expr {
		if call, isCall := e.(*syntax.Call); isCall {
			return r.call(call)
		}
		return r.operand(e)
	})
	r.Where, r.Having = requireBoolean(r.Where), requireBoolean(r.Having)
	r.keepConstantKeys()
	r.followConditions()
	r.window()
}
