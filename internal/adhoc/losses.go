package adhoc

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine"
)

// Losses describes what has changed a query's results without rejecting a row.
func Losses(stats engine.Stats) (notes []string) {
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	if stats.Invalid > 0 {
		note("%s of the wrong type, or divided by zero, became NULL or went unaggregated", Counted(stats.Invalid, "value"))
	}
	for _, invalid := range stats.InvalidValues {
		note("%s", invalid)
	}
	if stats.Unfinished > 0 {
		note("%s in unfinished counting or global windows gave no result", Counted(stats.Unfinished, "row"))
	}
	if stats.Expired > 0 {
		note("STATETTL forgot %s", Counted(stats.Expired, "idle key"))
	}
	if stats.Evicted > 0 {
		note("the limits on state evicted %s, so matches may be missing", Counted(stats.Evicted, "row"))
	}
	for _, guard := range slices.Sorted(maps.Keys(stats.Guards)) {
		what, advice := guard.Describe()
		note("%s", strings.TrimSuffix(fmt.Sprintf("%s: %d; %s", what, stats.Guards[guard], advice), "; "))
	}
	for _, join := range stats.Joins {
		switch {
		case join.Left.Evicted+join.Right.Evicted > 0:
			note("%s: %d evicted on the left, %d on the right", join.Name, join.Left.Evicted, join.Right.Evicted)
		case join.Matched == 0 && stats.Used > 0:
			note("%s matched no rows; if it should have, check that both sides write keys and times alike", join.Name)
		}
	}
	return notes
}

// Counted returns a number with its noun, as in "1 row" and "2 rows".
func Counted(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
