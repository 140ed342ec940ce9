package analytic

import (
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// hitFunctions tell of the earlier rows for which a condition, their first argument, has held. Each is true here if it
// gives the time of the latest, and false if it gives their number. eKuiper's have the row's time as a second argument.
// With a third, which is true for the first row of each window, the rows of a window are at most one hit, from its end on.
var hitFunctions = map[string]bool{"last_hit_count": false, "last_hit_time": true, "last_agg_hit_count": false, "last_agg_hit_time": true}

// AwaitsCondition reports whether e is a call such as last_hit_count(), which has yet to be given the condition that it follows.
func AwaitsCondition(e syntax.Expr) bool {
	call, isCall := e.(*syntax.Call)
	if !isCall || len(call.Args) > 0 || !Is(call.Name) || scalar.IsUsers(call.Name) {
		return false
	}
	_, found := hitFunctions[call.WrittenName()]
	return found
}

// mostAwaiting bounds the calls in a condition that each get a copy of it.
const mostAwaiting = 32

// SeenFromInside returns a copy of a condition, for a call that stands in it to follow.
// In the copy, the calls that await the condition read the state of the call that has it.
func SeenFromInside(condition syntax.Expr) syntax.Expr {
	calls := 0
	return syntax.RewriteUp(syntax.Clone(condition), func(e syntax.Expr) syntax.Expr {
		if !AwaitsCondition(e) {
			return e
		}
		calls++
		if calls > mostAwaiting {
			syntax.Refuse(e.Pos(), "the condition passes the limit of %d calls of last_hit_count and its kin", mostAwaiting)
		}
		if hitFunctions[e.(*syntax.Call).WrittenName()] {
			return &syntax.Call{Span: e.Pos(), Name: syntax.EKuiperPrefix + scalar.LatestHit}
		}
		return &syntax.Call{Span: e.Pos(), Name: syntax.EKuiperPrefix + scalar.HitsSoFar}
	})
}

func bindHits(f *Function, call *syntax.Call, names Names) {
	if len(call.Args) == 0 {
		syntax.RefuseWithHint(call.Span, "give it one, as in "+call.Name+"(t > 30)", "outside WHERE, %s needs a condition", call.Name)
	}
	holds, givesTime := names.Condition(call.Args[0]), hitFunctions[call.WrittenName()]
	f.args = names.BindAll(call.Args[1:])
	follow := hitsOfRows
	if len(f.args) > 1 {
		follow = hitsOfWindows
	}
	f.rule = func(in *input, memory, next []byte) (value.Value, []byte) {
		hits, next := follow(in, holds, memory, next)
		if givesTime {
			return hits.Latest, next
		}
		return value.Int(hits.Count), next
	}
}

// hitsOfRows returns the hits before the row, and remembers the row if it is one.
func hitsOfRows(in *input, holds func(*eval.Env) bool, memory, next []byte) (eval.Hits, []byte) {
	latest, count := nextFold(memory)
	now := value.ZonedTime(in.time, in.env.Zone)
	if len(in.args) > 0 { // eKuiper's count milliseconds, from 0
		now, latest = in.args[0], value.Int(latest.Int())
	}
	hits := eval.Hits{Count: count, Latest: latest}
	in.env.Hits = hits
	if holds(in.env) {
		return hits, appendFold(next, now, count+1)
	}
	return hits, append(next, memory...)
}

// hitsOfWindows returns the hits before the row's window. It remembers the hits so far, and after them those that it returns.
func hitsOfWindows(in *input, holds func(*eval.Env) bool, memory, next []byte) (eval.Hits, []byte) {
	soFar, memory := nextHits(memory)
	before, _ := nextHits(memory)
	if isFirst := in.args[1].IsTrue(); isFirst {
		before = soFar
	}
	in.env.Hits = before
	if holds(in.env) {
		soFar = eval.Hits{Count: before.Count + 1, Latest: in.args[0]}
	}
	return before, appendFold(appendFold(next, soFar.Latest, soFar.Count), before.Latest, before.Count)
}

func nextHits(memory []byte) (hits eval.Hits, rest []byte) {
	if len(memory) == 0 {
		return eval.Hits{Latest: value.Int(0)}, nil
	}
	hits.Count, rest = state.NextInt(memory)
	hits.Latest, rest = state.NextValue(rest)
	return hits, rest
}
