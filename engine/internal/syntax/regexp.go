package syntax

import (
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/weirsql/weir/engine/internal/value"
)

// MaxPattern is the size of the longest regular expression.
const MaxPattern = 64 << 10

const (
	// maxRepeats bounds what the counted repeats and Unicode classes of all a query's regular expressions add.
	maxRepeats = 100_000
	// classWeight is what a class such as \pL counts for: each copy holds kilobytes of ranges.
	classWeight = 30
	// foldedWeight is that of a range beyond Latin-1 where case is ignored: it is folded a letter at a time, in milliseconds.
	foldedWeight = 300
)

var ignoresCase, wideRange = regexp.MustCompile(`\(\?[msU]*i`), regexp.MustCompile(`-(\\x\{|[^\x00-\xff])`)

// countRepeats takes an operand that is used as a regular expression.
func (p *parser) countRepeats(pattern Expr) {
	if v, ok := Constant(pattern); ok && v.Kind() == value.KindText {
		p.repeats += Repeats(v.Text())
		if p.repeats > maxRepeats {
			Refuse(pattern.Pos(), "the counted repeats and Unicode classes of the query's patterns pass the limit of %d characters", maxRepeats)
		}
	}
}

// Repeats returns the number of characters that counted repeats, such as a{9}, and Unicode classes add to a regular expression.
func Repeats(pattern string) int {
	if len(pattern) > MaxPattern {
		return 0
	}
	// The classes are counted in the text, since parsing them is what takes the memory.
	bare := strings.ReplaceAll(pattern, `\\`, "")
	classes := classWeight * (strings.Count(bare, `\p`) + strings.Count(bare, `\P`))
	if strings.Contains(bare, "(?") && ignoresCase.MatchString(bare) {
		classes += foldedWeight * len(wideRange.FindAllStringIndex(bare, -1))
	}
	if !strings.Contains(pattern, "{") || classes > maxRepeats {
		return classes
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0
	}
	return classes + copies(tree, 1)
}

// copies cannot overflow, since the parser keeps the product of nested counts within 1,000.
func copies(tree *syntax.Regexp, times int) (n int) {
	switch {
	case tree.Op == syntax.OpLiteral:
		return (times - 1) * len(tree.Rune)
	case tree.Op == syntax.OpCharClass && len(tree.Rune) > 200:
		return (times - 1) * classWeight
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
