package engine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

func TestARowThatStaysIsInJustOnePage(t *testing.T) {
	const stay = 5000
	for _, sql := range []string{
		"SELECT k, last_value(v) AS v FROM s GROUP BY k HAVING v > 0 EMIT CHANGES",
		"SELECT k, last_value(v) AS v FROM s GROUP BY k, TumblingWindow('1h') HAVING v > 0",
	} {
		d := newDriver(t, sql, engine.Limits{}, straight)
		for k := range stay {
			d.push(fmt.Sprintf(`{"k":%d,"v":1}`, k), fmt.Sprintf(`{"k":"other %d","v":2}`, k))
		}
		seen, others := map[string]int{}, 0
		for request := (engine.RowsRequest{Limit: 700}); ; {
			page, err := request.Fill(d.pipeline.Rows)
			require.NoError(t, err)
			require.Less(t, len(page.Rows), request.Limit+16)
			for _, row := range page.Rows {
				seen[string(row)]++
			}
			if page.Next == "" {
				break
			}
			request.After = page.Next
			for range 300 { // between two pages, rows leave and others come
				d.push(fmt.Sprintf(`{"k":"other %d","v":0}`, others), fmt.Sprintf(`{"k":"new %d","v":2}`, others))
				others++
			}
		}
		for k := range stay {
			require.Equal(t, 1, seen[fmt.Sprintf(`{"k":%d,"v":1}`, k)], "%d in %s", k, sql)
		}
	}
}

func TestRowsAreFoundByKey(t *testing.T) {
	d := newDriver(t, "SELECT site, k, count(*) AS n FROM s GROUP BY site, k EMIT CHANGES", engine.Limits{}, straight)
	for k := range 5000 {
		d.push(fmt.Sprintf(`{"site":"s%d","k":%d}`, k/2, k))
	}
	d.push(`{"k":1}`)
	byKey := func(key map[string]any) []string { return currentRows(t, d.pipeline, engine.RowsRequest{Key: key}) }
	assert.Equal(t, []string{`{"site":"s2499","k":4999,"n":1}`}, byKey(map[string]any{"site": "s2499", "k": 4999.0}))
	assert.Equal(t, []string{`{"site":"s1","k":2,"n":1}`, `{"site":"s1","k":3,"n":1}`}, byKey(map[string]any{"site": "s1"}))
	assert.Equal(t, []string{`{"site":null,"k":1,"n":1}`}, byKey(map[string]any{"site": nil}))
	assert.Empty(t, byKey(map[string]any{"site": "none"}))
	_, err := d.pipeline.Rows(engine.RowsRequest{After: "x"})
	require.ErrorContains(t, err, "is not the place of a page")
}

func TestOpenWindowsShowWhatAFlushWouldGiveAndChangeNothing(t *testing.T) {
	const aggregates = "SELECT d, window_start() AS a, count(*) AS n, median(v) AS m, collect(v) AS c FROM s GROUP BY d, "
	for _, sql := range []string{
		aggregates + "TumblingWindow('10s') WITH (TIMESTAMP='ts', MAXOUTOFORDERNESS='20s')",
		aggregates + "SlidingWindow('6s', '2s') HAVING n > 1 WITH (TIMESTAMP='ts')",
		aggregates + "SessionWindow('5s') WITH (TIMESTAMP='ts')",
		aggregates + "TumblingWindow('10s') WITH (TIMESTAMP='ts', WATERMARK='per_key')",
		aggregates + "TumblingWindow('10s') ORDER BY m DESC, d LIMIT 2 WITH (TIMESTAMP='ts')",
		"SELECT d, rank() OVER (ORDER BY sum(v)) AS r FROM s GROUP BY d, TumblingWindow('10s') WITH (TIMESTAMP='ts')",
		"SELECT d, window_end, sum(v) AS s FROM TABLE(CUMULATE(TABLE s, DESCRIPTOR(ts), INTERVAL '5' SECOND, INTERVAL '20' SECOND)) GROUP BY d, window_start, window_end",
	} {
		asked, undisturbed := newDriver(t, sql, engine.Limits{}, straight), newDriver(t, sql, engine.Limits{}, straight)
		var open []string
		for _, row := range fixtureRows() {
			asked.push(row)
			undisturbed.push(row)
			open = currentRows(t, asked.pipeline, engine.RowsRequest{Limit: 1})
		}
		require.Equal(t, undisturbed.pipeline.Stats(), asked.pipeline.Stats(), sql)
		require.Equal(t, undisturbed.takeEvents(), asked.takeEvents(), sql)
		asked.flush()
		undisturbed.flush()
		require.NotEmpty(t, open, sql)
		require.Equal(t, undisturbed.events, asked.events, sql)
		assert.Equal(t, sortedRows(t, asked.events), sortedRows(t, open), sql)
	}
}

