package syntax

import (
	"fmt"
	"strings"
)

// PatternKind tells the parts of a pattern apart.
type PatternKind uint8

// The parts of a pattern. A Sequence of no parts is the empty pattern.
const (
	Symbol PatternKind = iota
	Sequence
	Alternatives
	Permutation
	Exclusion
	Repetition
	PartitionStart
	PartitionEnd
)

// Pattern is a PATTERN, or a part of one.
type Pattern struct {
	Span
	Kind  PatternKind
	Name  string
	Parts []*Pattern
	// These describe a Repetition. Most may be Unbounded.
	Least, Most int64
	Reluctant   bool
}

// The limits on a pattern. MaxParts bounds the work on one whose parts, such as (), have no states.
const (
	MaxStates = 10_000
	MaxParts  = 20 * MaxStates
)

// RefuseLargePattern refuses a pattern that passes either limit.
func RefuseLargePattern(at Span) {
	RefuseWithHint(at, "{n} makes n copies of what it repeats, and PERMUTE one for each order; count rows in DEFINE instead, as in count(A.*) <= n",
		"the pattern passes the limit of %d states", MaxStates)
}

// Walk visits the pattern and all its parts, from left to right.
func (n *Pattern) Walk(visit func(*Pattern)) {
	visit(n)
	for _, part := range n.Parts {
		part.Walk(visit)
	}
}

func (p *parser) pattern() *Pattern {
	start := p.token.Start
	p.inPattern, p.patternParts = true, 0
	p.expect("(")
	pattern := p.alternatives()
	p.closePattern(")")
	p.inPattern = false
	return &Pattern{Span: p.since(start), Kind: Sequence, Parts: []*Pattern{pattern}}
}

func (p *parser) closePattern(spellings ...string) {
	if !p.token.is(spellings[0]) {
		p.unexpectedWithHint("a symbol, a quantifier, | or "+strings.Join(spellings, ""), "")
	}
	p.expect(spellings...)
}

func (p *parser) alternatives() *Pattern {
	p.deeper()
	start, n := p.token.Start, &Pattern{Kind: Alternatives}
	for more := true; more; more = p.accept("|") {
		n.Parts = append(n.Parts, p.sequence())
	}
	p.depth--
	return p.simplest(n, start)
}

func (p *parser) sequence() *Pattern {
	start, n := p.token.Start, &Pattern{Kind: Sequence}
	for p.atName() || p.token.is("(", "{", "^", "$") {
		n.Parts = append(n.Parts, p.quantified(p.patternPrimary()))
	}
	if n.Parts == nil {
		p.unexpectedWithHint("a symbol", "")
	}
	return p.simplest(n, start)
}

func (p *parser) simplest(n *Pattern, start int) *Pattern {
	n.Span = p.since(start)
	if len(n.Parts) == 1 {
		return n.Parts[0]
	}
	return n
}

func (p *parser) patternPrimary() *Pattern {
	p.patternParts++
	if p.patternParts > MaxParts {
		RefuseLargePattern(p.token.Span)
	}
	start, n := p.token.Start, new(Pattern)
	switch {
	case p.accept("^"):
		n.Kind = PartitionStart
	case p.accept("$"):
		n.Kind = PartitionEnd
	case p.accept("("):
		n.Kind = Sequence
		if !p.token.is(")") {
			n = p.alternatives()
		}
		p.closePattern(")")
	case p.token.is("{") && p.peek().is("-"):
		p.expect("{", "-")
		n.Kind, n.Parts = Exclusion, []*Pattern{p.alternatives()}
		p.closePattern("-", "}")
	case p.token.is("PERMUTE") && p.peek().is("("):
		p.expect("PERMUTE", "(")
		for more := true; more; more = p.accept(",") {
			n.Kind, n.Parts = Permutation, append(n.Parts, p.alternatives())
		}
		p.closePattern(")")
	default:
		n.Name = p.name("a symbol")
	}
	if n.End == 0 {
		n.Span = p.since(start)
	}
	return n
}

func (p *parser) atQuantifier() bool {
	return p.token.is("*", "+", "?") || p.token.is("{") && !p.peek().is("-")
}

func (p *parser) quantified(part *Pattern) *Pattern {
	if !p.atQuantifier() {
		return part
	}
	n := &Pattern{Kind: Repetition, Parts: []*Pattern{part}, Most: Unbounded}
	switch quantifier := p.next(); quantifier.text {
	case "+":
		n.Least = 1
	case "?":
		n.Most = 1
	case "{":
		p.bounds(n)
		if n.Most != Unbounded && n.Most < n.Least {
			Refuse(p.since(quantifier.Start), "this asks for at least %d and at most %d", n.Least, n.Most)
		}
	}
	n.Reluctant = p.accept("?")
	if p.atQuantifier() {
		RefuseWithHint(p.token.Span, "put the first, with what it repeats, in parentheses", "one quantifier cannot follow another")
	}
	n.Span = p.since(part.Start)
	return n
}

func (p *parser) bounds(n *Pattern) {
	if !p.token.is(",") {
		n.Least = p.count(0)
	}
	if !p.accept(",") {
		n.Most = n.Least
	} else if !p.token.is("}") {
		n.Most = p.count(0)
	}
	p.expect("}")
}

// FormatPattern returns the canonical text of a pattern.
func FormatPattern(n *Pattern) string {
	var p printer
	p.pattern(n)
	return p.String()
}

func (p *printer) pattern(n *Pattern) {
	switch n.Kind {
	case Symbol:
		p.text(FormatName(n.Name))
	case Sequence:
		p.patterns("(", n.Parts, " ", ")")
	case Alternatives:
		p.patterns("(", n.Parts, " | ", ")")
	case Permutation:
		p.patterns("PERMUTE(", n.Parts, ", ", ")")
	case Exclusion:
		p.patterns("{- ", n.Parts, "", " -}")
	case PartitionStart:
		p.text("^")
	case PartitionEnd:
		p.text("$")
	case Repetition:
		if n.Parts[0].Kind == Repetition {
			p.patterns("(", n.Parts, "", ")")
		} else {
			p.pattern(n.Parts[0])
		}
		p.text(n.quantifier())
		if n.Reluctant {
			p.text("?")
		}
	}
}

func (p *printer) patterns(opening string, parts []*Pattern, separator, closing string) {
	if len(parts) == 1 && parts[0].Kind == Sequence && opening == "(" {
		parts = parts[0].Parts
	}
	p.text(opening)
	for i, part := range parts {
		if i > 0 {
			p.text(separator)
		}
		p.pattern(part)
	}
	p.text(closing)
}

func (n *Pattern) quantifier() string {
	short, isShort := map[[2]int64]string{{0, Unbounded}: "*", {1, Unbounded}: "+", {0, 1}: "?"}[[2]int64{n.Least, n.Most}]
	switch {
	case isShort:
		return short
	case n.Most == Unbounded:
		return fmt.Sprintf("{%d,}", n.Least)
	case n.Most == n.Least:
		return fmt.Sprintf("{%d}", n.Least)
	default:
		return fmt.Sprintf("{%d,%d}", n.Least, n.Most)
	}
}
