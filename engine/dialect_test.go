package engine_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

var inEKuiper = engine.WithDialect(engine.DialectEKuiper)

// The dialect shows times in the machine's zone, and its scripts expect UTC.
func init() { time.Local = time.UTC }

const declaredReadings = "CREATE STREAM s (d STRING, v FLOAT, n BIGINT, ts BIGINT, o STRUCT(k ARRAY(BIGINT))) WITH (); "

// sameInBoth has queries in Weir's SQL, and the same in eKuiper's.
var sameInBoth = []struct{ name, weir, ekuiper string }{
	{"filter", "SELECT d, v FROM s WHERE v > 2 AND n < 90 AND d != 'x'", "SELECT d, v FROM s WHERE v > 2 AND n < 90 AND d != 'x'"},
	{"lists", "SELECT d FROM s WHERE d LIKE 'dev%' AND n IN (1, 2, 3) OR v BETWEEN 1 AND 2", "SELECT d FROM s WHERE d LIKE 'dev%' AND n IN (1, 2, 3) OR v BETWEEN 1 AND 2"},
	{"arithmetic", "SELECT v * 1.8 + 32 AS f, n + 1 AS m, o.k[1] AS k FROM s WHERE f > 33", "SELECT v * 1.8 + 32 AS f, n + 1 AS m, o->k[1] AS k FROM s WHERE f > 33"},
	{"star", "SELECT * FROM s", "SELECT * FROM s"},
	{"declared", "SELECT * FROM s WHERE n / 2 > 1", declaredReadings + "SELECT * FROM s WHERE n / 2 > 0"},
	{"call", "SELECT upper(d) AS u FROM s WHERE u != 'X'", "SELECT upper(d) AS u FROM s WHERE u != 'X'"},
	{"numbers", "SELECT round(v, 1) AS r, abs(v) AS a, floor(v) AS f FROM s", "SELECT round(v, 1) AS r, abs(v) AS a, floor(v) AS f FROM s"},
	{"text", "SELECT concat(d, '/x') AS c, CAST(v AS BIGINT) AS i, length(d) AS l FROM s", "SELECT concat(d, '/x') AS c, cast(v, 'bigint') AS i, length(d) AS l FROM s"},
	{"lag", "SELECT v - lag(v) OVER (PARTITION BY d) AS r, acc_sum(v) OVER () AS t FROM s", "SELECT v - lag(v) OVER (PARTITION BY d) AS r, acc_sum(v) AS t FROM s"},
	{"changes", "SELECT changed_cols('', true, v, d) FROM s WHERE had_changed(true, v)", "SELECT changed_cols('', true, v, d) FROM s WHERE had_changed(true, v)"},
	{"extremes", "SELECT min(v), max(v), sum(v), stddev(v) FROM s GROUP BY d, SlidingWindow('10s', '2s')", "SELECT min(v), max(v), sum(v), stddev(v) FROM s GROUP BY d, HOPPINGWINDOW(ss, 10, 2)"},
	{"columns", "SELECT changed_cols('', true, v, d, n) FROM s", "SELECT changed_cols('', true, v, d, n) FROM s"},
	{"counting", "SELECT count(*), avg(v), max(n) FROM s GROUP BY CountingWindow(100)", "SELECT count(*), avg(v), max(n) FROM s GROUP BY COUNTWINDOW(100)"},
	{"window", "SELECT d, avg(v) AS a, count(*) AS c FROM s GROUP BY d, TumblingWindow('10s')", "SELECT d, avg(v) AS a, count(*) AS c FROM s GROUP BY d, TUMBLINGWINDOW(ss, 10)"},
}

// pusher returns a function that pushes the same 100 rows, a second later each time.
func pusher(tb testing.TB, sql string, options ...engine.Option) (push func(), _ *engine.Pipeline) {
	tb.Helper()
	query, err := engine.Compile(sql, options...)
	require.NoError(tb, err)
	pipeline, batch := query.Start(engine.Sink{}, engine.Limits{}), engine.Batch{Now: epoch}
	for i := range 100 {
		row := fmt.Sprintf(`{"d":"dev-%d","v":%d.25,"n":%d,"ts":1700000000000,"o":{"k":[1,2]}}`, i%20, i%7, i)
		batch.Rows = append(batch.Rows, engine.Row{JSON: []byte(row), Meta: map[string]string{"topic": "t", "qos": "1"}})
	}
	return func() {
		batch.Now = batch.Now.Add(time.Second)
		pipeline.Push(batch)
	}, pipeline
}

