package engine_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

func TestPatternsAgreeWithABacktrackingMatcher(t *testing.T) {
	compared, results := 0, 0
	for seed := range seedsOr(t, 700) {
		s := newPatternScenario(seed)
		want, decided := s.model()
		if _, err := engine.Compile(s.sql()); err != nil {
			require.Regexp(t, "cannot advance|can take no row", err.Error(), s.String())
			continue
		}
		if !decided {
			continue
		}
		got := s.run(t, straight)
		require.Equal(t, want, byPartition(got), s.String())
		require.Equal(t, got, s.run(t, []mode{restoring, pausing, editing}[seed%3]), s.String())
		compared, results = compared+1, results+len(got)
	}
	require.Greater(t, compared, 500)
	require.Greater(t, results, 5000)
}

func TestPartitionsWithTheirOwnWatermarksMayBeFarApart(t *testing.T) {
	results := 0
	for seed := range seedsOr(t, 200) {
		s := newPatternScenario(seed)
		if _, err := engine.Compile(s.sql()); err != nil {
			continue
		}
		want := byPartition(s.run(t, straight))
		for i, row := range s.rows {
			s.rows[i].ts += 1000 * int(row.key[0])
		}
		s.perKey = true
		require.Equal(t, want, byPartition(s.run(t, []mode{straight, restoring, pausing}[seed%3])), s.String())
		results += len(want)
	}
	require.Greater(t, results, 1500)
}

// A window after a pattern counts every result at its own time, however long the match was in doubt.
func TestNoMatchIsLateForTheWindowAfterIt(t *testing.T) {
	results := 0
	for seed := range seedsOr(t, 300) {
		s := newPatternScenario(seed)
		if _, err := engine.Compile(s.sql()); err != nil {
			continue
		}
		want := len(s.run(t, straight))
		s.windowed = true
		counted := 0
		for _, event := range s.run(t, straight) {
			var n int
			_, err := fmt.Sscanf(event, `{"n":%d}`, &n)
			require.NoError(t, err, "%s: %s", event, s)
			counted += n
		}
		require.Equal(t, want, counted, s.String())
		results += counted
	}
	require.Greater(t, results, 2000)
}

type patternScenario struct {
	seed                      uint64
	pattern                   *modelPattern
	definitions               map[string]modelDefinition
	skip, skipTo              string
	allRows, windowed, perKey bool
	showsEmpty                bool
	within, disorder          int
	rows                      []patternRow // in order of arrival
}

func newPatternScenario(seed uint64) *patternScenario {
	random := rand.New(rand.NewPCG(seed, 4))
	s := &patternScenario{seed: seed, definitions: map[string]modelDefinition{}, allRows: random.IntN(2) == 0, disorder: random.IntN(2) * 6}
	// The last part takes no row, and makes sure that every symbol exists.
	everySymbol := &modelPattern{kind: "rep", parts: []*modelPattern{{kind: "seq", parts: []*modelPattern{{kind: "A"}, {kind: "B"}, {kind: "C"}}}}}
	s.pattern = &modelPattern{kind: "seq", parts: []*modelPattern{randomPattern(random, 1+random.IntN(3)), everySymbol}}
	for _, symbol := range modelSymbols {
		s.definitions[symbol] = pick(random, pick(random, modelDefinitions[:6], modelDefinitions)...)
	}
	// A partial match that waits for NEXT can expire first, which no matcher of whole partitions shows.
	if !strings.Contains(s.defined(), "NEXT") && !strings.Contains(s.pattern.String(), "$") {
		s.within = random.IntN(2) * (1 + random.IntN(12))
	}
	s.skip = pick(random, "PAST LAST ROW", "PAST LAST ROW", "TO NEXT ROW", "TO FIRST", "TO LAST")
	if s.skip == "TO FIRST" || s.skip == "TO LAST" {
		s.skipTo = pick(random, "A", "B", "C", "U")
	}
	arrival := map[int]int{}
	for seq, ts := 0, 0; seq < 36; seq++ {
		ts += random.IntN(3)
		s.rows, arrival[seq] = append(s.rows, patternRow{pick(random, "x", "x", "y", "z"), ts, random.IntN(4), seq}), ts+random.IntN(max(1, s.disorder))
	}
	slices.SortStableFunc(s.rows, func(a, b patternRow) int { return arrival[a.seq] - arrival[b.seq] })
	s.showsEmpty = s.allRows && random.IntN(2) == 0
	return s
}

