package engine_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// moveLimits gives a scenario's calls tight limits, which rise, fall and sometimes go.
func (s *scenario) moveLimits() {
	random := rand.New(rand.NewPCG(s.seed, 2))
	scale := int64(1000) << random.IntN(6)
	for i := range s.calls {
		if i > 0 && random.IntN(6) > 0 {
			continue
		}
		s.calls[i].limits = &[]engine.Limits{
			{}, {MaxKeys: 1 + random.IntN(4)}, {MaxStateBytes: 1 + random.Int64N(scale)}, {MaxStateBytes: scale, MaxKeys: 3},
		}[random.IntN(4)]
	}
}

// dropIdle keeps the watermark the same with and without limits. A row that is late only
// for a refusal ends no silence, and a stream cannot go back behind a window that lost a row.
func (s *scenario) dropIdle() { s.idle = 0 }

// resultsIn returns the results among events, in a form that can be compared.
func resultsIn(t *testing.T, events []string) []string {
	t.Helper()
	var results []any
	for _, event := range events {
		if verb, result, _ := strings.Cut(event, " "); verb[0] == '<' {
			results = append(results, json.RawMessage(result))
		}
	}
	return canonical(t, results)
}

func canonical(t *testing.T, results []any) (texts []string) {
	t.Helper()
	for _, result := range rounded(t, results) {
		texts = append(texts, fmt.Sprint(result))
	}
	return texts
}

func requireAmong(t *testing.T, all, some []string, what string) {
	t.Helper()
	left := map[string]int{}
	for _, text := range all {
		left[text]++
	}
	for _, text := range some {
		require.Positive(t, left[text], "%s: %s", what, text)
		left[text]--
	}
}

func TestUnderLimitsEveryResultIsWhole(t *testing.T) {
	registerRanges(t)
	for _, kind := range []string{"tumbling", "sliding", "session", "counting"} {
		t.Run(kind, func(t *testing.T) {
			results, incomplete := 0, 0
			for seed := range seedsOr(t, 100) {
				s := newScenario(kind, seed)
				s.top = 0
				s.dropIdle()
				s.moveLimits()
				events := s.run(t, straight, engine.Limits{})
				var all, untouched []any
				for _, g := range slices.Concat(s.model().windows...) {
					all = append(all, s.result(g))
					if s.mustGive(g) {
						untouched = append(untouched, s.result(g))
					}
				}
				got := resultsIn(t, events)
				requireAmong(t, canonical(t, all), got, "a wrong result of "+s.String())
				requireAmong(t, got, canonical(t, untouched), "a missing result of "+s.String())
				require.Equal(t, events, s.run(t, []mode{restoring, pausing, editing}[seed%3], engine.Limits{}), s.String())
				results, incomplete = results+len(got), incomplete+strings.Count(strings.Join(events, ""), "!r state_full")
			}
			require.Greater(t, results, 500)
			require.Greater(t, incomplete, 50)
		})
	}
}

// mustGive reports whether a group lies clear of the rows that its key lost in the last run.
func (s *scenario) mustGive(g modelGroup) bool {
	var before, after bool
	for _, c := range s.calls {
		for _, row := range c.rows {
			if row.key != g.key || !s.refused[row.seq] {
				continue
			}
			inGroup := slices.ContainsFunc(g.rows, func(r modelRow) bool { return r.seq == row.seq })
			if inGroup || s.weighs || s.fill || g.early || !s.eventTime && s.kind != "counting" && s.flushesMidway() {
				return false
			}
			if s.eventTime && s.kind != "counting" {
				before = before || row.time < g.end
				after = after || row.time > g.start-s.reach()
			}
		}
	}
	// Rows that come out of order can be remembered as one stretch of time, and so can cover a group between them.
	return !before || !after
}

func (s *scenario) flushesMidway() bool {
	return slices.ContainsFunc(s.calls[:len(s.calls)-1], func(c call) bool { return c.flush })
}

func (s *scenario) reach() int64 {
	if s.kind == "session" {
		return s.size
	}
	return 1
}

// A global window that follows a loss may start at another row than it would have. It must have every row from there on.
func TestUnderLimitsAGlobalWindowHasNoHoles(t *testing.T) {
	registerRanges(t)
	results := 0
	for seed := range seedsOr(t, 150) {
		s := newScenario("global", seed)
		s.top, s.eventTime = 0, true
		s.moveLimits()
		events := s.run(t, straight, engine.Limits{})
		for _, event := range events {
			verb, text, _ := strings.Cut(event, " ")
			if verb != "<" {
				continue
			}
			var result struct {
				Key    string
				Seq, N int
			}
			require.NoError(t, json.Unmarshal([]byte(text), &result))
			m := &model{modelWindow: s.modelWindow}
			for _, c := range s.calls {
				for _, row := range c.rows {
					if row.key == result.Key && row.seq >= result.Seq && row.v != -1 && len(m.windows) == 0 {
						m.addToRun(row)
					}
				}
			}
			require.Equal(t, canonical(t, []any{s.result(m.windows[0][0])}), resultsIn(t, []string{event}), s.String())
			results++
		}
		require.Equal(t, events, s.run(t, pausing, engine.Limits{}), s.String())
	}
	require.Greater(t, results, 500)
}

