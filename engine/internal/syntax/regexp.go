package syntax

import (
	"regexp/syntax"
	"strings"

	"github.com/weirsql/weir/engine/internal/value"
)

// MaxPattern is the size of the longest regular expression.
const MaxPattern = 64 << 10

// maxRepeats bounds what the counted repeats of all a query's regular expressions add.
const maxRepeats = 100_000

// countRepeats takes an operand that is used as a regular expression.
func (p *parser) countRepeats(pattern Expr) {
	if v, ok := Constant(pattern); ok && v.Kind() == value.KindText {
		if p.repeats += Repeats(v.Text()); p.repeats > maxRepeats {
			Refuse(pattern.Pos(), "the counted repeats of the query's patterns pass the limit of %d characters", maxRepeats)
		}
	}
}

// Repeats returns the number of characters that counted repeats, such as a{9}, add to a regular expression.
func Repeats(pattern string) int {
	if !strings.Contains(pattern, "{") || len(pattern) > MaxPattern {
		return 0
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0
	}
	return copies(tree, 1)
}

// copies cannot overflow, since the parser keeps the product of nested counts within 1,000.
func copies(tree *syntax.Regexp, times int) (n int) {
	switch {
	case tree.Op == syntax.OpLiteral:
		return (times - 1) * len(tree.Rune)
	case len(tree.Sub) == 0:
		return times - 1
	case tree.Op == syntax.OpRepeat:
		times *= max(1, tree.Min, tree.Max)
	}
	for _, sub := range tree.Sub {
		n += copies(sub, times)
	}
	return n
}
