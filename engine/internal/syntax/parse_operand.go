package syntax

import (
	"strconv"
	"strings"

	"github.com/weirsql/weir/engine/internal/value"
)

// clockWords are calls even without parentheses, as in standard SQL.
var clockWords = []string{"current_date", "current_time", "current_timestamp"}

func (p *parser) postfix() Expr { return p.withSteps(p.primary, p.stepAfter) }

// withSteps reads an operand, and any steps into it.
func (p *parser) withSteps(operand func() Expr, stepAfter func(*Path) Step) Expr {
	start := p.token.Start
	base := operand()
	if !p.token.is(".", "[", "->") {
		return base
	}
	path, isPath := base.(*Path)
	if !isPath {
		path = &Path{Base: base}
	}
	depth := p.depth
	for ; p.token.is(".", "[", "->"); p.deeper() {
		path.Steps = append(path.Steps, stepAfter(path))
	}
	p.depth, path.Span = depth, p.since(start)
	return path
}

func (p *parser) stepAfter(path *Path) Step {
	step := p.step()
	if last := len(path.Steps) - 1; last >= 0 && isSlice(path.Steps[last]) && isMember(step) {
		RefuseWithHint(step.Span, "for that field of each element, write json_path_query(a[1:3], '$[*].b')", "a slice is an array, which has no fields")
	}
	return step
}

func isSlice(step Step) bool {
	_, ok := step.Index.(*Slice)
	return ok
}

func isMember(step Step) bool {
	index, _ := Constant(step.Index)
	_, isNumber := index.Number()
	return step.Index == nil || index.Kind() == value.KindText && !isNumber
}

func (p *parser) step() (step Step) {
	switch opening := p.next(); {
	case opening.is("->"):
		if p.token.kind != tokenWord && p.token.kind != tokenQuotedName && p.token.kind != tokenString {
			p.unexpected("a field's name")
		}
		name := p.next()
		step.Index, step.Span = &Literal{name.Span, value.Text(name.text)}, p.since(opening.Start)
	case opening.is("["):
		return p.subscript(opening, p.subscriptStart())
	case p.token.kind == tokenWord || p.token.kind == tokenQuotedName:
		step.Name, step.Span = p.token.text, p.token.Span
		p.next()
	default:
		p.unexpected("a field's name")
	}
	return step
}

// subscriptStart reads the index after [, or returns nil at a slice that has no start.
func (p *parser) subscriptStart() Expr {
	if p.token.is(":") {
		return nil
	}
	return p.expr()
}

// subscript reads the rest of [index] or [index:to].
func (p *parser) subscript(opening token, index Expr) Step {
	if p.accept(":") {
		slice := &Slice{Span: p.previous.Span, From: index}
		index = slice
		if !p.token.is("]") {
			slice.To = p.expr()
		}
	}
	p.expect("]")
	return Step{Span: p.since(opening.Start), Index: index}
}

func (p *parser) primary() Expr {
	t := p.token
	if v, ok := p.literalWord(); ok {
		return &Literal{t.Span, v}
	}
	switch {
	case t.kind == tokenNumber:
		return &Literal{t.Span, p.number("")}
	case p.accept("["):
		elements := p.list("]")
		return &Array{p.since(t.Start), elements}
	case t.is("SELECT") && p.previous.is("("):
		RefuseWithHint(t.Span, "join it instead", "a subquery can stand only in FROM, in JOIN or after IN or EXISTS")
	case t.kind == tokenWord && p.atName():
		if e := p.wordForm(); e != nil {
			return e
		}
	}
	return p.commonPrimary()
}

// commonPrimary reads the operands that both dialects have: text, parentheses, CASE and a field.
func (p *parser) commonPrimary() Expr {
	switch t := p.token; {
	case t.kind == tokenString:
		return &Literal{t.Span, value.Text(p.next().text)}
	case p.accept("("):
		e := p.expr()
		p.expect(")")
		return e
	case p.accept("CASE"):
		return p.cases(t.Start)
	default:
		return Column(t.Span, "", p.fieldName("an expression"))
	}
}

