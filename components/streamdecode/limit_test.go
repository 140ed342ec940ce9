package streamdecode_test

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
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/engine"
)

// A bubble also fails its test if a goroutine outlives it.

func TestOnlyTheLatestMessageOfAnIntervalIsDecoded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t, keys{"interval": "1s", "format": "delimited", "fields": []string{"v"}})
		h.send("1", "2,never read", "3")
		answers := h.take(types.False)
		require.Len(t, answers, 3)
		assert.Equal(t, "3", answers[2].data)
		pass(time.Second - 1)
		assert.Empty(t, h.take(types.Success))
		pass(1)
		got := h.only(t, types.Success)
		assert.Equal(t, `{"v":3}`, got.data)
		assert.Equal(t, "reading", got.Type)
		assert.Equal(t, map[string]string{"topic": "t"}, got.Metadata.Values())
		assert.NotEqual(t, answers[2].Id, got.Id)

		pass(time.Hour)
		assert.Empty(t, h.take(types.Success))
		h.send("4,corrupt")
		pass(time.Second)
		h.hasRejected(t, "4,corrupt", "malformed", "2 cells")
		assert.Equal(t, []metrics.Stage{
			{Name: "input", In: 4, Out: 4},
			{Name: "rate_limit", In: 4, Out: 2, Superseded: 2},
			{Name: "format", In: 2, Out: 1, Rejected: map[engine.Reason]int64{"malformed": 1}},
		}, h.stages(t))
	})
}

func TestTheLatestIsTheLastToEnterTheChain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := node{"first", "x/streamDecode", nil}
		h := startChain(t, []node{first, decoder(keys{"interval": "1s", "key": "${msg.id}"})}, "first Success d")
		var want []string
		for i := range 1000 {
			row := fmt.Sprintf(`{"id":%d,"v":%d}`, i/10, i)
			h.OnMsg(message("t", row))
			if i%10 == 9 {
				want = append(want, row)
			}
		}
		pass(time.Minute)
		assert.Equal(t, want, h.data(types.Success))
	})
}

func TestAKeptPayloadIsACopy(t *testing.T) {
	for _, key := range []string{"", "${msg.v}"} {
		h, buffer := start(t, keys{"interval": "1h", "key": key}), []byte(`{"v":1}`)
		h.OnMsgAndWait(types.NewMsgFromBytes(0, "udp", types.BINARY, nil, buffer))
		clear(buffer)
		weir.Flush(h)
		assert.Equal(t, []string{`{"v":1}`}, h.data(types.Success))
	}
}

func TestKeysFromMetadataAreBounded(t *testing.T) {
	for _, key := range []string{"topic", "${metadata.topic}", "${split(metadata.topic, '/')[0]}"} {
		h := start(t, keys{"interval": "1h", "key": key, "maxKeys": 2})
		for i, topic := range []string{"a", "b", "c", "a"} {
			h.OnMsgAndWait(message(topic, fmt.Sprintf(`{"v":%d}`, i)))
		}
		h.hasRejected(t, `{"v":2}`, "state_full", "maxKeys (2)")
		h.OnMsgAndWait(message("", `{}`))
		h.hasRejected(t, `{}`, "malformed", "${msg.device}")
		weir.Flush(h)
		assert.Equal(t, []string{`{"v":1}`, `{"v":3}`}, h.data(types.Success))
		h.OnMsgAndWait(message("c", `{}`))
		assert.Empty(t, h.take(types.Failure))
	}
}

func TestAnArrayIsKeptWholeOrNotAtAll(t *testing.T) {
	h := start(t, keys{"interval": "1h", "key": "${msg.of.id}", "maxStateBytes": 4000})
	h.send(`[{"of":{"id":9007199254740993},"v":1},{"of":{"id":9007199254740992},"v":2},{"of":{"id":9007199254740993},"v":3}]`)
	h.rejects(t, `[{"of":{"id":1}},{"of":{"id":2},"v":"`+strings.Repeat("x", 2000)+`"}]`, "state_full", "maxStateBytes (4000)")
	h.rejects(t, `[{"of":{"id":1}},7]`, "malformed", "not an object")
	h.rejects(t, `{"of":`, "malformed", "not JSON")
	h.send(`{"v":4}`, `{"of":null,"v":5}`)
	assert.Contains(t, h.log(), "rows with no key")
	weir.Flush(h)
	assert.Equal(t, []string{`{"of":{"id":9007199254740992},"v":2}`, `{"of":{"id":9007199254740993},"v":3}`, `{"of":null,"v":5}`}, h.data(types.Success))
}

func TestMergeField(t *testing.T) {
	h := start(t, keys{"interval": "1h", "mergeField": "id", "key": "topic", "schema": []keys{{"name": "humidity", "type": "float", "required": true}}})
	h.send(`{"id":1,"temperature":20,"stale":true}`, `{"id":2,"humidity":80}`)
	h.OnMsgAndWait(message("other", `{"id":1,"temperature":5}`))
	h.send(`{"id":1,"temperature":30}`)
	weir.Flush(h)
	assert.Equal(t, []string{`{"id":1,"humidity":80.0,"temperature":30}`}, h.data(types.Success))
	h.hasRejected(t, `{"id":1,"temperature":5}`, "schema", `"humidity" is missing`)
}

