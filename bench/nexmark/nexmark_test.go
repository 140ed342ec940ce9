package nexmark

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

func TestQueriesAgreeWithPlainGo(t *testing.T) {
	// Slow enough that the joins' bounds and the sessions' gaps matter, and no two events share a time.
	m := generate(1, 5000, 20*time.Millisecond)
	for _, q := range queries {
		t.Run(q.name, func(t *testing.T) {
			var want, got []string
			q.expected(m, func(columns ...any) { want = append(want, encode(t, columns)) })
			require.NotEmpty(t, want)

			query := compile(t, q.name)
			run(t, query, eventsOf(query, m), func(result engine.Result) {
				var fields map[string]json.RawMessage
				require.NoError(t, result.Decode(&fields))
				var columns []any
				for _, name := range query.Columns() {
					columns = append(columns, fields[name])
				}
				got = append(got, encode(t, columns))
			})
			slices.Sort(want)
			slices.Sort(got)
			require.Equal(t, want, got)
		})
	}
}

func BenchmarkNexmark(b *testing.B) {
	m := generate(1, 500_000, 100*time.Microsecond)
	for _, q := range queries {
		b.Run(q.name, func(b *testing.B) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
			query := compile(b, q.name)
			events := eventsOf(query, m)
			var stats engine.Stats
			for b.Loop() {
				stats = run(b, query, events, func(engine.Result) {})
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(len(events)), "ns/event")
			b.ReportMetric(float64(len(events)), "events")
			b.ReportMetric(float64(stats.Out), "results")
		})
	}
}

func compile(tb testing.TB, name string) *engine.Query {
	tb.Helper()
	sql, err := os.ReadFile(filepath.Join("testdata", name+".sql"))
	require.NoError(tb, err)
	side := engine.NewTable("side")
	query, err := engine.Compile(string(sql), engine.WithTable(side))
	require.NoError(tb, err)
	if len(query.Tables()) > 0 {
		rows := make([]engine.Row, sideRows)
		for key := range rows {
			rows[key].Map = map[string]any{"key": key, "value": sideValue(int64(key))}
		}
		require.NoError(tb, side.Replace(slices.Values(rows)))
	}
	return query
}

// eventsOf leaves out the streams that the query does not read, as a chain's routing would.
func eventsOf(query *engine.Query, m *market) []event {
	streams := query.Streams()
	return slices.DeleteFunc(slices.Clone(m.events), func(e event) bool { return !slices.Contains(streams, e.row.Stream) })
}

// run pushes the events one at a time, each at its own time by the clock, and flushes.
func run(tb testing.TB, query *engine.Query, events []event, onResult func(engine.Result)) engine.Stats {
	tb.Helper()
	reject := func(rejection engine.Rejection) { require.NoError(tb, rejection) }
	pipeline := query.Start(engine.Sink{Result: onResult, Reject: reject}, engine.Limits{})
	var rows [1]engine.Row
	for _, e := range events {
		rows[0] = e.row
		pipeline.Push(engine.Batch{Now: e.at, Rows: rows[:]})
	}
	pipeline.Flush(events[len(events)-1].at)
	stats := pipeline.Stats()
	require.Zero(tb, stats.Invalid)
	return stats
}

func encode(t *testing.T, columns []any) string {
	t.Helper()
	text, err := json.Marshal(columns)
	require.NoError(t, err)
	return string(text)
}