// wordForm reads what starts with a word that could also name a field, or returns nil if it does.
func (p *parser) wordForm() Expr {
	switch t, next := p.token, p.peek(); {
	case t.is("CAST", "TRY_CAST") && next.is("("):
		return p.cast()
	case p.atWindow() && next.is("("):
		Refuse(t.Span, "a window belongs in GROUP BY, as a key of its own")
	case t.is("WITH") && next.is("("):
		p.unexpectedWithHint("an expression", "")
	case t.is("ARRAY", "MAP") && next.is("["):
		return p.constructor()
	case t.is("meta") && next.is("("):
		return p.meta()
	case t.is("EXISTS") && next.is("(") && p.lex(next.End).is("SELECT"):
		p.next()
		query := p.subquery()
		return &InQuery{Span: p.since(t.Start), Query: query, Text: p.tokensSince(next.Start)}
	case next.is("("):
		return p.call()
	case p.atView():
		view := p.next()
		call := p.call()
		call.Start, call.View = view.Start, strings.ToUpper(view.text)
		return call
	case t.is("PI") && !next.is(".", "["):
		p.noteLookalike(t)
	case t.is(clockWords...):
		return &Call{Span: t.Span, Name: p.functionName(p.next())}
	case t.is("INTERVAL") && (next.kind == tokenString || next.kind == tokenNumber || next.is("-") && p.atNegativeInterval(next)):
		text, at := p.durationText()
		if _, isBare := value.ParseNumber(text); isBare && p.atName() && !p.token.is(keywords...) && !p.token.is(infixWords...) {
			RefuseWithHint(p.token.Span, durationHint, "%s is not a unit of time", p.token.text)
		}
		if positive, negative := strings.CutPrefix(text, "-"); negative {
			return &Interval{at, -ParseDuration(positive, at)}
		}
		return &Interval{at, ParseDuration(text, at)}
	case t.is("TIMESTAMP") && next.kind == tokenString:
		p.next()
		text := p.primary()
		if _, err := new(value.Calendar).Instant(value.Text(next.text), value.ByMagnitude); err != nil {
			Refuse(next.Span, "this is not a time: %v", err)
		}
		return &Cast{Span: p.since(t.Start), X: text, Type: &Literal{t.Span, value.Text("timestamp")}}
	}
	return nil
}

// meta reads meta(key) as a path, so that every clause takes it as it does a field. Before the key may stand a stream or a symbol.
func (p *parser) meta() Expr {
	start, path := p.token.Start, new(Path)
	p.expect("meta", "(")
	for more := true; more; more = p.accept(".") {
		if p.token.kind != tokenWord && p.token.kind != tokenQuotedName && p.token.kind != tokenString {
			p.unexpectedWithHint("a key of the metadata", "write meta(topic) or meta('content-type')")
		}
		path.Steps = append(path.Steps, Step{Span: p.token.Span, Name: p.next().text})
	}
	p.expect(")")
	key := &path.Steps[len(path.Steps)-1]
	path.Span, key.Name = p.since(start), metaMark+key.Name
	return path
}

// atNegativeInterval tells INTERVAL -1 HOUR from a field named interval, less one.
func (p *parser) atNegativeInterval(sign token) bool {
	count := p.lex(sign.End)
	return (count.kind == tokenNumber || count.kind == tokenString) && isUnit(p.lex(count.End))
}

func (p *parser) literalWord() (value.Value, bool) {
	if p.accept("TRUE", "FALSE") {
		return value.Bool(p.previous.is("TRUE")), true
	}
	return value.Null, p.accept("NULL", "NIL")
}

func (p *parser) number(sign string) value.Value {
	t := p.next()
	if digits, isHex := strings.CutPrefix(strings.ToLower(t.text), "0x"); isHex {
		if n, err := strconv.ParseInt(sign+digits, 16, 64); err == nil {
			return value.Int(n)
		}
	}
	v, ok := value.ParseNumber(sign + t.text)
	if !ok {
		RefuseWithHint(t.Span, "put a duration in quotes, and a name that starts with a digit in backticks",
			"%.40s is not a number that Weir can hold", t.text)
	}
	return v
}

