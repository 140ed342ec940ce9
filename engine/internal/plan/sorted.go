package plan

import (
	"slices"
	"time"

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

// maySort reports whether MAXOUTOFORDERNESS is set, and the rows follow one watermark that can sort them.
func (b *block) maySort() bool {
	isSet := slices.ContainsFunc(b.inputs, func(input *Input) bool { return input.options[optionDisorder] != nil })
	return isSet && !b.Batch && !b.grouped && !b.matched && b.unbounded == nil && !b.keysHaveOwnTime()
}

// goByOrder gives joined rows the time of the side that the calls are ordered by, where a pair may have taken the other's.
func (b *block) goByOrder() {
	if b.windowed || b.live != nil || !b.maySort() {
		return
	}
	var key syntax.Expr
	b.Walk(func(e syntax.Expr) {
		if call, ok := e.(*syntax.Call); ok && key == nil && isAnalytic(call) && call.Over != nil && call.Over.OrderBy != nil {
			key = call.Over.OrderBy[0].Expr
		}
	})
	lag, follows := b.trailing(key)
	if !follows || lag.isEdge || lag.slack == 0 || lag.slack == flow.Never {
		return
	}
	b.then(&logical.Retime{Timing: b.timeKey(key, b.binder.Bind(key)), Slack: lag.slack, Time: b.checker(b.relation).check(key)})
	b.windows = noWindows
	for _, s := range b.sources {
		s.goBy(key.(*syntax.Path), lag.unit, s == b.find(key.(*syntax.Path).Source))
	}
}

// goBy makes a path the time of the rows. The source's other times are then at no known distance from it.
func (s *source) goBy(path *syntax.Path, unit time.Duration, isOwner bool) {
	former, field := *s, syntax.Format(&syntax.Path{Steps: path.Steps})
	s.slack = 0
	s.timeUnit = func(steps []syntax.Step) (time.Duration, bool) {
		return unit, isOwner && syntax.Format(&syntax.Path{Steps: steps}) == field
	}
	s.trails = func(name string) (t trail, follows bool) {
		t.unit, follows = former.timeUnit([]syntax.Step{{Name: name}})
		if !follows && former.trails != nil {
			t, follows = former.trails(name)
		}
		return trail{unit: t.unit, slack: flow.Never}, follows
	}
}

// allowsDisorder reports whether MAXOUTOFORDERNESS is set, and a call is ordered by the rows' time. A lone stream that has none takes it from that call.
func (a *analytics) allowsDisorder() bool {
	if !a.maySort() || a.overResults || a.readsAll {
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
