package plan

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/analytic"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
)

// sortRows puts the rows in order of time before the calls that need it. It does so for the rows of an outer
// join, whose unmatched ones would be late, and under MAXOUTOFORDERNESS for calls with ORDER BY.
func (a *analytics) sortRows() {
	isScattered := a.scattered && slices.ContainsFunc(a.spec.Calls, (*analytic.Call).IsOrdered)
	var spec flow.InOrderSpec
	if !isScattered {
		if !a.allowsDisorder() {
			return
		}
		spec = flow.InOrderSpec{IsForDisorder: true, Passes: a.Settings.ArrivalOrder}
		a.Sorts, a.remembers = true, true
	}
	before, rows, op := feed{node: a.node.From[0]}, a.relation, &logical.InOrder{InOrderSpec: spec}
	a.node.From[0] = before.then(op)
	a.finishing = append(a.finishing, func() { op.Layout, op.Row = rows.stored() })
	a.await(&a.feed, a.Span, true)
	a.scattered = false
	if tied := a.tiedCalls(); len(tied) > 0 && spec.IsForDisorder {
		op.GroupsTies = true
		analyze := *a.node
		*a.node = logical.Node{Op: &logical.Ties{Spec: a.spec, Calls: tied, Order: op}, From: []*logical.Node{&analyze}}
	}
}

// allowsDisorder reports whether MAXOUTOFORDERNESS is set, and a call is ordered by the rows' time. A lone stream that has none takes it from that call.
func (a *analytics) allowsDisorder() bool {
	isSet := slices.ContainsFunc(a.inputs, func(input *Input) bool { return input.options[optionDisorder] != nil })
	if !isSet || a.Batch || a.overResults || a.readsAll || a.grouped || a.matched || a.unbounded != nil || a.keysHaveOwnTime() {
		return false
	}
	for _, call := range a.written {
		if call.Over == nil || call.Over.OrderBy == nil {
			continue
		}
		key := call.Over.OrderBy[0].Expr
		if !a.onEventTime() && !a.windowed && len(a.sources) == 1 && a.sources[0].isStream && isPlainPath(key) {
			a.date(a.relation, key.(*syntax.Path))
			a.inputs[0].Timing.Clause = "ORDER BY"
		}
		if t, follows := a.trailing(key); follows && t.slack == 0 {
			return true
		}
	}
	return false
}

// tiedCalls returns the aggregates whose frame takes in the rows of the same time.
func (a *analytics) tiedCalls() (tied []*analytic.Call) {
	for _, planned := range a.spec.Calls {
		call := a.written[planned.Result]
		if analytic.Is(call.Name) || call.Over.OrderBy == nil || call.Over.When != nil || call.Over.Frame != nil && !call.Over.Frame.Range {
			continue
		}
		if _, follows := a.trailing(call.Over.OrderBy[0].Expr); follows {
			tied = append(tied, planned)
		}
	}
	return tied
}
