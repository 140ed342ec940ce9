package engine_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

func compile(t *testing.T, sql string, options ...engine.Option) *engine.Query {
	t.Helper()
	query, err := engine.Compile(sql, options...)
	require.NoError(t, err)
	return query
}

func TestAQueryDescribesItself(t *testing.T) {
	row := compile(t, "SELECT a.b, 'max(t)' AS c FROM stream WHERE count > 1")
	assert.Equal(t, engine.KindRow, row.Kind())
	assert.Equal(t, []string{"a.b", "c"}, row.Columns())
	assert.Equal(t, []string{"count", "a"}, row.Fields())
	assert.Nil(t, compile(t, "SELECT *, 1 FROM stream").Columns())
	for _, sql := range []string{"SELECT 1 + max(t) FROM s", "SELECT d FROM s GROUP BY d", "SELECT 1 FROM s HAVING count(*) > 1"} {
		assert.Equal(t, engine.KindWindow, compile(t, sql).Kind(), sql)
	}
}

func TestTheCaretStaysUnderTheFault(t *testing.T) {
	_, err := engine.Compile("SELECT\r\n\t温度, rond(x)\r\nFROM stream")
	assert.EqualError(t, err, "line 2, column 6: there is no function rond\n   温度, rond(x)\n         ^^^^^^^\n  did you mean round?")
}

func TestWindowColumns(t *testing.T) {
	for items, want := range map[string]string{
		"count(*) AS n": `{"n":1,"d":"a","m.site":"x","window_id":"0_1000000000","timestamp":1000000000}`,
		"d AS dev, 1 AS `m.site`, 2 AS timestamp": `{"dev":"a","m.site":1,"timestamp":2,"window_id":"0_1000000000"}`,
		"*": `{"d":"a","m":{"site":"x"},"timestamp":5,"m.site":"x","window_id":"0_1000000000"}`,
	} {
		var got string
		pipeline := compile(t, "SELECT "+items+" FROM s GROUP BY d, m.site, upper(d), TumblingWindow('1s')", engine.WithWindowColumns()).
			Start(engine.Sink{Result: func(r engine.Result) { got = r.String() }}, engine.Limits{})
		pipeline.Push(engine.Batch{Rows: []engine.Row{{JSON: []byte(`{"d":"a","m":{"site":"x"},"timestamp":5}`)}}})
		pipeline.Flush(time.Time{})
		assert.Equal(t, want, got)
	}
}

func TestMapsGiveWhatTheirJSONGives(t *testing.T) {
	type place struct {
		Site string `json:"site"`
	}
	row := map[string]any{
		"i": int16(-3), "u": uint64(math.MaxUint64), "f": float32(0.1), "n": json.Number("9007199254740993"), "none": nil,
		"at": epoch, "deep": map[string]any{"list": []any{1, "x"}, "o": map[string]int{"k": 2}}, "place": &place{"north"},
	}
	text, err := json.Marshal(row)
	require.NoError(t, err)
	for _, items := range []string{"*", "i, u, f, n + 1, none, at, deep.list[1], deep.o.k, deep, place.site, place, i.x"} {
		var got []string
		pipeline := compile(t, "SELECT "+items+" FROM s WITH (TIMESTAMP='at')").
			Start(engine.Sink{Result: func(r engine.Result) { got = append(got, r.String()) }}, engine.Limits{})
		pipeline.Push(engine.Batch{Now: epoch, Rows: []engine.Row{{Map: row}, {JSON: text}}})
		require.Len(t, got, 2)
		assert.JSONEq(t, got[1], got[0])
	}
}

func TestLimitsOnSQL(t *testing.T) {
	nested := func(open, close string, depth int) string {
		return "SELECT " + strings.Repeat(open, depth) + "a" + strings.Repeat(close, depth) + " AS r FROM s"
	}
	for _, pair := range [][2]string{{"(", ")"}, {"abs(", ")"}, {"- ", ""}, {"NOT ", ""}, {"", " IS NULL"}, {"", "[0]"}, {"[", "]"}, {"CASE WHEN a THEN ", " END"}} {
		compile(t, nested(pair[0], pair[1], 199))
		_, err := engine.Compile(nested(pair[0], pair[1], 20_000))
		require.ErrorContains(t, err, "limit of 200", pair)
		assert.Less(t, len(err.Error()), 500)
	}
	_, err := engine.Compile("SELECT a FROM s --" + strings.Repeat("x", engine.MaxSQLBytes))
	require.ErrorContains(t, err, "limit of 1 MiB")
	_, err = engine.Compile("SELECT '\xff' FROM s")
	require.ErrorContains(t, err, "UTF-8")

	doubling := "WITH t0 AS (SELECT a FROM s)"
	for i := range 40 {
		doubling += fmt.Sprintf(", t%d AS (SELECT a FROM t%d UNION ALL SELECT a FROM t%[2]d)", i+1, i)
	}
	for _, source := range []string{"t40", "s"} {
		_, err = engine.Compile(doubling + " SELECT a FROM " + source)
		require.ErrorContains(t, err, "limit of 256 sources")
	}
	_, err = engine.Compile(strings.Repeat("SELECT a FROM (", 20_000))
	require.ErrorContains(t, err, "limit of 200")

	// A long run of one operator is not nesting.
	assert.Equal(t, []string{`< {"r":50001}`}, results(t, nested("a + ", "", 50_000), `{"a":1}`))
	assert.Equal(t, []string{`< {"r":true}`}, results(t, nested("a = NULL OR ", "", 50_000), `{"a":true}`))
}

