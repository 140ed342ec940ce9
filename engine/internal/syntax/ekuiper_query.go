package syntax

import (
	"cmp"
	"strconv"
	"strings"
)

// ekuiperQuery reads any number of CREATE statements, and then one SELECT.
func (p *parser) ekuiperQuery() *Query {
	declared := map[string]*Declaration{}
	for p.token.is("CREATE") {
		d := p.declaration()
		if declared[d.Name] != nil {
			Refuse(d.Span, "%s is declared twice", d.Name)
		}
		declared[d.Name] = d
		p.expect(";")
	}
	s := p.ekuiperSelect()
	s.From.Declaration = declared[s.From.Name]
	for i := range s.Joins {
		s.Joins[i].Source.Declaration = declared[s.Joins[i].Source.Name]
	}
	return &Query{Branches: []*Select{s}}
}

func (p *parser) ekuiperSelect() *Select {
	p.expect("SELECT")
	s := &Select{Span: p.previous.Span, Limit: NoLimit}
	for more := true; more; more = p.accept(",") {
		s.Items = append(s.Items, p.ekuiperItem())
	}
	if !p.accept("FROM") {
		p.unexpected("a comma or FROM")
	}
	s.From = p.ekuiperSource()
	for p.token.is("INNER", "LEFT", "RIGHT", "FULL", "CROSS", "JOIN") {
		s.Joins = append(s.Joins, p.ekuiperJoin())
	}
	if p.accept("WHERE") {
		s.Where = p.expr()
	}
	if p.accept("GROUP") {
		p.ekuiperGrouping(s)
	}
	if p.accept("HAVING") {
		s.Having = p.expr()
	}
	if p.accept("ORDER") {
		s.OrderBy = p.orderBy()
	}
	if p.accept("LIMIT") {
		s.Limit = p.count(0)
	}
	// The options may follow the semicolon, or other options, so that they can be added to any rule's text.
	for p.token.is("WITH") || p.token.is(";") && p.peek().is("WITH") {
		p.accept(";")
		p.expect("WITH")
		s.Options = append(s.Options, p.options()...)
	}
	return s
}

func (p *parser) ekuiperItem() Item {
	start := p.token.Start
	var item Item
	if p.atQualifiedStar() {
		item.Qualifier = p.next().text
		p.next()
	}
	if p.accept("*") {
		p.ekuiperEdits(&item)
		item.Span = p.since(start)
		if p.token.is("AS") {
			Refuse(p.token.Span, "* can have no alias")
		}
	} else {
		item.Expr = p.expr()
		item.Span = p.since(start)
		if p.accept("AS") {
			item.Alias = p.name("a name")
		} else {
			item.Name = p.columnName(item.Expr, start)
		}
	}
	item.Invisible = p.accept("INVISIBLE")
	return item
}

// columnName returns the name that eKuiper gives to e, which has just been read from start on, where it has no alias.
func (p *parser) columnName(e Expr, start int) string {
	if name := p.ownName(e, start); name != "" {
		return name
	}
	p.unnamed++
	return "kuiper_field_" + strconv.Itoa(p.unnamed-1)
}

// ownName returns the name of a field or of a function, or "" for any other expression, one in parentheses too.
func (p *parser) ownName(e Expr, start int) string {
	first := p.lex(start)
	switch e := e.(type) {
	case *Call:
		if !first.is("(") {
			return e.Name
		}
	case *Path:
		last := e.Steps[len(e.Steps)-1]
		switch {
		case first.is("(") || e.Base != nil:
		case first.is("meta", "mqtt") && p.lex(first.End).is("("):
			if p.previous.is(")") {
				return strings.ToLower(first.text)
			}
		case len(e.Steps) <= 2 && last.Index == nil:
			return last.Name
		}
	}
	return ""
}

// ekuiperEdits reads EXCEPT and REPLACE, which may come in either order.
func (p *parser) ekuiperEdits(star *Item) {
	for p.accept("EXCEPT", "REPLACE") {
		excepts := p.previous.is("EXCEPT")
		p.expect("(")
		for more := !p.token.is(")"); more; more = p.accept(",") {
			if excepts {
				name := p.fieldName("a column's name")
				star.Except = append(star.Except, Name{p.previous.Span, name})
				continue
			}
			replacement := p.ekuiperItem()
			if replacement.Expr == nil {
				Refuse(replacement.Span, "REPLACE takes expressions, each with AS and the column that it replaces")
			}
			replacement.Alias = cmp.Or(replacement.Alias, replacement.Name)
			star.Replace = append(star.Replace, replacement)
		}
		if !p.accept(")") {
			p.unexpected("a comma or )")
		}
	}
}

// ekuiperSource reads a name, which may be spelled as an MQTT topic is, and its alias.
func (p *parser) ekuiperSource() Source {
	s := Source{Span: p.token.Span}
	var name strings.Builder
	for afterName := false; p.token.is("/", "#", "+") || p.atName() && !afterName; {
		afterName = p.atName()
		name.WriteString(p.next().text)
	}
	if name.Len() == 0 {
		p.unexpected("a stream's name")
	}
	s.Span, s.Name, s.Alias = p.since(s.Start), name.String(), name.String()
	if p.accept("AS") {
		s.Alias = p.name("a name")
	}
	return s
}

// ekuiperJoin reads a join. Its On is nil after CROSS JOIN, and wherever ON is left out.
func (p *parser) ekuiperJoin() Join {
	kind := p.token
	j := Join{Within: NoSpan, KeepLeft: kind.is("LEFT", "FULL"), KeepRight: kind.is("RIGHT", "FULL")}
	p.accept("INNER", "LEFT", "RIGHT", "FULL", "CROSS")
	p.expect("JOIN")
	j.Span = p.since(kind.Start)
	j.Source = p.ekuiperSource()
	if p.accept("ON") {
		if kind.is("CROSS") {
			Refuse(p.previous.Span, "CROSS JOIN takes no ON")
		}
		j.On = p.expr()
	}
	return j
}

func (p *parser) ekuiperGrouping(s *Select) {
	p.expect("BY")
	for more := true; more; more = p.accept(",") {
		switch {
		case !p.atWindow():
			s.GroupBy = append(s.GroupBy, p.expr())
		case s.Window != nil:
			Refuse(p.token.Span, "a query can have only one window")
		default:
			s.Window = p.window()
		}
	}
}
