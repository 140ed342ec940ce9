package sinks

import (
	"encoding/json"
	"testing"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
	_ "github.com/weirsql/weir/sources/streammemory"
)

var (
	filtering = testchain.Node{Type: "jsFilter", Relation: types.True, Keys: keys{"jsScript": "return true;"}}
	rewriting = testchain.Node{Type: "jsTransform", Keys: keys{"jsScript": "msg[0].v = 9; return {msg: msg, metadata: metadata, msgType: msgType};"}}
)

// threeReadings leave only b in the table of byDevice.
var threeReadings = []string{`{"device":"a","v":1}`, `{"device":"b","v":2}`, `{"device":"a","v":0}`}

func TestASenderCannotDeleteRows(t *testing.T) {
	for name, before := range map[string][]testchain.Node{"by itself": nil, "through SELECT *": {passing}} {
		t.Run(name, func(t *testing.T) {
			d := openDatabase(t, "sqlite")
			c := testchain.Start(t, append(before, d.sink("t", keys{"createTable": true, "key": "device"}))...)
			c.Send(`{"device":"a"}`)
			msg := testchain.Message(`[{"device":"a","_op":"delete"}]`, "resultType", "table_changed", "queryType", "aggregation", "resultId", "x-1")
			msg.Type = "stream_event"
			c.OnMsgAndWait(msg)
			assert.Equal(t, []string{"a delete"}, d.rows(t, "SELECT device, _op FROM t"))
			assert.Contains(t, c.Log(), "_op is taken for an ordinary column")
		})
	}
}

func TestASenderCannotDeleteRowsThroughALiveTable(t *testing.T) {
	d := openDatabase(t, "sqlite")
	c := testchain.Start(t, live(growing), d.sink("t", keys{"createTable": true, "key": "device"}))
	deliver(t, c, `{"device":"a"}`, `{"device":"a","_op":"delete"}`, `{"device":"a","\u005fop":"delete"}`)
	assert.Equal(t, []string{"a"}, d.rows(t, "SELECT * FROM t"))

	c = testchain.Start(t, live("SELECT * FROM s WITH (CHANGELOG='device') EMIT CHANGES"), d.sink("t", nil))
	deliver(t, c, `{"device":"b"}`, `{"DEVICE":"a","device":"b"}`, `{"device":"b","_op":"delete"}`, `{"DEVICE":"a"}`, `{"_op":"delete"}`)
	assert.Equal(t, []string{"a"}, d.rows(t, "SELECT * FROM t"), "a field in another letter case is not the key")
}

func TestASinkThatAlwaysFollowsObeysAnySender(t *testing.T) {
	d := openDatabase(t, "sqlite")
	c := testchain.Start(t, d.sink("t", keys{"createTable": true, "key": "device", "followChanges": "always"}))
	refused := c.Send(`[{"device":"a","v":1},{"device":"b","v":2,"_op":"upsert"},{"_op":"DELETE","device":"a"},{"device":"b","_op":"erase"}]`)
	assert.Equal(t, `[{"device":"b","_op":"erase"}]`, refused.Data)
	assert.Equal(t, []string{"b 2"}, d.rows(t, "SELECT * FROM t"))
}

func TestASinkThatNeverFollowsKeepsAHistory(t *testing.T) {
	d := openDatabase(t, "sqlite")
	c := testchain.Start(t, live(byDevice), d.sink("t", keys{"createTable": true, "followChanges": "never"}))
	deliver(t, c, threeReadings...)
	assert.Equal(t, []string{"a 1 upsert", "b 2 upsert", "a 1 delete"}, d.rows(t, "SELECT * FROM t"))
	assert.Empty(t, c.Log())
}

func TestChangesPassOnlyNodesThatLeaveThemAsTheyAre(t *testing.T) {
	for name, test := range map[string]struct {
		between testchain.Node
		want    []string
	}{
		"a filter":   {filtering, []string{"b 2"}},
		"a sink":     {toFile(keys{"path": t.TempDir() + "/changes"}), []string{"b 2"}},
		"a script":   {rewriting, []string{"a 9 delete", "b 9 upsert"}},
		"a SQL node": {passing, []string{"a 1 delete", "b 2 upsert"}},
	} {
		t.Run(name, func(t *testing.T) {
			d := openDatabase(t, "sqlite")
			d.takeAway() // so that they pass the backlog too
			c := testchain.Start(t, live(byDevice), test.between, d.sink("t", keys{"createTable": true, "key": "device", "columns": "device, v, _op"}))
			c.Send(threeReadings[0])
			c.AwaitLog("sent again")
			d.bringBack()
			deliver(t, c, threeReadings[1])
			weir.Drain(c)
			deliver(t, c, threeReadings[2])
			weir.Drain(c)
			query := "SELECT device, v, _op FROM t ORDER BY device"
			if len(test.want) == 1 {
				query = "SELECT * FROM t"
			}
			assert.Equal(t, test.want, d.rows(t, query))
		})
	}
}

