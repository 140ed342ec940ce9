package nexmark

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rulego/streamsql/functions"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

func TestQueriesAgreeWithPlainGo(t *testing.T) {
	// stages are one market at several points, the last of which is its end.
	var stages []*market
	for _, events := range []int{60, 333, 1010, 2222, 3579, 5000, edgeCases.events} {
		shortened := edgeCases
		shortened.events = events
		stages = append(stages, shortened.generate())
	}
	whole := stages[len(stages)-1]
	for _, q := range queries {
		t.Run(q.name, func(t *testing.T) {
			expected := func(m *market) (rows []string) {
				q.expected(m, func(columns ...any) { rows = append(rows, encode(t, columns)) })
				slices.Sort(rows)
				return rows
			}
			query := compile(t, q.name)
			got := newResults(t, query)
			pipeline := start(t, query, got.apply)
			pushed := 0
			for _, m := range stages {
				push(pipeline, eventsOf(query, m.events[pushed:]))
				pushed = len(m.events)
				if query.Kind() == engine.KindLive {
					require.Equal(t, expected(m), got.sorted(), "after %d events", pushed)
				}
			}
			finish(t, pipeline, whole)
			require.NotEmpty(t, got.sorted())
			require.Equal(t, expected(whole), got.sorted())
		})
	}
}

// registerCountLetter adds the user's function that q14 calls.
var registerCountLetter = sync.OnceValue(func() error {
	return functions.RegisterCustomFunction("count_letter", functions.TypeString, "nexmark", "How often a text has a letter", 2, 2,
		func(_ *functions.FunctionContext, args []any) (any, error) {
			return strings.Count(args[0].(string), args[1].(string)), nil
		})
})

func compile(tb testing.TB, name string) *engine.Query {
	tb.Helper()
	require.NoError(tb, registerCountLetter())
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
func eventsOf(query *engine.Query, events []event) []event {
	streams := query.Streams()
	return slices.DeleteFunc(slices.Clone(events), func(e event) bool { return !slices.Contains(streams, e.row.Stream) })
}

func start(tb testing.TB, query *engine.Query, onResult func(engine.Result)) *engine.Pipeline {
	tb.Helper()
	reject := func(rejection engine.Rejection) { require.NoError(tb, rejection) }
	return query.Start(engine.Sink{Result: onResult, Reject: reject}, engine.Limits{})
}

// push gives the events one at a time, each at its own time by the clock.
func push(pipeline *engine.Pipeline, events []event) {
	var rows [1]engine.Row
	for _, e := range events {
		rows[0] = e.row
		pipeline.Push(engine.Batch{Now: e.at, Rows: rows[:]})
	}
}

// finish closes the windows that are open at the end of a market.
func finish(tb testing.TB, pipeline *engine.Pipeline, m *market) engine.Stats {
	tb.Helper()
	pipeline.Flush(m.events[len(m.events)-1].at)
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
