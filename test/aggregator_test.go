package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

// Inside synctest.Test the clock is virtual, and starts at 2000-01-01.

const (
	streamEvent = "stream_event"
	hourly      = "SELECT count(*) AS n FROM stream GROUP BY TumblingWindow('1h')"
)

// column returns one column of every row in the result messages.
func column(t *testing.T, name string, payloads []string) (values []any) {
	t.Helper()
	for _, payload := range payloads {
		var rows []map[string]any
		require.NoError(t, json.Unmarshal([]byte(payload), &rows))
		for _, row := range rows {
			values = append(values, row[name])
		}
	}
	return values
}

func pass(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

func TestTheClockFiresResults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t, []node{sqlNode(aggregator, "SELECT avg(t) AS t FROM stream GROUP BY id, TumblingWindow('10s')")})
		inputs := []string{`{"id":"a","t":1}`, `[{"id":"b","t":5},{"id":"a","t":2}]`}
		h.send(inputs...)
		assert.Equal(t, inputs, h.data(types.Success))
		pass(10*time.Second - 1)
		assert.Empty(t, h.take(streamEvent))
		pass(1)

		results := h.take(streamEvent)
		require.Len(t, results, 1)
		const bounds = `"window_id":"946684800000000000_946684810000000000","timestamp":946684810000000000`
		assert.NotEmpty(t, results[0].metadata["resultId"])
		assert.Equal(t, ending{"q", streamEvent, streamEvent, `[{"t":1.5,"id":"a",` + bounds + `},{"t":5,"id":"b",` + bounds + `}]`,
			map[string]string{"queryType": "aggregation", "resultType": "window_triggered", "resultId": results[0].metadata["resultId"]}}, results[0])
		assert.Contains(t, h.debug, "OUT q stream_event")
	})
}

func TestAResultSaysWhatKindOfQueryGaveIt(t *testing.T) {
	const (
		rising = " MATCH_RECOGNIZE (ORDER BY ts MEASURES b.v AS v PATTERN (a b) DEFINE b AS v > a.v)"
		pairs  = "(SELECT c.v AS v, c.ts AS ts FROM cmd c JOIN ack a WITHIN 1 HOURS ON c.id = a.id)"
		ts     = " WITH (TIMESTAMP='ts')"
	)
	for sql, want := range map[string]map[string]string{
		"SELECT * FROM s" + rising + ts: {"queryType": "cep", "resultType": "pattern_matched"},
		"SELECT * FROM s MATCH_RECOGNIZE (ORDER BY ts MEASURES last(b.v) AS v PATTERN (a b+) DEFINE b AS v >= a.v)" + ts: {
			"queryType": "cep", "resultType": "pattern_matched", "flushed": "true",
		},
		"SELECT max(v) AS v FROM s" + rising + " GROUP BY TumblingWindow('1h')" + ts: {"queryType": "cep", "resultType": "window_triggered", "flushed": "true"},
		"SELECT * FROM " + pairs + rising + ts:                                       {"queryType": "stream_join", "resultType": "pattern_matched", "flushed": "true"},
	} {
		h := start(t, []node{sqlNode(aggregator, sql)})
		for id, stream := range []string{"cmd", "cmd", "ack", "ack"} {
			h.sendAs(stream, fmt.Sprintf(`{"id":%d,"ts":%d,"v":%d}`, id%2, id*1000, min(id, 1)))
		}
		h.sendAs("cmd", `{"id":7,"ts":9000,"v":1}`)
		h.sendAs("ack", `{"id":8,"ts":9000,"v":1}`)
		weir.Flush(h)
		results := h.take(streamEvent)
		require.Len(t, results, 1, sql)
		assert.Equal(t, []any{1.0}, column(t, "v", []string{results[0].data}), sql)
		assert.NotEmpty(t, results[0].metadata["resultId"])
		delete(results[0].metadata, "resultId")
		assert.Equal(t, want, results[0].metadata, sql)
	}
}