func TestLimitsOnRows(t *testing.T) {
	nested := func(depth int) string {
		return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	wide := `{"a":[` + strings.Repeat("1,", 20_000) + `1]}`
	got := results(t, "SELECT 1 AS r FROM s", nested(128), nested(129), nested(1_000_000), `{"a":"`+strings.Repeat("x", engine.MaxMessageBytes)+`"}`, "{\"a\":\"\xff\"}")
	checkEvents(t, "", []string{`< {"r":1}`, "! too_large limit of 128", "! too_large limit of 128", "! too_large limit of 16 MiB", "! malformed UTF-8"}, got)
	checkEvents(t, "", []string{"! too_large limit of 256 MiB"}, results(t, "SELECT *, unnest(a) AS x FROM s", wide))
	checkEvents(t, "", []string{"! too_large limit of 8388608 elements"},
		results(t, "SELECT 1 FROM s, UNNEST(a) x, UNNEST(a) y, UNNEST(a) z WHERE false", `{"a":[`+strings.Repeat("1,", 1000)+`1]}`))

	rows, err := engine.SplitArray([]byte("[" + nested(128) + "]"))
	require.NoError(t, err)
	require.NotNil(t, rows)
	_, err = engine.SplitArray([]byte("[" + nested(129) + "]"))
	require.ErrorContains(t, err, "too_large")
}

func TestFiringPausesBetweenGroups(t *testing.T) {
	given, room := 0, 10
	pipeline := compile(t, "SELECT d FROM s GROUP BY d ORDER BY d DESC").Start(engine.Sink{
		Result: func(engine.Result) { given++ },
		Full:   func() bool { return given >= room },
	}, engine.Limits{})
	for d := range 25 {
		pipeline.Push(engine.Batch{Now: epoch, Rows: []engine.Row{{Map: map[string]any{"d": d}}}})
	}
	later := epoch.Add(time.Minute)
	assert.False(t, pipeline.Advance(later))
	assert.Equal(t, 10, given)
	deadline, ok := pipeline.Deadline()
	assert.True(t, ok && deadline.Equal(later), "paused work is due at once")

	room = 20
	taken, done := pipeline.Push(engine.Batch{Now: later, Rows: []engine.Row{{JSON: []byte("{}")}}})
	assert.Equal(t, []any{0, false, 20}, []any{taken, done, given})
	room = 30
	assert.True(t, pipeline.Advance(later))
	assert.Equal(t, 25, given)
}

func TestAPauseIsNotSilence(t *testing.T) {
	full := false
	pipeline := compile(t, "SELECT count(*) FROM s GROUP BY TumblingWindow('1s') WITH (TIMESTAMP='ts', MAXOUTOFORDERNESS=0, IDLETIMEOUT='5s')").
		Start(engine.Sink{Result: func(engine.Result) { full = true }, Full: func() bool { return full }}, engine.Limits{})
	rows := []engine.Row{{JSON: []byte(`{"ts":0}`)}, {JSON: []byte(`{"ts":1000}`)}, {JSON: []byte(`{"ts":1001}`)}}
	taken, _ := pipeline.Push(engine.Batch{Now: epoch, Rows: rows})
	require.Equal(t, 2, taken)
	full = false
	pipeline.Push(engine.Batch{Now: epoch.Add(time.Minute), Rows: rows[taken:]})
	assert.EqualValues(t, 3, pipeline.Stats().Used)
}

func TestPanesThatArriveInAnyOrderGiveTheSameWindows(t *testing.T) {
	const sql = "SELECT sum(ts) AS s, nth_value(ts, 2) AS n FROM s GROUP BY SlidingWindow('200ms', '1ms') WITH (TIMESTAMP='ts', MAXOUTOFORDERNESS='1s')"
	var rows []string
	for ts := range 500 {
		rows = append(rows, fmt.Sprintf(`{"ts":%d}`, ts))
	}
	want := results(t, sql, rows...)
	require.Len(t, want, 699)
	slices.Reverse(rows)
	assert.Equal(t, want, results(t, sql, rows...))
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(rows), reflect.Swapper(rows))
	assert.Equal(t, want, results(t, sql, rows...))
}

