package syntax

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/weirsql/weir/engine/internal/value"
)

// valueOperators lists the operators that bind tighter than a comparison, loosest first.
var valueOperators = [][]string{{"||"}, {"|"}, {"^"}, {"&"}, {"<<", ">>"}, {"+", "-"}, {"*", "/", "%"}}

var comparisons = []string{"<", "<=", ">", ">=", "=", "==", "!=", "<>"}

// infixWords are the keywords that can follow a whole operand.
var infixWords = strings.Fields("FROM AS IS IN AND OR LIKE ILIKE BETWEEN CONTAINS MATCHES THEN")

// startsOperand reports whether what follows a word that may be a keyword or a field is a new operand, which makes it a keyword.
// A sign or bracket is one when it stands apart from the word and touches what it applies to: ALL -x, but all - x.
func (p *parser) startsOperand(word token) bool {
	next := p.lex(word.End)
	switch after := p.lex(next.End); {
	case next.is("-", "+", "["):
		return next.Start > word.End && after.Start == next.End
	case next.is("NOT"):
		return !after.is(infixWords...)
	default:
		return next.is("(", "~") || next.kind != tokenSymbol && next.kind != tokenEnd && !next.is(infixWords...)
	}
}

func (p *parser) expr() Expr {
	p.deeper()
	term := p.negation
	if p.dialect == EKuiper {
		term = p.ekuiperPredicate
	}
	e := p.chain([]string{"OR"}, func() Expr { return p.chain([]string{"AND"}, term) })
	p.depth--
	return e
}

func (p *parser) chain(operators []string, term func() Expr) Expr {
	start := p.token.Start
	first := term()
	if !p.token.is(operators...) {
		return first
	}
	chain := &Chain{Terms: []Expr{first}}
	for p.token.is(operators...) {
		chain.Ops = append(chain.Ops, strings.ToUpper(p.next().text))
		chain.Terms = append(chain.Terms, term())
	}
	chain.Span = p.since(start)
	return chain
}

func (p *parser) negation() Expr {
	if p.token.is("NOT") {
		return p.prefixed(p.negation)
	}
	return p.predicate()
}

func (p *parser) prefixed(operand func() Expr) Expr {
	p.deeper()
	op := p.next()
	x := operand()
	p.depth--
	return &Unary{Span: p.since(op.Start), Op: strings.ToUpper(op.text), X: x}
}

func (p *parser) predicate() Expr {
	start, depth := p.token.Start, p.depth
	x := p.operand()
	for last := (token{}); ; p.deeper() {
		op := p.token
		switch {
		case op.is(comparisons...) && last.is(comparisons...) && !p.peek().is("TRUE", "FALSE"):
			RefuseWithHint(op.Span, "join two comparisons with AND or OR (|| joins text), or use BETWEEN", "comparisons cannot be chained")
		case op.is(comparisons...):
			x = p.comparison(start, x)
		case p.accept("IS"):
			x = p.is(start, x)
		case p.accept("NOT"):
			x = negated(p.wordPredicate(start, x), true)
		case op.is("IN", "BETWEEN", "LIKE"), op.is("ILIKE", "CONTAINS", "MATCHES") && !p.peek().is(",", "FROM"):
			x = p.wordPredicate(start, x)
		default:
			p.depth = depth
			return x
		}
		last = op
	}
}

func negated(e Expr, negate bool) Expr {
	if negate {
		return &Unary{Span: e.Pos(), Op: "NOT", X: e}
	}
	return e
}

func (p *parser) comparison(start int, x Expr) Expr {
	op := p.next().text
	op = cmp.Or(map[string]string{"==": "=", "<>": "!="}[op], op)
	y := p.operand()
	// As in StreamSQL, equality with the literal NULL is a test for NULL.
	if (op == "=" || op == "!=") && (isNull(x) || isNull(y)) {
		if isNull(x) {
			x = y
		}
		return negated(&Is{p.since(start), x, value.Null}, op == "!=")
	}
	return &Comparison{Span: p.since(start), Op: op, X: x, Y: y}
}

func isNull(e Expr) bool {
	v, ok := Constant(e)
	return ok && v.IsNull()
}

func (p *parser) is(start int, x Expr) Expr {
	negate := p.accept("NOT")
	if p.accept("DISTINCT") {
		p.expect("FROM")
		y := p.operand()
		return negated(&Comparison{Span: p.since(start), Op: "IS DISTINCT FROM", X: x, Y: y}, negate)
	}
	want, ok := p.literalWord()
	if !ok {
		p.unexpected("NULL, TRUE, FALSE or DISTINCT FROM")
	}
	return negated(&Is{p.since(start), x, want}, negate)
}

func (p *parser) wordPredicate(start int, x Expr) Expr {
	switch op := p.token; {
	case p.accept("IN"):
		if next := p.peek(); p.token.is("(") && (next.is("SELECT") || next.is("VALUES") && p.lex(next.End).is("(")) {
			opening := p.token.Start
			query := p.subquery()
			return &InQuery{p.since(start), x, query, p.tokensSince(opening)}
		}
		list := p.inList()
		return &In{Span: p.since(start), X: x, List: list}
	case p.accept("BETWEEN"):
		return p.between(start, x, p.operand)
	case p.accept("LIKE", "ILIKE"):
		like := &Like{X: x, Pattern: p.operand(), IgnoreCase: op.is("ILIKE")}
		if p.token.is("ESCAPE") && !p.peek().is(",", "FROM") {
			p.next()
			if p.token.kind != tokenString || utf8.RuneCountInString(p.token.text) != 1 {
				p.unexpected("one character in quotes")
			}
			like.Escape = p.next().text
		}
		like.Span = p.since(start)
		return like
	case p.accept("CONTAINS", "MATCHES"):
		y := p.operand()
		if op.is("MATCHES") {
			p.countRepeats(y)
		}
		return &Comparison{Span: p.since(start), Op: strings.ToUpper(op.text), X: x, Y: y}
	}
	p.unexpected("IN, BETWEEN, LIKE, ILIKE, CONTAINS or MATCHES")
	return nil
}

func (p *parser) between(start int, x Expr, operand func() Expr) Expr {
	low := operand()
	p.expect("AND")
	high := operand()
	return &Between{Span: p.since(start), X: x, Low: low, High: high}
}

func (p *parser) inList() []Expr {
	switch {
	case p.accept("["):
		return p.list("]")
	case !p.accept("("):
		p.unexpectedWithHint("a list in parentheses", "to search an array, write array CONTAINS x")
	case p.token.is(")"):
		p.unexpected("a value")
	}
	return p.list(")")
}

// list reads expressions up to and including the closing bracket.
func (p *parser) list(closing string) (list []Expr) {
	for more := !p.token.is(closing); more; more = p.accept(",") {
		list = append(list, p.expr())
	}
	if !p.accept(closing) {
		p.unexpected("a comma or " + closing)
	}
	return list
}

func (p *parser) operand() Expr { return p.binary(0) }

func (p *parser) binary(level int) Expr {
	if level == len(valueOperators) {
		return p.unary()
	}
	return p.chain(valueOperators[level], func() Expr { return p.binary(level + 1) })
}

func (p *parser) unary() Expr {
	switch {
	case p.token.is("-") && p.peek().kind == tokenNumber && !p.atCastNumber():
		// The sign belongs to the literal, or the lowest int64 would not be exact.
		start := p.next().Start
		v := p.number("-")
		return &Literal{p.since(start), v}
	case p.token.is("-", "+", "~"):
		return p.prefixed(p.unary)
	default:
		return p.casts()
	}
}
