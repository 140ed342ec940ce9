package plan

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// moveConditions gives inner joins the conditions that WHERE holds for them, as in FROM a, b WHERE a.k = b.k.
// It runs before the paths are qualified, and leaves a SELECT that it has seen before as it is.
func (b *block) moveConditions() {
	for i := range b.Joins {
		switch j := &b.Joins[i]; {
		case j.Source.Unnest != nil:
		case j.On == nil:
			j.On = b.crossCondition(i)
		case b.lacksBound(*j) && (isSpanned(b.Where) || readsTableColumn(b.Where)):
			j.On = conjunction(append(conjuncts(j.On), b.takeConditions(i)...))
		}
	}
}

// crossCondition returns the ON of a join that was written with none.
func (b *block) crossCondition(i int) syntax.Expr {
	j := b.Joins[i]
	conditions := b.takeConditions(i)
	_, isTable := b.table(j.Source)
	if conditions == nil && !isTable && !b.EmitsChanges && !b.Batch {
		syntax.RefuseWithHint(j.Span, "write JOIN … ON, or say in WHERE which rows match", "only UNNEST or a table can be joined without a condition")
	}
	if !slices.ContainsFunc(conditions, isEquality) {
		conditions = append(conditions, everyPair(j.Span))
	}
	return conjunction(conditions)
}

func isEquality(e syntax.Expr) bool {
	comparison, ok := e.(*syntax.Comparison)
	return ok && comparison.Op == "="
}

// everyPair returns 1 = 1.
func everyPair(at syntax.Span) *syntax.Comparison {
	one := &syntax.Literal{Span: at, Value: value.Int(1)}
	return &syntax.Comparison{Span: at, Op: "=", X: one, Y: one}
}

// lacksBound reports whether a join is an inner one of streams, whose own clause has no bound on time.
func (b *block) lacksBound(j syntax.Join) bool {
	_, isTable := b.table(j.Source)
	isPlain := !j.KeepLeft && !j.KeepRight && !j.AsOf && j.Within == syntax.NoSpan
	return isPlain && !isTable && !b.Batch && !isSpanned(j.On) && !readsTableColumn(j.On)
}

// readsTableColumn reports whether e reads window_start or one of its kin, of any source.
func readsTableColumn(e syntax.Expr) (found bool) {
	syntax.Walk(e, func(e syntax.Expr) {
		path, ok := fieldPath(e)
		found = found || ok && len(path.Steps) > 0 && slices.Contains(tableColumns, path.Steps[len(path.Steps)-1].Name)
	})
	return found
}

// takeConditions removes from WHERE, and returns, the conditions that pair the source of join i with those before it.
func (b *block) takeConditions(i int) (taken []syntax.Expr) {
	// An analytic call in WHERE sees every row, and a later RIGHT JOIN would bring back the rows that fail.
	if b.Where == nil || b.holdsAnalytic(b.Where) || slices.ContainsFunc(b.Joins[i:], func(j syntax.Join) bool { return j.KeepRight }) {
		return nil
	}
	var kept []syntax.Expr
	for _, e := range conjuncts(b.Where) {
		if b.pairsAt(e) == i && b.findAlias(e) == nil {
			taken = append(taken, e)
		} else {
			kept = append(kept, e)
		}
	}
	if taken != nil {
		b.Where = conjunction(kept)
		b.spelledWhere = b.Where
	}
	return taken
}

// pairsAt returns the first join after which a condition on several sources can be tested, or -1. A bare name may be any source's.
func (b *block) pairsAt(condition syntax.Expr) int {
	owners, bareNames, stays := map[string]bool{}, 0, false
	syntax.Walk(condition, func(e syntax.Expr) {
		_, isQuery := e.(*syntax.InQuery)
		stays = stays || isQuery
		path, ok := fieldPath(e)
		if !ok {
			return
		}
		if path.Resolved { // an earlier use of a common table expression has left it in WHERE
			stays = true
		} else if owner, _ := b.owner(path); owner != "" {
			owners[owner] = true
		} else {
			bareNames++
		}
	})
	if stays || len(owners)+bareNames < 2 {
		return -1
	}
	for i, j := range slices.Backward(b.Joins) {
		if owners[j.Source.Alias] || bareNames > 0 && !j.IsHidden {
			return i
		}
	}
	return -1
}

// findAlias returns a name in e that may be the alias of a column, or nil. In a.v AS v, the name is still the field.
func (b *block) findAlias(e syntax.Expr) (found syntax.Expr) {
	syntax.Walk(e, func(e syntax.Expr) {
		selected := b.selectedAs(e)
		if selected == e || hasAggregate(selected) {
			return
		}
		name := e.(*syntax.Path).Steps[0].Name
		path, isPath := fieldPath(selected)
		isField := isPath && len(path.Steps) == 2 && path.Steps[1].Name == name
		if !isField && !reads(selected, name) {
			found = e
		}
	})
	return found
}
