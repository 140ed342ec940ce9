// Package match runs MATCH_RECOGNIZE.
package match

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/syntax"
)

// The limits on a pattern and on its matches.
const (
	mostRows    = 10_000
	mostThreads = 10_000
)

type operation uint8

const (
	opRow    operation = iota // takes a row that meets its symbol's definition
	opSplit                   // goes on at next or else, less gladly, at other
	opJump                    // to next
	opEnter                   // begins a round of a repetition that can be empty
	opLeave                   // ends that round: at next or, if it took no row, at other
	opStart                   // ^
	opEnd                     // $
	opAccept                  //
)

type instruction struct {
	op          operation
	excluded    bool
	symbol      int32
	next, other int32
	// place numbers the instruction for the marks of a search. Inside n rounds that can be empty, it has n more places.
	place int32
}

// Program is a pattern as a graph of instructions, which starts at the first.
type Program struct {
	code   []instruction
	places int32
	// Symbols are in order of first appearance.
	Symbols []string
}

type compiler struct {
	Program
	whole         syntax.Span
	indexes       map[string]int32
	nullable      map[*syntax.Pattern]bool
	states, parts int
	depth         int32
	excluded      bool
}

// Compile writes every counted repetition and every permutation out, or refuses a pattern for which that is too large.
func Compile(pattern *syntax.Pattern) *Program {
	c := &compiler{whole: pattern.Span, indexes: map[string]int32{}, nullable: map[*syntax.Pattern]bool{}}
	pattern.Walk(func(part *syntax.Pattern) {
		if _, known := c.indexes[part.Name]; part.Kind == syntax.Symbol && !known {
			c.indexes[part.Name], c.Symbols = int32(len(c.Symbols)), append(c.Symbols, part.Name)
		}
	})
	c.compile(pattern)
	c.add(opAccept)
	if c.states == 0 {
		syntax.Refuse(pattern.Span, "this pattern can take no row, and an empty match gives no result")
	}
	return &c.Program
}

func (c *compiler) here() int32 { return int32(len(c.code)) }

func (c *compiler) add(op operation) int32 {
	c.code = append(c.code, instruction{op: op, next: c.here() + 1, place: c.places})
	c.places += c.depth + 1
	return c.here() - 1
}

func (c *compiler) compile(n *syntax.Pattern) {
	c.parts++
	if c.parts > syntax.MaxParts || c.places > syntax.MaxParts*2 || n.Kind == syntax.Symbol && c.states == syntax.MaxStates {
		syntax.RefuseLargePattern(c.whole)
	}
	switch n.Kind {
	case syntax.Symbol:
		row := c.add(opRow)
		c.code[row].symbol, c.code[row].excluded = c.indexes[n.Name], c.excluded
		c.states++
	case syntax.Sequence:
		c.sequence(n.Parts)
	case syntax.Alternatives:
		rest := n.Parts
		c.alternatives(func() (parts []*syntax.Pattern, last bool) {
			parts, rest = rest[:1], rest[1:]
			return parts, len(rest) == 0
		})
	case syntax.Permutation:
		c.alternatives(permutations(n.Parts))
	case syntax.Exclusion:
		outer := c.excluded
		c.excluded = true
		c.sequence(n.Parts)
		c.excluded = outer
	case syntax.Repetition:
		c.repetition(n)
	case syntax.PartitionStart:
		c.add(opStart)
	case syntax.PartitionEnd:
		c.add(opEnd)
	}
}

func (c *compiler) sequence(parts []*syntax.Pattern) {
	for _, part := range parts {
		c.compile(part)
	}
}

// alternatives compiles the sequences that next gives, the preferred one first.
func (c *compiler) alternatives(next func() (parts []*syntax.Pattern, last bool)) {
	var jumps []int32
	parts, last := next()
	for ; !last; parts, last = next() {
		split := c.add(opSplit)
		c.sequence(parts)
		jumps = append(jumps, c.add(opJump))
		c.code[split].other = c.here()
	}
	c.sequence(parts)
	for _, jump := range jumps {
		c.code[jump].next = c.here()
	}
}

