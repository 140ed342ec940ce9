package eval

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

// Package regexp alone would let a few kilobytes of a{1000} take hundreds of megabytes.
const (
	longestPattern = 64 << 10
	mostCopies     = 10_000
)

// CompileRegexp is regexp.Compile, within the limits on a pattern.
func CompileRegexp(pattern string) (*regexp.Regexp, error) {
	if len(pattern) > longestPattern {
		return nil, fmt.Errorf("the pattern is longer than the limit of %d KiB", longestPattern>>10)
	}
	if strings.Contains(pattern, "{") {
		if tree, err := syntax.Parse(pattern, syntax.Perl); err == nil && copies(tree, 1) > mostCopies {
			return nil, fmt.Errorf("the counted repeats of the pattern pass the limit of %d characters", mostCopies)
		}
	}
	return regexp.Compile(pattern)
}

// copies counts the characters that counted repeats add. The parser keeps their product within 1,000.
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