func (s *patternScenario) String() string {
	return fmt.Sprintf("seed %d: %s\n%v", s.seed, s.sql(), s.rows)
}

func (s *patternScenario) defined() string {
	var definitions []string
	for _, symbol := range modelSymbols {
		definitions = append(definitions, symbol+" AS "+s.definitions[symbol].sql)
	}
	return strings.Join(definitions, ", ")
}

func (s *patternScenario) sql() string {
	selected, grouping, clauses := "coalesce(at, d) AS at, number, symbol, symbols, start, a, u, before, after, sum, bs", "", ""
	if s.windowed {
		selected, grouping = "count(*) AS n", "GROUP BY TumblingWindow('3ms')"
	}
	if s.allRows {
		clauses += " ALL ROWS PER MATCH"
	}
	if s.showsEmpty {
		clauses += " SHOW EMPTY MATCHES"
	}
	if s.within > 0 {
		clauses += fmt.Sprintf(" WITHIN '%dms'", s.within)
	}
	return fmt.Sprintf("SELECT %s FROM stream MATCH_RECOGNIZE (PARTITION BY d ORDER BY ts, seq MEASURES %s%s AFTER MATCH SKIP %s %s PATTERN %s "+
		"SUBSET U = (A, B) DEFINE %s) %s WITH (MAXOUTOFORDERNESS='%dms', WATERMARK='%s')",
		selected, modelMeasures, clauses, s.skip, s.skipTo, s.pattern, s.defined(), grouping, s.disorder, map[bool]string{false: "global", true: "per_key"}[s.perKey])
}

func (s *patternScenario) run(t *testing.T, mode mode) (events []string) {
	t.Helper()
	d := newDriver(t, s.sql(), engine.Limits{}, mode)
	for _, row := range s.rows {
		d.push(fmt.Sprintf(`{"d":%q,"ts":%d,"v":%d,"seq":%d}`, row.key, row.ts, row.v, row.seq))
	}
	d.flush()
	for _, event := range d.events {
		events = append(events, strings.TrimLeft(event, "<f "))
	}
	return events
}

// byPartition keeps the order within each partition.
func byPartition(events []string) []string {
	const keyAt = len(`{"at":"`)
	return slices.SortedStableFunc(slices.Values(events), func(a, b string) int { return int(a[keyAt]) - int(b[keyAt]) })
}

func (s *patternScenario) model() (results []string, decided bool) {
	partitions := map[string][]patternRow{}
	for _, row := range slices.SortedFunc(slices.Values(s.rows), func(a, b patternRow) int { return a.seq - b.seq }) {
		partitions[row.key] = append(partitions[row.key], row)
	}
	for _, key := range slices.Sorted(maps.Keys(partitions)) {
		b := &backtracker{rows: partitions[key], definitions: s.definitions, within: s.within, number: 1}
		for b.start < len(b.rows) {
			b.symbols, b.excluded = "", nil
			matched := b.match(s.pattern, false, func() bool { return true })
			if matched && b.symbols == "" && s.showsEmpty {
				results = append(results, b.emptyMeasures())
				b.number++
			}
			if !matched || b.symbols == "" {
				b.start++
				continue
			}
			for i := range b.symbols {
				if s.allRows && !b.excluded[i] || !s.allRows && i == len(b.symbols)-1 {
					results = append(results, b.measures(i+1))
				}
			}
			b.start, b.number = s.resume(b), b.number+1
		}
		if b.tries > mostTries {
			return nil, false
		}
	}
	return results, true
}

func (s *patternScenario) resume(b *backtracker) int {
	switch rows := b.of(strings.Replace(s.skipTo, "U", "AB", 1)); {
	case s.skip == "TO NEXT ROW":
		return b.start + 1
	case len(rows) == 0:
		return b.start + len(b.symbols)
	case s.skip == "TO FIRST":
		return max(b.start+1, rows[0])
	default:
		return max(b.start+1, rows[len(rows)-1])
	}
}
