package syntax

import (
	"strconv"
	"strings"
)

func (p *parser) query() *Query {
	q := new(Query)
	if p.token.is("CREATE") {
		RefuseWithHint(p.token.Span, "send rows to the node, and declare tables in its configuration", "a stream needs no declaration, and only queries run here")
	}
	for more := p.accept("WITH"); more; more = p.accept(",") {
		if p.token.is("RECURSIVE") && !p.peek().is("AS") {
			Refuse(p.token.Span, "a query on streams cannot be recursive")
		}
		named := Named{Name: p.name("a name")}
		named.Span = p.previous.Span
		columns := p.columnNames()
		p.expect("AS")
		start, weight, repeats := p.token.Start, p.weight, p.repeats
		named.Query = p.subquery()
		named.Query.rename(columns)
		named.Size = max(p.previous.End-start, (p.weight-weight)/(maxWeight/MaxBytes)) + p.repeats - repeats
		q.With = append(q.With, named)
	}
	for more := true; more; more = p.accept("UNION") {
		if len(q.Branches) > 0 && !p.accept("ALL") {
			RefuseWithHint(p.previous.Span, "write UNION ALL, and SELECT DISTINCT from that", "UNION needs ALL")
		}
		q.Branches = append(q.Branches, p.branch())
	}
	return q
}

func (p *parser) subquery() *Query {
	p.deeper()
	p.expect("(")
	q := p.query()
	p.expect(")")
	p.depth--
	return q
}

// SelectAll returns SELECT * FROM (q).
func SelectAll(q *Query, at Span) *Select {
	return &Select{Span: at, Items: []Item{{Span: at}}, From: Source{Span: at, Query: q}, Limit: NoLimit}
}

func (p *parser) branch() *Select {
	if p.token.is("(") {
		at := p.token.Span
		s := SelectAll(p.subquery(), at)
		p.lastClauses(s)
		return s
	}
	if p.token.is("VALUES") {
		return p.values()
	}
	p.expect("SELECT")
	s := &Select{Span: p.previous.Span, Limit: NoLimit}
	s.Distinct = p.accept("DISTINCT")
	if !s.Distinct && p.token.is("ALL") && p.allIsKeyword() {
		p.next()
	}
	for more := true; more; more = p.accept(",") {
		s.Items = append(s.Items, p.item())
	}
	if !p.accept("FROM") {
		p.unexpected("a comma or FROM")
	}
	s.From, s.Joins = p.from()
	if p.token.is("MATCH_RECOGNIZE") {
		s.Match = p.match()
	}
	if p.accept("WHERE") {
		s.Where = p.expr()
	}
	p.grouping(s)
	p.lastClauses(s)
	return s
}

// allIsKeyword tells SELECT ALL x from a field named all, by whether an item can start after it.
func (p *parser) allIsKeyword() bool {
	next := p.peek()
	if next.is("*") {
		return p.lex(next.End).is(",", "FROM", "EXCEPT", "REPLACE")
	}
	return p.startsOperand(p.token)
}

func (p *parser) atQualifiedStar() bool {
	dot := p.peek()
	return p.atName() && dot.is(".") && p.lex(dot.End).is("*")
}

func (p *parser) item() Item {
	start := p.token.Start
	var item Item
	if p.atQualifiedStar() {
		item.Qualifier = p.next().text
		p.next()
	}
	if p.accept("*") {
		p.edits(&item)
		item.Span = p.since(start)
		return item
	}
	item.Expr = p.expr()
	item.Span = p.since(start)
	item.Alias = p.itemAlias()
	return item
}

// edits reads what may follow a star.
func (p *parser) edits(star *Item) {
	seen := map[string]bool{}
	p.editList("EXCEPT", seen, func() string {
		text := p.fieldName("a column's name")
		star.Except = append(star.Except, Name{p.previous.Span, text})
		return text
	})
	p.editList("REPLACE", seen, func() string {
		e := p.expr()
		if !p.token.is("AS") {
			p.unexpected("AS and the column that it replaces")
		}
		name := p.itemAlias()
		star.Replace = append(star.Replace, Item{Span: p.previous.Span, Expr: e, Alias: name})
		return name
	})
	if p.token.is("EXCEPT") {
		Refuse(p.token.Span, "EXCEPT comes once, and before REPLACE")
	}
}

func (p *parser) editList(keyword string, seen map[string]bool, entry func() (name string)) {
	if !p.accept(keyword) {
		return
	}
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		name := entry()
		if seen[name] {
			Refuse(p.previous.Span, "%s is named twice after this *", name)
		}
		seen[name] = true
	}
	if !p.accept(")") {
		p.unexpectedWithHint("a comma or )", keyword+" takes the names of whole columns")
	}
}

