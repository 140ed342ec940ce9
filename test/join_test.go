package test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

const (
	acked   = "SELECT c.id AS id, a.code AS code FROM cmd c JOIN ack a WITHIN 10 SECONDS ON c.id = a.id"
	unacked = "SELECT c.id AS id FROM cmd c LEFT JOIN ack a WITHIN 10 SECONDS ON c.id = a.id WHERE a.id IS NULL"
)

// ids returns an array of rows whose ids count from 0.
func ids(n int) string {
	rows := make([]string, n)
	for id := range rows {
		rows[id] = fmt.Sprintf(`{"id":%d}`, id)
	}
	return "[" + strings.Join(rows, ",") + "]"
}

func TestAPairComesOutWhenItsSecondRowArrives(t *testing.T) {
	for _, nodeType := range []string{join, aggregator} {
		synctest.Test(t, func(t *testing.T) {
			h := start(t, []node{sqlNode(nodeType, acked)})
			h.sendAs("cmd", `{"id":1}`)
			h.sendAs("ack", `{"id":1,"code":200}`)
			synctest.Wait()
			assert.Equal(t, []string{`{"id":1}`, `{"id":1,"code":200}`}, h.data(types.Success))
			results := h.take(streamEvent)
			require.Len(t, results, 1)
			assert.NotEmpty(t, results[0].metadata["resultId"])
			assert.Equal(t, ending{"q", streamEvent, streamEvent, `[{"id":1,"code":200}]`,
				map[string]string{"queryType": "stream_join", "resultType": "join_matched", "resultId": results[0].metadata["resultId"]}}, results[0])
		})
	}
}

func TestAnUnmatchedRowComesOutOnTimeWithNoFurtherMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t, []node{sqlNode(join, unacked)})
		h.sendAs("cmd", `{"id":1}`, `{"id":2}`)
		h.sendAs("ack", `{"id":1}`)
		pass(10*time.Second - time.Millisecond)
		assert.Empty(t, h.take(streamEvent))
		pass(2 * time.Millisecond)
		assert.Equal(t, []string{`[{"id":2}]`}, h.data(streamEvent))
		pass(time.Hour)
		assert.Empty(t, h.take(streamEvent))
	})
}

func TestOnEventTimeAnAbsenceShowsThoughTheOtherStreamNeverSpeaks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t, []node{sqlNode(join, unacked+" WITH (TIMESTAMP='ts')")})
		h.sendAs("cmd", `{"id":1,"ts":"2000-01-01 00:00:00"}`)
		pass(19 * time.Second)
		assert.Empty(t, h.take(streamEvent))
		pass(2 * time.Second)
		assert.Equal(t, []string{`[{"id":1}]`}, h.data(streamEvent))
	})
}

func TestAJoinFeedsAWindow(t *testing.T) {
	const sql = "SELECT count(*) AS n FROM cmd c JOIN ack a WITHIN 10 SECONDS ON c.id = a.id GROUP BY TumblingWindow('1m')"
	for nodeType, want := range map[string]string{
		join:       `[{"n":2}]`,
		aggregator: `[{"n":2,"window_id":"946684800000000000_946684860000000000","timestamp":946684860000000000}]`,
	} {
		synctest.Test(t, func(t *testing.T) {
			h := start(t, []node{sqlNode(nodeType, sql)})
			h.sendAs("cmd", ids(3))
			h.sendAs("ack", ids(2))
			pass(2 * time.Minute)
			results := h.take(streamEvent)
			require.Len(t, results, 1)
			assert.Equal(t, []string{want, "stream_join", "window_triggered"},
				[]string{results[0].data, results[0].metadata["queryType"], results[0].metadata["resultType"]})
		})
	}
}

func TestAFlushEndsTheWaitForAPartner(t *testing.T) {
	h := start(t, []node{sqlNode(join, unacked, "flushOn", "end")})
	h.sendAs("cmd", `{"id":1}`)
	h.sendAs("end", "")
	results := h.take(streamEvent)
	require.Len(t, results, 1)
	assert.Equal(t, []string{`[{"id":1}]`, "true"}, []string{results[0].data, results[0].metadata["flushed"]})
}

func TestEvictionsAreLoggedSoonAndAreNeverAnAbsence(t *testing.T) {
	for _, limit := range []string{"joinMaxKeys", "joinMaxRows"} {
		synctest.Test(t, func(t *testing.T) {
			h := start(t, []node{sqlNode(join, unacked, limit, 2)})
			h.sendAs("cmd", ids(5))
			pass(time.Second)
			assert.Regexp(t, `rows evicted from the left side of .* \(stage 1\): 3 more, 3 in all`, h.log())
			assert.Len(t, column(t, "id", h.data(types.Failure)), 3)

			h.sendAs("cmd", `{"id":5}`)
			pass(5 * time.Second)
			assert.NotRegexp(t, "evicted from.*4 in all", h.log())
			pass(10 * time.Second)
			assert.Regexp(t, "evicted from.*1 more, 4 in all", h.log())
			assert.NotContains(t, h.log(), "right side")
			assert.Equal(t, []any{4.0, 5.0}, column(t, "id", h.data(streamEvent)))
		})
	}
}

func TestEvictedRowsShareMessages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := sinkNode(t, func(ctx types.RuleContext, msg types.RuleMsg) {
			<-time.After(time.Millisecond)
			ctx.TellNext(msg, "stored")
		})
		h := start(t, []node{sqlNode(join, unacked, "joinMaxRows", 1), slow}, "q Failure sink")
		h.sendAs("cmd", ids(5001))
		weir.Flush(h)
		var counts []string
		for _, failure := range h.take("stored") {
			counts = append(counts, failure.metadata["reason"]+" "+failure.metadata["rejectedCount"])
		}
		assert.Equal(t, []string{"state_full 5000"}, counts)
	})
}
