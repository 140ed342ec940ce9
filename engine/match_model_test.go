package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// modelPattern is a pattern as the standard describes it, with no compilation.
type modelPattern struct {
	kind        string // a symbol, or one of the forms in String
	parts       []*modelPattern
	least, most int // -1 for no most
	reluctant   bool
}

var modelSymbols = []string{"A", "B", "C"}

func randomPattern(random *rand.Rand, depth int) *modelPattern {
	form := "symbol"
	if depth > 0 {
		form = pick(random, strings.Fields("symbol seq seq seq seq alt alt rep rep rep rep permute exclude")...)
	}
	p := &modelPattern{kind: form}
	switch form {
	case "symbol":
		p.kind = pick(random, modelSymbols...)
		if random.IntN(25) == 0 {
			p.kind = pick(random, "^", "$", "()")
		}
	case "rep":
		bounds := pick(random, [2]int{0, -1}, [2]int{1, -1}, [2]int{1, -1}, [2]int{0, 1}, [2]int{2, 2}, [2]int{2, -1}, [2]int{0, 2}, [2]int{1, 3})
		p.least, p.most, p.reluctant = bounds[0], bounds[1], random.IntN(3) == 0
		fallthrough
	case "exclude":
		p.parts = []*modelPattern{randomPattern(random, depth-1)}
	default:
		for range 2 + random.IntN(4)/3 {
			p.parts = append(p.parts, randomPattern(random, depth-1))
		}
	}
	return p
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (p *modelPattern) String() string {
	var parts []string
	for _, part := range p.parts {
		parts = append(parts, part.String())
	}
	switch p.kind {
	case "seq":
		return "(" + strings.Join(parts, " ") + ")"
	case "alt":
		return "(" + strings.Join(parts, " | ") + ")"
	case "permute":
		return "PERMUTE(" + strings.Join(parts, ", ") + ")"
	case "exclude":
		return "{- " + parts[0] + " -}"
	case "rep":
		bounds := strings.Replace(fmt.Sprintf("{%d,%d}", p.least, p.most), "-1", "", 1)
		return "(" + parts[0] + ")" + bounds + map[bool]string{true: "?"}[p.reluctant]
	}
	return p.kind
}

// backtracker tries every way to match, the preferred first.
type backtracker struct {
	rows        []patternRow
	definitions map[string]modelDefinition
	within      int
	number      int
	start       int
	symbols     string // of the rows from start on
	excluded    []bool
	tries       int
}

type patternRow struct {
	key        string
	ts, v, seq int
}

// mostTries makes the model give up where backtracking takes exponential time.
const mostTries = 200_000

func (b *backtracker) match(p *modelPattern, excluded bool, then func() bool) bool {
	b.tries++
	if b.tries > mostTries {
		return false
	}
	switch at := b.start + len(b.symbols); p.kind {
	case "seq", "()":
		return b.sequence(p.parts, excluded, then)
	case "alt":
		return slices.ContainsFunc(p.parts, func(part *modelPattern) bool { return b.match(part, excluded, then) })
	case "permute":
		return b.permute(nil, p.parts, excluded, then)
	case "exclude":
		return b.match(p.parts[0], true, then)
	case "rep":
		return b.repeat(p, 0, excluded, then)
	case "^":
		return at == 0 && then()
	case "$":
		return at == len(b.rows) && then()
	default:
		if at == len(b.rows) || b.within > 0 && b.rows[at].ts-b.rows[b.start].ts > b.within {
			return false
		}
		b.symbols, b.excluded = b.symbols+p.kind, append(b.excluded, excluded)
		if b.definitions[p.kind].holds(b, b.rows[at].v) && then() {
			return true
		}
		b.symbols, b.excluded = b.symbols[:at-b.start], b.excluded[:at-b.start]
		return false
	}
}

func (b *backtracker) sequence(parts []*modelPattern, excluded bool, then func() bool) bool {
	if len(parts) == 0 {
		return then()
	}
	return b.match(parts[0], excluded, func() bool { return b.sequence(parts[1:], excluded, then) })
}

func (b *backtracker) permute(order, rest []*modelPattern, excluded bool, then func() bool) bool {
	for i := range rest {
		if b.permute(append(slices.Clone(order), rest[i]), slices.Concat(rest[:i], rest[i+1:]), excluded, then) {
			return true
		}
	}
	return len(rest) == 0 && b.sequence(order, excluded, then)
}

func (b *backtracker) repeat(p *modelPattern, done int, excluded bool, then func() bool) bool {
	before := len(b.symbols)
	again := func() bool {
		return done != p.most && b.match(p.parts[0], excluded, func() bool {
			if len(b.symbols) == before && done+1 >= p.least {
				return then()
			}
			return b.repeat(p, done+1, excluded, then)
		})
	}
	switch {
	case done < p.least:
		return again()
	case p.reluctant:
		return then() || again()
	default:
		return again() || then()
	}
}

// positions returns those of the first n rows of the match that have one of the symbols.
func (b *backtracker) positions(symbols string, n int) (positions []int) {
	for i, symbol := range b.symbols[:n] {
		if strings.ContainsRune(symbols, symbol) {
			positions = append(positions, b.start+i)
		}
	}
	return positions
}

func (b *backtracker) of(symbols string) []int { return b.positions(symbols, len(b.symbols)) }

// null is below every value, and test makes any comparison with it false.
const null = -1000

func test(x int, holds bool) bool { return x != null && holds }

// value returns v of the row that is move rows from the one at an index of positions. A negative index counts from the end.
func (b *backtracker) value(positions []int, index, move int) int {
	if index < 0 {
		index += len(positions)
	}
	if index < 0 || index >= len(positions) || positions[index]+move < 0 || positions[index]+move >= len(b.rows) {
		return null
	}
	return b.rows[positions[index]+move].v
}

func (b *backtracker) fold(positions []int, combine func(x, y int) int) int {
	result := b.value(positions, 0, 0)
	for _, position := range positions[min(1, len(positions)):] {
		result = combine(result, b.rows[position].v)
	}
	return result
}

func (b *backtracker) sorted(positions []int) (values []int) {
	for i := range positions {
		values = append(values, b.value(positions, i, 0))
	}
	slices.Sort(values)
	return values
}

func add(x, y int) int     { return x + y }
func greater(x, y int) int { return max(x, y) }

type modelDefinition struct {
	sql   string
	holds func(b *backtracker, v int) bool
}

// The subset U is A and B.
var modelDefinitions = []modelDefinition{
	{"true", func(*backtracker, int) bool { return true }},
	{"v < 2", func(_ *backtracker, v int) bool { return v < 2 }},
	{"v > 0", func(_ *backtracker, v int) bool { return v > 0 }},
	{"v % 2 = 1", func(_ *backtracker, v int) bool { return v%2 == 1 }},
	{"v >= PREV(v)", func(b *backtracker, v int) bool { x := b.value(b.of("ABC"), -1, -1); return test(x, v >= x) }},
	{"v != PREV(v, 2)", func(b *backtracker, v int) bool { x := b.value(b.of("ABC"), -1, -2); return test(x, v != x) }},
	{"v = 0 OR v <= NEXT(v)", func(b *backtracker, v int) bool { return v == 0 || v <= b.value(b.of("ABC"), -1, 1) }},
	{"coalesce(v >= A.v, true)", func(b *backtracker, v int) bool { return v >= b.value(b.of("A"), -1, 0) }},
	{"v != FIRST(v) OR count(*) = 1", func(b *backtracker, v int) bool { return v != b.rows[b.start].v || len(b.symbols) == 1 }},
	{"LAST(U.v, 1) IS DISTINCT FROM v", func(b *backtracker, v int) bool { return v != b.value(b.of("AB"), -2, 0) }},
	{"FIRST(B.v, 1) IS DISTINCT FROM 1", func(b *backtracker, _ int) bool { return b.value(b.of("B"), 1, 0) != 1 }},
	{"PREV(FIRST(A.v)) IS DISTINCT FROM v", func(b *backtracker, v int) bool { return v != b.value(b.of("A"), 0, -1) }},
	{"NEXT(LAST(B.v), 2) IS DISTINCT FROM 0", func(b *backtracker, _ int) bool { return b.value(b.of("B"), -1, 2) != 0 }},
	{"coalesce(sum(U.v), 0) < 6", func(b *backtracker, _ int) bool { return b.fold(b.of("AB"), add) < 6 }},
	{"count(A.*) > count(C.*)", func(b *backtracker, _ int) bool { return len(b.of("A")) > len(b.of("C")) }},
	{"max(B.v) >= v", func(b *backtracker, v int) bool { return b.fold(b.of("B"), greater) >= v }},
	{"PREV(CLASSIFIER()) IS DISTINCT FROM 'B'", func(b *backtracker, _ int) bool { return !strings.HasSuffix(b.symbols[:len(b.symbols)-1], "B") }},
	{"count(DISTINCT U.v) < 3", func(b *backtracker, _ int) bool { return len(slices.Compact(b.sorted(b.of("AB")))) < 3 }},
	{"count(DISTINCT v % 3) != 3", func(b *backtracker, _ int) bool {
		rests := map[int]bool{}
		for _, v := range b.sorted(b.of("ABC")) {
			rests[v%3] = true
		}
		return len(rests) != 3
	}},
	{"coalesce(median(A.v), 0) <= v", func(b *backtracker, v int) bool {
		values := b.sorted(b.of("A"))
		return len(values) == 0 || values[len(values)/2]+values[(len(values)-1)/2] <= 2*v
	}},
	{"(v + MATCH_NUMBER()) % 3 > 0", func(b *backtracker, v int) bool { return (v+b.number)%3 > 0 }},
}

const modelMeasures = `d || seq AS at, MATCH_NUMBER() AS number, CLASSIFIER() AS symbol, FINAL merge_agg(CLASSIFIER()) AS symbols, FIRST(seq) AS start,
	A.v AS a, FINAL LAST(U.v, 1) AS u, PREV(FIRST(B.v), 2) AS before, NEXT(C.v) AS after, sum(U.v) AS sum, FINAL count(B.*) AS bs`

// measures returns the result for the last of the match's first n rows.
func (b *backtracker) measures(n int) string {
	row := b.rows[b.start+n-1]
	text := fmt.Sprintf(`{"at":"%s%d","number":%d,"symbol":"%c","symbols":"%s","start":%d,"a":%d,"u":%d,"before":%d,"after":%d,"sum":%d,"bs":%d}`,
		row.key, row.seq, b.number, b.symbols[n-1], strings.Join(strings.Split(b.symbols, ""), ","), b.rows[b.start].seq,
		b.value(b.positions("A", n), -1, 0), b.value(b.of("AB"), -2, 0), b.value(b.positions("B", n), 0, -2), b.value(b.positions("C", n), -1, 1),
		b.fold(b.positions("AB", n), add), len(b.of("B")))
	return strings.ReplaceAll(text, fmt.Sprint(null), "null")
}

// emptyMeasures returns the result for an empty match. Its measures read no row, so the query gives the key in the place of at.
func (b *backtracker) emptyMeasures() string {
	return fmt.Sprintf(`{"at":"%s","number":%d,"symbol":null,"symbols":null,"start":null,"a":null,"u":null,"before":null,"after":null,"sum":null,"bs":0}`,
		b.rows[b.start].key, b.number)
}