// permutations gives every order of parts, in lexicographic order.
func permutations(parts []*syntax.Pattern) func() ([]*syntax.Pattern, bool) {
	number := 0
	return func() (order []*syntax.Pattern, last bool) {
		// The number's digits in the factorial base say which of the remaining parts comes next.
		digits, rest := make([]int, len(parts)), number
		last = true
		for base := 1; base <= len(parts); base++ {
			digits[len(parts)-base], last, rest = rest%base, last && rest%base == base-1, rest/base
		}
		order = slices.Clone(parts)
		for i, digit := range digits {
			chosen := order[i+digit]
			copy(order[i+1:], order[i:i+digit])
			order[i] = chosen
		}
		number++
		return order, last
	}
}

// repetition follows the standard: once there are enough rounds, an empty one is the last.
func (c *compiler) repetition(n *syntax.Pattern) {
	var splits, leaves []int32
	rounds, start := n.Most, int32(0)
	if n.Most == syntax.Unbounded {
		rounds = max(1, n.Least)
	}
	for round := int64(1); round <= rounds; round++ {
		if round > n.Least {
			splits = append(splits, c.add(opSplit))
		}
		start = c.here()
		if round < n.Least || round == n.Most || !c.isNullable(n.Parts[0]) {
			c.compile(n.Parts[0])
			continue
		}
		c.add(opEnter)
		c.depth++
		c.compile(n.Parts[0])
		leaves = append(leaves, c.add(opLeave))
		c.depth--
	}
	if n.Most == syntax.Unbounded {
		splits = append(splits, c.add(opSplit))
		c.code[c.here()-1].next = start
	}
	for _, leave := range leaves {
		c.code[leave].other = c.here()
	}
	for _, at := range splits {
		split := &c.code[at]
		split.other = c.here()
		if n.Reluctant {
			split.next, split.other = split.other, split.next
		}
	}
}

func (c *compiler) isNullable(n *syntax.Pattern) bool {
	nullable, known := c.nullable[n]
	switch {
	case known || n.Kind == syntax.Symbol:
	case n.Kind == syntax.Alternatives:
		nullable = slices.ContainsFunc(n.Parts, c.isNullable)
	case n.Kind == syntax.Repetition && n.Least == 0:
		nullable = true
	default:
		nullable = !slices.ContainsFunc(n.Parts, func(part *syntax.Pattern) bool { return !c.isNullable(part) })
	}
	c.nullable[n] = nullable
	return nullable
}

// Set is some of a program's symbols.
type Set []bool

// CanSkip reports whether the first row of a set or, with last, its last can be other than a match's first.
func (p *Program) CanSkip(set Set, last bool) (can bool) {
	const atFirst, moved = 0, 1
	p.explore(func(symbol int32, phase int) (next int, goesOn bool) {
		can = can || set[symbol] && phase != atFirst
		return moved, last || !set[symbol]
	})
	return can
}

// isContiguous reports whether, in any match, no other row can lie between two of a set.
func (p *Program) isContiguous(set Set) bool {
	const before, inside, after = 0, 1, 2
	returns := false
	p.explore(func(symbol int32, phase int) (next int, goesOn bool) {
		switch {
		case set.Has(symbol):
			returns = returns || phase == after
			return inside, true
		case phase == before:
			return before, true
		default:
			return after, true
		}
	})
	return !returns
}

// explore follows every way through the program. A way has a phase, which is 0 at first, and which take gives anew at each row.
func (p *Program) explore(take func(symbol int32, phase int) (next int, goesOn bool)) {
	type visit struct {
		at    int32
		phase int
	}
	seen := map[visit]bool{}
	for pending := []visit{{}}; len(pending) > 0; {
		v := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if seen[v] {
			continue
		}
		seen[v] = true
		switch in := p.code[v.at]; in.op {
		case opAccept:
		case opRow:
			if phase, goesOn := take(in.symbol, v.phase); goesOn {
				pending = append(pending, visit{in.next, phase})
			}
		case opSplit, opLeave:
			pending = append(pending, visit{in.next, v.phase}, visit{in.other, v.phase})
		default:
			pending = append(pending, visit{in.next, v.phase})
		}
	}
}