func TestSortingWithALimitKeepsTheBestOfManyGroups(t *testing.T) {
	var rows []string
	for d := range 1000 {
		rows = append(rows, fmt.Sprintf(`{"d":%d,"v":%d}`, d, d*37%250))
	}
	assert.Equal(t, []string{`<f {"d":27}`, `<f {"d":277}`, `<f {"d":527}`}, results(t, "SELECT d FROM s GROUP BY d ORDER BY max(v) DESC LIMIT 3", rows...))
}

func TestPushingThroughARunnerAllocatesNothing(t *testing.T) {
	runner, _ := run(t, "SELECT a FROM stream WHERE a > 1", 0)
	row := []byte(`{"a":1}`)
	assert.Zero(t, testing.AllocsPerRun(100, func() { _ = runner.PushJSON(row) }))
	assert.EqualValues(t, 101, runner.Stats().Filtered)
}

func TestTheSteadyStateAllocatesNothing(t *testing.T) {
	onOneGoroutine(t)
	const aggregates = "SELECT d, count(*), sum(v), avg(v), min(v), max(s), stddev(v), last_value(s), arg_max(s, v), s FROM stream GROUP BY d, "
	for _, sql := range []string{
		"SELECT d, v FROM stream WHERE v > 2 AND s LIKE 'a%' AND d NOT IN ('x', 'y')",
		"SELECT *, o.k[-1] AS k, round(v * 1.8 + 32, 1) AS f, CASE WHEN v > 3 THEN upper(s) ELSE s || d END AS c FROM stream",
		"SELECT d, unnest(o.k) AS k, CAST(v AS STRING) AS t, coalesce(x, abs(v)) AS y FROM stream WITH (TIMESTAMP='at')",
		"SELECT DISTINCT d FROM stream WITH (STATETTL='1s')",
		aggregates + "TumblingWindow('2s') HAVING count(*) > 0 ORDER BY 3 DESC LIMIT 5",
		aggregates + "SlidingWindow('10s', '1s')",
		aggregates + "SessionWindow('500ms')",
		"SELECT a.v, b.s FROM stream a LEFT JOIN stream b WITHIN 2 SECONDS ON a.d = b.d AND a.v > b.v + 5",
		"SELECT a.v, m.site, k FROM (SELECT d, v, o FROM stream UNION ALL SELECT s, v, o FROM stream) a JOIN m ON a.d = m.d CROSS JOIN UNNEST(o.k) k",
		aggregates + "CountingWindow(3)",
		"SELECT v - lag(v) OVER (PARTITION BY d), lag(s, 3) OVER (PARTITION BY d WHEN v > 1), hysteresis(v, 5, 2) OVER (PARTITION BY s), changed_cols('c', true, *) FROM stream",
		"SELECT acc_sum(v, v > 5, v < 1), max(s) OVER (PARTITION BY d ROWS 7 PRECEDING), avg(v) OVER (PARTITION BY d RANGE '3s' PRECEDING) FROM stream WHERE had_changed(true, *)",
		"SELECT * FROM stream MATCH_RECOGNIZE (PARTITION BY d ORDER BY at MEASURES FIRST(s) AS f, avg(A.v) AS a PATTERN (A{3}) DEFINE A AS v > 1)",
		"SELECT v, c FROM stream MATCH_RECOGNIZE (PARTITION BY d ORDER BY at MEASURES CLASSIFIER() AS c ALL ROWS PER MATCH PATTERN (A B+ C) DEFINE B AS v < PREV(v), C AS v > min(B.v) AND v >= A.v)",
		"SELECT d, time_weighted_avg(v), time_where(v > 2) FROM stream GROUP BY d, TumblingWindow('4s') WITH (TIMEZONE='Europe/Berlin', FILL='empty', EMITEVERY='1s')",
		"SELECT held_for(v > 1) OVER (PARTITION BY d), sustained(v > 1, '2s') OVER (PARTITION BY d), o->k[0:1] FROM stream",
		aggregates + "TumblingWindow('1d') WITH (TIMESTAMP='at', TIMEZONE='Europe/Berlin', WATERMARK='per_key', IDLETIMEOUT='1m') UNION ALL SELECT * FROM stream",
		aggregates + "GLOBAL WINDOW TRIGGER WHEN sum(v) > 10",
		"SELECT json_object('s', s, d, o), object_concat(o, object_construct('v', v)), erase(o, 'k', [s]), keys(o), values(o), if(v > 1, pi(), degrees(v)) FROM stream",
		"SELECT array_sort([s, d, v]), array_concat(o.k, o.k), array_slice(o.k, -1), array_reverse(o.k), array_join([s, v], d), array_max(o.k), array_avg(o.k) FROM stream",
		"SELECT left(s, 1), position('1' IN d), trim(BOTH 'a' FROM s), split_index(d, '-', 1), concat_ws(',', s, v), v::decimal(5, 1), s::char(9), at::timestamp(0) FROM stream",
		"SELECT timestampadd(DAY, 1, at), timestampdiff(DAY, at, proctime()), ceil(at TO HOUR), to_timestamp(at, 'yyyy-MM-dd HH:mm:ss.S'), to_timestamp_ltz(v, 0) FROM stream",
		"SELECT topk(s, 3), last_n(s, 16), first_n(v, 2), regr_slope(v, now()), count_if(v > 1) FROM stream GROUP BY d, TumblingWindow('4s')",
		"SELECT last_n(s, 100) OVER (PARTITION BY s), topk(s, 3) OVER (PARTITION BY d ROWS 7 PRECEDING), corr(v, now()) OVER (ROWS 7 PRECEDING) FROM stream",
		"SELECT * FROM stream MATCH_RECOGNIZE (PARTITION BY d ORDER BY at MEASURES count(*) AS n ALL ROWS PER MATCH SHOW EMPTY MATCHES PATTERN (A?) DEFINE A AS v > 1)",
		"SELECT d, count(*), last_value(s) FROM stream GROUP BY d HAVING sum(v) > 0 WITH (EMITEVERY='2s') EMIT CHANGES",
		"SELECT * FROM stream QUALIFY row_number() OVER (PARTITION BY d ORDER BY now() DESC) = 1 EMIT CHANGES",
		"SELECT s, count(*), min(v), avg(v), median(v) FROM (SELECT d, last_value(s) AS s, last_value(v) AS v FROM stream GROUP BY d) GROUP BY s EMIT CHANGES",
		"SELECT d, last_value(v) AS v, rank() OVER (ORDER BY last_value(v) DESC) AS r FROM stream GROUP BY d QUALIFY r <= 3 EMIT CHANGES",
		"SELECT a.d, a.s, b.n FROM (SELECT d, last_value(s) AS s FROM stream GROUP BY d) a LEFT JOIN (SELECT d, count(*) AS n FROM stream GROUP BY d) b ON a.d = b.d EMIT CHANGES",
		"SELECT s, sum(v) FROM stream GROUP BY ROLLUP (s) WITH (CHANGELOG='d') EMIT CHANGES",
		"SELECT d, sum(v) FROM stream GROUP BY d, TumblingWindow('2s') QUALIFY row_number() OVER (ORDER BY sum(v) DESC) <= 3",
		"SELECT window_end, max(v) FROM TABLE(CUMULATE(TABLE stream, DESCRIPTOR(proctime()), INTERVAL '2' SECOND, INTERVAL '10' SECOND)) GROUP BY window_start, window_end",
	} {
		batch := engine.Batch{Now: epoch}
		for i := range 100 {
			row := fmt.Sprintf(`{"d":"dev-%d","v":%d.25,"s":"a\"%d","at":"2024-05-06 07:08:09.1","o":{"k":[1,2]}}`, i%20, i%7, i%3)
			batch.Rows = append(batch.Rows, engine.Row{JSON: []byte(row)})
		}
		table := engine.NewTable("m")
		require.NoError(t, table.Replace(slices.Values([]engine.Row{{JSON: []byte(`{"d":"dev-1","site":"north"}`)}})))
		pipeline := compile(t, sql, engine.WithTable(table)).Start(engine.Sink{}, engine.Limits{})
		minute := func() {
			for range 60 {
				batch.Now = batch.Now.Add(time.Second)
				pipeline.Push(batch)
			}
		}
		minute()
		assert.Zero(t, testing.AllocsPerRun(3, minute), sql)
		assert.Positive(t, pipeline.Stats().Out, sql)
		assert.Empty(t, pipeline.Stats().Rejected, sql)
	}
}

