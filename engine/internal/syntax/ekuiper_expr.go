package syntax

import (
	"strconv"
	"strings"

	"github.com/weirsql/weir/engine/internal/value"
)

var ekuiperComparisons = []string{"=", "!=", "<", "<=", ">", ">="}

// InArray is the Op of the Comparison that eKuiper's x IN array parses as.
const InArray = "IN"

// AllMeta is the key that meta(*) reads.
const AllMeta = "*"

// ekuiperPredicate reads comparisons, which all have one precedence and may follow each other.
func (p *parser) ekuiperPredicate() Expr {
	start, depth := p.token.Start, p.depth
	x := p.ekuiperSum()
	for ; p.token.is(ekuiperComparisons...) || p.token.is("NOT", "IN", "BETWEEN", "LIKE"); p.deeper() {
		if p.token.is(ekuiperComparisons...) {
			op := p.next().text
			y := p.ekuiperSum()
			x = &Comparison{Span: p.since(start), Op: op, X: x, Y: y}
			continue
		}
		negate := p.accept("NOT")
		x = negated(p.ekuiperWordPredicate(start, x), negate)
	}
	p.depth = depth
	return x
}

func (p *parser) ekuiperWordPredicate(start int, x Expr) Expr {
	switch {
	case p.accept("IN"):
		if !p.accept("(") {
			array := p.ekuiperSum()
			return &Comparison{Span: p.since(start), Op: InArray, X: x, Y: array}
		}
		if p.token.is(")") {
			p.unexpected("a value")
		}
		list := p.list(")")
		return &In{Span: p.since(start), X: x, List: list}
	case p.accept("BETWEEN"):
		low := p.ekuiperSum()
		p.expect("AND")
		high := p.ekuiperSum()
		return &Between{Span: p.since(start), X: x, Low: low, High: high}
	case p.accept("LIKE"):
		pattern := p.ekuiperSum()
		return &Like{Span: p.since(start), X: x, Pattern: pattern}
	}
	p.unexpected("IN, BETWEEN or LIKE")
	return nil
}

func (p *parser) ekuiperSum() Expr {
	return p.chain([]string{"+", "-", "|", "^"}, func() Expr { return p.chain([]string{"*", "/", "%", "&"}, p.ekuiperPostfix) })
}

func (p *parser) ekuiperPostfix() Expr {
	start := p.token.Start
	base := p.ekuiperPrimary()
	if !p.token.is(".", "[", "->") {
		return base
	}
	path, isPath := base.(*Path)
	if !isPath {
		path = &Path{Base: base}
	}
	p.ekuiperSteps(path)
	path.Span = p.since(start)
	return path
}

func (p *parser) ekuiperSteps(path *Path) {
	depth := p.depth
	for ; p.token.is(".", "[", "->"); p.deeper() {
		switch opening := p.token; {
		case opening.is("[") && p.peek().is("]", "*"):
			p.next()
			p.accept("*")
			p.expect("]")
			path.Steps = append(path.Steps, Step{Span: p.since(opening.Start), Index: &Slice{Span: opening.Span}})
		case opening.is("->") && p.peek().is("*"):
			p.expect("->", "*")
			path.Steps = append(path.Steps, Step{Span: p.since(opening.Start), Index: &Slice{Span: opening.Span, OfMembers: true}})
		case opening.is(".") && p.peek().is("*") && len(path.Steps) == 1 && path.Base == nil:
			p.expect(".", "*")
			path.Steps = append(path.Steps, Step{Span: p.previous.Span, Index: &Star{p.previous.Span}})
		default:
			path.Steps = append(path.Steps, p.step())
		}
	}
	p.depth = depth
}

