package plan

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/analytic"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
)

func (a *alias) isAnalytic() bool { return len(a.calls) > 0 }

// readsAnalytic is holdsAnalytic, and also true where e reads the alias of an analytic call.
func (b *block) readsAnalytic(e syntax.Expr) bool {
	return b.holdsAnalytic(e) || b.readsThrough(e).analytic
}

// filterByFields is for a WHERE whose only analytic calls are behind aliases. A row that has those names
// as fields needs no call, so it is filtered before the calls see it. The result is to be called once WHERE is bound.
func (b *block) filterByFields() (bind func()) {
	var fields []eval.Func
	var where func(*eval.Env) bool
	passes := func(env *eval.Env) bool {
		return slices.ContainsFunc(fields, func(field eval.Func) bool { return field(env).IsMissing() }) || where(env)
	}
	b.then(&logical.Filter{Holds: passes})
	binder, condition := b.binder, b.Where
	return func() {
		where = binder.Condition(condition)
		syntax.Walk(condition, func(e syntax.Expr) {
			if a := b.aliasOf(e); a != nil && (a.isAnalytic() || a.unnests) {
				fields = append(fields, b.fieldAlone(e.(*syntax.Path)))
			}
		})
	}
}

// aliasResults returns the results of the analytic calls that expressions read through aliases. Every call must be bound.
func (a *analytics) aliasResults(list ...syntax.Expr) (results []int) {
	for _, e := range list {
		syntax.Walk(e, func(e syntax.Expr) {
			if named := a.aliasOf(e); named != nil && !a.windowed {
				for _, text := range named.calls {
					results = append(results, a.results[text])
				}
			}
		})
	}
	return results
}

// followAliases makes each call run after those that it reads through aliases. A call in WHERE is bound before those of SELECT.
func (a *analytics) followAliases() {
	byResult := make([]*analytic.Call, len(a.spec.Calls))
	for i, call := range a.spec.Calls {
		call.Stored, byResult[call.Result] = i, call
		call.Reads = append(call.Reads, a.aliasResults(a.written[call.Result])...)
	}
	for i, keys := range a.partitionKeys {
		a.spec.KeyReads[i] = slices.Concat(a.spec.KeyReads[i], a.aliasResults(keys...))
	}
	var ordered []*analytic.Call
	placed := make([]bool, len(byResult))
	var place func(call *analytic.Call)
	place = func(call *analytic.Call) {
		if placed[call.Result] {
			return
		}
		placed[call.Result] = true
		for _, read := range call.Reads {
			place(byResult[read])
		}
		ordered = append(ordered, call)
	}
	for _, call := range a.spec.Calls {
		place(call)
	}
	a.spec.Calls = ordered
}
