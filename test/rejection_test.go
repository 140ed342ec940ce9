package test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

func TestAHeldBackCountIsLoggedWhenTheIntervalEndsAndAtAFlush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t, []node{sqlNode(aggregator, hourly, "flushOn", "end")})
		h.send("x", "x", "x")
		pass(10*time.Second - 1)
		assert.NotContains(t, h.log(), "3 in all")
		pass(1)
		assert.Contains(t, h.log(), "2 more, 3 in all")
		h.send("x")
		weir.Flush(h)
		assert.Contains(t, h.log(), "1 more, 4 in all")
		h.send("x")
		h.sendAs("end", "")
		assert.Contains(t, h.log(), "1 more, 5 in all")
		pass(time.Hour)
		assert.Len(t, h.logs, 4)
	})
}

func TestEvictionsAreLoggedAtAFlush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t, []node{sqlNode(join, unacked, "joinMaxRows", 2)})
		h.sendAs("cmd", ids(5))
		weir.Flush(h)
		assert.Regexp(t, "evicted from.*3 more, 3 in all", h.log())
	})
}

func TestAFailureGivesEveryReason(t *testing.T) {
	const notAnObject = "1 rejected as malformed: a row must be a JSON object, not a number"
	for _, c := range []struct {
		node        node
		input, want string
	}{
		{sqlNode(transform, hot), `[{"t":"x"},7,{"t":"y"}]`, `2 rejected as function: cannot cast "x" to INT; ` + notAnObject},
		{sqlNode(transform, hot), `[{"t":"x"},{"t":"y"}]`, `cannot cast "x" to INT`},
		{sqlNode(transform, "SELECT CAST(max(t) AS INT) FROM s", "mode", "batch"), `[{"t":"x"},7]`, `cannot cast "x" to INT; ` + notAnObject},
	} {
		h := start(t, []node{c.node})
		h.send(c.input)
		got := map[string]string{}
		for _, failure := range h.take(types.Failure) {
			got[failure.data] = failure.metadata["reason"] + ": " + failure.metadata["errorMsg"]
		}
		assert.Equal(t, "function: "+c.want, got[c.input])
	}
}

func TestAnAnswerCarriesOnlyTheNodesOwnMetadata(t *testing.T) {
	type metadata = map[string]string
	stale := metadata{"reason": "late", "rejectedCount": "9", "match": "true", "originalCount": "9", "transformedCount": "9", "failedCount": "9"}
	for _, c := range []struct {
		node            node
		input, relation string
		want            metadata
	}{
		{sqlNode(transform, hot), `{"t":1}`, types.Success, metadata{"match": "true"}},
		{sqlNode(transform, hot), `[{"t":0}]`, types.False, metadata{"match": "false", "originalCount": "1", "transformedCount": "0", "failedCount": "1"}},
		{sqlNode(transform, hot), `{"t":"x"}`, types.Failure, metadata{"match": "false", "reason": "function", "errorMsg": `cannot cast "x" to INT`}},
		{sqlNode(transform, hot), `[{"t":1},{"t":"x"}]`, types.Failure, metadata{"rejectedCount": "1", "reason": "function", "errorMsg": `cannot cast "x" to INT`}},
		{sqlNode(transform, hot, "flushOn", "reading"), ``, types.Success, metadata{}},
		{sqlNode(aggregator, hourly), `[{}]`, types.Success, metadata{"match": "true", "originalCount": "9", "transformedCount": "9", "failedCount": "9"}},
	} {
		h := start(t, []node{c.node})
		h.OnMsgAndWait(types.NewMsg(0, "reading", types.JSON, types.BuildMetadata(stale), c.input))
		weir.Flush(h)
		answers := h.take(c.relation)
		require.Len(t, answers, 1, c.input)
		assert.Equal(t, c.want, answers[0].metadata, c.input)
	}
}