func TestRejectedRowsLeaveByFailureAndAreLogged(t *testing.T) {
	h := start(t, []node{sqlNode(aggregator, hourly+" WITH (TIMESTAMP='ts')", "maxKeys", 1)})
	h.send(`{"ts":"2024-01-01 10:00:01"}`, `{"ts":`, `{}`, `{"ts":"2024-01-01 09:59"}`, `{"ts":"2200-01-01"}`, `[{"ts":"2024-01-01 10:01"},{"ts":0}]`)
	weir.Flush(h)
	var reasons []string
	for _, failure := range h.take(types.Failure) {
		reasons = append(reasons, failure.metadata["reason"]+" "+failure.data)
	}
	assert.Equal(t, []string{`malformed {"ts":`, `no_timestamp {}`, `late {"ts":"2024-01-01 09:59"}`, `future {"ts":"2200-01-01"}`, `late [{"ts":0}]`}, reasons)
	assert.Equal(t, "1", h.take(types.Success)[1].metadata["rejectedCount"])
	assert.Equal(t, []any{2.0}, column(t, "n", h.data(streamEvent)))
	assert.Contains(t, h.log(), "x/streamAggregator test/q: rows rejected as future")
}

func TestTheLogIsThrottledAndLosesNoCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t, []node{sqlNode(aggregator, hourly)})
		for range 15 {
			h.send("x", "x")
			pass(time.Second)
		}
		h.stop()
		require.Len(t, h.logs, 3)
		assert.Contains(t, h.logs[1], "19 more, 20 in all")
		assert.Contains(t, h.logs[2], "10 more, 30 in all")
	})
}

func TestLimitsRejectRows(t *testing.T) {
	for key, limit := range map[string]any{"maxKeys": "1", "maxStateBytes": 130} {
		h := start(t, []node{sqlNode(aggregator, hourly+", id", key, limit)})
		h.send(`{"id":1}`, `{"id":2}`, `{"id":1}`)
		failures := h.take(types.Failure)
		require.Len(t, failures, 1)
		assert.Equal(t, "state_full", failures[0].metadata["reason"])
		assert.Contains(t, failures[0].metadata["errorMsg"], key)
	}
}

func TestAResultThatFailsLeavesByFailure(t *testing.T) {
	h := start(t, []node{sqlNode(aggregator, "SELECT sqrt(sum(v)) AS r FROM s GROUP BY id, CountingWindow(1) WITH (TIMESTAMP='v')")})
	h.send(`{"id":"a","v":-1}`)
	weir.Flush(h)
	assert.Len(t, h.take(types.Success), 1, "the row was taken")
	failures := h.take(types.Failure)
	require.Len(t, failures, 1)
	assert.Equal(t, `[{"window_start()":-1000000,"window_end()":-1000000,"id":"a"}]`, failures[0].data)
	assert.Equal(t, "function", failures[0].metadata["reason"])
}

func TestAFlushMessageCompletesOnceTheResultsAreDelivered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := sinkNode(t, func(ctx types.RuleContext, msg types.RuleMsg) {
			<-time.After(time.Second)
			ctx.TellNext(msg, "stored")
		})
		h := start(t, []node{
			sqlNode(transform, "SELECT * FROM s", "flushOn", "end").named("first"), sqlNode(aggregator, hourly, "flushOn", "end"), slow,
		}, "first Success q", "q stream_event sink")
		ids := map[string]bool{}
		for rows := 1; rows <= 2; rows++ {
			h.send(strings.Fields(strings.Repeat("{} ", rows))...)
			h.sendAs("end", "not JSON")
			results := h.take("stored")
			require.Len(t, results, 1)
			assert.Equal(t, []any{float64(rows)}, column(t, "n", []string{results[0].data}))
			assert.Equal(t, "true", results[0].metadata["flushed"])
			ids[results[0].metadata["resultId"]] = true
		}
		assert.Len(t, ids, 2)
		assert.Equal(t, []string{"{}", "not JSON", "{}", "{}", "not JSON"}, h.data(types.Success))
	})
}

func TestResultsAreSplitAtTenThousandRows(t *testing.T) {
	h := start(t, []node{sqlNode(aggregator, hourly+", id WITH (TIMESTAMP='id')")})
	var rows []string
	for id := range 25_000 {
		rows = append(rows, fmt.Sprintf(`{"id":%d}`, id))
	}
	h.send("[" + strings.Join(rows, ",") + "]")
	weir.Flush(h)
	var firsts []any
	for _, payload := range h.data(streamEvent) {
		ids := column(t, "id", []string{payload})
		firsts = append(firsts, ids[0], len(ids))
	}
	assert.Equal(t, []any{0.0, 10_000, 10_000.0, 10_000, 20_000.0, 5000}, firsts)
}

