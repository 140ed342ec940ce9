package plan

import (
	"slices"
	"strconv"

	"github.com/weirsql/weir/engine/internal/census"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// joinInQueries plans each x IN (SELECT …) or EXISTS over a table as a LEFT JOIN that stops at its first match, and leaves in its place the test for one.
func (b *block) joinInQueries() {
	var all []*syntax.InQuery
	b.Walk(func(e syntax.Expr) {
		if in, ok := e.(*syntax.InQuery); ok {
			all = append(all, in)
		}
	})
	if all != nil && b.windowed {
		b.refuseInResults()
	}
	for _, in := range all {
		delete(b.inTests, in) // from an earlier use of a common table expression
	}
	for _, in := range slices.Backward(all) { // one inside another comes first
		s := b.checkInQuery(in)
		table, _ := b.table(s.From)
		at, null, yes := in.Span, &syntax.Literal{Span: in.Span}, &syntax.Literal{Span: in.Span, Value: value.Bool(true)}
		isNull := func(e syntax.Expr) syntax.Expr { return &syntax.Is{Span: at, X: e} }
		test := &syntax.Case{Span: at, Else: &syntax.Literal{Span: at, Value: value.Bool(false)}}
		b.inTests[in] = test
		add := func(when, then syntax.Expr) { test.When, test.Then = append(test.When, when), append(test.Then, then) }
		if in.X == nil {
			add(b.probe(s, nil), yes)
			continue
		}
		b.refuseAliasIn(in.X)
		add(b.probe(s, func(column syntax.Expr) (left, right syntax.Expr) { return in.X, column }), yes)
		// WHERE cannot tell unknown from false, and a remote table cannot be asked for more than a key.
		if slices.Contains(conjuncts(b.Where), syntax.Expr(in)) || table.Remote || table.Source != nil {
			add(isNull(in.X), null)
			continue
		}
		// As with a list, a NULL in the table makes any other value unknown. So does any row for a value that is NULL.
		always := func(e syntax.Expr) syntax.Expr {
			return &syntax.Chain{Span: at, Terms: []syntax.Expr{yes, isNull(e)}, Ops: []string{"OR"}}
		}
		add(b.probe(s, func(column syntax.Expr) (left, right syntax.Expr) { return always(in.X), isNull(column) }), null)
		add(b.probe(s, func(column syntax.Expr) (left, right syntax.Expr) { return isNull(in.X), always(column) }), null)
	}
}

// refuseAliasIn refuses the alias of a column before IN (SELECT …). That is a join, which runs before the columns are computed.
func (b *block) refuseAliasIn(x syntax.Expr) {
	if e := b.findAlias(x); e != nil {
		syntax.RefuseWithHint(e.Pos(), "write its expression instead, or the stream's name before a field of that name", "IN (SELECT …) cannot read the alias of a column")
	}
}

// refuseInResults refuses such a subquery where the results of GROUP BY are read.
func (b *block) refuseInResults() {
	var visit func(syntax.Expr)
	visit = func(e syntax.Expr) {
		isKey := func(key syntax.Expr) bool { return b.selectedKey(key) == e || syntax.Format(key) == syntax.Format(e) }
		if call, ok := e.(*syntax.Call); e == nil || ok && isAggregate(call) {
			return
		}
		if _, ok := e.(*syntax.InQuery); ok && !slices.ContainsFunc(b.GroupBy, isKey) {
			syntax.RefuseWithHint(e.Pos(), "move it to WHERE, or to a SELECT around this one", "IN (SELECT …) and EXISTS test rows, and this place reads groups")
		}
		for _, operand := range e.Operands() {
			visit(operand)
		}
	}
	visit(b.Having)
	visit(b.Qualify)
	for _, it := range b.Items {
		visit(it.Expr)
	}
	for _, key := range b.OrderBy {
		visit(key.Expr)
	}
}

// inTest returns what stands for e if that is IN (SELECT …), and otherwise nil.
func (r *relation) inTest(e syntax.Expr) syntax.Expr {
	if in, ok := e.(*syntax.InQuery); ok {
		return r.planner.inTests[in]
	}
	return nil
}

func (b *block) checkInQuery(in *syntax.InQuery) *syntax.Select {
	s := in.Query.Branches[0]
	if values := in.Query.Values(); values != nil && len(values.Columns) == 1 && in.X != nil {
		column := pathOf(values.Columns)
		column.Span = in.Span
		return &syntax.Select{Span: in.Span, Items: []syntax.Item{{Expr: column}}, From: syntax.Source{Span: in.Span, Query: in.Query}}
	}
	isPlain := len(in.Query.Branches) == 1 && in.Query.With == nil && s.Joins == nil && s.Match == nil && !needsWindow(s) &&
		s.Qualify == nil && s.Limit == syntax.NoLimit && s.Options == nil
	switch table, isTable := b.table(s.From); {
	case !isTable:
		syntax.RefuseWithHint(s.From.Span, "declare the table. For a stream, put this in WHERE, and equate the windows of both sides or end the query in EMIT CHANGES",
			"this subquery reads a declared table or VALUES")
	case !isPlain || in.X != nil && (len(s.Items) != 1 || s.Items[0].Expr == nil):
		syntax.RefuseWithHint(s.Span, "write IN (SELECT column FROM table WHERE …)", "this subquery must give one column of the table's own rows")
	case table.Key != nil && b.live != nil:
		syntax.RefuseWithHint(in.Span, "JOIN the table instead", "the rows of a live table would not follow the changes of %s", s.From.Name)
	}
	return s
}

// probe adds such a join, on one equality unless equate is nil, and returns the expression that is true for a row with a match.
func (b *block) probe(s *syntax.Select, equate func(column syntax.Expr) (left, right syntax.Expr)) syntax.Expr {
	b.countSource(s.Span)
	alias := "IN " + strconv.Itoa(len(b.sources))
	condition := everyPair(s.Span)
	if equate != nil {
		condition.X, condition.Y = equate(b.ofTable(s.Items[0].Expr, s.From.Alias, alias))
	}
	conditions := []syntax.Expr{condition}
	if s.Where != nil {
		conditions = append(conditions, b.ofTable(s.Where, s.From.Alias, alias))
	}
	clause := syntax.Join{Span: s.Span, Source: s.From, KeepLeft: true, Within: syntax.NoSpan, On: conjunction(conditions)}
	clause.Source.Alias = alias
	keys := b.keys
	j := b.join(clause)
	j.pairing.StopsAtFirst, b.keys = true, keys
	matched := &typed.Expr{Op: "matched(?)", Type: typed.Boolean, Args: []*typed.Expr{b.find(alias).check(nil)}}
	part := &typed.Part{Name: alias, Holds: &typed.Expr{Op: "TRUE", Type: typed.Boolean}, Form: sideNames[join.Right]}
	read := eval.Slot(j.pairing.Carry(join.Right, func(*eval.Env) value.Value { return value.Bool(true) }, part))
	*b.find(alias) = source{
		alias: alias, isHidden: true, timeUnit: noTime,
		read:  func([]string, syntax.Span) eval.Func { return read },
		check: func([]string) *typed.Expr { return matched },
		has:   func([]string) presence { return never },
		place: func([]string) *census.Place { return nil },
	}
	return &syntax.Path{Span: s.Span, Source: alias, Qualified: true, Resolved: true}
}

// ofTable returns a copy of an expression of the subquery, whose names are the table's unless they start with a source of the block.
func (b *block) ofTable(e syntax.Expr, name, alias string) syntax.Expr {
	return syntax.Rewrite(syntax.Clone(e), func(e syntax.Expr) syntax.Expr {
		path, ok := fieldPath(e)
		if !ok || path.Resolved {
			return nil
		}
		isQualified := len(path.Steps) > 1 && path.Steps[1].Index == nil
		if owner, _ := b.owner(path); owner != "" && isQualified && owner != name {
			b.qualify(path)
			return nil
		}
		if isQualified && path.Steps[0].Name == name {
			path.Steps = path.Steps[1:]
		}
		path.Source, path.Qualified, path.Resolved = alias, true, true
		return nil
	})
}
