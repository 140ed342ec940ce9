package plan

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/live"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// reach is the rows that a call with OVER reads.
type reach uint8

const (
	rowsSoFar reach = iota
	rowsOfWindow
	rowsOfTable
)

// findRanking marks the calls that read more than the rows so far. It runs once the sources are planned.
func (b *block) findRanking() {
	k := &ranking{block: b, kept: newKept(), byAlias: map[string]*syntax.Item{}, holding: map[syntax.Expr]bool{}, columns: map[int]keptColumn{}}
	var shared reach
	visit := func(e syntax.Expr) {
		call, ok := e.(*syntax.Call)
		if !ok || call.Over == nil {
			return
		}
		call.ReadsAll = false
		own := b.reachOf(call)
		if own == rowsSoFar {
			return
		}
		if shared != rowsSoFar && own != shared {
			syntax.RefuseWithHint(call.Span, "put one of them in a subquery", "one SELECT cannot rank both the rows of a window and those of a live table")
		}
		call.ReadsAll, shared, k.calls = true, own, append(k.calls, call)
	}
	for _, it := range b.Items {
		syntax.Walk(it.Expr, visit)
	}
	syntax.Walk(b.Qualify, visit)
	for _, key := range b.OrderBy {
		syntax.Walk(key.Expr, visit)
	}
	switch shared {
	case rowsSoFar:
		return
	case rowsOfWindow:
		k.openWindowCalls()
	case rowsOfTable:
		k.rank = &logical.Rank{Spec: &live.Ranking{Limit: live.NoLimit}}
	}
	for i, it := range b.Items {
		if it.Alias != "" && k.reads(it.Expr) {
			k.byAlias[it.Alias] = &b.Items[i]
		}
	}
	for _, clause := range []syntax.Expr{b.Where, b.Having} {
		if k.reads(clause) {
			syntax.RefuseWithHint(clause.Pos(), "move that condition to QUALIFY", "this clause runs before the rows are ranked, so it cannot read their ranks")
		}
	}
	b.ranking = k
}

func (b *block) reachOf(call *syntax.Call) reach {
	order, isRanking := call.Over.OrderBy, numberingOf(call) >= 0
	isLive := b.live != nil || b.keepsGroups()
	followsWindow := !isLive && (b.windowed || b.windows != noWindows)
	switch {
	case b.WindowFirst && isRanking:
		return rowsOfWindow
	case b.Batch || b.WindowFirst || !isAnalytic(call):
		return rowsSoFar
	case followsWindow && b.ranksWindow(call):
		return rowsOfWindow
	case !b.EmitsChanges || !isRanking:
		return rowsSoFar
	case isLive || order != nil && (!followsWindow || !isAscending(order) || !b.isTime(order[0].Expr)):
		return rowsOfTable
	default:
		return rowsSoFar
	}
}

func isAscending(order []syntax.SortKey) bool { return len(order) == 1 && !order[0].Descending }

// ranksWindow reports whether a call that follows a window reads the rows of each by themselves.
func (b *block) ranksWindow(call *syntax.Call) bool {
	byWindow, byTableWindow := false, false
	for _, key := range call.Over.PartitionBy {
		t, isEdge := b.edgeOf(b.selectedAs(key))
		byWindow = byWindow || isEdge && t.tellsWindow
		byTableWindow = byTableWindow || isEdge && t.tellsWindow && t.isTimestamp
	}
	order := call.Over.OrderBy
	switch {
	case byTableWindow:
		return true
	case order == nil || b.EmitsChanges && !b.windowed && !byWindow && numberingOf(call) >= 0:
		return false
	case b.isTime(order[0].Expr):
		_, isEdge := b.edgeOf(b.selectedAs(order[0].Expr))
		return !isAscending(order) && !isEdge && (byWindow || !b.EmitsChanges)
	default:
		return !isAscending(order) || numberingOf(call) >= 0 || b.isNoTime(b.selectedAs(order[0].Expr))
	}
}

// isNoTime reports whether a key that is not known as a time is known to be none.
// On arrival time, max(ts) may be the time that the rows tell, so it has the benefit of the doubt.
func (b *block) isNoTime(e syntax.Expr) bool {
	isKey := func(key syntax.Expr) bool { return syntax.Format(b.selectedAs(key)) == syntax.Format(e) }
	readsTime := false
	syntax.Walk(e, func(e syntax.Expr) { readsTime = readsTime || b.givesTime(e) })
	return isQuantity(e) || !readsTime && (b.onEventTime() || isName(e) && slices.ContainsFunc(b.GroupBy, isKey))
}

