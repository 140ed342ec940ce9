package syntax

import "slices"

// The limits on grouping sets. Each row is added to one group of every set.
const (
	mostSets    = 256
	mostSetKeys = 62
)

func (p *parser) atSets() bool {
	return p.token.is("ROLLUP", "CUBE") && p.peek().is("(") || p.token.is("GROUPING") && p.peek().is("SETS") || p.token.is("(") && p.peek().is(")")
}

// sets reads ROLLUP, CUBE, GROUPING SETS or one set, and returns the keys of each set that it stands for.
func (p *parser) sets() (sets [][]Expr) {
	start := p.token.Start
	p.deeper()
	switch {
	case !p.atSets() || p.token.is("("):
		sets = [][]Expr{p.keyList()}
	case p.accept("GROUPING"):
		p.expect("SETS", "(")
		for more := true; more; more = p.accept(",") {
			sets = append(sets, p.sets()...)
			p.checkSets(len(sets), start)
		}
		p.expect(")")
	default:
		sets = p.rollupOrCube(start)
	}
	p.depth--
	return sets
}

func (p *parser) rollupOrCube(start int) [][]Expr {
	isCube := p.next().is("CUBE")
	p.expect("(")
	sets := [][]Expr{nil}
	for more := true; more; more = p.accept(",") {
		keys := p.keyList()
		if isCube {
			sets = p.crossSets(sets, [][]Expr{keys, nil}, start)
		} else {
			sets = slices.Insert(sets, 0, slices.Concat(sets[0], keys))
			p.checkSets(len(sets), start)
		}
	}
	p.expect(")")
	return sets
}

// keyList reads one key, or any number in parentheses.
func (p *parser) keyList() []Expr {
	if !p.atList() {
		return []Expr{p.expr()}
	}
	p.expect("(")
	return p.list(")")
}

// atList tells (a, b) and (a) from (a + b) * c, by what follows the closing parenthesis.
func (p *parser) atList() bool {
	if !p.token.is("(") {
		return false
	}
	depth, t := 1, p.token
	for depth > 0 && t.kind != tokenEnd {
		t = p.lex(t.End)
		if t.is("(") {
			depth++
		} else if t.is(")") {
			depth--
		}
	}
	after := p.lex(t.End)
	return after.is(",", ")", ";") || after.kind != tokenSymbol && !after.is(infixWords...) && !after.is("NOT")
}

// crossSets returns each of the first sets together with each of the second.
func (p *parser) crossSets(first, second [][]Expr, start int) (sets [][]Expr) {
	p.checkSets(len(first)*len(second), start)
	for _, a := range first {
		for _, b := range second {
			sets = append(sets, slices.Concat(a, b))
			if len(a)+len(b) > mostSetKeys {
				Refuse(p.since(start), "a grouping set passes the limit of %d keys", mostSetKeys)
			}
		}
	}
	return sets
}

func (p *parser) checkSets(count, start int) {
	if count > mostSets {
		Refuse(p.since(start), "GROUP BY passes the limit of %d grouping sets", mostSets)
	}
}

// groupKey reads one entry of GROUP BY that is no window.
func (p *parser) groupKey(s *Select) {
	start := p.token.Start
	if s.Sets == nil && !p.atSets() {
		s.GroupBy = append(s.GroupBy, p.keyList()...)
		return
	}
	if s.Sets == nil {
		s.Sets = [][]Expr{slices.Clone(s.GroupBy)}
	}
	sets := p.sets()
	s.Sets = p.crossSets(s.Sets, sets, start)
	listed := map[Expr]bool{}
	for _, key := range slices.Concat(sets...) {
		if !listed[key] {
			listed[key] = true
			s.GroupBy = append(s.GroupBy, key)
		}
	}
}
