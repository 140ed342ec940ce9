package engine_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

func TestWindowsAgreeWithANaiveModel(t *testing.T) {
	registerRanges(t)
	for _, kind := range []string{"tumbling", "sliding", "session", "counting", "global"} {
		t.Run(kind, func(t *testing.T) {
			results, late := 0, 0
			for seed := range seedsOr(t, 120) {
				s := newScenario(kind, seed)
				m := s.model()
				got := s.run(t, straight, engine.Limits{})
				s.compare(t, m, got)
				require.Equal(t, got, s.run(t, []mode{restoring, pausing, editing}[seed%3], engine.Limits{}), s.String())
				results, late = results+len(m.windows), late+m.late
			}
			require.Greater(t, results, 500, "the scenarios must fire windows")
			if kind != "counting" && kind != "global" {
				require.Greater(t, late, 50, "the scenarios must have late rows")
			}
		})
	}
}

func TestWindowsOfManyPanesAgreeWithANaiveModel(t *testing.T) {
	for seed := range seedsOr(t, 3) {
		random := rand.New(rand.NewPCG(seed, 4))
		s := &scenario{modelWindow: modelWindow{kind: "sliding", size: 70 + random.Int64N(130), slide: 1 + random.Int64N(2)}, seed: seed, eventTime: true}
		s.disorder, s.lateness = random.Int64N(2)*5, random.Int64N(2)*3
		s.aggregates = constantAggregates[:len(constantAggregates)-1]
		for now := range int64(300) {
			row := modelRow{string(rune('a' + random.IntN(8)/7)), now, float64(random.IntN(800)) / 1000, int(now) + 1}
			if random.IntN(5) == 0 {
				row.time -= random.Int64N(s.size)
			}
			s.calls = append(s.calls, call{rows: []modelRow{row}})
		}
		s.calls = append(s.calls, call{flush: true})
		got := s.run(t, straight, engine.Limits{})
		s.compare(t, s.model(), got)
		require.Equal(t, got, s.run(t, restoring, engine.Limits{}), "floats round alike after a restore: %s", s)
	}
}

func TestUnderItsOwnWatermarkAKeyGivesWhatItDoesAlone(t *testing.T) {
	registerRanges(t)
	results := 0
	for seed := range seedsOr(t, 150) {
		s := newScenario([]string{"tumbling", "sliding", "session"}[seed%3], seed)
		s.eventTime, s.top, s.perKey, s.ttl = true, 0, true, int64(seed%2)*200
		together := s.run(t, straight, engine.Limits{})
		require.Equal(t, together, s.run(t, []mode{restoring, pausing, editing}[seed/2%3], engine.Limits{}), s.String())
		for _, key := range []string{"a", "b", "c", "d"} {
			alone := *s
			alone.perKey, alone.calls = false, slices.Clone(s.calls)
			for i, c := range alone.calls {
				alone.calls[i].rows = slices.DeleteFunc(slices.Clone(c.rows), func(row modelRow) bool { return row.key != key })
			}
			want := resultsOf(key, alone.run(t, straight, engine.Limits{}))
			require.Equal(t, want, resultsOf(key, together), "%s of %s", key, s)
			results += len(want)
		}
	}
	require.Greater(t, results, 5000)
}

func resultsOf(key string, events []string) []string {
	return slices.DeleteFunc(slices.Clone(events), func(event string) bool { return !strings.Contains(event, `{"key":"`+key) })
}

func TestARestoredQueryRefusesTheSameRows(t *testing.T) {
	registerRanges(t)
	refused := 0
	for seed := range seedsOr(t, 100) {
		s := newScenario([]string{"tumbling", "sliding", "session", "counting"}[seed%4], seed)
		limits := engine.Limits{MaxKeys: 3, MaxStateBytes: int64(1000 + 50*seed)}
		got := s.run(t, straight, limits)
		require.Equal(t, got, s.run(t, pausing, limits), s.String())
		refused += strings.Count(strings.Join(got, ""), "state_full")
	}
	require.Greater(t, refused, 500)
}

// scenario is a random query, and the calls that are made on it.
type scenario struct {
	modelWindow
	seed       uint64
	eventTime  bool
	idle, ttl  int64
	perKey     bool
	top        int // a LIMIT after sorting by the count, or 0
	aggregates []modelAggregate
	calls      []call
	// composed, if set, is the query in place of the scenario's own.
	composed string
	// refused holds, by seq, the rows that the last run rejected for want of room.
	refused map[int]bool
}

// call sets any limits and advances the clock, then flushes or pushes rows.
type call struct {
	limits *engine.Limits
	wait   int64
	flush  bool
	rows   []modelRow
}

