package syntax

import (
	"cmp"
	"strings"
)

var joinWords = strings.Fields("JOIN INNER LEFT RIGHT FULL CROSS ASOF NATURAL ,")

// afterSource are the words that cannot be a source's alias without AS.
var afterSource = append(strings.Fields("GROUP HAVING ORDER LIMIT WITH UNION MATCH_RECOGNIZE WITHIN ON USING"), joinWords...)

func (p *parser) from() (from Source, joins []Join) {
	from = p.source()
	for p.token.is(joinWords...) {
		joins = append(joins, p.join())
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

func (p *parser) join() Join {
	start := p.token.Start
	if p.token.is(",", "CROSS", "NATURAL") {
		if !p.next().is(",") {
			p.expect("JOIN")
		}
		at := p.since(start)
		if !p.atUnnest() {
			RefuseWithHint(at, "write JOIN … ON", "only UNNEST can be joined without a condition")
		}
		return Join{Span: at, Source: p.unnest(), Within: NoSpan}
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
	if !p.accept("ON") {
		p.unexpected("ON and a condition")
	}
	j.On = p.expr()
	p.within(&j)
	return j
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
