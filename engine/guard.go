package engine

import "github.com/weirsql/weir/engine/internal/flow"

// Guard is a bound that ends work or drops state, where no one row can be
// rejected for it. [Stats.Guards] counts each. Later releases may add others.
type Guard string

const (
	// GuardEvictedKey is a partition of an analytic function or a pattern that was dropped at one of the [Limits].
	GuardEvictedKey Guard = "evicted_key"
	// GuardWithin is a partial match that ran out of time.
	GuardWithin Guard = "within"
	// GuardMatchRows is a partial match that reached the limit on its rows.
	GuardMatchRows Guard = "match_rows"
	// GuardPartialMatches is a partial match that was dropped because its partition had too many.
	GuardPartialMatches Guard = "partial_matches"
	// GuardSkip is a match in which the symbol of AFTER MATCH SKIP TO had no row, or had the first.
	GuardSkip Guard = "skip"
	// GuardGap is a key's run of empty windows that was too long for FILL.
	GuardGap Guard = "gap"
)

type guardText struct {
	name            Guard
	counted, advice string
}

var guards = [flow.GuardCount]guardText{
	flow.EvictedKey:       {GuardEvictedKey, "partitions evicted at the limits on state", "each starts afresh with its next row; raise the limit, or set STATETTL"},
	flow.PastWithin:       {GuardWithin, "partial matches that WITHIN ended", "they did not finish in time"},
	flow.LongMatch:        {GuardMatchRows, "partial matches ended at the limit of 10,000 rows", "bound the pattern with WITHIN or a quantifier"},
	flow.CrowdedPartition: {GuardPartialMatches, "partial matches dropped at the limit of 10,000 for one partition", "bound the pattern with WITHIN, or let fewer rows start a match"},
	flow.StuckSkip:        {GuardSkip, "matches in which SKIP TO found no row after the first", "the search went on from the second row or, where the symbol had none, after the match"},
	flow.LongGap:          {GuardGap, "gaps of over 10,000 windows that FILL skipped", "check the rows' times, or set STATETTL"},
}

// Describe says, for people, what the guard's count is of, and what follows from it. The texts may change.
func (g Guard) Describe() (counted, advice string) {
	for _, text := range guards {
		if text.name == g {
			return text.counted, text.advice
		}
	}
	return string(g), ""
}
