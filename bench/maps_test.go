//go:build unix

package bench

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// BenchmarkMaps sets Runner.PushMap against StreamSQL's EmitSync, on maps that are already made.
// Weir's time includes writing each result as JSON, where StreamSQL returns a map.
func BenchmarkMaps(b *testing.B) {
	var rows []map[string]any
	for _, text := range readings(devices, devices) {
		var row map[string]any
		require.NoError(b, json.Unmarshal(text, &row))
		rows = append(rows, row)
	}
	rows = slices.Repeat(rows, 20) // few enough to stay in the processor's cache, as a map that was just made is
	for _, c := range append([]contest{{name: "filter-that-passes-all", sql: "SELECT deviceId, temperature FROM stream WHERE temperature > 10"}}, contests[:3]...) {
		b.Run(c.name, func(b *testing.B) {
			useOneCore(b)
			var ours, theirs []float64
			for b.Loop() {
				results := 0
				runner, err := engine.Run(c.sql, func(engine.Result) { results++ })
				require.NoError(b, err)
				ours = append(ours, timeEach(b, rows, runner.PushMap))
				runner.Close()

				stream := startStreamSQL(b, c.sql, nil).(*streamSQLPeer).stream
				theirs = append(theirs, timeEach(b, rows, func(row map[string]any) error {
					result, err := stream.EmitSync(row)
					if result != nil {
						results--
					}
					return err
				}))
				stream.Stop()
				require.Zero(b, results, "both give as many results")
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ours), "ns/row")
			b.ReportMetric(median(theirs)/median(ours), "times-StreamSQL")
		})
	}
}

func timeEach(b *testing.B, rows []map[string]any, push func(map[string]any) error) (nanos float64) {
	b.Helper()
	before := cpuTime(b)
	for _, row := range rows {
		if err := push(row); err != nil {
			b.Fatal(err)
		}
	}
	return float64(cpuTime(b)-before) / float64(len(rows))
}
