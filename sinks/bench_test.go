package sinks

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/sinks/streamtolog"
)

const rowsPerResult = 1000

// result is what a window of three aggregates gives for 1,000 devices.
func result() string {
	rows := make([]string, rowsPerResult)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"device":"dev-%04d","n":10,"mean":%d.25,"peak":%[2]d.5,"window_id":"1740816000000000000_1740816010000000000","timestamp":1740816010000000000}`, i, i%40)
	}
	return "[" + strings.Join(rows, ",") + "]"
}

// timeRows reports the wall time of a row, from a message's arrival to the end of its chain.
func timeRows(b *testing.B, c *testchain.Chain) {
	b.Helper()
	data := result()
	for b.Loop() {
		c.OnMsgAndWait(testchain.Message(data), types.WithOnEnd(func(_ types.RuleContext, _ types.RuleMsg, err error, _ string) { require.NoError(b, err) }))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.Elapsed())/float64(time.Microsecond)/float64(b.N*rowsPerResult), "µs/row")
}

func BenchmarkFile(b *testing.B) {
	for _, name := range []string{"rows.jsonl", "rows.csv"} {
		b.Run(name, func(b *testing.B) {
			timeRows(b, testchain.Start(b, toFile(keys{"path": b.TempDir() + "/" + name, "stateDir": b.TempDir()})))
		})
	}
}

// BenchmarkDatabase compares the sink with RuleGo's for and dbClient, which commit each row.
func BenchmarkDatabase(b *testing.B) {
	for _, driver := range []string{"sqlite", "postgres"} {
		d := openDatabase(b, driver)
		d.run(b, "CREATE TABLE means (device TEXT, n INTEGER, mean DOUBLE PRECISION, peak DOUBLE PRECISION)")
		b.Run(driver+"/sink", func(b *testing.B) { timeRows(b, testchain.Start(b, d.sink("means", nil))) })
		b.Run(driver+"/for", func(b *testing.B) {
			c, err := testchain.Load(b, fmt.Appendf(nil, `{"ruleChain": {"id": "stock"}, "metadata": {"nodes": [
				{"id": "each", "type": "for", "configuration": {"range": "msg", "do": "insert"}},
				{"id": "insert", "type": "dbClient", "configuration": {"driverName": %q, "dsn": %q, "sql": "INSERT INTO means VALUES (?, ?, ?, ?)",
					"params": ["${msg.device}", "${msg.n}", "${msg.mean}", "${msg.peak}"]}}]}}`, driver, d.keys["dsn"]), nil)
			require.NoError(b, err)
			timeRows(b, c)
		})
	}
}

// BenchmarkBacklog times the way of held results into SQLite, from the first that is written after an outage.
func BenchmarkBacklog(b *testing.B) {
	const held = 100_000
	var elapsed time.Duration
	for b.Loop() {
		d := openDatabase(b, "sqlite")
		d.takeAway()
		c := testchain.Start(b, durable(b.TempDir()), d.sink("held", keys{"createTable": true}))
		sendIDs(c, 1, held)
		await := func(met func(rows int) bool) {
			testchain.Await(b, func() bool { return met(weir.Metrics(c)[0].BacklogRows) })
		}
		await(func(rows int) bool { return rows == held })
		d.bringBack()
		await(func(rows int) bool { return rows < held })
		began := time.Now()
		await(func(rows int) bool { return rows == 0 })
		elapsed += time.Since(began)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(elapsed)/float64(time.Microsecond)/float64(b.N*held), "µs/row")
}

// BenchmarkShape times what the keys that shape rows add to a sink that does nothing else.
func BenchmarkShape(b *testing.B) {
	for name, shape := range map[string]keys{
		"none": {}, "sortKeys": {"sortKeys": true}, "keepFields": {"keepFields": []string{"device", "mean"}},
		"dataTemplate": {"each": "row", "dataTemplate": `{"{{.device}}":{{.mean}}}`},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			shape["discard"] = true
			timeRows(b, testchain.Start(b, testchain.Node{Type: streamtolog.Type, Keys: shape}))
		})
	}
}
