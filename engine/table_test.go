package engine_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rulego/streamsql/stream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

type brokenSource struct{}

func (brokenSource) Name() string                      { return "broken" }
func (brokenSource) Lookup(any) (map[string]any, bool) { panic("no connection") }

func TestAProgramsOwnTableSource(t *testing.T) {
	source := stream.NewMemoryTableSource("m", []string{"site", "line"}, []map[string]any{{"site": "n", "line": 1, "limit": 5}})
	d := newDriver(t, "SELECT v, m.limit FROM s LEFT JOIN m ON m.site = s.site AND s.line + 1 = m.line AND v > m.limit",
		engine.Limits{}, restoring, engine.WithTableSource(source))
	d.push(`{"site":"n","line":0,"v":9}`, `{"site":"n","line":0,"v":1}`, `{"site":"s","line":0,"v":9}`, `{"v":2}`)
	assert.Equal(t, []string{`< {"v":9,"limit":5}`, `< {"v":1,"limit":null}`, `< {"v":9,"limit":null}`, `< {"v":2,"limit":null}`}, d.takeEvents())

	_, err := engine.Compile("SELECT v FROM s JOIN m ON upper(m.site) = site", engine.WithTableSource(source))
	require.ErrorContains(t, err, "looked up by its key")

	d = newDriver(t, "SELECT v FROM s LEFT JOIN broken b ON k = b.k", engine.Limits{}, straight, engine.WithTableSource(brokenSource{}))
	d.push(`{"k":1}`)
	checkEvents(t, "", []string{"! lookup the table broken: panic: no connection"}, d.takeEvents())
}

func TestATableWithABadRowKeepsItsLastGoodRows(t *testing.T) {
	table := engine.NewTable("m")
	d := newDriver(t, "SELECT m.v FROM s JOIN m ON k = m.k", engine.Limits{}, straight, engine.WithTable(table))
	require.NoError(t, table.Replace(slices.Values([]engine.Row{{Map: map[string]any{"k": 1, "v": "good"}}})))
	var rejection engine.Rejection
	require.ErrorAs(t, table.Replace(slices.Values([]engine.Row{{JSON: []byte(`{"k":1,"v":"new"}`)}, {JSON: []byte("7")}})), &rejection)
	assert.Equal(t, 1, rejection.Index)
	d.push(`{"k":1}`)
	assert.Equal(t, []string{`< {"v":"good"}`}, d.takeEvents())
}

func TestARowSeesATableWholeWhileItIsReplaced(t *testing.T) {
	table := engine.NewTable("m")
	replace := func(v int) {
		row := engine.Row{Map: map[string]any{"k": 1, "v": v}}
		assert.NoError(t, table.Replace(slices.Values([]engine.Row{row, row})))
	}
	replace(0)
	d := newDriver(t, "SELECT m.v FROM s JOIN m ON k = m.k", engine.Limits{}, straight, engine.WithTable(table))
	var replacing sync.WaitGroup
	replacing.Go(func() {
		for v := range 500 {
			replace(v)
		}
	})
	for range 500 {
		d.push(`{"k":1}`)
		pair := d.takeEvents()
		require.Len(t, pair, 2)
		require.Equal(t, pair[0], pair[1])
	}
	replacing.Wait()
}

func TestBadDeclarationsAreRefused(t *testing.T) {
	for want, options := range map[string][]engine.Option{
		"two tables are named m": {engine.WithTable(engine.NewTable("m")), engine.WithStreamTable("m", "k")},
		"needs a key":            {engine.WithStreamTable("m")},
		"does not name a field":  {engine.WithStreamField("a..b")},
		"keeps nothing between":  {engine.WithStreamTable("m", "k"), engine.WithBatch()},
	} {
		_, err := engine.Compile("SELECT v FROM s JOIN m ON k = m.k", options...)
		assert.ErrorContains(t, err, want)
	}
}

