package syntax

import (
	"cmp"
	"slices"
	"strings"
)

var joinWords = strings.Fields("JOIN INNER LEFT RIGHT FULL CROSS ASOF NATURAL ,")

// afterSource are the words that cannot be a source's alias without AS.
var afterSource = append(strings.Fields("GROUP HAVING ORDER LIMIT WITH UNION MATCH_RECOGNIZE WITHIN ON USING"), joinWords...)

func (p *parser) from() (from Source, joins []Join) {
	from = p.source()
	if from.SystemTime != nil {
		Refuse(from.SystemTime.Pos(), "FOR SYSTEM_TIME is for a table that a stream joins")
	}
	for left := from.Alias; p.token.is(joinWords...); left = "" {
		joins = append(joins, p.join(left))
	}
	return from, joins
}

func (p *parser) source() Source {
	s := Source{Span: p.token.Span}
	switch {
	case p.token.is("("):
		s.Query = p.subquery()
	case p.atTableWindow():
		s.Windowed = p.tableWindow()
	case p.atUnnest():
		RefuseWithHint(s.Span, "write stream CROSS JOIN UNNEST(array) AS t(x)", "UNNEST needs CROSS JOIN")
	default:
		s.Name = p.name("a stream's name")
	}
	if p.token.is("FOR") && p.peek().is("SYSTEM_TIME") {
		p.expect("FOR", "SYSTEM_TIME", "AS", "OF")
		s.SystemTime = p.expr()
	}
	if !p.endsSource() {
		s.Alias = p.alias()
	}
	if s.Alias != "" && s.Query != nil {
		s.Query.rename(p.columnNames())
	}
	s.Alias = cmp.Or(s.Alias, s.Name)
	if s.Windowed != nil {
		s.Alias = cmp.Or(s.Alias, s.Windowed.Source.Name)
	}
	return s
}

// endsSource reports whether the current token starts a later clause, and so is no alias.
func (p *parser) endsSource() bool {
	return p.token.is(afterSource...) || p.atWindow() || p.atLastClause()
}

func (p *parser) atUnnest() bool { return p.token.is("UNNEST") && p.peek().is("(") }

// crossJoin reads a join that has no ON.
func (p *parser) crossJoin() Join {
	word := p.next()
	if !word.is(",") {
		p.expect("JOIN")
	}
	j := Join{Span: p.since(word.Start), Within: NoSpan}
	switch {
	case p.atUnnest():
		j.Source = p.unnest()
	case word.is("NATURAL"):
		RefuseWithHint(j.Span, "write JOIN … USING (k)", "a stream declares no columns, so NATURAL cannot tell which they share")
	default:
		j.Source = p.source()
	}
	return j
}

// join reads one. left is the alias of the source before it, or "" if there are several.
func (p *parser) join(left string) Join {
	start := p.token.Start
	if p.token.is(",", "CROSS", "NATURAL") {
		return p.crossJoin()
	}
	j := Join{AsOf: p.accept("ASOF"), Within: NoSpan}
	j.KeepLeft, j.KeepRight = p.token.is("LEFT", "FULL"), p.token.is("RIGHT", "FULL")
	if !p.accept("INNER") && p.accept("LEFT", "RIGHT", "FULL") {
		p.accept("OUTER")
	}
	j.AsOf = j.AsOf || p.accept("ASOF")
	p.expect("JOIN")
	j.Span = p.since(start)
	j.Source = p.source()
	p.within(&j)
	switch {
	case p.accept("ON"):
		j.On = p.expr()
	case p.accept("USING"):
		j.On = p.using(left, j.Source.Alias)
	default:
		p.unexpected("ON and a condition")
	}
	p.within(&j)
	return j
}

// using reads the list after USING, and returns the equalities that it stands for.
func (p *parser) using(left, right string) Expr {
	start := p.previous.Start
	all := new(Chain)
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		name := p.name("a column's name")
		at := p.previous.Span
		all.Terms = append(all.Terms, &Comparison{Span: at, Op: "=", X: Column(at, left, name), Y: Column(at, right, name)})
	}
	p.expect(")")
	if len(all.Terms) == 1 {
		return all.Terms[0]
	}
	all.Span, all.Ops = p.since(start), slices.Repeat([]string{"AND"}, len(all.Terms)-1)
	return all
}

// Column returns the path source.name or, if source is "", the bare name.
func Column(at Span, source, name string) *Path {
	if source == "" {
		return &Path{Span: at, Steps: []Step{{Span: at, Name: name}}}
	}
	return &Path{Span: at, Steps: []Step{{Span: at, Name: source}, {Span: at, Name: name}}}
}

func (p *parser) within(j *Join) {
	if j.Within == NoSpan && p.accept("WITHIN") {
		j.Within = ParseDuration(p.durationText())
	}
}

func (p *parser) unnest() Source {
	s := Source{Span: p.token.Span}
	p.expect("UNNEST", "(")
	s.Unnest = p.expr()
	p.expect(")")
	ordinality := p.token.is("WITH") && p.peek().is("ORDINALITY")
	if ordinality {
		p.expect("WITH", "ORDINALITY")
	}
	if p.token.is(afterSource...) || !p.token.is("AS") && !p.atName() {
		p.unexpectedWithHint("a name for the elements", "write AS t(x)")
	}
	s.Alias = p.alias()
	named := p.previous.Start
	for more := p.accept("("); more; more = p.accept(",") {
		s.Columns = append(s.Columns, p.name("a column's name"))
	}
	if s.Columns == nil {
		s.Columns = []string{s.Alias}
	} else {
		p.expect(")")
	}
	if n := len(s.Columns); n > 2 || (n == 2) != ordinality || n == 2 && s.Columns[0] == s.Columns[1] {
		RefuseWithHint(p.since(named), "write AS t(x), or WITH ORDINALITY AS t(x, i)", "UNNEST gives one column, and one more WITH ORDINALITY")
	}
	return s
}
