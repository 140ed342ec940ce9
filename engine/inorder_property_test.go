package engine_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// orderedRow is a row whose time is in milliseconds.
type orderedRow struct {
	stream      string
	id, k, v, t int
}

// orderedWindow is a window that takes its rows in order, as it is written and as a function that cuts a list of rows.
type orderedWindow struct {
	call, when string
	cut        func(rows []orderedRow) [][]orderedRow
}

func steppedWindow(random *rand.Rand) orderedWindow {
	size, step := 1+random.IntN(14), 1+random.IntN(4)
	return orderedWindow{call: fmt.Sprintf("CountingWindow(%d, %d)", size, step), cut: func(rows []orderedRow) (windows [][]orderedRow) {
		for end := step; end <= len(rows); end += step {
			if end >= size {
				windows = append(windows, rows[end-size:end])
			}
		}
		return windows
	}}
}

func stateWindow(random *rand.Rand) orderedWindow {
	hasTwo, call := random.IntN(2) == 0, "StateWindow(v > 6)"
	if hasTwo {
		call = "StateWindow(v > 6, v < 3)"
	}
	return orderedWindow{call: call, cut: func(rows []orderedRow) (windows [][]orderedRow) {
		start := -1
		for i, row := range rows {
			switch {
			case start < 0 && row.v > 6:
				start = i
			case start >= 0 && hasTwo && row.v < 3:
				windows, start = append(windows, rows[start:i+1]), -1
			case start >= 0 && !hasTwo && row.v > 6:
				windows, start = append(windows, rows[start:i]), i
			}
		}
		return windows
	}}
}

func trailingWindow(random *rand.Rand) orderedWindow {
	back, delay, least := random.IntN(120), random.IntN(2)*random.IntN(40), random.IntN(2)*6
	w := orderedWindow{call: fmt.Sprintf("TrailingWindow('%dms', '%dms')", back, delay), when: fmt.Sprint("WHEN v >= ", least)}
	w.cut = func(rows []orderedRow) (windows [][]orderedRow) {
		for _, trigger := range rows {
			isOutside := func(row orderedRow) bool { return row.t < trigger.t-back || row.t >= trigger.t+max(delay, 1) }
			if trigger.v >= least {
				windows = append(windows, slices.DeleteFunc(slices.Clone(rows), isOutside))
			}
		}
		return windows
	}
	return w
}

func cappedWindow(random *rand.Rand) orderedWindow {
	gap, longest := 1+random.IntN(30), 1+random.IntN(80)
	return orderedWindow{call: fmt.Sprintf("SessionWindow('%dms', '%dms')", gap, longest), cut: func(rows []orderedRow) (windows [][]orderedRow) {
		start := 0
		for i := 1; i <= len(rows); i++ {
			if i == len(rows) || rows[i].t >= rows[i-1].t+gap || rows[i].t >= rows[start].t+longest {
				windows, start = append(windows, rows[start:i]), i
			}
		}
		return windows
	}}
}

// disorderedRows returns rows as they arrive, at most 20 ms out of order, and as they are sorted.
func disorderedRows(random *rand.Rand, streams ...string) (texts []string, inOrder []orderedRow) {
	now := 1000
	for id := range 70 {
		now += random.IntN(12)
		row := orderedRow{oneOfThese(random, streams...), id, random.IntN(4), random.IntN(10), now - random.IntN(20)}
		texts = append(texts, fmt.Sprintf(`@%s {"id":%d,"k":%d,"v":%d,"t":%d}`, row.stream, row.id, row.k, row.v, row.t))
		inOrder = append(inOrder, row)
	}
	slices.SortStableFunc(inOrder, func(a, b orderedRow) int { return cmp.Compare(a.t, b.t) })
	return texts, inOrder
}

func byKey(rows []orderedRow) map[int][]orderedRow {
	groups := map[int][]orderedRow{}
	for _, row := range rows {
		groups[row.k] = append(groups[row.k], row)
	}
	return groups
}

func summary(k int, rows []orderedRow, collects bool) string {
	sum, least, ids := 0, rows[0].v, []int{}
	for _, row := range rows {
		sum, least, ids = sum+row.v, min(least, row.v), append(ids, row.id)
	}
	text := fmt.Sprintf(`{"k":%d,"id":%d,"n":%d,"s":%d,"m":%d,"l":%d`, k, rows[0].id, len(rows), sum, least, rows[len(rows)-1].id)
	if collects {
		list, _ := json.Marshal(ids)
		text += `,"c":` + string(list)
	}
	return text + "}"
}