func BenchmarkDialects(b *testing.B) {
	for _, pair := range sameInBoth {
		for dialect, sql := range map[engine.Dialect]string{engine.DialectWeir: pair.weir, engine.DialectEKuiper: pair.ekuiper} {
			b.Run(pair.name+"/"+string(dialect), func(b *testing.B) {
				push, _ := pusher(b, sql, engine.WithDialect(dialect))
				for b.Loop() {
					push()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(100*b.N), "ns/row")
			})
		}
	}
}

func TestTheDialectAllocatesNothing(t *testing.T) {
	onOneGoroutine(t)
	queries := []string{declaredReadings + "SELECT *, n AS d, o->k[0:1] AS k, 2 IN o.k AS has, meta(*) AS m, meta(qos) + 1 FROM s"}
	for _, pair := range sameInBoth {
		queries = append(queries, pair.ekuiper)
	}
	for _, sql := range queries {
		push, pipeline := pusher(t, sql, inEKuiper)
		for range 30 {
			push()
		}
		assert.Zero(t, testing.AllocsPerRun(20, push), sql)
		assert.Positive(t, pipeline.Stats().Used, sql)
	}
}

func TestASnapshotRemembersItsDialect(t *testing.T) {
	const sql = "SELECT count(*) AS n, sum(7 / 2) AS s FROM s GROUP BY TumblingWindow(mi, 1)"
	d := newDriver(t, sql, engine.Limits{}, straight, inEKuiper)
	d.push(`{}`)
	var snapshot bytes.Buffer
	require.NoError(t, d.pipeline.Snapshot(&snapshot))

	restored, err := compile(t, sql).RestoreFormer(&snapshot, d.sink(), engine.Limits{})
	require.NoError(t, err)
	for !restored.Flush(epoch) {
	}
	assert.Equal(t, []string{`<f {"n":1,"s":3}`}, d.takeEvents(), "the window is finished as the query that filled it")
}

func TestAliasesCannotMultiplyAQuery(t *testing.T) {
	doubling, nesting := "SELECT 1 AS a0", "SELECT 1 AS a0"
	for i := 1; i < 2000; i++ {
		doubling += fmt.Sprintf(", a%d + a%[1]d AS a%d", i-1, i)
		nesting = strings.Replace(nesting, "SELECT ", fmt.Sprintf("SELECT abs(a%d) AS a%d, ", i-1, i), 1)
	}
	for _, sql := range []string{doubling, nesting} {
		_, err := engine.Compile(sql+" FROM s", inEKuiper)
		assert.ErrorContains(t, err, "the limit of")
	}
}

// FuzzDialect holds for eKuiper's SQL what FuzzQuery does for ours.
func FuzzDialect(f *testing.F) {
	for _, pair := range sameInBoth {
		f.Add(pair.ekuiper)
	}
	f.Add(`CREATE STREAM s (d STRING DEFAULT "a\tb", o STRUCT(k ARRAY(FLOAT)), ts DATETIME) WITH (STRICT_VALIDATION="true", TIMESTAMP="ts");
		SELECT * EXCEPT (d) REPLACE (o->k[1:]->x AS o), meta(s.a->b), d NOT LIKE 'a\\_%' AS l INVISIBLE FROM s WHERE l | true WITH (isEventTime=true)`)
	f.Add("SELECT CASE v WHEN 1 THEN w END AS c, rand() + v AS w, unnest(o.k), s.*, v NOT IN o.k FROM a/+/# AS s WHERE c NOT BETWEEN -1 AND .5 LIMIT 1")
	f.Add("SELECT collect(* EXCEPT (d)) AS c, last_value(s.*, true), lag(v) OVER (PARTITION BY d WHEN v > 1), 1 AS one FROM s GROUP BY one, COUNTWINDOW(2) HAVING count(*) > 0 ORDER BY one")
	f.Add("SELECT row_number() AS n, object_concat(a.*, b.*), *, mqtt(*) FROM s AS a LEFT JOIN s AS b ON a.d = b.d GROUP BY TUMBLINGWINDOW(ss, 1)")
	f.Fuzz(func(t *testing.T, sql string) { checkRefusedOrRuns(t, sql, inEKuiper) })
}
