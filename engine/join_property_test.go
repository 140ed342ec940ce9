package engine_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// Times are milliseconds. A key of 0 is NULL, and an id of 0 a missing side.
type joinRow struct {
	stream      int
	id, key, ts int
}

type joinStage struct {
	kind      string // INNER, LEFT, RIGHT, FULL, ASOF or ASOF LEFT
	low, high int
	within    bool
	parity    bool // a further condition: the ids add up to an even number
}

// joinScenario joins two or three streams, always on the key and the time of the first.
type joinScenario struct {
	seed      uint64
	stages    []joinStage
	eventTime bool
	disorder  int
	idle      int
	counted   bool // a tumbling window counts the results
	rows      []joinRow
	waits     []int
}

var streamNames = []string{"a", "b", "c"}

func newJoinScenario(seed uint64) *joinScenario {
	random := rand.New(rand.NewPCG(seed, 2))
	s := &joinScenario{seed: seed, eventTime: seed%4 != 0, disorder: random.IntN(15), idle: random.IntN(2) * random.IntN(20), counted: random.IntN(4) == 0}
	for range 1 + random.IntN(2) {
		stage := joinStage{kind: []string{"INNER", "LEFT", "RIGHT", "FULL", "ASOF", "ASOF LEFT"}[random.IntN(6)], high: random.IntN(12), parity: random.IntN(3) == 0}
		stage.within = !s.eventTime || stage.kind[0] == 'A' || random.IntN(2) == 0
		if stage.within {
			stage.low = -stage.high
		} else {
			stage.high -= 4
			stage.low = stage.high - random.IntN(12)
		}
		s.stages = append(s.stages, stage)
	}
	clocks, lead := make([]int, len(s.stages)+1), 0
	for id := range 70 {
		if random.IntN(4) == 0 { // one stream may run far ahead of another
			lead = random.IntN(len(clocks))
		}
		clocks[lead] += random.IntN(4)
		s.rows = append(s.rows, joinRow{lead, id + 1, random.IntN(4), clocks[lead] - random.IntN(2)*random.IntN(12)})
		s.waits = append(s.waits, random.IntN(2)*random.IntN(4))
	}
	return s
}

func (s *joinScenario) String() string { return fmt.Sprintf("seed %d: %s", s.seed, s.sql()) }

func (s *joinScenario) sql() string {
	ids, from := "[a.id", " FROM a"
	for i, stage := range s.stages {
		name := streamNames[i+1]
		ids, from = ids+", "+name+".id", from+" "+stage.kind+" JOIN "+name
		if stage.within {
			from += fmt.Sprintf(" WITHIN '%dms' ON a.key = %s.key", stage.high, name)
		} else {
			from += fmt.Sprintf(" ON %s.key = a.key AND %[1]s.ts BETWEEN a.ts + INTERVAL '%dms' AND a.ts + INTERVAL '%dms'", name, stage.low, stage.high)
		}
		if stage.parity {
			from += " AND (a.id + " + name + ".id) % 2 = 0"
		}
	}
	sql := "SELECT " + ids + "] AS ids" + from
	if s.counted {
		sql = "SELECT [window_start() / 1000000, count(*)] AS ids" + from + " GROUP BY TumblingWindow('7ms')"
	}
	if s.eventTime {
		sql += fmt.Sprintf(" WITH (TIMESTAMP='ts', TIMEUNIT='ms', MAXOUTOFORDERNESS='%dms', IDLETIMEOUT='%dms')", s.disorder, s.idle)
	}
	return sql
}

// run returns the events, and the rows that were accepted, with the times that they were given.
func (s *joinScenario) run(t *testing.T, mode mode, limits engine.Limits) (events []string, accepted []joinRow) {
	t.Helper()
	d := newDriver(t, s.sql(), limits, mode)
	highest, silence, presumed := []int{-99, -99, -99}, []int{0, 0, 0}, []int{-99, -99, -99}
	for i, row := range s.rows {
		d.waitFor(time.Duration(s.waits[i]) * time.Millisecond)
		for stream := range silence {
			silence[stream] += s.waits[i]
			if s.idle > 0 && silence[stream] >= s.idle {
				presumed[stream] = max(presumed[stream], slices.Max(highest)+silence[stream])
			}
		}
		isLate := s.eventTime && row.ts < highest[row.stream]-s.disorder
		if s.eventTime && !isLate && row.ts < presumed[row.stream]-s.disorder {
			continue // it would be taken, but its stream's silence may have expired its partners
		}
		key := strings.Replace(fmt.Sprint(row.key), "0", "null", 1)
		d.push(fmt.Sprintf(`@%s {"id":%d,"key":%s,"ts":%d}`, streamNames[row.stream], row.id, key, row.ts))
		late := slices.ContainsFunc(d.events, func(event string) bool { return strings.HasPrefix(event, "! late") })
		events = append(events, d.takeEvents()...)
		if !s.eventTime {
			row.ts = int(d.now.Sub(epoch).Milliseconds())
		}
		require.Equal(t, isLate, late, s.String())
		if !late {
			accepted, highest[row.stream], silence[row.stream] = append(accepted, row), max(highest[row.stream], row.ts), 0
		}
	}
	if s.idle > 0 || !s.eventTime {
		d.waitFor(time.Hour) // silence alone must settle every row
	} else {
		d.flush()
	}
	require.Zero(t, d.stat("StateBytes"), s.String())
	return append(events, d.takeEvents()...), accepted
}