func (p *parser) ekuiperPrimary() Expr {
	t := p.token
	switch {
	case p.accept("TRUE", "FALSE"):
		return &Literal{t.Span, value.Bool(t.is("TRUE"))}
	case t.kind == tokenNumber:
		return p.ekuiperNumber(t.Start, "")
	case t.is("-") && p.peek().kind == tokenNumber:
		return p.ekuiperNumber(p.next().Start, "-")
	case t.is("-"):
		RefuseWithHint(t.Span, "write 0 - x", "in eKuiper's SQL only a number can have a sign")
	case t.is("NOT"):
		RefuseWithHint(t.Span, "write x = false", "in eKuiper's SQL, NOT comes only before IN, BETWEEN or LIKE")
	case t.kind == tokenString:
		return &Literal{t.Span, value.Text(p.next().text)}
	case p.accept("("):
		e := p.expr()
		p.expect(")")
		return e
	case p.accept("CASE"):
		return p.ekuiperCase(t.Start)
	case p.accept("*"):
		return p.ekuiperStar()
	case p.atWindow():
		Refuse(t.Span, "a window belongs in GROUP BY, as a key of its own")
	case t.is("meta", "mqtt") && p.peek().is("("):
		return p.ekuiperMeta()
	case p.atName() && p.peek().is("("):
		return p.ekuiperCall()
	}
	return Column(t.Span, "", p.fieldName("an expression"))
}

// ekuiperNumber reads an integer or, if it has a point, a float.
func (p *parser) ekuiperNumber(start int, sign string) Expr {
	text := sign + p.next().text
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return &Literal{p.since(start), value.Int(n)}
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		Refuse(p.since(start), "%.40s is not a number that Weir can hold", text)
	}
	return &Literal{p.since(start), value.Float(f)}
}

func (p *parser) ekuiperCase(start int) Expr {
	e := new(Case)
	if !p.token.is("WHEN") {
		e.Subject = p.expr()
	}
	return p.caseBranches(e, start)
}

// ekuiperStar follows a * that stands for the whole row. With EXCEPT or REPLACE it gives an Edit of the Star.
func (p *parser) ekuiperStar() Expr {
	star := &Star{p.previous.Span}
	var edits Item
	p.ekuiperEdits(&edits)
	if edits.Except == nil && edits.Replace == nil {
		return star
	}
	edit := &Edit{Span: p.since(star.Start), X: star}
	for _, name := range edits.Except {
		edit.Except = append(edit.Except, name.Text)
	}
	for _, replacement := range edits.Replace {
		edit.Names, edit.Values = append(edit.Names, replacement.Alias), append(edit.Values, replacement.Expr)
	}
	return edit
}

// ekuiperMeta reads meta(key) or mqtt(key) as a path whose first step is marked. If that turns out
// to name a stream, the translation moves the mark on to the second.
func (p *parser) ekuiperMeta() Expr {
	name := p.next()
	p.expect("(")
	if p.token.kind != tokenWord && p.token.kind != tokenQuotedName && !p.token.is("*") {
		p.unexpectedWithHint("a key of the metadata", "write meta(topic)")
	}
	key := p.next()
	path := Column(key.Span, "", MetaName(key.text))
	p.ekuiperSteps(path)
	p.expect(")")
	path.Span = p.since(name.Start)
	return path
}

// ekuiperCall reads a call. It sets Star for f(*), and otherwise leaves a Star among the arguments.
func (p *parser) ekuiperCall() Expr {
	name := p.next()
	p.expect("(")
	call := &Call{Name: p.functionName(name)}
	for !p.accept(")") {
		start := p.token.Start
		arg := p.expr()
		call.Args = append(call.Args, arg)
		if call.Name == "changed_cols" {
			call.ArgNames = append(call.ArgNames, p.ownName(arg, start))
		}
		if !p.accept(",") && !p.token.is(")") {
			p.unexpected("a comma or )")
		}
	}
	if len(call.Args) == 1 {
		if _, isStar := call.Args[0].(*Star); isStar {
			call.Star, call.Args = true, nil
		}
	}
	if strings.HasPrefix(call.Name, "regexp_") && len(call.Args) > 1 {
		p.countRepeats(call.Args[1])
	}
	if p.accept("OVER") {
		start := p.previous.Start
		call.Over = p.overParts()
		call.Over.Span = p.since(start)
	}
	call.Span, p.calls = p.since(name.Start), append(p.calls, call)
	return call
}
