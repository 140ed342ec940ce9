package engine_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// sketchRows gives a row each millisecond.
func sketchRows(n int, reading func(r *rand.Rand, i int) any) []string {
	r := rand.New(rand.NewPCG(1, 2))
	rows := make([]string, n)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"ts":%d,"v":%v}`, i, reading(r, i))
	}
	return rows
}

func pressure(r *rand.Rand, _ int) any { return 101325 + 5*r.NormFloat64() }

func sketchResults[T any](t *testing.T, sql string, rows []string) (all []T) {
	t.Helper()
	for _, event := range results(t, sql, rows...) {
		require.Equal(t, byte('<'), event[0], event)
		_, text, _ := strings.Cut(event, " ")
		all = append(all, *new(T))
		require.NoError(t, json.Unmarshal([]byte(text), &all[len(all)-1]))
	}
	require.NotEmpty(t, all)
	return all
}

func TestSketchesStayCloseToTheExactAnswers(t *testing.T) {
	onOneGoroutine(t)
	readings := map[string]func(*rand.Rand, int) any{
		"pressure":    pressure,
		"around zero": func(r *rand.Rand, _ int) any { return r.NormFloat64() },
		"long tail":   func(r *rand.Rand, _ int) any { return math.Exp(3 * r.NormFloat64()) },
		"nanoseconds": func(_ *rand.Rand, i int) any { return 1735689600000000001 + int64(i)*1000003 },
		"falling":     func(_ *rand.Rand, i int) any { return -i },
		"often off":   func(r *rand.Rand, _ int) any { return float64(r.IntN(3)/2) * (1000 + r.Float64()) },
		"huge":        func(r *rand.Rand, _ int) any { return (2*r.Float64() - 1) * math.MaxFloat64 },
	}
	const rankError = 0.005
	items := "abs(approx_count_distinct(v) / count(DISTINCT v) - 1) < 0.03 AS `distinct`, approx_percentile(v, 0) = min(v) AS least, approx_percentile(v, 1) = max(v) AS most"
	for _, p := range []float64{0.001, 0.1, 0.5, 0.9, 0.99} {
		items += fmt.Sprintf(", approx_percentile(v, %g) BETWEEN percentile(v, %f) AND percentile(v, %f) AS `%[1]g`", p, max(0, p-rankError), p+rankError)
	}
	for name, reading := range readings {
		rows := sketchRows(12000, reading)
		for _, window := range []string{"TumblingWindow('1m')", "SlidingWindow('9s', '3s')", "SlidingWindow('6100ms', '6s')"} {
			for _, within := range sketchResults[map[string]bool](t, "SELECT "+items+" FROM s GROUP BY "+window+" WITH (TIMESTAMP='ts')", rows) {
				for column, holds := range within {
					assert.True(t, holds, "%s, %s: %s", name, window, column)
				}
			}
		}
	}
}

func TestSketchesAreExactUpToTheirBounds(t *testing.T) {
	const sql = `SELECT approx_count_distinct(v) OVER () = count(DISTINCT v) OVER () AS n,
		approx_percentile(v % 512, 0.29) OVER () = percentile(v % 512, 0.29) OVER () AS p FROM s`
	for i, same := range sketchResults[map[string]bool](t, sql, sketchRows(2049, func(_ *rand.Rand, i int) any { return max(0, i-1) * 37 })) {
		require.Equal(t, map[string]bool{"n": true, "p": true}, same, "row %d", i)
	}
}

func TestARepeatedReadingIsNotBlendedWithItsNeighbours(t *testing.T) {
	rows := sketchRows(9000, func(r *rand.Rand, i int) any { return float64(i%3-1) * (1000 + r.Float64()) })
	got := results(t, "SELECT approx_percentile(v, 0.35) AS a, approx_percentile(v, 0.65) AS b FROM s", rows...)
	assert.Equal(t, []string{`<f {"a":0,"b":0}`}, got)
}

const bothSketches = "approx_count_distinct(v) AS n, approx_percentile(v, 0.9) AS p"

func TestARestoreChangesNoSketch(t *testing.T) {
	onOneGoroutine(t)
	// The rows of the middle come last, and unite two sessions.
	rows := sketchRows(6000, pressure)
	rows = append(append(rows[:2500:2500], rows[3000:]...), rows[2500:3000]...)
	const late = " WITH (TIMESTAMP='ts', MAXOUTOFORDERNESS='1m')"
	for _, sql := range []string{
		"SELECT " + bothSketches + " FROM s GROUP BY SlidingWindow('5s', '2500ms')" + late,
		"SELECT " + bothSketches + " FROM s GROUP BY SessionWindow('400ms')" + late,
		"SELECT " + bothSketches + " FROM s GROUP BY GLOBAL WINDOW TRIGGER WHEN n > 2200 AND p > 0",
		"SELECT approx_count_distinct(v) OVER (WHEN ts < 2300) AS n, approx_percentile(v, 0.9) OVER (WHEN ts < 2300) AS p FROM s",
	} {
		d := newDriver(t, sql, engine.Limits{}, restoring)
		for i := 0; i < len(rows); i += 50 {
			d.push(rows[i : i+50]...)
		}
		d.flush()
		require.NotEmpty(t, d.events, sql)
		assert.Equal(t, results(t, sql, rows...), d.events, sql)
	}
}

func TestASketchIsTheSameInAWindowWithOverAndInAPattern(t *testing.T) {
	onOneGoroutine(t)
	rows := sketchRows(2200, pressure)
	type result struct{ N, P float64 }
	want := sketchResults[result](t, "SELECT "+bothSketches+" FROM s", rows)
	running := sketchResults[result](t, "SELECT approx_count_distinct(v) OVER () AS n, approx_percentile(v, 0.9) OVER () AS p FROM s", rows)
	assert.Equal(t, want, running[len(running)-1:])
	assert.Equal(t, want, sketchResults[result](t, fmt.Sprintf(`SELECT * FROM s MATCH_RECOGNIZE (ORDER BY ts MEASURES %s PATTERN (S A+)
		DEFINE S AS ts = 0, A AS ts < 2199 OR approx_count_distinct(v) = %v AND approx_percentile(v, 0.9) = %v)`, bothSketches, want[0].N, want[0].P), rows))
}

func TestSketchesStartSmallAndStopGrowing(t *testing.T) {
	d := newDriver(t, "SELECT "+bothSketches+" FROM s", engine.Limits{}, straight)
	d.push(`{}`)
	empty, rows := d.stat("StateBytes"), sketchRows(20000, pressure)
	d.push(rows[0], rows[1], rows[1], rows[2])
	assert.EqualValues(t, 3*(8+24), d.stat("StateBytes")-empty)
	d.push(rows...)
	assert.EqualValues(t, (16+12)<<10, d.stat("StateBytes")-empty)
	d.flush()
	assert.Zero(t, d.stat("StateBytes"))
}

func TestAStoredSnapshotOfSketchesOpens(t *testing.T) {
	inEachFormat(t, "sketches", func(t *testing.T, path string) {
		t.Helper()
		const sql = "SELECT " + bothSketches + " FROM s GROUP BY ts % 1000 = 0"
		rows := sketchRows(3000, func(r *rand.Rand, _ int) any { return float64(r.IntN(1e6)) / 8 })
		d := newDriver(t, sql, engine.Limits{}, straight)
		d.push(rows[:2500]...)
		d.restoreStored(path)
		d.push(rows[2000:]...) // the repeats count again if the hash has changed
		d.flush()
		assert.Equal(t, results(t, sql, append(rows[:2500:2500], rows[2000:]...)...), d.events)
	})
}