// waitFor lets time pass as a Runner does, and checks that the deadlines missed nothing.
func (d *driver) waitFor(wait time.Duration) {
	end := d.now.Add(wait)
	for deadline, ok := d.pipeline.Deadline(); ok && !deadline.After(end); deadline, ok = d.pipeline.Deadline() {
		require.True(d.t, deadline.After(d.now), "a deadline that is not ahead would spin")
		d.advance(deadline.Sub(d.now))
	}
	before := len(d.events)
	d.advance(end.Sub(d.now))
	require.Len(d.t, d.events, before, "a result came later than its deadline")
}

// tuple is a row of a join's result.
type tuple struct {
	rows [3]joinRow
	ts   int
}

func (stage joinStage) matches(left tuple, right joinRow) bool {
	a, from := left.rows[0], left.rows[0].ts
	if stage.within {
		from = left.ts
	}
	high := stage.high
	if stage.kind[0] == 'A' {
		high = 0
	}
	return a.key != 0 && a.key == right.key && right.ts-from >= stage.low && right.ts-from <= high && (!stage.parity || (a.id+right.id)%2 == 0)
}

func (stage joinStage) nestedLoop(lefts []tuple, rights []joinRow) (joined []tuple) {
	matched := map[int]bool{}
	for _, left := range lefts {
		partners := slices.DeleteFunc(slices.Clone(rights), func(right joinRow) bool { return !stage.matches(left, right) })
		slices.SortStableFunc(partners, func(x, y joinRow) int { return x.ts - y.ts })
		if stage.kind[0] == 'A' && len(partners) > 0 {
			partners = partners[len(partners)-1:]
		}
		for _, right := range partners {
			pair := left
			pair.rows[right.stream], pair.ts, matched[right.id] = right, max(left.ts, right.ts), true
			joined = append(joined, pair)
		}
		if len(partners) == 0 && (strings.HasSuffix(stage.kind, "LEFT") || stage.kind == "FULL") {
			joined = append(joined, left)
		}
	}
	for _, right := range rights {
		if !matched[right.id] && (stage.kind == "RIGHT" || stage.kind == "FULL") {
			alone := tuple{ts: right.ts}
			alone.rows[right.stream] = right
			joined = append(joined, alone)
		}
	}
	return joined
}

func (s *joinScenario) want(accepted []joinRow) (results [][]int) {
	byStream := make([][]joinRow, 3)
	var tuples []tuple
	for _, row := range accepted {
		byStream[row.stream] = append(byStream[row.stream], row)
		if row.stream == 0 {
			tuples = append(tuples, tuple{[3]joinRow{row}, row.ts})
		}
	}
	for i, stage := range s.stages {
		tuples = stage.nestedLoop(tuples, byStream[i+1])
	}
	counts, origin := map[int64]int{}, map[bool]int64{false: epoch.UnixMilli()}[s.eventTime]
	for _, joined := range tuples {
		if s.counted {
			at := origin + int64(joined.ts)
			counts[at-(at%7+7)%7-origin]++
		} else {
			results = append(results, []int{joined.rows[0].id, joined.rows[1].id, joined.rows[2].id}[:len(s.stages)+1])
		}
	}
	for start, n := range counts {
		results = append(results, []int{int(start), n})
	}
	return results
}

func (s *joinScenario) got(t *testing.T, events []string) (results [][]int) {
	t.Helper()
	for _, event := range events {
		if verb, text, _ := strings.Cut(event, " "); verb[0] == '<' {
			var result struct{ IDs []int64 }
			require.NoError(t, json.Unmarshal([]byte(text), &result))
			if s.counted && !s.eventTime {
				result.IDs[0] -= epoch.UnixMilli()
			}
			ids := make([]int, len(result.IDs))
			for i, id := range result.IDs {
				ids[i] = int(id)
			}
			results = append(results, ids)
		}
	}
	return results
}

func TestJoinsAgreeWithANestedLoop(t *testing.T) {
	results, late := 0, 0
	for seed := range seedsOr(t, 400) {
		s := newJoinScenario(seed)
		events, accepted := s.run(t, straight, engine.Limits{})
		require.NotContains(t, strings.Join(events, "\n"), "!r", s.String())
		want, got := s.want(accepted), s.got(t, events)
		slices.SortFunc(want, slices.Compare)
		slices.SortFunc(got, slices.Compare)
		require.Equal(t, want, got, s.String())
		if seed%3 == 0 {
			again, _ := s.run(t, []mode{restoring, pausing, editing}[seed%3], engine.Limits{})
			require.Equal(t, events, again, s.String())
		}
		results, late = results+len(got), late+len(s.rows)-len(accepted)
	}
	require.Greater(t, results, 5000)
	require.Greater(t, late, 1000)
}

func TestEvictionNeverGivesAFalseResult(t *testing.T) {
	reported, results := 0, 0
	for seed := range seedsOr(t, 400) {
		s := newJoinScenario(seed)
		s.counted = false
		limits := []engine.Limits{{JoinMaxKeys: 2}, {JoinMaxRows: 5}, {MaxKeys: 5}, {MaxStateBytes: 2000}}[seed/4%4]
		events, accepted := s.run(t, straight, limits)
		got, want := s.got(t, events), s.want(accepted)
		require.Subset(t, want, got, "%v with %+v", s, limits)
		if seed%5 == 0 {
			again, _ := s.run(t, pausing, limits)
			require.Equal(t, events, again, s.String())
		}
		reported, results = reported+strings.Count(strings.Join(events, "\n"), "!r state_full"), results+len(got)
	}
	require.Greater(t, reported, 1000)
	require.Greater(t, results, 1000)
}