func TestAJoinDescribesItself(t *testing.T) {
	query := compile(t, `SELECT m.site, count(*) AS n FROM x LEFT JOIN y WITHIN 2 SECONDS ON x.dev = y.dev JOIN m ON m.dev = x.dev
		GROUP BY m.site, TumblingWindow('10s') WITH (TIMESTAMP='ts', MAXFUTURE='off')`, engine.WithTable(engine.NewTable("m")), engine.WithTable(engine.NewTable("other")))
	assert.Equal(t, []any{engine.KindJoin, true, false}, []any{query.Kind(), query.Windowed(), query.ReadsAllFields()})
	assert.True(t, compile(t, "SELECT v FROM (SELECT * FROM s)").ReadsAllFields())
	assert.Equal(t, [][]string{{"x", "y"}, {"m"}, {"dev", "site"}, {"ts", "dev"}}, [][]string{query.Streams(), query.Tables(), query.FieldsOf("m"), query.Fields()})
	assert.Equal(t, `read     ts, dev from x
time     event time from ts, up to 2s out of order, moving on after 2s of silence
    read     ts, dev from y
    time     event time from ts, up to 2s out of order, moving on after 2s of silence
join     LEFT with y, from -2s to 2s after the left row, on x.dev = y.dev
join     INNER with the table m on m.dev = x.dev
window   TumblingWindow('10s'), by m.site: count(*)
select   m.site, count(*) AS n
types    n integer
state    the rows of each side of the join with y for as long as they can match, with only the columns that are read
state    one group for each key and open window; it does not grow with rows
`, query.Explain())

	for sql, want := range map[string]engine.Kind{
		"SELECT v FROM s JOIN m ON k = m.k UNION ALL SELECT v FROM t": engine.KindRow,
		"SELECT n FROM (SELECT count(*) AS n FROM s) WHERE n > 1":     engine.KindWindow,
	} {
		assert.Equal(t, want, compile(t, sql, engine.WithTable(engine.NewTable("m"))).Kind(), sql)
	}
}

func TestMergingStreamsByEventTime(t *testing.T) {
	d := newDriver(t, "SELECT a.k FROM a LEFT JOIN b WITHIN 1 SECOND ON a.k = b.k WITH (TIMESTAMP='ts')", engine.Limits{}, straight, engine.WithStreamField("from.name"))
	const row = `{"from":{"name":"a"},"k":1,"ts":5000}`
	at, dated := d.pipeline.EventTime(engine.Row{JSON: []byte(row)})
	assert.True(t, dated && at.Equal(time.Unix(5, 0)))
	_, dated = d.pipeline.EventTime(engine.Row{Stream: "b", JSON: []byte("{}")})
	assert.False(t, dated)

	d.push(row, `{"k":1}`)
	d.pipeline.Reach(epoch.Add(time.Hour)) // past MAXFUTURE
	d.pipeline.Reach(time.Unix(7, 0))
	checkEvents(t, "", []string{"! unknown_stream in its field from.name"}, d.takeEvents())
	d.pipeline.Reach(time.Unix(7, 1))
	assert.Equal(t, []string{`< {"k":1}`}, d.takeEvents())
	assert.Equal(t, []engine.JoinStats{{Name: "the join with b", Left: engine.JoinSide{Unmatched: 1}}}, d.pipeline.Stats().Joins)
}

func TestScanRowsShowsWhatEachScanTableKeeps(t *testing.T) {
	d := newDriver(t, `CREATE TABLE t () WITH (TYPE="mqtt", RETAIN_SIZE="2"); SELECT t.w FROM s INNER JOIN t ON s.k = t.k`,
		engine.Limits{}, restoring, engine.WithDialect(engine.DialectEKuiper))
	d.push(`@t {"k":1,"w":1}`, `@t {"k":2,"w":2,"more":true}`, `@t {"w":3}`)
	var rows []string
	for row := range d.pipeline.ScanRows() {
		rows = append(rows, row.Stream+" "+string(row.JSON))
	}
	assert.Equal(t, []string{`t {"k":2,"w":2,"more":true}`, `t {"w":3}`}, rows)
	assert.Equal(t, []string{"s", "t"}, d.query.Streams())
}
