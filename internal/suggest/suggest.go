// Package suggest finds the word that a typist most likely meant.
package suggest

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate closest to word, ignoring case, or "" when
// none is close enough to be a typing mistake. Ties go to the longer one,
// since leaving a letter out is the commoner slip.
func Nearest(word string, candidates []string) string {
	const longestTyped = 256 // the distance costs the square of the length
	if len(word) > longestTyped {
		return ""
	}
	word = strings.ToLower(word)
	best, bestDistance := "", len(word)/3+2
	if len(word) < 4 {
		bestDistance = min(2, len(word)) // any letter is one edit from any other
	}
	for _, candidate := range candidates {
		if gap := len(candidate) - len(word); max(gap, -gap) > bestDistance {
			continue
		}
		d := distance(word, strings.ToLower(candidate))
		if d < bestDistance || d == bestDistance && best != "" && len(candidate) > len(best) {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// distance counts edits, with swapped letters (FORM for FROM) as one.
func distance(a, b string) int {
	d := levenshtein.ComputeDistance(a, b)
	if d == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b)))) {
		return 1
	}
	return d
}
