package engine_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// liveQueries writes queries at random. Each has the columns k, g and v, so that any can read any other.
type liveQueries struct{ random *rand.Rand }

func (q liveQueries) pick(choices ...string) string { return pick(q.random, choices...) }

func (q liveQueries) write(depth int) string {
	if depth == 0 {
		return q.ofStream(q.pick("s", "(SELECT id, k, g, v FROM s WHERE id % 2 = 0)"))
	}
	from := "(" + q.write(depth-1) + ")"
	switch q.random.IntN(8) {
	case 0, 1, 2:
		return q.grouping(from)
	case 3, 4:
		return q.ranking(from)
	case 5:
		return q.joining(from, "("+q.write(q.random.IntN(depth))+")")
	default:
		return q.pick(
			"SELECT k, g, v FROM "+from+" WHERE v > 2",
			"SELECT k, g, v FROM "+from+" l WHERE v "+q.pick("", "NOT")+" IN (SELECT v FROM s r WHERE l.k = r.g)",
			"SELECT k % 2 AS k, g, v + 1 AS v FROM "+from,
			"SELECT DISTINCT k % 3 AS k, g, 1 AS v FROM ("+q.grouping(from)+")",
			"SELECT k, g, v FROM ("+q.grouping(from)+") ORDER BY v DESC, k, g LIMIT 3",
			"SELECT k, g, v FROM ("+q.grouping(from)+") UNION ALL SELECT k, g, v FROM ("+q.grouping("s")+")",
		)
	}
}

func (q liveQueries) ofStream(name string) string {
	return q.pick(
		"SELECT k, g, v FROM "+name,
		"SELECT k, last_value(g) AS g, last_value(v) AS v FROM "+name+" GROUP BY k",
		"SELECT k, g, v FROM "+name+" QUALIFY row_number() OVER (PARTITION BY k ORDER BY id DESC) = 1",
		"SELECT k, g, v FROM "+name+" QUALIFY row_number() OVER (PARTITION BY k, g ORDER BY id) = 1",
		"SELECT k, g, v FROM "+name+" QUALIFY row_number() OVER (PARTITION BY g ORDER BY id DESC) <= 3",
	)
}

func (q liveQueries) aggregate() string {
	return q.pick("count(*)", "count(v)", "count(DISTINCT v)", "sum(v)", "sum(DISTINCT g)", "min(v)", "max(v)", "max(v) - min(g)",
		"round(avg(v) * pi() * 100)", "median(v)", "count(*) FILTER (WHERE v > 3)", "round(var_pop(v) * pi() * 100)", "cardinality(collect(v))", "topk(v, 2)[1]")
}

func (q liveQueries) grouping(from string) string {
	having := q.pick("", "", " HAVING count(*) > 1", " HAVING sum(k) % 2 = 0")
	return q.pick(
		fmt.Sprintf("SELECT k, %s AS g, %s AS v FROM %s t GROUP BY t.k", q.aggregate(), q.aggregate(), from),
		fmt.Sprintf("SELECT t.g AS k, 0 AS g, %s AS v FROM %s t GROUP BY t.g", q.aggregate(), from),
		fmt.Sprintf("SELECT k, g, %s AS v FROM %s GROUP BY k, g%s", q.aggregate(), from, having),
		fmt.Sprintf("SELECT k, g, %s AS v FROM %s GROUP BY ROLLUP (k, g)", q.aggregate(), from),
		fmt.Sprintf("SELECT 0 AS k, 0 AS g, %s AS v FROM %s", q.aggregate(), from),
	)
}

func (q liveQueries) ranking(from string) string {
	partition, direction := q.pick("", "PARTITION BY g", "PARTITION BY k % 2"), q.pick("", "DESC", "DESC NULLS FIRST", "NULLS LAST")
	// row_number must order by every column, or the rows that tie could be numbered either way.
	call := q.pick("row_number() OVER (%s ORDER BY v %s, k, g)", "rank() OVER (%s ORDER BY v %s, g)", "dense_rank() OVER (%s ORDER BY v %s, 0 - g)")
	call = fmt.Sprintf(call, partition, direction)
	bound := q.pick("= 1", "<= 2", "< 4", "= 2", "BETWEEN 2 AND 3", "> 1")
	return q.pick(
		fmt.Sprintf("SELECT k, g, v FROM %s QUALIFY %s %s", from, call, bound),
		fmt.Sprintf("SELECT k, rn AS g, v FROM (SELECT *, %s AS rn FROM %s) WHERE rn %s", call, from, bound),
		fmt.Sprintf("SELECT rn AS k, g, v FROM (SELECT g, v, %s AS rn FROM %s) WHERE rn %s", call, from, bound),
	)
}