// The model knows neither of these options, so the same query with no limits stands in for it.
func TestUnderLimitsKeysWithTheirOwnTimeOrATTLStayWhole(t *testing.T) {
	registerRanges(t)
	results := 0
	for seed := range seedsOr(t, 200) {
		s := newScenario([]string{"tumbling", "sliding", "session", "counting"}[seed%4], seed)
		s.eventTime, s.top, s.perKey = true, 0, s.kind != "counting" && seed/4%2 == 0
		if s.perKey {
			s.idle = 0 // a key that is not held has no silence to count
			s.sortOutFiltered()
			if s.weighs { // or a row that a refused one would have made late is used, and its value carried on
				s.sortByTime()
			}
		} else {
			s.ttl = 20
			s.dropIdle()
		}
		want := resultsIn(t, s.run(t, straight, engine.Limits{}))
		s.moveLimits()
		events := s.run(t, straight, engine.Limits{})
		got := resultsIn(t, events)
		requireAmong(t, want, got, s.String())
		require.Equal(t, events, s.run(t, pausing, engine.Limits{}), s.String())
		results += len(got)
	}
	require.Greater(t, results, 2000)
}

// sortOutFiltered removes the rows that fail WHERE. They move the time of a key only if it is held, and so decide which rows are late.
func (s *scenario) sortOutFiltered() {
	for i := range s.calls {
		s.calls[i].rows = slices.DeleteFunc(s.calls[i].rows, func(row modelRow) bool { return row.v == -1 })
	}
}

func TestUnderLimitsAComposedQueryGivesOnlyWholeResults(t *testing.T) {
	inner := []string{
		"SELECT key, count(*) AS n, sum(v) AS v FROM stream GROUP BY key, TumblingWindow('5ms')",
		"SELECT key, count(*) AS n, median(v) AS v FROM stream GROUP BY key, SlidingWindow('9ms', '3ms')",
		"SELECT key, count(*) AS n, sum(v) AS v FROM stream GROUP BY key, SessionWindow('4ms')",
		"SELECT key, count(*) AS n, sum(v) AS v FROM stream GROUP BY key, v > 3, TumblingWindow('5ms') HAVING n < 3",
		"SELECT key, count(*) AS n, sum(v) AS v FROM stream GROUP BY key, TumblingWindow('5ms') ORDER BY n DESC, key LIMIT 2",
		"SELECT k AS key, n, v FROM (SELECT key AS k, count(*) AS n, sum(v) AS v FROM stream GROUP BY key, TumblingWindow('4ms')) UNION ALL SELECT key, 1, v FROM stream",
		"SELECT key, sum(n) AS n, max(v) AS v FROM (SELECT key, count(*) AS n, max(v) AS v FROM stream GROUP BY key, TumblingWindow('2ms')) GROUP BY key, TumblingWindow('6ms')",
		"SELECT a.key, 1 AS n, b.v FROM stream a JOIN stream b WITHIN '3ms' ON a.key = b.key AND a.seq < b.seq",
		"SELECT a.key, 1 AS n, b.v FROM stream a LEFT JOIN stream b WITHIN '3ms' ON a.key = b.key AND a.seq < b.seq",
		"SELECT x AS key, 1 AS n, v FROM stream CROSS JOIN UNNEST([key, key || 'x', key]) AS u(x)",
		"SELECT DISTINCT key, seq AS n, v FROM stream",
	}
	keys := []string{"key", "key", "upper(key)", "n > 1", "0 + 0"}
	outer := []string{"TumblingWindow('20ms')", "SlidingWindow('20ms', '10ms')", "SessionWindow('7ms')"}
	results, incomplete := 0, 0
	for seed := range seedsOr(t, 500) {
		s, random := newScenario("tumbling", seed), rand.New(rand.NewPCG(seed, 3))
		key := keys[random.IntN(len(keys))]
		s.fill, s.composed = false, fmt.Sprintf(
			"SELECT %s AS k, window_start() / 1000000 AS start, window_end() / 1000000 AS end, count(*) AS parts, sum(n) AS n2, sum(v) AS c FROM (%s) GROUP BY %[1]s, %[3]s WITH (TIMESTAMP='ts', TIMEUNIT='ms', MAXOUTOFORDERNESS='%[4]dms', IDLETIMEOUT='1h')",
			key, inner[random.IntN(len(inner))], outer[random.IntN(len(outer))], s.disorder)
		s.sortByTime()
		want := resultsIn(t, s.run(t, straight, engine.Limits{}))
		s.moveLimits()
		events := s.run(t, straight, engine.Limits{})
		got := resultsIn(t, events)
		requireAmong(t, want, got, s.String())
		require.Equal(t, events, s.run(t, pausing, engine.Limits{}), s.String())
		results, incomplete = results+len(got), incomplete+strings.Count(strings.Join(events, ""), "would be incomplete")
	}
	require.Greater(t, results, 2000)
	require.Greater(t, incomplete, 2000)
}

// sortByTime leaves no row further out of order than the scenario allows, since a late row is lost with or without limits.
func (s *scenario) sortByTime() {
	highest := int64(modelDawn)
	for _, c := range s.calls {
		for i := range c.rows {
			highest = max(highest, c.rows[i].time)
			c.rows[i].time = max(c.rows[i].time, highest-s.disorder)
		}
	}
}
