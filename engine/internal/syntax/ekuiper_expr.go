package syntax

import (
	"strconv"
	"strings"

	"github.com/weirsql/weir/engine/internal/value"
)

// InArray is the Op of the Comparison that eKuiper's x IN array parses as.
const InArray = "IN"

// AllMeta is the key that meta(*) reads.
const AllMeta = "*"

// ekuiperPredicate reads comparisons, which all have one precedence and may follow each other.
func (p *parser) ekuiperPredicate() Expr {
	start, depth := p.token.Start, p.depth
	x := p.ekuiperSum()
	for ; p.token.is("=", "!=", "<", "<=", ">", ">=", "NOT", "IN", "BETWEEN", "LIKE"); p.deeper() {
		negate := p.accept("NOT")
		if negate && !p.token.is("IN", "BETWEEN", "LIKE") {
			p.unexpected("IN, BETWEEN or LIKE")
		}
		x = negated(p.ekuiperComparison(start, x), negate)
	}
	p.depth = depth
	return x
}

func (p *parser) ekuiperComparison(start int, x Expr) Expr {
	switch op := p.next(); {
	case op.is("IN") && p.token.is("("):
		list := p.inList()
		return &In{Span: p.since(start), X: x, List: list}
	case op.is("BETWEEN"):
		return p.between(start, x, p.ekuiperSum)
	case op.is("LIKE"):
		pattern := p.ekuiperSum()
		return &Like{Span: p.since(start), X: x, Pattern: pattern}
	default:
		y := p.ekuiperSum()
		return &Comparison{Span: p.since(start), Op: strings.ToUpper(op.text), X: x, Y: y}
	}
}

func (p *parser) ekuiperSum() Expr {
	factor := func() Expr { return p.withSteps(p.ekuiperPrimary, p.ekuiperStepAfter) }
	return p.chain([]string{"+", "-", "|", "^"}, func() Expr { return p.chain([]string{"*", "/", "%", "&"}, factor) })
}

func (p *parser) ekuiperStepAfter(path *Path) Step {
	opening := p.token
	switch {
	case opening.is("[") && p.peek().is("]", "*"):
		p.next()
		p.accept("*")
		p.expect("]")
		return Step{Span: p.since(opening.Start), Index: &Slice{Span: opening.Span}}
	case opening.is("->") && p.peek().is("*"):
		p.expect("->", "*")
		return Step{Span: p.since(opening.Start), Index: &Slice{Span: opening.Span, OfMembers: true}}
	case opening.is(".") && p.peek().is("*") && len(path.Steps) == 1 && path.Base == nil:
		p.expect(".", "*")
		return Step{Span: p.previous.Span, Index: &Star{p.previous.Span}}
	}
	step := p.step()
	if _, isKey := step.Key(); isKey && opening.is("[") { // text in brackets names no field, and fails as any other index that is no number
		step.Index = Computed(step.Index)
	}
	return step
}

func (p *parser) ekuiperPrimary() Expr {
	switch t := p.token; {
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
	case p.accept("*"):
		return p.ekuiperStar()
	case p.atWindow():
		Refuse(t.Span, "a window belongs in GROUP BY, as a key of its own")
	case t.is("meta", "mqtt") && p.peek().is("("):
		return p.ekuiperMeta()
	case p.atName() && p.peek().is("("):
		return p.ekuiperCall()
	}
	return p.commonPrimary()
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
	path := p.withSteps(func() Expr { return Column(key.Span, "", MetaName(key.text)) }, p.ekuiperStepAfter).(*Path)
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
	if p.accept("OVER") {
		start := p.previous.Start
		call.Over = p.overParts()
		call.Over.Span = p.since(start)
	}
	return p.endCall(call, name)
}