func newScenario(kind string, seed uint64) *scenario {
	random := rand.New(rand.NewPCG(seed, 1))
	sometimes := func(most int64) int64 { return random.Int64N(2) * random.Int64N(most) }
	s := &scenario{modelWindow: modelWindow{kind: kind, size: 1 + random.Int64N(12)}, seed: seed, eventTime: seed%5 != 0}
	s.slide = s.size
	if kind == "sliding" {
		s.size, s.slide = 1+random.Int64N(30), 1+random.Int64N(6)
	}
	if s.eventTime && kind != "counting" && kind != "global" {
		s.disorder, s.lateness, s.idle = sometimes(12), sometimes(25), sometimes(10)
	}
	s.top, s.aggregates = int(sometimes(3)), constantAggregates
	if random.IntN(3) == 0 {
		s.aggregates = slices.Concat(constantAggregates, keepingAggregates)
	}
	if seed%4 >= 2 { // a user's aggregate keeps panes from being packed
		s.aggregates = slices.DeleteFunc(slices.Clone(s.aggregates), func(a modelAggregate) bool { return strings.HasPrefix(a.sql, "mergeable") })
	}
	jump := int64(1000)
	if kind != "counting" && kind != "global" && random.IntN(2) == 0 {
		s.chooseGatewayOptions(random)
	}
	if s.fill {
		jump = 40
	}
	now, seq := -random.Int64N(60), 0
	for range 40 {
		c := call{wait: sometimes(8), flush: random.IntN(40) == 0}
		for range random.IntN(5) {
			now, seq = now+random.Int64N(3), seq+1
			if random.IntN(60) == 0 {
				now += jump
			}
			row := modelRow{string(rune('a' + random.IntN(4))), now - sometimes(2)*random.Int64N(50) - sometimes(6), float64(random.IntN(8)), seq}
			row.v = []float64{row.v, row.v, row.v, row.v + 0.1, math.NaN(), -1}[random.IntN(6)]
			c.rows = append(c.rows, row)
		}
		s.calls = append(s.calls, c)
	}
	s.calls = append(s.calls, call{flush: true})
	return s
}

func (s *scenario) chooseGatewayOptions(random *rand.Rand) {
	if s.size > 1 && random.IntN(2) == 0 {
		s.every = 1 + random.Int64N(s.size-1)
	}
	s.weighs = s.slide <= s.size && random.IntN(2) == 0
	if s.kind != "session" {
		s.offset, s.fill = random.Int64N(s.slide), random.IntN(2) == 0
	}
}

func (s *scenario) String() string { return fmt.Sprintf("seed %d: %s", s.seed, s.sql()) }

func (s *scenario) sql() string {
	if s.composed != "" {
		return s.composed
	}
	sql := "SELECT key, window_start() / 1000000 AS start, window_end() / 1000000 AS end, count(*) AS n, seq, window_final() AS final"
	if s.weighs {
		sql += ", time_weighted_avg(v) AS c"
	}
	for i, aggregate := range s.aggregates {
		sql += fmt.Sprintf(", %s AS c%d", aggregate.sql, i)
	}
	sql += " FROM stream WHERE v IS DISTINCT FROM -1 GROUP BY key, " + map[string]string{
		"tumbling": fmt.Sprintf("TumblingWindow('%dms', '%dms')", s.size, s.offset),
		"sliding":  fmt.Sprintf("SlidingWindow('%dms', '%dms', '%dms')", s.size, s.slide, s.offset),
		"session":  fmt.Sprintf("SessionWindow('%dms')", s.size),
		"counting": fmt.Sprintf("CountingWindow(%d)", s.size),
		"global":   fmt.Sprintf("GLOBAL WINDOW TRIGGER WHEN sum(v) >= %d", s.size),
	}[s.kind]
	if s.top > 0 {
		sql += fmt.Sprintf(" ORDER BY n DESC LIMIT %d", s.top)
	}
	sql += fmt.Sprintf(" WITH (EMITEVERY='%dms', STATETTL='%dms'", s.every, s.ttl)
	if s.eventTime {
		sql += fmt.Sprintf(", TIMESTAMP='ts', TIMEUNIT='ms', MAXOUTOFORDERNESS='%dms', ALLOWEDLATENESS='%dms', IDLETIMEOUT='%dms'", s.disorder, s.lateness, s.idle)
	}
	return sql + map[bool]string{true: ", FILL='empty'"}[s.fill] + map[bool]string{true: ", WATERMARK='per_key'"}[s.perKey] + ")"
}