// playRows returns what a query gives, and its results alone.
func playRows(t *testing.T, sql string, rows []string, limits engine.Limits, mode mode, options ...engine.Option) (events, results []string) {
	t.Helper()
	d := newDriver(t, sql, limits, mode, options...)
	for _, row := range rows {
		d.push(row)
	}
	d.flush()
	assert.Zero(t, d.pipeline.Stats().StateBytes, sql)
	for _, event := range d.events {
		if verb, result, _ := strings.Cut(event, " "); verb[0] == '<' {
			results = append(results, result)
		}
	}
	return d.events, results
}

func TestWindowsInOrderAgreeWithANaiveModel(t *testing.T) {
	kinds := []func(*rand.Rand) orderedWindow{steppedWindow, stateWindow, trailingWindow, cappedWindow}
	refused := 0
	for seed := range seedsOr(t, 28) {
		random := rand.New(rand.NewPCG(seed, 20))
		w, isShared, collects := kinds[seed%4](random), random.IntN(2) == 0, random.IntN(3) == 0
		texts, rows := disorderedRows(random, "s")
		lanes, over, extra := byKey(rows), "", ""
		if isShared {
			lanes, over = map[int][]orderedRow{0: rows}, "OVER (PARTITION BY v < 0 "+w.when+")"
		} else if w.when != "" {
			over = "OVER (" + w.when + ")"
		}
		if collects {
			extra = ", collect(id) AS c"
		}
		var want []string
		for _, lane := range lanes {
			for _, window := range w.cut(lane) {
				for k, group := range byKey(window) {
					want = append(want, summary(k, group, collects))
				}
			}
		}
		sql := fmt.Sprintf("SELECT k, id, count(*) AS n, sum(v) AS s, min(v) AS m, last_value(id) AS l%s FROM s GROUP BY k, %s %s WITH (TIMESTAMP='t', MAXOUTOFORDERNESS='21ms')", extra, w.call, over)
		_, got := playRows(t, sql, texts, engine.Limits{}, oneOfThese(random, straight, pausing, editing))
		require.ElementsMatch(t, want, got, "seed %d: %s", seed, sql)

		limits := engine.Limits{MaxKeys: 3 + random.IntN(3), MaxStateBytes: int64(3000 + random.IntN(6000))}
		events, some := playRows(t, sql, texts, limits, straight)
		again, _ := playRows(t, sql, texts, limits, restoring)
		require.Equal(t, events, again, "a restored query refuses the same rows, with seed %d: %s", seed, sql)
		if w.when != "" { // in the others a lost row can move the edges
			requireAmong(t, want, some, sql)
		}
		refused += strings.Count(strings.Join(events, ""), "state_full")
	}
	require.Greater(t, refused, 20)
}

// naiveJoin joins the rows of the streams a and b by their keys, with -1 for a missing side.
func naiveJoin(window []orderedRow, kind string) (pairs []string) {
	outer, inner, format := "a", "b", `{"l":%d,"r":%d}`
	if kind == "RIGHT" {
		outer, inner, format = "b", "a", `{"l":%[2]d,"r":%[1]d}`
	}
	isMatched := map[int]bool{}
	for _, x := range window {
		for _, y := range window {
			if x.stream == outer && y.stream == inner && x.k == y.k && x.v != y.v {
				pairs, isMatched[x.id], isMatched[y.id] = append(pairs, fmt.Sprintf(format, x.id, y.id)), true, true
			}
		}
		if x.stream == outer && !isMatched[x.id] && kind != "INNER" {
			pairs = append(pairs, fmt.Sprintf(format, x.id, -1))
		}
	}
	for _, y := range window {
		if y.stream == inner && !isMatched[y.id] && kind == "FULL" {
			pairs = append(pairs, fmt.Sprintf(format, -1, y.id))
		}
	}
	return pairs
}

func TestJoinsInsideWindowsAgreeWithANaiveModel(t *testing.T) {
	for seed := range seedsOr(t, 12) {
		random := rand.New(rand.NewPCG(seed, 21))
		kind, w := []string{"INNER", "LEFT", "RIGHT", "FULL"}[seed%4], stateWindow(random)
		texts, rows := disorderedRows(random, "a", "b")
		var want []string
		for _, window := range w.cut(rows) {
			want = append(want, naiveJoin(window, kind)...)
		}
		sql := fmt.Sprintf("SELECT coalesce(a.id, -1) AS l, coalesce(b.id, -1) AS r FROM a %s JOIN b ON a.k = b.k AND a.v != b.v GROUP BY %s WITH (TIMESTAMP='t', lateTolerance=21)", kind, w.call)
		_, got := playRows(t, sql, texts, engine.Limits{}, oneOfThese(random, straight, pausing, editing), engine.WithDialect(engine.DialectEKuiper))
		require.Equal(t, want, got, "seed %d: %s", seed, sql)
	}
}