// isQuantity reports whether e holds an aggregate, such as a sum, that computes a number of its own.
func isQuantity(e syntax.Expr) (found bool) {
	syntax.Walk(e, func(e syntax.Expr) {
		call, ok := e.(*syntax.Call)
		found = found || ok && isAggregate(call) && !slices.Contains(passing, call.Name) && call.Name != "arg_min" && call.Name != "arg_max"
	})
	return found
}

// selectedAs returns the expression that e is the alias of, or else e.
func (b *block) selectedAs(e syntax.Expr) syntax.Expr {
	if path, _ := fieldPath(e); isName(e) && !path.Qualified {
		for _, it := range b.Items {
			if it.Alias == path.Steps[0].Name && it.Expr != nil && (b.windowed || !reads(it.Expr, it.Alias)) {
				return it.Expr
			}
		}
	}
	return e
}

// isTime reports whether a key of OVER is known to be a time.
func (b *block) isTime(e syntax.Expr) bool { return b.givesTime(b.selectedAs(e)) }

// givesTime reports whether e is a time, or is computed from one time and constants.
func (b *block) givesTime(e syntax.Expr) bool {
	e = passedOn(e)
	if path, ok := fieldPath(e); ok {
		_, follows := b.trailing(e)
		s := b.find(path.Source)
		return follows || s != nil && s.holdsTime != nil && isName(e) && s.holdsTime(path.Steps[0].Name)
	}
	if cast, ok := e.(*syntax.Cast); ok {
		if name, _ := syntax.Constant(cast.Type); name.Text() == "timestamp" {
			return true
		}
	}
	if call, ok := e.(*syntax.Call); ok && (isAggregate(call) || len(call.Args) == 0) {
		return isBound(call) && call.Name != "window_final" || isArrivalTime(call)
	}
	varying := slices.DeleteFunc(slices.Clone(e.Operands()), func(operand syntax.Expr) bool { return operand == nil || isConstantExpression(operand) })
	return len(varying) == 1 && b.givesTime(varying[0])
}

// holdsTime is givesTime for a column of the block's results.
func (b *block) holdsTime(name string) bool {
	e := b.selected(name)
	return e != nil && b.givesTime(e)
}

// rankingOf returns what limits the live ranking whose number e is, as a column of a subquery, or nil.
func (r *relation) rankingOf(e syntax.Expr) func(most int64) {
	if path, _ := fieldPath(e); isName(e) && r.find(path.Source) != nil {
		if sources := r.candidates(path); len(sources) == 1 && sources[0].ranking != nil {
			return sources[0].ranking(path.Steps[0].Name)
		}
	}
	return nil
}

// rankingOfColumn is rankingOf for a column of the block's results. It is nil if the rows past a limit could matter to the others.
func (b *block) rankingOfColumn(name string) func(most int64) {
	e := b.selected(name)
	switch {
	case e == nil || b.Limit != syntax.NoLimit:
		return nil
	case b.ranking != nil:
		return b.ranking.limiter(e)
	case b.windowed:
		return nil
	default:
		return b.rankingOf(e)
	}
}

// limitRankings finds the parts of a condition that bound a rank, such as rn <= 3, so that no more rows are kept than can pass it.
func (*planner) limitRankings(condition syntax.Expr, rankingOf func(syntax.Expr) func(most int64)) {
	if condition == nil {
		return
	}
	for _, e := range conjuncts(condition) {
		x, bounds, isStrict := upperBound(e)
		most := int64(0)
		for _, bound := range bounds {
			v, _ := syntax.Constant(bound)
			n, isWhole := v.Whole()
			if !isWhole || v.Kind() == value.KindText {
				x = nil
			}
			most = max(most, n)
		}
		if x == nil || len(bounds) == 0 {
			continue
		}
		if isStrict {
			most--
		}
		if limit := rankingOf(x); limit != nil {
			limit(most)
		}
	}
}

// upperBound returns what a condition holds to at most the highest of some bounds, or below it.
func upperBound(e syntax.Expr) (x syntax.Expr, bounds []syntax.Expr, isStrict bool) {
	switch e := e.(type) {
	case *syntax.Between:
		return e.X, []syntax.Expr{e.High}, false
	case *syntax.In:
		return e.X, e.List, false
	case *syntax.Comparison:
		if isConstantExpression(e.X) && (e.Op == "=" || e.Op[0] == '>') {
			return e.Y, []syntax.Expr{e.X}, e.Op == ">"
		}
		if e.Op == "=" || e.Op[0] == '<' {
			return e.X, []syntax.Expr{e.Y}, e.Op == "<"
		}
	}
	return nil, nil, false
}
