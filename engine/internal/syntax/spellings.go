package syntax

import (
	"strings"

	"github.com/weirsql/weir/engine/internal/value"
)

// Standard SQL and Flink put keywords among the arguments of some functions. Each
// such form parses as a plain call, so that the rest of the engine knows only those.

var unitWords = strings.Fields("YEAR QUARTER MONTH WEEK DAY HOUR MINUTE SECOND MILLISECOND")

// keywordArguments reads the arguments of a function that may have keywords among them.
// It returns false, having read nothing, for those that are a plain list.
func (p *parser) keywordArguments(call *Call) bool {
	if p.token.is(")") {
		return false
	}
	switch call.Name {
	case "position":
		return p.positionArguments(call)
	case "timestampadd", "timestampdiff":
		return p.unitArguments(call)
	case "trim":
		p.trimArguments(call)
	case "floor", "ceil", "ceiling":
		p.roundingArguments(call)
	case "json_object":
		p.memberArguments(call)
	default:
		return false
	}
	return true
}

// rename makes call one of another function.
func (p *parser) rename(call *Call, name string) { call.Name = p.functionName(token{text: name}) }

func (p *parser) moreArguments(call *Call) {
	for p.accept(",") {
		call.Args = append(call.Args, p.expr())
	}
}

// positionArguments reads POSITION(part IN s).
func (p *parser) positionArguments(call *Call) bool {
	if p.token.is("NOT") {
		return false
	}
	previous, first := p.previous, p.token
	part := p.operand()
	if !p.accept("IN") {
		p.previous, p.token = previous, first // both readings count towards maxWeight, which bounds nested calls
		return false
	}
	call.Args = []Expr{part, p.operand()}
	if p.accept("FROM") {
		call.Args = append(call.Args, p.expr())
	}
	return true
}

// unitArguments reads TIMESTAMPADD(MINUTE, …).
func (p *parser) unitArguments(call *Call) bool {
	if !p.token.is(unitWords...) || !p.peek().is(",") {
		return false
	}
	call.Args = []Expr{p.unitWord()}
	p.moreArguments(call)
	return true
}

func (p *parser) unitWord() *Literal {
	if !p.token.is(unitWords...) {
		p.unexpectedWithHint("a unit from YEAR to MILLISECOND", "")
	}
	word := p.next()
	return &Literal{word.Span, value.Text(strings.ToLower(word.text))}
}

// trimArguments reads TRIM([BOTH | LEADING | TRAILING] [characters] FROM s), or a plain list.
func (p *parser) trimArguments(call *Call) {
	hasSide := p.token.is("BOTH", "LEADING", "TRAILING") && (p.startsOperand(p.token) || p.peek().is("FROM"))
	if hasSide {
		switch side := p.next(); {
		case side.is("LEADING"):
			p.rename(call, "ltrim")
		case side.is("TRAILING"):
			p.rename(call, "rtrim")
		}
	}
	var first Expr = &Literal{p.token.Span, value.Text(" ")}
	if !p.token.is("FROM") {
		first = p.expr()
	}
	if p.accept("FROM") {
		call.Args = []Expr{p.expr(), first}
		return
	}
	call.Args = []Expr{first}
	p.moreArguments(call)
}

// roundingArguments reads FLOOR(t TO unit) and CEIL(t TO unit), or a plain list.
func (p *parser) roundingArguments(call *Call) {
	x := p.expr()
	if !p.accept("TO") {
		call.Args = []Expr{x}
		p.moreArguments(call)
		return
	}
	name := "date_ceil"
	if call.Name == "floor" {
		name = "date_trunc"
	}
	if p.token.is("WEEK") {
		RefuseWithHint(p.token.Span, "write "+name+"('week', t) for weeks that start on Monday", "databases disagree on the day that starts a week")
	}
	p.rename(call, name)
	call.Args = []Expr{p.unitWord(), x}
}

// memberArguments reads those of JSON_OBJECT: pairs as [KEY] k VALUE v, k: v or k, v, and then what to do ON NULL.
func (p *parser) memberArguments(call *Call) {
	for more := true; more; more = p.accept(",") {
		hasKey := p.token.is("KEY") && p.startsOperand(p.token) && !p.peek().is("VALUE", "NULL", "ABSENT")
		if hasKey {
			p.next()
		}
		call.Args = append(call.Args, p.expr())
		if len(call.Args)%2 == 1 && p.accept("VALUE", ":") {
			call.Args = append(call.Args, p.expr())
		} else if hasKey {
			p.unexpected("VALUE")
		}
	}
	if p.token.is("ABSENT") {
		p.rename(call, "object_construct")
	}
	if p.accept("NULL", "ABSENT") {
		p.expect("ON", "NULL")
	}
}

// constructor reads ARRAY[a, b] or MAP[k, v]. With one expression in the brackets, or a slice, the word is a field's name.
func (p *parser) constructor() Expr {
	word, opening := p.next(), p.next()
	var elements []Expr
	if !p.token.is("]") {
		first := p.subscriptStart()
		if first == nil || !p.token.is(",") {
			p.noteLookalike(word)
			steps := []Step{{Span: word.Span, Name: word.text}, p.subscript(opening, first)}
			return &Path{Span: p.since(word.Start), Steps: steps}
		}
		elements = []Expr{first}
	}
	for p.accept(",") {
		elements = append(elements, p.expr())
	}
	if !p.accept("]") {
		p.unexpected("a comma or ]")
	}
	if word.is("MAP") {
		call := &Call{Span: p.since(word.Start), Args: elements}
		p.rename(call, "json_object")
		return call
	}
	if p.token.is("[") {
		RefuseWithHint(p.token.Span, "write [a, b][0] for the first element", "elements count from 0 here, and from 1 in the databases that have ARRAY[…]")
	}
	return &Array{p.since(word.Start), elements}
}