func TestAQueryCannotMultiplyItsOwnCost(t *testing.T) {
	sum := strings.Repeat("v + ", 50_000) + "v"
	columns := make([]string, 1000)
	for i := range columns {
		columns[i] = fmt.Sprint("a", i)
	}
	for want, sqls := range map[string][]string{
		"level of its nesting, passes the limit of 16 MiB": {"SELECT " + strings.Repeat("lag(", 190) + sum + strings.Repeat(")", 190) + " FROM s"},
		"limit of 256 KiB": {
			"WITH c AS (SELECT '" + sum + "' AS x FROM s) SELECT x FROM c UNION ALL SELECT x FROM c UNION ALL SELECT x FROM c",
			"WITH c AS (SELECT " + strings.Repeat("v MATCHES 'a{999}' OR ", 90) + "true AS x FROM s) SELECT x FROM c" + strings.Repeat(" UNION ALL SELECT x FROM c", 4),
			strings.Repeat("SELECT * FROM (", 30) + "SELECT " + strings.Join(columns, ", ") + " FROM s" + strings.Repeat(")", 30),
		},
		"limit of 64 KiB":            {"SELECT v LIKE '" + strings.Repeat("a_", 40_000) + "' FROM s"},
		"limit of 10000 characters":  {"SELECT regexp_extract(v, '" + strings.Repeat("(a{10}){100}", 11) + "') FROM s"},
		"limit of 100000 characters": {"SELECT " + strings.Repeat("v MATCHES 'a{999}' OR regexp_matches(v, 'b{999}') OR ", 60) + "true FROM s"},
		"Unicode classes of the pattern": {"SELECT v MATCHES '" + strings.Repeat(`\pL`, 400) + "' FROM s", `SELECT v MATCHES '^\pL{900}$' FROM s`,
			"SELECT v MATCHES '(?i)" + strings.Repeat(`[B-\x{1e942}]`, 40) + "' FROM s"},
		"Unicode classes of the query's": {"SELECT " + strings.Repeat(`v MATCHES '\pL\PN' OR `, 2000) + "true FROM s"},
		// The text after these is never read.
		"limit of 10000 states":      {"SELECT * FROM s MATCH_RECOGNIZE (ORDER BY ts PATTERN (" + strings.Repeat("A ", 300_000) + "#"},
		"panes, more than the limit": {"SELECT count(*) FROM s GROUP BY SlidingWindow('2d', '1s') HAVING"},
		"limit of 256 bytes":         {"SELECT v FROM s WITH (TIMESTAMP='ts', TIMEFORMAT='yyyyMMdd" + strings.Repeat("-", 300) + "')"},
		"there is no function":       {"SELECT " + strings.Repeat("x", 100_000) + "(v) FROM s"},
	} {
		for _, sql := range sqls {
			_, err := engine.Compile(sql)
			require.ErrorContains(t, err, want)
			assert.Less(t, len(err.Error()), 2000, want)
		}
	}
	assert.Equal(t, []string{`< {"r":true}`}, results(t, `SELECT v MATCHES '^[\pL\pN]{1,255}$' AS r FROM s`, `{"v":"泵1"}`))
	checkEvents(t, "", []string{`< {"r":true}`, "! function limit of 10000"},
		results(t, "SELECT 'aa' MATCHES p AS r FROM s", `{"p":"^a{1,1000}$"}`, `{"p":"`+strings.Repeat("a{1000}", 500)+`"}`))
}

func TestLongRunsOfTextAreJoinedWithoutCopying(t *testing.T) {
	const terms = 5000
	for _, e := range []string{
		strings.Repeat("v || ", terms-1) + "v",
		strings.Repeat("upper(s) + ", terms-1) + "s",
		"concat(" + strings.Repeat("v, ", terms-1) + "v)",
	} {
		d := newDriver(t, "SELECT length("+e+") AS r FROM s", engine.Limits{}, straight)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		d.push(`{"v":1234,"s":"abcd"}`)
		runtime.ReadMemStats(&after)
		assert.Equal(t, []string{`< {"r":20000}`}, d.events)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(8<<20))
	}
	long := strings.Repeat("'' || ", 20)
	assert.Equal(t, []string{`< {"a":"1true","b":null,"c":null}`},
		results(t, "SELECT "+long+"1 || true AS a, "+long+"x AS b, "+long+"[1] AS c FROM s", `{}`))
	checkEvents(t, "", []string{"! function limit of 32 MiB"},
		results(t, "SELECT greatest("+strings.Repeat("s || s, ", 20)+"s) FROM s", `{"s":"`+strings.Repeat("a", 1<<20)+`"}`))
}