func TestAnUnfinishedCountingWindowIsShown(t *testing.T) {
	d := newDriver(t, "SELECT count(*) AS n FROM s GROUP BY CountingWindow(5)", engine.Limits{}, straight)
	d.push(`{}`, `{}`)
	assert.Equal(t, []string{`{"n":2}`}, currentRows(t, d.pipeline, engine.RowsRequest{}))
}

func TestAQueryThatHoldsNoRowsSaysSo(t *testing.T) {
	for _, sql := range []string{"SELECT v FROM s", "SELECT v FROM s EMIT CHANGES", "SELECT lag(count(*)) FROM s GROUP BY TumblingWindow('1s')"} {
		_, err := newDriver(t, sql, engine.Limits{}, straight).pipeline.Rows(engine.RowsRequest{})
		require.ErrorIs(t, err, engine.ErrNoRows, sql)
	}
}

func TestTheTableIsCurrentWhileChangesWaitAndGoesByOrderBy(t *testing.T) {
	d := newDriver(t, "SELECT k FROM s GROUP BY k ORDER BY count(*) DESC WITH (EMITEVERY='1m') EMIT CHANGES", engine.Limits{}, straight)
	d.push(`{"k":1}`, `{"k":2}`, `{"k":2}`)
	d.advance(time.Second)
	require.Empty(t, d.events)
	var rows []string
	for row := range d.pipeline.Table() {
		rows = append(rows, row.String())
	}
	assert.Equal(t, []string{`{"k":2}`, `{"k":1}`}, rows)
}

func TestThePlanKnowsTheKey(t *testing.T) {
	const latest = "(SELECT site, k, max(v) AS v FROM s GROUP BY site, k)"
	for sql, want := range map[string][]string{
		"SELECT k AS device, count(*) FROM s GROUP BY k":                                                       {"device"},
		"SELECT count(*) FROM s":                                                                               {},
		"SELECT count(*) FROM s GROUP BY k":                                                                    nil,
		"SELECT * FROM " + latest + " WHERE v > 1":                                                             {"site", "k"},
		"SELECT site, v FROM " + latest:                                                                        nil,
		"SELECT DISTINCT site FROM " + latest:                                                                  {"site"},
		"SELECT * FROM s QUALIFY row_number() OVER (PARTITION BY k ORDER BY ts DESC) = 1":                      {"k"},
		"SELECT k, v FROM s QUALIFY rank() OVER (PARTITION BY k ORDER BY v DESC) = 1":                          nil,
		"SELECT k, row_number() OVER (PARTITION BY k ORDER BY v) AS rn FROM s QUALIFY rn <= 3":                 {"k", "rn"},
		"SELECT a.site, a.k, b.v FROM " + latest + " a JOIN " + latest + " b ON a.site = b.site AND a.k = b.k": {"site", "k"},
		"SELECT site, count(*) FROM s GROUP BY ROLLUP (site)":                                                  nil,
		"SELECT k, v FROM s WITH (CHANGELOG='k')":                                                              {"k"},
	} {
		key, hasKey := compile(t, sql+" EMIT CHANGES").Key()
		assert.Equal(t, want != nil, hasKey, sql)
		assert.True(t, slices.Equal(want, key), "%s has the key %q", sql, key)
	}
}
