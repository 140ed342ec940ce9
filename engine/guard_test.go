package engine_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir/engine"
)

// runOfA gives a pattern so many rows that fit A, then one that fits B.
func runOfA(t *testing.T, clauses string, rows int) (*driver, map[engine.Guard]int64) {
	t.Helper()
	d := newDriver(t, "SELECT * FROM s MATCH_RECOGNIZE (ORDER BY ts MEASURES count(*) AS n, FIRST(ts) AS first "+clauses+")", engine.Limits{}, straight)
	for i := range rows {
		d.push(fmt.Sprintf(`{"ts":%d,"v":%d}`, i, int64(1)<<(i%40)))
	}
	d.push(fmt.Sprintf(`{"ts":%d,"v":0}`, rows))
	return d, d.pipeline.Stats().Guards
}

func TestAPartialMatchEndsAtItsLimitOfRows(t *testing.T) {
	for _, pattern := range []string{"(A | A)* B", "(A*)* B"} {
		d, guards := runOfA(t, "PATTERN ("+pattern+") DEFINE A AS v > 0, B AS v = 0", 10_004)
		assert.Equal(t, []string{`< {"n":10000,"first":5}`}, d.events, pattern)
		assert.Equal(t, map[engine.Guard]int64{engine.GuardMatchRows: 5}, guards, pattern)
	}
	d, guards := runOfA(t, "PATTERN (A+) DEFINE A AS v > 0", 10_004)
	assert.Equal(t, []string{`< {"n":10000,"first":0}`, `< {"n":4,"first":10000}`}, d.events)
	assert.Equal(t, map[engine.Guard]int64{engine.GuardMatchRows: 1}, guards)
}

// Each way to share the rows between A and C has a sum of its own, so the partial matches double with every row.
func TestThePreferredPartialMatchesOutliveACrowd(t *testing.T) {
	d, guards := runOfA(t, "PATTERN ((A | C)+ B) DEFINE A AS v > 0, C AS v > 0, B AS v = 0 AND sum(A.v) > 0", 18)
	assert.Equal(t, []string{`< {"n":19,"first":0}`}, d.events)
	assert.Positive(t, guards[engine.GuardPartialMatches])
}