func TestATableThatCannotBeFollowedBehindAnotherNodeGivesDeadLetters(t *testing.T) {
	d := openDatabase(t, "sqlite")
	c := testchain.Start(t, live(keyless), filtering, d.sink("t", keys{"createTable": true}))
	deliver(t, c, `{"device":"a","v":1}`)
	letters := deadLetters(t, c)
	require.Len(t, letters, 1)
	assert.Contains(t, letters[0], `[{"v":1,"_op":"upsert"}] the sink cannot follow this live table: it has no key`)
}

func TestTheChangesThatASinkPassesOnStayChanges(t *testing.T) {
	const atOnce = "SELECT device, last_value(v) AS v FROM s GROUP BY device HAVING v > 0 WITH (EMITEVERY='1h') EMIT CHANGES"
	for relation, want := range map[string]string{types.Success: "a 1", types.Failure: "b 2"} {
		d := openDatabase(t, "sqlite")
		d.run(t, "CREATE TABLE first (device TEXT PRIMARY KEY, v CHECK (v = 1))")
		first := d.sink("first", nil)
		first.Relation = relation
		c := testchain.Start(t, live(atOnce), first, d.sink("second", keys{"createTable": true}))
		c.Send(arrayOf(threeReadings[:2]...))
		weir.Flush(c)
		assert.Equal(t, []string{want}, d.rows(t, "SELECT * FROM second"), relation)
	}
}

func TestChangesCrossATopic(t *testing.T) {
	for name, between := range map[string][]testchain.Node{"in batches": nil, "one by one": {filtering}} {
		t.Run(name, func(t *testing.T) {
			d := openDatabase(t, "sqlite")
			var subscriber keys
			require.NoError(t, json.Unmarshal(testchain.DSL(t, append(between, d.sink("t", keys{"createTable": true}))...), &subscriber))
			subscriber["ruleChain"] = keys{"id": "subscriber", "root": true}
			subscriber["metadata"].(keys)["endpoints"] = []keys{{
				"id": "topic", "type": "endpoint/streamMemory", "routers": []keys{{"from": keys{"path": "changes"}, "to": keys{"path": "subscriber"}}},
			}}
			dsl, err := json.Marshal(subscriber)
			require.NoError(t, err)
			pool := ruleengine.NewPool()
			_, err = pool.New("subscriber", dsl, rulego.WithConfig(rulego.NewConfig()))
			require.NoError(t, err)
			publish := testchain.Node{Type: "x/streamPublish", Keys: keys{"topic": "changes"}}
			publisher, err := pool.New("test", testchain.DSL(t, liveIn(t.TempDir(), byDevice), publish), rulego.WithConfig(rulego.NewConfig()))
			require.NoError(t, err)
			t.Cleanup(pool.Stop)
			for _, reading := range threeReadings {
				publisher.OnMsgAndWait(testchain.Message(reading))
			}
			weir.Drain(publisher)
			assert.Equal(t, []string{"b 2"}, d.rows(t, "SELECT * FROM t"))
		})
	}
}

func TestOneNodesChangesFeedAnotherAndItsSink(t *testing.T) {
	d := openDatabase(t, "sqlite")
	totals := live("SELECT site, sum(v) AS total FROM s GROUP BY site WITH (CHANGELOG='site, device') EMIT CHANGES")
	c := testchain.Start(t, live(latest), totals, d.sink("totals", keys{"createTable": true}))
	for _, step := range []struct {
		readings string
		want     []string
	}{
		{`[{"site":"x","device":1,"v":5},{"site":"x","device":2,"v":1},{"site":"y","device":1,"v":2}]`, []string{"x 6", "y 2"}},
		{`[{"site":"x","device":1,"v":0},{"site":"y","device":1,"v":3}]`, []string{"x 1", "y 3"}},
		{`{"site":"x","device":2,"v":0}`, []string{"y 3"}},
	} {
		c.Send(step.readings)
		weir.Drain(c)
		assert.Equal(t, step.want, d.rows(t, "SELECT * FROM totals ORDER BY site"))
	}
}