func (q liveQueries) joining(left, right string) string {
	columns := q.pick("l.k AS k, r.g AS g, l.v + r.v AS v", "l.k AS k, r.k AS g, coalesce(l.v, r.v) AS v", "r.k AS k, l.g AS g, r.v AS v")
	on := q.pick("l.k = r.k", "l.g = r.k", "l.k = r.k AND l.g = r.g", "l.k = r.k AND l.v < r.v", "l.k IS NOT DISTINCT FROM r.g")
	return fmt.Sprintf("SELECT %s FROM %s l %s JOIN %s r ON %s", columns, left, q.pick("", "LEFT", "RIGHT", "FULL"), right, on)
}

func randomLiveRow(random *rand.Rand, id int) string {
	number := func(below int) string {
		if random.IntN(10) == 0 {
			return "null"
		}
		return fmt.Sprint(random.IntN(below))
	}
	return fmt.Sprintf(`{"id":%d,"k":%s,"g":%s,"v":%s}`, id, number(6), number(3), number(8))
}

// follower applies changes as a sink would, and fails at one that changes nothing.
type follower struct {
	t      *testing.T
	key    []string
	hasKey bool
	// byKey is for a table with a key, and counts for one without.
	byKey  map[string]string
	counts map[string]int
}

func newFollower(t *testing.T, query *engine.Query) *follower {
	t.Helper()
	f := &follower{t: t, byKey: map[string]string{}, counts: map[string]int{}}
	f.key, f.hasKey = query.Key()
	return f
}

func (f *follower) apply(events []string) {
	for _, event := range events {
		f.applyOne(event)
	}
}

func (f *follower) applyOne(event string) {
	var row map[string]any
	require.NoError(f.t, json.Unmarshal([]byte(strings.TrimLeft(event, "<f ")), &row), event)
	op := row[engine.OpColumn]
	require.Contains(f.t, []any{engine.OpUpsert, engine.OpDelete}, op, event)
	delete(row, engine.OpColumn)
	var key []any
	for _, column := range f.key {
		key = append(key, row[column])
	}
	text, id := fmt.Sprint(row), fmt.Sprint(key)
	switch {
	case f.hasKey && op == engine.OpUpsert:
		require.NotEqual(f.t, f.byKey[id], text, "an upsert changes nothing: %s", event)
		f.byKey[id] = text
	case f.hasKey:
		require.Equal(f.t, f.byKey[id], text, "a delete is not of the row as it last was: %s", event)
		delete(f.byKey, id)
	case op == engine.OpUpsert:
		f.counts[text]++
	default:
		require.Positive(f.t, f.counts[text], "a delete is of no row: %s", event)
		f.counts[text]--
	}
}

func (f *follower) rows() []string {
	rows := slices.Collect(maps.Values(f.byKey))
	for text, n := range f.counts {
		rows = append(rows, slices.Repeat([]string{text}, n)...)
	}
	slices.Sort(rows)
	return rows
}

// sortedRows spells results as a follower does.
func sortedRows(t *testing.T, results []string) (rows []string) {
	t.Helper()
	for _, result := range results {
		var row map[string]any
		require.NoError(t, json.Unmarshal([]byte(strings.TrimLeft(result, "<f ")), &row), result)
		rows = append(rows, fmt.Sprint(row))
	}
	slices.Sort(rows)
	return rows
}

func currentRows(t *testing.T, pipeline *engine.Pipeline, request engine.RowsRequest) (rows []string) {
	t.Helper()
	for {
		page, err := request.Fill(pipeline.Rows)
		require.NoError(t, err)
		for _, row := range page.Rows {
			rows = append(rows, string(row))
		}
		if page.Next == "" {
			return rows
		}
		request.After = page.Next
	}
}

func TestTheChangesSoFarGiveWhatABatchQueryGives(t *testing.T) {
	compared := 0
	for seed := range seedsOr(t, 240) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { compared += compareWithBatch(t, seed) })
	}
	require.Greater(t, compared, 10_000)
}

func compareWithBatch(t *testing.T, seed uint64) (compared int) {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 18))
	sql := liveQueries{random}.write(random.IntN(4))
	live := sql + " EMIT CHANGES"
	t.Log(sql)
	mode := []mode{straight, restoring, pausing, editing}[seed%4]
	isPaced := random.IntN(3) == 0 && compile(t, live).HoldsTable()
	if isPaced {
		live = sql + " WITH (EMITEVERY='1s') EMIT CHANGES"
	}
	d := newDriver(t, live, engine.Limits{}, mode)
	batch, table := newDriver(t, sql, engine.Limits{}, straight, engine.WithBatch()), newFollower(t, d.query)
	var rows []string
	for id := range 24 {
		rows = append(rows, randomLiveRow(random, id))
		d.push(rows[id])
		if isPaced && random.IntN(3) > 0 {
			continue
		}
		if isPaced {
			d.advance(time.Second)
		}
		table.apply(d.takeEvents())
		batch.push(rows...)
		batch.flush()
		want := sortedRows(t, batch.takeEvents())
		require.Equal(t, want, table.rows(), rows)
		if d.query.HoldsTable() {
			require.Equal(t, want, sortedRows(t, currentRows(t, d.pipeline, engine.RowsRequest{Limit: 3})), rows)
		}
		compared += len(want)
	}
	return compared
}
