package test

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

func TestABatchIsTheRowsOfOneMessage(t *testing.T) {
	const (
		totals = "SELECT id, sum(v) AS v FROM flow GROUP BY id HAVING sum(v) > 0 ORDER BY v DESC"
		count  = "SELECT count(*) AS n FROM flow"
	)
	for _, c := range []struct{ sql, input, relation, output string }{
		{totals, `[{"id":"a","v":1},{"id":"b","v":5},{"id":"a","v":2}]`, types.Success, `[{"id":"b","v":5},{"id":"a","v":3}]`},
		{totals, `{"id":"a","v":1}`, types.Success, `[{"id":"a","v":1}]`},
		{totals, `[{"id":"a","v":0}]`, types.False, `[{"id":"a","v":0}]`},
		{totals, `[]`, types.False, `[]`},
		{"SELECT DISTINCT id FROM flow LIMIT 2", `[{"id":1},{"id":1},{"id":2},{"id":3}]`, types.Success, `[{"id":1},{"id":2}]`},
		{count, `[]`, types.Success, `[{"n":0}]`},
		{count, ids(10_000), types.Success, `[{"n":10000}]`},
		{count, `[1,2]`, types.Failure, `[1,2]`},
		{count, `{"v":`, types.Failure, `{"v":`},
	} {
		h := start(t, []node{sqlNode(transform, c.sql, "mode", "batch")})
		h.send(c.input, c.input, c.input)
		assert.Equal(t, []string{c.output, c.output, c.output}, h.data(c.relation), "%.60s", c.input)
	}
}

func TestABatchGoesOnWithoutItsRejectedRows(t *testing.T) {
	h := start(t, []node{sqlNode(transform, "SELECT sum(v) AS v FROM flow WHERE v > 1", "mode", "batch")})
	h.send(`[{"v":1},7,{"v":2},{"v":3}]`)
	weir.Flush(h)
	assert.Equal(t, []ending{{"q", types.Success, "reading", `[{"v":5}]`, map[string]string{
		"topic": "t", "match": "true", "originalCount": "4", "transformedCount": "1", "failedCount": "2", "rejectedCount": "1",
	}}}, h.take(types.Success))
	assert.Equal(t, []string{"[7]"}, h.data(types.Failure))
}

func TestABatchWithoutRoomFailsWholeAndLeavesNothingBehind(t *testing.T) {
	for _, sql := range []string{"SELECT l.id FROM flow l JOIN flow r ON l.id = r.id", "SELECT id FROM flow GROUP BY id", "SELECT DISTINCT id FROM flow"} {
		h := start(t, []node{sqlNode(transform, sql, "mode", "batch", "maxKeys", 4)})
		h.send(ids(5), `{"id":1}`)
		weir.Flush(h)
		failures := h.take(types.Failure)
		require.Len(t, failures, 1, sql)
		assert.Equal(t, []string{ids(5), "state_full"}, []string{failures[0].data, failures[0].metadata["reason"]}, sql)
		assert.Equal(t, []string{`[{"id":1}]`}, h.data(types.Success), sql)
	}
}

func TestABatchWhoseOnlyResultFailsIsNotFiltered(t *testing.T) {
	h := start(t, []node{sqlNode(transform, "SELECT CAST(max(v) AS INT) AS v FROM flow", "mode", "batch")})
	h.send(`{"v":"x"}`, `{"v":"7"}`)
	weir.Flush(h)
	assert.Equal(t, []string{`[{"v":7}]`}, h.data(types.Success))
	assert.Empty(t, h.take(types.False))
	assert.Contains(t, h.data(types.Failure), `{"v":"x"}`)
}

func TestEachBatchReadsTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t, []node{sqlNode(transform, "SELECT year(now()) AS y FROM flow", "mode", "batch")})
		h.send("{}")
		pass(400 * 24 * time.Hour)
		h.send("{}")
		assert.Equal(t, []string{`[{"y":2000}]`, `[{"y":2001}]`}, h.data(types.Success))
	})
}

func TestBatchesRunAtOnceAndApart(t *testing.T) {
	const messages = 8
	var inside, senders sync.WaitGroup
	inside.Add(messages)
	require.NoError(t, weir.RegisterTableSource("meeting", lookup(func(key any) (map[string]any, bool) {
		if fmt.Sprint(key) == "[0]" { // no message passes its first row until all have reached theirs
			inside.Done()
			inside.Wait()
		}
		return map[string]any{"site": "north"}, true
	})))
	h := start(t, []node{sqlNode(transform, "SELECT count(m.site) AS n FROM flow f JOIN m ON f.id = m.id",
		"mode", "batch", "tables", []keys{{"name": "m", "source": "meeting"}})})
	var want []any
	for rows := 1; rows <= messages; rows++ {
		senders.Go(func() { h.send(ids(rows)) })
		want = append(want, float64(rows))
	}
	senders.Wait()
	assert.ElementsMatch(t, want, column(t, "n", h.data(types.Success)))
}
