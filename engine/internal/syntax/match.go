package syntax

import (
	"strings"
	"time"
)

// Match is a MATCH_RECOGNIZE.
type Match struct {
	Span
	PartitionBy []Expr
	OrderBy     []SortKey
	Measures    []Item
	// AllRows is ALL ROWS PER MATCH, Unmatched its WITH UNMATCHED ROWS, and ShowsEmpty its SHOW EMPTY MATCHES.
	AllRows, Unmatched, ShowsEmpty bool
	Skip                           Skip
	Pattern                        *Pattern
	Subsets                        []Subset
	Within                         time.Duration // NoSpan when absent
	Definitions                    []Definition
	Alias                          string
}

// Walk visits every expression of m, which may be nil.
func (m *Match) Walk(visit func(Expr)) {
	if m == nil {
		return
	}
	for _, key := range m.PartitionBy {
		Walk(key, visit)
	}
	for _, key := range m.OrderBy {
		Walk(key.Expr, visit)
	}
	for _, measure := range m.Measures {
		Walk(measure.Expr, visit)
	}
	for _, definition := range m.Definitions {
		Walk(definition.Condition, visit)
	}
}

// Name is that of a symbol or a column, where it is written.
type Name struct {
	Span
	Text string
}

// SkipKind says where the search resumes after a match.
type SkipKind uint8

// The forms of AFTER MATCH SKIP.
const (
	PastLastRow SkipKind = iota
	ToNextRow
	ToFirst
	ToLast
)

// Skip is AFTER MATCH SKIP.
type Skip struct {
	Kind   SkipKind
	Symbol Name
}

// Subset is one entry of SUBSET.
type Subset struct {
	Name    Name
	Members []Name
}

// Definition is one entry of DEFINE.
type Definition struct {
	Symbol    Name
	Condition Expr
}

// The views of a call.
const (
	Running = "RUNNING"
	Final   = "FINAL"
)

var matchClauses = strings.Fields("PARTITION ORDER MEASURES ONE ALL AFTER PATTERN SUBSET WITHIN DEFINE")

func (p *parser) match() *Match {
	m := &Match{Span: p.next().Span, Within: NoSpan}
	p.expect("(")
	p.inMatch = true
	for seen := map[string]bool{}; !p.accept(")"); {
		if !p.token.is(matchClauses...) {
			p.unexpectedWithHint("a clause of MATCH_RECOGNIZE, or )", p.nearest(matchClauses...))
		}
		clause := strings.ToUpper(p.next().text)
		if clause == "ONE" || clause == "ALL" {
			clause = "PER MATCH"
		}
		if seen[clause] && clause != "SUBSET" {
			Refuse(p.previous.Span, "%s appears twice", clause)
		}
		seen[clause] = true
		p.matchClause(m, clause)
	}
	p.inMatch = false
	switch {
	case m.Pattern == nil:
		RefuseWithHint(m.Span, "write one such as PATTERN (A B+)", "MATCH_RECOGNIZE needs a PATTERN")
	case m.OrderBy == nil:
		RefuseWithHint(m.Span, "name the field that holds the time, as in ORDER BY ts", "MATCH_RECOGNIZE needs ORDER BY")
	case !p.endsSource():
		m.Alias = p.alias()
	}
	if p.token.is(joinWords...) || p.token.is("MATCH_RECOGNIZE") {
		RefuseWithHint(p.token.Span, "put the first part in a subquery", "MATCH_RECOGNIZE must be the last part of FROM")
	}
	return m
}

func (p *parser) matchClause(m *Match, clause string) {
	switch clause {
	case "PARTITION":
		m.PartitionBy = p.partitionBy()
	case "ORDER":
		m.OrderBy = p.orderBy()
	case "MEASURES":
		for more := true; more; more = p.accept(",") {
			m.Measures = append(m.Measures, p.measure())
		}
	case "PER MATCH":
		p.rowsPerMatch(m)
	case "AFTER":
		m.Skip = p.skip()
	case "PATTERN":
		m.Pattern = p.pattern()
	case "SUBSET":
		for more := true; more; more = p.accept(",") {
			m.Subsets = append(m.Subsets, p.subset())
		}
	case "WITHIN":
		m.Within = ParseDuration(p.durationText())
	default:
		for more := true; more; more = p.accept(",") {
			symbol := p.symbol()
			p.expect("AS")
			m.Definitions = append(m.Definitions, Definition{symbol, p.expr()})
		}
	}
}

func (p *parser) measure() Item {
	start := p.token.Start
	item := Item{Expr: p.expr()}
	item.Span = p.since(start)
	if !p.token.is(matchClauses...) {
		item.Alias = p.itemAlias()
	}
	return item
}

func (p *parser) rowsPerMatch(m *Match) {
	m.AllRows = p.previous.is("ALL")
	if !m.AllRows {
		p.expect("ROW", "PER", "MATCH")
		return
	}
	p.expect("ROWS", "PER", "MATCH")
	switch {
	case p.accept("OMIT"):
		p.expect("EMPTY", "MATCHES")
	case p.accept("WITH"):
		p.expect("UNMATCHED", "ROWS")
		m.Unmatched = true
	case p.accept("SHOW"):
		p.expect("EMPTY", "MATCHES")
		m.ShowsEmpty = true
	}
}

func (p *parser) skip() Skip {
	p.expect("MATCH", "SKIP")
	switch {
	case p.accept("PAST"):
		p.expect("LAST", "ROW")
		return Skip{}
	case !p.accept("TO"):
		p.unexpected("PAST LAST ROW or TO")
	case p.token.is("NEXT") && p.peek().is("ROW"):
		p.expect("NEXT", "ROW")
		return Skip{Kind: ToNextRow}
	case p.token.is("FIRST", "LAST") && !p.peek().is(matchClauses...) && !p.peek().is(")"):
		if p.next().is("FIRST") {
			return Skip{ToFirst, p.symbol()}
		}
	}
	return Skip{ToLast, p.symbol()}
}

func (p *parser) subset() Subset {
	s := Subset{Name: p.symbol()}
	p.expect("=", "(")
	for more := true; more; more = p.accept(",") {
		s.Members = append(s.Members, p.symbol())
	}
	p.expect(")")
	return s
}

func (p *parser) symbol() Name {
	text := p.name("a symbol")
	return Name{p.previous.Span, text}
}

// atView tells RUNNING sum(v) from a field named running.
func (p *parser) atView() bool {
	next := p.peek()
	return p.inMatch && p.token.is(Running, Final) && next.kind == tokenWord && p.lex(next.End).is("(") &&
		!next.is(infixWords...) && !next.is(matchClauses...) && !next.is("WHEN", "ELSE", "NOT")
}