func (p *parser) itemAlias() string {
	if p.token.is("INVISIBLE") {
		RefuseWithHint(p.token.Span, "select it in a subquery and leave it out of the outer SELECT; for an alias, write AS invisible", "a column cannot be INVISIBLE")
	}
	if next := p.peek(); p.token.is("AS") && next.kind == tokenString && next.text != "" {
		p.next()
		return p.next().text
	}
	return p.alias()
}

func (p *parser) alias() string {
	if !p.accept("AS") {
		if !p.atName() {
			return ""
		}
		p.implicitAlias = p.token.Span
	}
	return p.name("a name")
}

// grouping reads GROUP BY. As in StreamSQL, a window needs neither GROUP BY nor a comma before it.
func (p *parser) grouping(s *Select) {
	more := p.accept("GROUP")
	if more {
		p.expect("BY")
	}
	for ; more || p.atWindow(); more = p.accept(",") {
		switch {
		case !p.atWindow() && !p.atFlinkWindow():
			p.groupKey(s)
		case s.Window != nil:
			Refuse(p.token.Span, "a query can have only one window")
		case p.atFlinkWindow():
			s.Window = p.groupWindow()
		default:
			s.Window = p.window()
		}
	}
}

func (p *parser) count(least int64) int64 {
	n, err := strconv.ParseInt(p.token.text, 10, 64)
	if err != nil || n < least || p.token.kind == tokenQuotedName {
		p.unexpectedWithHint("a whole number of at least "+strconv.FormatInt(least, 10), "")
	}
	p.next()
	return n
}

// atLastClause reports whether one of the clauses that come in any order starts here. Their newer words can also be aliases.
func (p *parser) atLastClause() bool {
	switch {
	case p.token.is("EMIT"):
		return p.peek().is("CHANGES")
	case p.token.is("QUALIFY"):
		return p.startsOperand(p.token) && !p.peek().is(afterSource...) && !p.peek().is("WHERE")
	case p.token.is("WINDOW"):
		return p.atNamedWindows()
	default:
		return p.token.is("HAVING", "ORDER", "LIMIT", "WITH")
	}
}

// emitChanges follows EMIT. Only the options may come after it.
func (p *parser) emitChanges() {
	start := p.previous.Start
	p.expect("CHANGES")
	at := p.since(start)
	if p.depth > 0 || p.token.kind != tokenEnd && !p.token.is("WITH", ";") {
		RefuseWithHint(at, "move it there", "EMIT CHANGES belongs at the end of the whole query")
	}
	p.changes = &at
}

func (p *parser) lastClauses(s *Select) {
	seen := map[string]bool{}
	var windows map[string]*Over
	for p.atLastClause() {
		clause := strings.ToUpper(p.next().text)
		if seen[clause] {
			Refuse(p.previous.Span, "%s appears twice", clause)
		}
		seen[clause] = true
		switch clause {
		case "HAVING":
			s.Having = p.expr()
		case "QUALIFY":
			s.Qualify = p.expr()
		case "WINDOW":
			windows = p.namedWindows()
		case "EMIT":
			p.emitChanges()
		case "ORDER":
			s.OrderBy = p.orderBy()
		case "LIMIT":
			s.Limit = p.count(0)
		default:
			s.Options = p.options()
		}
	}
	p.applyNamedWindows(s, windows)
	if p.token.is("WHERE", "GROUP") {
		RefuseWithHint(p.token.Span, "the order is FROM, WHERE, GROUP BY, then the other clauses", "%s cannot come here", strings.ToUpper(p.token.text))
	}
}

func (p *parser) orderBy() (keys []SortKey) {
	p.expect("BY")
	for more := true; more; more = p.accept(",") {
		key := SortKey{Expr: p.expr(), Descending: p.token.is("DESC")}
		p.accept("ASC", "DESC")
		key.NullsFirst = !key.Descending
		if p.accept("NULLS") {
			key.NullsFirst = p.token.is("FIRST")
			if !p.accept("FIRST", "LAST") {
				p.unexpected("FIRST or LAST")
			}
		}
		keys = append(keys, key)
	}
	return keys
}

func (p *parser) options() (options []Option) {
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		option := Option{Name: strings.ToUpper(p.name("an option"))}
		option.Span = p.previous.Span
		p.expect("=")
		switch {
		case p.atName() && !p.token.is("INTERVAL"), p.dialect == EKuiper && p.token.is("TRUE", "FALSE"):
			option.ValueAt = p.next().Span
			option.Value = p.sql[option.ValueAt.Start:option.ValueAt.End]
		case p.token.kind == tokenSymbol && !p.token.is("-"):
			p.unexpected("the option's value")
		default:
			option.Value, option.ValueAt = p.durationText()
		}
		options = append(options, option)
	}
	if !p.accept(")") {
		p.unexpected("a comma or )")
	}
	return options
}
