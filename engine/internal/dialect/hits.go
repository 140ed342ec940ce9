package dialect

import (
	"strings"

	"github.com/weirsql/weir/engine/internal/analytic"
	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// mostFollowers bounds the calls that each hold a copy of a condition.
const mostFollowers = 32

// followConditions gives a copy of WHERE or HAVING to each call whose state moves only with the rows that pass it.
func (r *rule) followConditions() {
	followers := 0
	follow := func(call *syntax.Call, condition syntax.Expr) syntax.Expr {
		followers++
		if followers > mostFollowers {
			syntax.Refuse(call.Span, "the query passes the limit of %d calls of last_hit_count, its kin and the inc_ functions", mostFollowers)
		}
		return syntax.Clone(condition)
	}
	where, having := insideHits(r.Where, false), insideHits(r.Having, true)
	followsHaving := false
	syntax.Walk(r.Having, func(e syntax.Expr) { followsHaving = followsHaving || isHit(e, true) })
	r.RewriteAll(func(e syntax.Expr) syntax.Expr {
		call, _ := e.(*syntax.Call)
		switch {
		case isHit(e, false):
			completeHit(call, follow(call, where))
		case isHit(e, true):
			completeHit(call, follow(call, having))
		}
		return e
	})
	for _, item := range r.Items {
		syntax.Walk(item.Expr, func(e syntax.Expr) {
			if call, isCall := e.(*syntax.Call); isCall && r.Where != nil && strings.HasPrefix(call.Name, syntax.EKuiperPrefix+"inc_") {
				call.Filter = follow(call, r.Where)
			}
		})
	}
	if followsHaving { // an analytic call over results runs after HAVING
		r.Qualify, r.Having = r.Having, nil
	}
}

// isHit reports whether e is a call, not yet completed, of one of analytic.HitFunctions: of those that follow HAVING, or of the others.
func isHit(e syntax.Expr, ofResults bool) bool {
	call, isCall := e.(*syntax.Call)
	if !isCall || call.Script != nil || len(call.Args) > 0 {
		return false
	}
	_, found := analytic.HitFunctions[call.WrittenName()]
	return found && strings.Contains(call.Name, "_agg_") == ofResults
}

// insideHits returns a copy of a condition, which may be nil, that reads the state of the call that it is given to.
func insideHits(condition syntax.Expr, ofResults bool) syntax.Expr {
	if condition == nil {
		return &syntax.Literal{Value: value.Bool(true)}
	}
	return syntax.RewriteUp(syntax.Clone(condition), func(e syntax.Expr) syntax.Expr {
		switch {
		case isHit(e, !ofResults):
			syntax.RefuseWithHint(e.Pos(), "last_hit_count and last_hit_time go in WHERE, and last_agg_hit_count and last_agg_hit_time in HAVING",
				"%s does not follow this condition", e.(*syntax.Call).WrittenName())
		case !isHit(e, ofResults):
			return e
		case analytic.HitFunctions[e.(*syntax.Call).WrittenName()]:
			return newCall(e.Pos(), syntax.EKuiperPrefix+scalar.LatestHit)
		}
		return newCall(e.Pos(), syntax.EKuiperPrefix+scalar.HitsSoFar)
	})
}

func completeHit(call *syntax.Call, condition syntax.Expr) {
	call.Args = []syntax.Expr{condition, newCall(call.Span, "event_time"), &syntax.Literal{Span: call.Span, Value: value.Int(0)}}
	call.Over = overAll(call.Span)
}
