package test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/engine"
)

const latestState = "SELECT machine, last_value(state) AS state FROM stream GROUP BY machine EMIT CHANGES"

func rowsOf(t *testing.T, h *host, nodeID string, key map[string]any) (rows []string) {
	t.Helper()
	page, err := weir.Rows(h, nodeID, engine.RowsRequest{Key: key})
	require.NoError(t, err)
	require.Empty(t, page.Next)
	for _, row := range page.Rows {
		rows = append(rows, string(row))
	}
	return rows
}

func TestALiveTableOutlivesACrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		h := start(t, []node{keeping(aggregator, latestState, dir)})
		h.send(`{"machine":1,"state":"run"}`, `{"machine":2,"state":"run"}`)
		synctest.Wait()
		results := h.take(streamEvent)
		require.Len(t, results, 2)
		assert.JSONEq(t, `[{"machine":1,"state":"run","_op":"upsert"}]`, results[0].data)
		assert.Equal(t, "table_changed", results[0].metadata["resultType"])
		pass(time.Second)

		h = start(t, []node{keeping(aggregator, latestState, crashed(t, dir))})
		assert.Equal(t, []string{`{"machine":2,"state":"run"}`}, rowsOf(t, h, "q", map[string]any{"machine": 2}))
		h.send(`{"machine":1,"state":"run"}`, `{"machine":2,"state":"stop"}`)
		synctest.Wait()
		assert.Equal(t, []string{`[{"machine":2,"state":"stop","_op":"upsert"}]`}, h.data(streamEvent))
		assert.Empty(t, h.log())
	})
}

func TestANodeShowsItsOpenWindows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t, []node{sqlNode(transform, "SELECT * FROM stream").named("rows"), sqlNode(aggregator, hourly)}, "rows Success q")
		h.send("{}", "{}")
		synctest.Wait()
		assert.Equal(t, []any{2.0}, column(t, "n", []string{"[" + rowsOf(t, h, "q", nil)[0] + "]"}))
		_, err := weir.Rows(h, "rows", engine.RowsRequest{})
		require.ErrorIs(t, err, engine.ErrNoRows)
		_, err = weir.Rows(h, "none", engine.RowsRequest{})
		require.ErrorContains(t, err, `no SQL node "none"`)
		pass(time.Hour)
		assert.Equal(t, []any{2.0}, column(t, "n", h.data(streamEvent)))
		assert.Empty(t, rowsOf(t, h, "q", nil))
	})
}

func TestOnlyTheAggregatorWaitsForRowsOutOfOrder(t *testing.T) {
	const sql = "SELECT ts, lag(ts) OVER (ORDER BY ts) AS before FROM stream WITH (TIMESTAMP='ts', MAXOUTOFORDERNESS='1s')"
	rows := []string{`{"ts":2000}`, `{"ts":1500}`, `{"ts":9000}`}
	synctest.Test(t, func(t *testing.T) {
		h := start(t, []node{sqlNode(aggregator, sql)})
		h.send(rows...)
		synctest.Wait()
		assert.Equal(t, []any{nil, 1500.0}, column(t, "before", h.data(streamEvent)))
	})
	synctest.Test(t, func(t *testing.T) {
		h := start(t, []node{sqlNode(transform, sql)})
		h.send(rows...)
		assert.Equal(t, []string{`{"ts":2000,"before":null}`, `{"ts":9000,"before":2000}`}, h.data(types.Success))
		assert.Contains(t, h.log(), "take rows as they arrive")
	})
}
