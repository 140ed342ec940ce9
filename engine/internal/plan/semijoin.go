package plan

import (
	"slices"
	"strconv"

	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// semiJoin translates one IN (SELECT …) or EXISTS that reads a stream.
//
// The subquery is grouped by whatever it equates with the outer row, so that a row has one partner at most.
// A LEFT JOIN with those groups then tells whether it has one.
type semiJoin struct {
	*block
	at syntax.Span
	// inner is the subquery, and filters are the conditions of its WHERE that read only its own rows.
	inner   *syntax.Select
	filters []syntax.Expr
	// outerKeys and innerKeys are the sides of its other conditions.
	outerKeys, innerKeys []syntax.Expr
}

// joinSubqueries translates those of WHERE that can be joined: in a live table, in a batch, or window by window.
// It runs before the paths are qualified, and leaves a SELECT that it has seen before as it is.
func (b *block) joinSubqueries() {
	if b.Where == nil || b.Match != nil {
		return
	}
	whole := conjuncts(b.Where)
	b.Where = syntax.Rewrite(b.Where, func(e syntax.Expr) syntax.Expr {
		in, ok := e.(*syntax.InQuery)
		if !ok || in.Query.Values() != nil {
			return nil
		}
		first := in.Query.Branches[0]
		if _, isTable := b.table(first.From); isTable || !b.EmitsChanges && !b.Batch && !readsTableColumn(first.Where) {
			return nil
		}
		return b.newSemiJoin(in).test(in.X, slices.Contains(whole, e))
	})
	b.spelledWhere = b.Where
}

func (b *block) newSemiJoin(in *syntax.InQuery) *semiJoin {
	s := &semiJoin{block: b, at: in.Span, inner: in.Query.Branches[0]}
	if in.X != nil && (len(s.inner.Items) != 1 || s.inner.Items[0].Expr == nil) {
		syntax.RefuseWithHint(s.inner.Span, "write IN (SELECT column FROM …)", "this subquery must give one column")
	}
	if in.X != nil {
		b.refuseAliasIn(in.X)
	}
	if isPlainSelect(in.Query) {
		s.splitWhere()
	} else {
		s.wrap(in)
	}
	return s
}

// isPlainSelect reports whether a query gives the rows of its sources that pass WHERE.
func isPlainSelect(q *syntax.Query) bool {
	s := q.Branches[0]
	hasCall := false
	s.Walk(func(e syntax.Expr) {
		call, ok := e.(*syntax.Call)
		hasCall = hasCall || ok && isAnalytic(call)
	})
	return len(q.Branches) == 1 && q.With == nil && s.Match == nil && !needsWindow(s) && s.Qualify == nil && s.Limit == syntax.NoLimit && !hasCall
}

// wrap puts a plain SELECT around the subquery, which then cannot read the outer row.
func (s *semiJoin) wrap(in *syntax.InQuery) {
	for _, branch := range in.Query.Branches {
		s.inner = branch
		branch.Walk(s.refuseOuter)
	}
	item := &in.Query.Branches[0].Items[0]
	s.inner = syntax.SelectAll(in.Query, s.at)
	if in.X == nil {
		return
	}
	if item.Alias == "" {
		item.Alias = "IN value"
	}
	s.inner.Items[0].Expr = syntax.Column(s.at, "", item.Alias)
}

func (s *semiJoin) refuseOuter(e syntax.Expr) {
	if s.isOuter(e) {
		syntax.RefuseWithHint(e.Pos(), "JOIN it instead", "a subquery over a stream can read the outer row only in equalities of a plain WHERE")
	}
}

// isOuter reports whether e is a path that starts with a source of the outer SELECT, and not with one of the subquery.
func (s *semiJoin) isOuter(e syntax.Expr) bool {
	path, ok := fieldPath(e)
	if !ok || path.Resolved || len(path.Steps) < 2 {
		return false
	}
	first := path.Steps[0].Name
	isInner := first == s.inner.From.Alias || slices.ContainsFunc(s.inner.Joins, func(j syntax.Join) bool { return j.Source.Alias == first })
	owner, _ := s.owner(path)
	return owner != "" && !isInner
}

// sidesOf counts the paths in e that read the outer row, and the others.
func (s *semiJoin) sidesOf(e syntax.Expr) (outer, inner int) {
	syntax.Walk(e, func(e syntax.Expr) {
		if s.isOuter(e) {
			outer++
		} else if _, isPath := fieldPath(e); isPath {
			inner++
		}
	})
	return outer, inner
}

// splitWhere sorts the subquery's conditions into keys and filters.
func (s *semiJoin) splitWhere() {
	if s.inner.Where != nil {
		for _, e := range conjuncts(s.inner.Where) {
			if !s.takeKey(e) {
				s.filters = append(s.filters, e)
			}
		}
	}
	rest := *s.inner
	rest.Where = conjunction(s.filters)
	rest.Walk(s.refuseOuter)
}

// takeKey reports whether e equates the outer row with the inner, and if so keeps its sides.
func (s *semiJoin) takeKey(e syntax.Expr) bool {
	if !isEquality(e) {
		return false
	}
	sides := e.Operands()
	for i, side := range sides {
		outer, inner := s.sidesOf(side)
		outerOfOther, _ := s.sidesOf(sides[1-i])
		if outer > 0 && inner == 0 && outerOfOther == 0 {
			s.outerKeys, s.innerKeys = append(s.outerKeys, side), append(s.innerKeys, sides[1-i])
			return true
		}
	}
	return false
}

// test adds the joins, and returns what stands for the predicate. x is nil for EXISTS.
// isWhole says that it is a whole condition of WHERE, which cannot tell unknown from false.
func (s *semiJoin) test(x syntax.Expr, isWhole bool) syntax.Expr {
	literal := func(v value.Value) syntax.Expr { return &syntax.Literal{Span: s.at, Value: v} }
	isNull := func(e syntax.Expr) syntax.Expr { return &syntax.Is{Span: s.at, X: syntax.Clone(e)} }
	isFound := func(e syntax.Expr) syntax.Expr { return &syntax.Unary{Span: s.at, Op: "NOT", X: isNull(e)} }
	yes := literal(value.Bool(true))
	if x == nil {
		return isFound(s.joinGroups(s.outerKeys, s.innerKeys, yes))
	}
	column := s.inner.Items[0].Expr
	matches := isFound(s.joinGroups(append(slices.Clone(s.outerKeys), x), append(slices.Clone(s.innerKeys), column), yes))
	if isWhole {
		return matches
	}
	// As with a list, a NULL on either side makes the result unknown, unless the subquery has no rows.
	s.repeat(s.at.End-s.at.Start, s.at)
	hasNull := s.joinGroups(s.outerKeys, s.innerKeys, isNull(column))
	no := literal(value.Bool(false))
	return &syntax.Case{
		Span: s.at, Else: no,
		When: []syntax.Expr{matches, isNull(hasNull), hasNull, isNull(x)},
		Then: []syntax.Expr{yes, no, literal(value.Null), literal(value.Null)},
	}
}

// joinGroups adds a LEFT JOIN with the subquery's groups. It returns the column that says whether any row of the group
// meets a condition, and that is NULL where there is no group.
func (s *semiJoin) joinGroups(outerKeys, innerKeys []syntax.Expr, condition syntax.Expr) syntax.Expr {
	alias := "subquery " + strconv.Itoa(len(s.Joins)+1)
	groups := &syntax.Select{
		Span: s.inner.Span, From: s.inner.From, Where: syntax.Clone(conjunction(s.filters)), Options: s.inner.Options, Limit: syntax.NoLimit,
	}
	if t := groups.From.Windowed; t != nil { // the planner writes to it
		copied := *t
		groups.From.Windowed = &copied
	}
	for _, j := range s.inner.Joins {
		j.On = syntax.Clone(j.On)
		groups.Joins = append(groups.Joins, j)
	}
	selected := func(e syntax.Expr) syntax.Expr {
		name := alias + " column " + strconv.Itoa(len(groups.Items)+1)
		groups.Items = append(groups.Items, syntax.Item{Span: e.Pos(), Expr: syntax.Clone(e), Alias: name})
		return syntax.Column(s.at, alias, name)
	}
	var equalities []syntax.Expr
	for i, key := range innerKeys {
		groups.GroupBy = append(groups.GroupBy, &syntax.Literal{Span: key.Pos(), Value: value.Int(int64(i + 1))})
		equalities = append(equalities, &syntax.Comparison{Span: s.at, Op: "=", X: syntax.Clone(outerKeys[i]), Y: selected(key)})
	}
	if equalities == nil {
		equalities = append(equalities, everyPair(s.at))
	}
	result := selected(&syntax.Call{Span: s.at, Name: "bool_or", Args: []syntax.Expr{condition}})
	source := syntax.Source{Span: s.at, Alias: alias, Query: &syntax.Query{Branches: []*syntax.Select{groups}}}
	s.Joins = append(s.Joins, syntax.Join{Span: s.at, Source: source, KeepLeft: true, Within: syntax.NoSpan, On: conjunction(equalities), IsHidden: true})
	return result
}
