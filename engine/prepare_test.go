package engine_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// parallelisms is how many a driver has to choose from. Each restore takes it to the next.
const parallelisms = 4

// parallelismOf differs between the scenarios of a property test, and between the ways of playing a script.
func parallelismOf(t *testing.T, sql string) int {
	t.Helper()
	return int(crc32.ChecksumIEEE([]byte(t.Name()+sql)) % parallelisms)
}

// prepare shares rows out among the driver's preparers, the last ones first.
func (d *driver) prepare(rows []engine.Row) {
	if d.parallelism == 0 {
		return
	}
	query := d.pipeline.Query()
	if d.preparers[query] == nil {
		d.preparers = map[*engine.Query][]*engine.Preparer{query: make([]*engine.Preparer, parallelisms)}
	}
	for i, preparers := d.parallelism-1, d.preparers[query]; i >= 0; i-- {
		if share := rows[len(rows)*i/d.parallelism : len(rows)*(i+1)/d.parallelism]; len(share) > 0 {
			if preparers[i] == nil {
				preparers[i] = query.NewPreparer()
			}
			preparers[i].Prepare(share, new(engine.Prepared))
		}
	}
}

// untidyRows pass through the hour that Berlin has twice in autumn.
func untidyRows(count int) (rows []engine.Row) {
	random := rand.New(rand.NewPCG(1, 2))
	berlin, _ := time.LoadLocation("Europe/Berlin")
	pick := func(choices ...string) string { return choices[min(random.IntN(40), len(choices))%len(choices)] }
	for i := range count {
		at := time.Date(2024, 10, 26, 23, 50, 0, 0, time.UTC).Add(time.Duration(i) * 10 * time.Second)
		ts := pick(fmt.Sprint(at.UnixMilli()), `"soon"`, "null", "20241027", "1893456000000", fmt.Sprint(at.UnixMilli()-3_600_000))
		row := fmt.Sprintf(`{"s":%q,"d":"d%d","ts":%s,"local":%q,"v":%s,"list":%s,"in":%s%s`, pick("a", "b", "b", "b", "b", "c"), random.IntN(9), ts,
			at.In(berlin).Format(time.DateTime), pick(fmt.Sprint(random.IntN(100)), `"h\u00f6ch"`, "0", "true", "[1]"), pick("[1,2]", "[]", "7", `["x",0]`),
			pick(`{"x":1}`, `{"y":2}`), pick("}", "", `,"rare":1}`))
		rows = append(rows, engine.Row{JSON: []byte(row), Meta: map[string]string{"topic": pick("t", "u")}})
	}
	return rows
}

func TestPreparedRowsChangeNothing(t *testing.T) {
	const byTime, window = " WITH (TIMESTAMP='ts')", " GROUP BY d, TumblingWindow('1m')"
	table := engine.NewTable("t")
	require.NoError(t, table.Replace(slices.Values(jsonRows(`{"id":"d1","n":0}`, `{"id":"d2","n":2}`))))
	for _, sql := range []string{
		"SELECT d, 100 / v AS r, rare, absent FROM stream WHERE v > 30 OR v = 0",
		"SELECT * FROM stream WHERE v > 30" + byTime,
		"SELECT d, rand() AS r, now() AS n FROM stream WHERE rand() < 0.5",
		"SELECT d, sqrt(v - 5) AS r, unnest(list) AS e FROM stream",
		"SELECT d, e FROM stream CROSS JOIN UNNEST(list) AS u(e) WHERE CAST(e AS INT) > 0",
		"SELECT r.rare, r.absent, r.`in`.y FROM (SELECT * FROM stream) r WHERE r.v > 50",
		"SELECT d, v / t.n AS r FROM stream JOIN t ON d = t.id",
		"SELECT DISTINCT d FROM stream WHERE v > 90 LIMIT 5",
		"SELECT d FROM stream WHERE meta(topic) = 'u'",
		"SELECT d, sum(v) AS n FROM stream WHERE v > 30" + window + byTime,
		"SELECT d, count(*) AS n FROM stream WHERE CAST(local AS TIMESTAMP) > '2024-10-27T01:10:00Z'" + window + " WITH (TIMESTAMP='local', TIMEZONE='Europe/Berlin')",
		"SELECT a.d, b.v FROM a JOIN b WITHIN '1m' ON a.d = b.d" + byTime,
		"SELECT x.d, y.v FROM a x JOIN a y WITHIN '1m' ON x.d = y.d AND x.v < y.v" + byTime,
	} {
		t.Run(sql, func(t *testing.T) {
			query := compile(t, sql, engine.WithStreamField("s"), engine.WithTable(table))
			run := func(preparers int) (events []string, stats engine.Stats, snapshot []byte) {
				pipeline := query.Start(engine.Sink{
					Result:    func(r engine.Result) { events = append(events, r.String()) },
					WindowEnd: func() { events = append(events, "end") },
					Reject:    func(r engine.Rejection) { events = append(events, fmt.Sprint(r, r.Index, string(r.Row))) },
				}, engine.Limits{MaxKeys: 7})
				rows := untidyRows(900)
				var running sync.WaitGroup
				for i := range preparers {
					running.Go(func() {
						query.NewPreparer().Prepare(rows[len(rows)*i/preparers:len(rows)*(i+1)/preparers], new(engine.Prepared))
					})
				}
				running.Wait()
				pipeline.Push(engine.Batch{Now: epoch, Rows: rows})
				var saved bytes.Buffer
				require.NoError(t, pipeline.Snapshot(&saved))
				return events, pipeline.Stats(), saved.Bytes()
			}
			events, stats, snapshot := run(0)
			require.Positive(t, stats.Out)
			preparedEvents, preparedStats, preparedSnapshot := run(3)
			assert.Equal(t, events, preparedEvents)
			assert.Equal(t, stats, preparedStats)
			assert.Equal(t, snapshot, preparedSnapshot)
		})
	}
}

