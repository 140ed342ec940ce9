package eval

import (
	"fmt"
	"regexp"

	"github.com/weirsql/weir/engine/internal/syntax"
)

// Package regexp alone would let a few kilobytes of a{1000} take hundreds of megabytes.
const mostCopies = 10_000

// CompileRegexp is regexp.Compile, within the limits on a pattern.
func CompileRegexp(pattern string) (*regexp.Regexp, error) {
	if len(pattern) > syntax.MaxPattern {
		return nil, fmt.Errorf("the pattern is longer than the limit of %d KiB", syntax.MaxPattern>>10)
	}
	if syntax.Repeats(pattern) > mostCopies {
		return nil, fmt.Errorf("the counted repeats and Unicode classes of the pattern pass the limit of %d characters", mostCopies)
	}
	return regexp.Compile(pattern)
}