func TestASlowSinkGetsEveryResultInOrderAndSlowsTheInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var delivered atomic.Int64
		slow := sinkNode(t, func(ctx types.RuleContext, msg types.RuleMsg) {
			<-time.After(time.Duration(len(msg.GetData())%7) * time.Second)
			delivered.Add(1)
			ctx.TellNext(msg, "stored")
		})
		h := start(t, []node{sqlNode(aggregator, "SELECT max(i) AS i FROM s GROUP BY CountingWindow(1)", "queueSize", 5), slow}, "q stream_event sink")
		var want []any
		for i := range 200 {
			h.send(fmt.Sprintf(`{"i":%d}`, i))
			want = append(want, float64(i))
			require.LessOrEqual(t, int64(i+1)-delivered.Load(), int64(5))
		}
		weir.Flush(h)
		assert.Equal(t, want, column(t, "i", h.data("stored")))
	})
}

func TestStopFlushesUpstreamFirst(t *testing.T) {
	for range 20 { // RuleGo destroys nodes in a random order
		synctest.Test(t, func(t *testing.T) {
			h := start(t, []node{
				sqlNode(aggregator, "SELECT count(*) AS n FROM s GROUP BY id, SessionWindow('1h')"),
				sqlNode(aggregator, "SELECT sum(n) AS n FROM s GROUP BY SessionWindow('1h')").named("last"),
				sqlNode(transform, "SELECT n * 10 AS n FROM s").named("middle"),
			}, "q stream_event middle", "middle Success last")
			h.send(`{"id":1}`, `{"id":2}`, `{"id":1}`)
			h.stop()
			require.Equal(t, []any{30.0}, column(t, "n", h.data(streamEvent)))
		})
	}
}

func TestReloadingFlushesOnlyWhatIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes := []node{sqlNode(aggregator, hourly), sqlNode(aggregator, hourly).named("other")}
		h := start(t, nodes, "q Success other")
		flushed := func() (ids []string) {
			for _, result := range h.take(streamEvent) {
				ids = append(ids, result.node)
			}
			return ids
		}
		h.send("{}")
		require.Error(t, h.ReloadSelf(dsl(t, []node{nodes[0], sqlNode(aggregator, "SELCT").named("other")})))
		assert.Empty(t, flushed())

		changed, err := json.Marshal(sqlNode(aggregator, hourly+", id"))
		require.NoError(t, err)
		require.NoError(t, h.ReloadChild("q", changed))
		assert.Equal(t, []string{"q"}, flushed())

		h.send("{}")
		require.NoError(t, h.ReloadSelf(dsl(t, nodes[:1])))
		assert.Equal(t, []string{"q", "other"}, flushed())

		h.send("{}")
		pass(time.Hour)
		assert.Equal(t, []string{"q"}, flushed())
	})
}

func TestABrokenSinkIsLoggedAndDoesNotHangStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen atomic.Int64
		broken := sinkNode(t, func(ctx types.RuleContext, msg types.RuleMsg) {
			switch seen.Add(1) {
			case 1:
				panic("boom")
			case 2:
				ctx.TellFailure(msg, errors.New("the disk is full"))
			default: // never answers
			}
		})
		h := start(t, []node{sqlNode(aggregator, "SELECT count(*) FROM s GROUP BY CountingWindow(1)"), broken}, "q stream_event sink")
		h.send(strings.Fields(strings.Repeat("{} ", 50))...)
		before := time.Now()
		h.stop()
		synctest.Wait()
		assert.Less(t, time.Since(before), 6*time.Second)
		assert.EqualValues(t, 3, seen.Load(), "the first result is sent again, and the others wait behind it")
		assert.Contains(t, h.log(), "the latest: the disk is full")
		assert.Contains(t, h.log(), "abandoned 50 rows")
	})
}

func TestWhatNeverBecameAResultIsLogged(t *testing.T) {
	h := start(t, []node{sqlNode(aggregator, "SELECT sum(v) FROM s GROUP BY CountingWindow(5)")})
	h.send(`{"v":1}`, `{"v":"n/a"}`)
	h.stop()
	assert.Contains(t, h.log(), "2 rows were in counting or global windows that never fired")
	assert.Contains(t, h.log(), "1 values were of the wrong type")
}