func TestARowSeesATableThatWasReplacedAfterItWasPrepared(t *testing.T) {
	table := engine.NewTable("t")
	require.NoError(t, table.Replace(slices.Values(jsonRows(`{"id":1,"v":"old"}`))))
	query := compile(t, "SELECT t.v FROM stream s JOIN t ON s.id = t.id", engine.WithTable(table))
	rows := jsonRows(`{"id":1}`)
	query.NewPreparer().Prepare(rows, new(engine.Prepared))
	require.NoError(t, table.Replace(slices.Values(jsonRows(`{"id":1,"v":"new"}`))))
	var got []string
	query.Start(engine.Sink{Result: func(r engine.Result) { got = append(got, r.String()) }}, engine.Limits{}).Push(engine.Batch{Rows: rows})
	assert.Equal(t, []string{`{"v":"new"}`}, got)
}

func TestARecordStandsForItsJSON(t *testing.T) {
	const object = `{"d":"a","v":1.50,"w":-0.25,"none":null,"unread":2}`
	header := &engine.Header{Names: []string{"d", "v", "w", "none", "gone"}, AppendJSON: func(dst, _ []byte) []byte { return append(dst, object...) }}
	record := &engine.Record{Header: header, Text: []byte("a,1.50,-0.25"), Cells: []engine.Cell{
		{Start: 0, End: 1, Kind: engine.CellText}, {Start: 2, End: 6, Kind: engine.CellNumber},
		{Start: 7, End: 12, Kind: engine.CellDecimal, Digits: 25, Decimals: 2}, {Kind: engine.CellNull}, {Kind: engine.CellAbsent},
	}}
	for _, sql := range []string{"SELECT d, v, w, w * 2 AS twice, none, gone, d.x AS x, unred FROM stream", "SELECT * FROM stream", "SELECT CAST(d AS INT) AS n FROM stream"} {
		run := func(row engine.Row) (given json.RawMessage, stats engine.Stats) {
			pipeline := compile(t, sql).Start(engine.Sink{
				Result: func(r engine.Result) { given = bytes.Clone(r.JSON) },
				Reject: func(r engine.Rejection) { given = bytes.Clone(r.Row) },
			}, engine.Limits{})
			pipeline.Push(engine.Batch{Rows: []engine.Row{row}})
			return given, pipeline.Stats()
		}
		want, wantStats := run(engine.Row{JSON: []byte(object)})
		got, stats := run(engine.Row{Record: record})
		require.NotEmpty(t, want, sql)
		assert.Equal(t, want, got, sql)
		assert.Equal(t, wantStats, stats, sql)
	}
}
