package syntax

import "strconv"

// Values is the constant rows of VALUES.
type Values struct {
	Columns []string
	Rows    [][]Expr
}

// values reads VALUES as a query of all its columns, which have Flink's names until they are given others.
func (p *parser) values() *Select {
	at, v := p.next().Span, new(Values)
	for more := true; more; more = p.accept(",") {
		start := p.token.Start
		if p.token.is("ROW") && p.peek().is("(") {
			p.next()
		}
		row := p.keyList()
		if len(row) == 0 || len(v.Rows) > 0 && len(row) != len(v.Rows[0]) {
			Refuse(p.since(start), "each row of VALUES must have as many values as the first, and at least one")
		}
		v.Rows = append(v.Rows, row)
	}
	for i := range v.Rows[0] {
		v.Columns = append(v.Columns, "EXPR$"+strconv.Itoa(i))
	}
	return &Select{Span: at, Items: []Item{{Span: at}}, From: Source{Span: at, Values: v}, Limit: NoLimit}
}

// Values returns those of a query that is only VALUES, and otherwise nil. It accepts a nil query.
func (q *Query) Values() *Values {
	if q == nil || len(q.Branches) != 1 {
		return nil
	}
	return q.Branches[0].From.Values
}

// columnNames reads a list such as (a, b), if one follows.
func (p *parser) columnNames() (names []Name) {
	if !p.accept("(") {
		return nil
	}
	seen := map[string]bool{}
	for more := true; more; more = p.accept(",") {
		text := p.name("a column's name")
		if seen[text] {
			Refuse(p.previous.Span, "two columns are named %s", text)
		}
		seen[text] = true
		names = append(names, Name{p.previous.Span, text})
	}
	p.expect(")")
	return names
}

// rename gives a query's columns the names that follow its own.
func (q *Query) rename(names []Name) {
	if names == nil {
		return
	}
	values, items := q.Branches[0].From.Values, q.Branches[0].Items
	count := len(items)
	if values != nil {
		count = len(values.Columns)
	}
	if len(names) != count {
		Refuse(names[0].Span, "this list has %d names, and the query %d columns", len(names), count)
	}
	for i, name := range names {
		switch {
		case values != nil:
			values.Columns[i] = name.Text
		case items[i].Expr == nil || items[i].Alias != "" && items[i].Alias != name.Text:
			RefuseWithHint(name.Span, "name the columns inside the subquery, with AS", "a list of names cannot rename * or an alias")
		default:
			items[i].Alias = name.Text
		}
	}
}