func (s *scenario) model() *model {
	m := &model{modelWindow: s.modelWindow, watermark: modelDawn, closedTo: modelDawn, earlyAt: modelDawn, fillFrom: map[string]int64{}, changed: map[int]bool{}}
	clock, highest, silence := epoch.UnixMilli(), int64(modelDawn), int64(0)
	streamTime := func() int64 {
		switch {
		case !s.eventTime:
			return clock
		case s.idle > 0 && silence >= s.idle:
			return highest + silence
		default:
			return highest
		}
	}
	for _, c := range s.calls {
		clock, silence = clock+c.wait, silence+c.wait
		m.reach(streamTime() - s.disorder)
		if c.flush {
			m.flush()
			continue
		}
		for _, row := range c.rows {
			if !s.eventTime {
				row.time = clock
			}
			if s.eventTime {
				m.resume(highest - s.disorder)
			}
			if s.every > 0 {
				m.reach(row.time - s.disorder) // early results come before the row
			}
			if row.v == -1 || m.add(row) {
				highest, silence = max(highest, row.time), 0
			}
			m.reach(streamTime() - s.disorder)
		}
	}
	return m
}

func (s *scenario) run(t *testing.T, mode mode, limits engine.Limits) []string {
	t.Helper()
	d := newDriver(t, s.sql(), limits, mode)
	d.showEnds = true
	pushed := int64(0)
	for _, c := range s.calls {
		if c.limits != nil {
			d.setLimits(*c.limits)
		}
		before := d.stat("StateBytes")
		d.now = d.now.Add(time.Duration(c.wait) * time.Millisecond)
		if c.flush {
			d.flush()
			continue
		}
		var rows []string
		for _, row := range c.rows {
			v := strings.Replace(fmt.Sprint(row.v), "NaN", "null", 1)
			rows = append(rows, fmt.Sprintf(`{"key":%q,"ts":%d,"v":%s,"seq":%d}`, row.key, row.time, v, row.seq))
		}
		d.push(rows...)
		pushed += int64(len(rows))
		if most := d.limits.MaxStateBytes; most > 0 {
			require.LessOrEqual(t, d.stat("StateBytes"), max(most, before), s.String())
		}
	}
	s.refused = map[int]bool{}
	for _, text := range d.refused {
		var row struct{ Seq int }
		require.NoError(t, json.Unmarshal([]byte(text), &row))
		s.refused[row.Seq] = true
	}
	events := d.takeEvents()
	rejected := int64(strings.Count("\n"+strings.Join(events, "\n"), "\n! "))
	require.Equal(t, pushed, d.stat("Used")+d.stat("Filtered")+rejected, s.String())
	if s.perKey && s.ttl > 0 {
		d.advance(time.Duration(s.ttl) * time.Millisecond)
	}
	if s.perKey && s.ttl > 0 || !s.perKey && !s.fill && !strings.Contains(s.composed, "DISTINCT") {
		require.Zero(t, d.stat("Keys"), s.String())
		require.Zero(t, d.stat("StateBytes"), s.String())
		require.Zero(t, d.pipeline.ReservedBytes(), s.String())
	}
	return events
}

func (s *scenario) compare(t *testing.T, m *model, events []string) {
	t.Helper()
	got, late := []any{}, 0
	for _, event := range events {
		switch verb, result, _ := strings.Cut(event, " "); verb {
		case "!":
			require.Contains(t, event, "late", s.String())
			late++
		case "end":
			got = append(got, verb)
		default:
			got = append(got, json.RawMessage(result))
		}
	}
	want := []any{}
	for _, groups := range m.windows {
		if s.top > 0 {
			slices.SortStableFunc(groups, func(a, b modelGroup) int { return len(b.rows) - len(a.rows) })
			groups = groups[:min(s.top, len(groups))]
		}
		for _, g := range groups {
			want = append(want, s.result(g))
		}
		want = append(want, "end")
	}
	require.Equal(t, m.late, late, s.String())
	want, got = rounded(t, want), rounded(t, got)
	for i := range min(len(want), len(got)) {
		require.Equal(t, want[i], got[i], "result %d of %s", i, s)
	}
	require.Len(t, got, len(want), s.String())
}

func (s *scenario) result(g modelGroup) map[string]any {
	result := map[string]any{"key": g.key, "start": g.start, "end": g.end, "n": len(g.rows), "seq": nil, "final": !g.early}
	if len(g.rows) > 0 {
		result["seq"] = g.rows[0].seq
	}
	if s.weighs {
		result["c"] = g.mean
	}
	for i, aggregate := range s.aggregates {
		name := fmt.Sprint("c", i)
		result[name] = nil
		if len(values(g.rows)) > 0 {
			result[name] = aggregate.compute(g.rows, values(g.rows))
		}
	}
	return result
}

// rounded passes results through JSON, and drops the last digits, in which two right ways of summing differ.
func rounded(t *testing.T, results []any) (decoded []any) {
	t.Helper()
	text, err := json.Marshal(results)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &decoded))
	for _, result := range decoded {
		columns, _ := result.(map[string]any)
		for name, v := range columns {
			if f, ok := v.(float64); ok && name[0] == 'c' {
				columns[name] = math.Round(f*1e9 + 0.123) // the offset keeps round numbers off the edge
			}
		}
	}
	return decoded
}