func TestRowsTooWideToMergeLeaveByFailure(t *testing.T) {
	h := start(t, keys{"interval": "1h", "mergeField": "id"})
	for id := range 2 {
		var row strings.Builder
		for i := range 50_000 {
			fmt.Fprintf(&row, `"%d.%d":0,`, id, i)
		}
		h.send(fmt.Sprintf(`{%s"id":%d}`, &row, id))
	}
	weir.Flush(h)
	failures := h.take(types.Failure)
	require.Len(t, failures, 2)
	assert.Equal(t, "too_large", failures[1].Metadata.GetValue("reason"))
}

func TestFlushOnPassesThroughAfterWhatWasKept(t *testing.T) {
	h := start(t, keys{"interval": "1h", "flushOn": "END"})
	h.send(`{"v":1}`)
	h.OnMsgAndWait(types.NewMsg(0, "END", types.TEXT, nil, "not JSON"))
	got := h.take(types.Success)
	require.Len(t, got, 2)
	assert.Equal(t, "true", got[0].Metadata.GetValue("flushed"))
	assert.Equal(t, "not JSON", got[1].data)
}

// RuleGo destroys nodes in a random order, so these tests repeat.
const orders = 20

func TestAReloadLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes := []node{decoder(keys{"interval": "1h"}), sinkNode(0)}
		h := startChain(t, nodes, "d Success sink")
		reloads := []func(){
			func() { require.NoError(t, h.ReloadSelf(dsl(t, nodes, "d Success sink"))) },
			func() { require.NoError(t, h.ReloadChild("d", encode(t, nodes[0]))) },
			func() { require.Error(t, h.ReloadSelf(dsl(t, []node{nodes[0], {"x", "unknown", nil}}))) },
			func() { require.Error(t, h.ReloadChild("d", encode(t, decoder(keys{"interval": "soon"})))) },
		}
		for i := range orders * len(reloads) {
			row := fmt.Sprintf(`{"v":%d}`, i)
			h.send(row)
			reloads[i%len(reloads)]()
			pass(2 * time.Hour)
			require.Equal(t, []string{row}, h.data("stored"))
		}
		assert.EqualValues(t, orders*len(reloads), h.stages(t)[1].Out)

		h.send(`{"v":"last"}`)
		require.NoError(t, h.ReloadSelf(dsl(t, nodes[1:])))
		assert.Equal(t, []string{`{"v":"last"}`}, h.data("stored"))
	})
}

func TestAStopFlushesThroughTheSQLNodes(t *testing.T) {
	count := func(id, sql string) node {
		return node{id, "x/streamAggregator", keys{"sql": sql + " FROM s GROUP BY TumblingWindow('24h')"}}
	}
	nodes := []node{
		{"first", "x/streamDecode", keys{"interval": "1h"}}, count("a", "SELECT sum(v) AS v"),
		decoder(keys{"interval": "1h"}), count("b", "SELECT sum(v) AS v"),
	}
	synctest.Test(t, func(t *testing.T) {
		for range orders {
			h := startChain(t, nodes, "first Success a", "a stream_event d", "d Success b")
			h.send(`{"v":1}`, `{"v":7}`)
			h.stop()
			require.Contains(t, h.only(t, "stream_event").data, `"v":7`)
			require.Empty(t, h.take(types.Failure))
		}
	})
}

func TestDrainDeliversBeforeAStop(t *testing.T) {
	h := startChain(t, []node{decoder(keys{"interval": "1h"}), sinkNode(0)}, "d Success sink")
	h.send(`{"v":1}`)
	weir.Drain(h)
	assert.Equal(t, []string{`{"v":1}`}, h.data("stored"))
}

func TestASlowSinkStretchesTheInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := startChain(t, []node{decoder(keys{"interval": "1s"}), sinkNode(10 * time.Second)}, "d Success sink")
		for i := range 8 {
			h.send(fmt.Sprintf(`{"v":%d}`, i))
			pass(time.Second)
			require.LessOrEqual(t, h.stages(t)[1].Held, int64(1))
		}
		pass(time.Minute)
		assert.Equal(t, []string{`{"v":0}`, `{"v":7}`}, h.data("stored"))
	})
}

func TestADeadSinkDoesNotHoldAFlush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := startChain(t, []node{decoder(keys{"interval": "1s", "key": "${msg.id}"}), sinkNode(-1)}, "d Success sink")
		for i := range 100 {
			h.send(fmt.Sprintf(`{"id":%d}`, i))
		}
		pass(2 * time.Second)
		began := time.Now()
		weir.Flush(h)
		assert.LessOrEqual(t, time.Since(began), 8*time.Second)
		assert.Contains(t, h.log(), "not seen to arrive: 99 more, 100 in all")
	})
}