func (p *parser) cases(start int) Expr {
	e := new(Case)
	if !p.token.is("WHEN") || p.peek().is("WHEN") && p.startsOperand(p.peek()) {
		e.Subject = p.expr()
	}
	for more := true; more; more = p.token.is("WHEN") {
		p.expect("WHEN")
		e.When = append(e.When, p.expr())
		p.expect("THEN")
		e.Then = append(e.Then, p.expr())
	}
	if p.accept("ELSE") {
		e.Else = p.expr()
	}
	p.expect("END")
	e.Span = p.since(start)
	return e
}

func (p *parser) cast() Expr {
	name := p.next()
	p.expect("(")
	e := &Cast{X: p.expr(), Try: name.is("TRY_CAST")}
	if p.accept(",") {
		e.Type = p.expr()
	} else {
		p.expect("AS")
		e.Type = p.typeName()
	}
	p.expect(")")
	e.Span = p.since(name.Start)
	return e
}

func (p *parser) functionName(t token) string {
	name := strings.ToLower(t.text)
	p.called = append(p.called, name)
	return name
}

func (p *parser) call() *Call {
	name := p.next()
	p.expect("(")
	call := &Call{Name: p.functionName(name), Distinct: p.accept("DISTINCT")}
	if !call.Distinct && p.token.is("ALL") && p.startsOperand(p.token) {
		p.next()
	}
	switch {
	case p.accept("*"):
		call.Star = true
	case p.inMatch && p.atQualifiedStar():
		call.Star, call.StarOf = true, p.next().text
		p.expect(".", "*")
	case name.is("extract") && p.token.kind == tokenWord && p.peek().is("FROM"):
		part := p.next()
		p.expect("FROM")
		call.Args = []Expr{&Literal{part.Span, value.Text(strings.ToLower(part.text))}, p.expr()}
	case p.keywordArguments(call):
	case !p.token.is(")"):
		p.arguments(call)
	}
	if !p.accept(")") {
		p.unexpected("a comma or )")
	}
	if p.token.is("FILTER") && p.peek().is("(") {
		p.expect("FILTER", "(", "WHERE")
		call.Filter = p.expr()
		p.expect(")")
	}
	if p.token.is("IGNORE", "RESPECT") && p.peek().is("NULLS") {
		RefuseWithHint(p.token.Span, "aggregates skip NULL, and lag takes ignoreNull as its fourth argument", "%s NULLS is not supported", strings.ToUpper(p.token.text))
	}
	if next := p.peek(); p.token.is("OVER") && (next.is("(") || next.kind == tokenQuotedName || next.kind == tokenWord && !next.is("FROM")) {
		call.Over = p.over()
	}
	return p.endCall(call, name)
}

// endCall follows the last token of a call.
func (p *parser) endCall(call *Call, name token) *Call {
	if strings.HasPrefix(call.Name, "regexp_") && len(call.Args) > 1 {
		p.countRepeats(call.Args[1])
	}
	call.Span, p.calls = p.since(name.Start), append(p.calls, call)
	return call
}

func (p *parser) arguments(call *Call) {
	call.Args = []Expr{p.expr()}
	if call.Name == "substring" && p.accept("FROM") {
		call.Name, call.Args = StandardSubstring, append(call.Args, p.expr())
		if p.accept("FOR") {
			call.Args = append(call.Args, p.expr())
		}
		return
	}
	for p.accept(",") {
		switch {
		case p.accept("*"):
			call.Args = append(call.Args, &Star{p.previous.Span})
		case call.Name == "sustained" && p.token.kind == tokenNumber && isUnit(p.peek()):
			text, at := p.durationText()
			call.Args = append(call.Args, &Interval{at, ParseDuration(text, at)})
		default:
			call.Args = append(call.Args, p.expr())
		}
	}
}
