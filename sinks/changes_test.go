package sinks

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
)

// The queries of these tests. In latest, a reading of 0 deletes its device.
const (
	latest   = "SELECT site, device, last_value(v) AS v FROM s GROUP BY site, device HAVING v > 0 EMIT CHANGES"
	byDevice = "SELECT device, last_value(v) AS v FROM s GROUP BY device HAVING v > 0 EMIT CHANGES"
	onlyRow  = "SELECT last_value(v) AS v FROM s HAVING v > 0 EMIT CHANGES"
	keyless  = "SELECT last_value(v) AS v FROM s GROUP BY device EMIT CHANGES"
	growing  = "SELECT * FROM s EMIT CHANGES"
)

func live(sql string) testchain.Node {
	return testchain.Node{Type: "x/streamAggregator", Relation: "stream_event", Keys: keys{"sql": sql}}
}

func liveIn(dir, sql string) testchain.Node {
	node := live(sql)
	node.Keys["stateDir"] = dir
	return node
}

// deliver returns once the results of the payloads have reached the end of the chain.
func deliver(t *testing.T, c *testchain.Chain, payloads ...string) {
	t.Helper()
	for _, payload := range payloads {
		c.Send(payload)
	}
	awaitDelivery(t, c)
}

// readings sends seeded rows to the query latest, and keeps the table that it must have.
type readings struct {
	random *rand.Rand
	table  map[string]int
}

func (r *readings) send(c *testchain.Chain, count int) {
	for range count {
		site, device, v := r.random.IntN(2), "d"+fmt.Sprint(r.random.IntN(6)), r.random.IntN(3)
		c.Send(fmt.Sprintf(`{"site":%d,"device":%q,"v":%d}`, site, device, v))
		r.table[fmt.Sprint(site, " ", device)] = v
	}
}

// rows returns the site, the device and the value of each, in order.
func (r *readings) rows() (rows []string) {
	for _, key := range slices.Sorted(maps.Keys(r.table)) {
		if r.table[key] > 0 {
			rows = append(rows, fmt.Sprint(key, " ", r.table[key]))
		}
	}
	return rows
}

// readingIn turns a body into one of readings.rows. It must have the table's columns and no other.
func readingIn(t *testing.T, body []byte) string {
	t.Helper()
	var row map[string]any
	require.NoError(t, json.Unmarshal(body, &row))
	assert.Len(t, row, 3, "%s", body)
	return fmt.Sprintf("%v %v %v", row["site"], row["device"], row["v"])
}

// checkFollowing has the sink away while the table changes and the chain restarts.
// It then has those changes sent twice, as a crash does. held returns the rows as readings.rows does.
func checkFollowing(t *testing.T, sink testchain.Node, takeAway, bringBack func(), held func() []string) {
	t.Helper()
	dir, before := t.TempDir(), t.TempDir()
	r := readings{rand.New(rand.NewPCG(1, 2)), map[string]int{}}
	c := testchain.Start(t, liveIn(dir, latest), sink)
	r.send(c, 30)
	awaitDelivery(t, c)
	require.Equal(t, r.rows(), held())

	takeAway()
	r.send(c, 100)
	c.AwaitLog("sent again")
	testchain.StopSoon(c)
	require.NoError(t, os.CopyFS(before, os.DirFS(dir)))
	bringBack()
	c = testchain.Start(t, liveIn(dir, latest), sink)
	awaitDelivery(t, c)
	require.Equal(t, r.rows(), held())
	testchain.StopSoon(c)

	c = testchain.Start(t, liveIn(before, latest), sink)
	r.send(c, 5)
	awaitDelivery(t, c)
	assert.Equal(t, r.rows(), held())
	assert.Empty(t, deadLetters(t, c))
}

// backwards returns a chain that loads its last node first.
func backwards(t *testing.T, dsl []byte) []byte {
	t.Helper()
	var chain types.RuleChain
	require.NoError(t, json.Unmarshal(dsl, &chain))
	slices.Reverse(chain.Metadata.Nodes)
	reversed, err := json.Marshal(chain)
	require.NoError(t, err)
	return reversed
}

func TestATableThatASinkCannotFollowIsRefusedAtLoad(t *testing.T) {
	d := openDatabase(t, "sqlite")
	const nowhere = "127.0.0.1:1"
	for _, test := range []struct {
		sql  string
		sink testchain.Node
		want string
	}{
		{keyless, d.sink("t", nil), "it has no key, so a delete"},
		{latest, d.sink("t", keys{"columns": "device, v"}), `its key has "site", which is not among columns`},
		{byDevice, toMqtt(keys{"server": nowhere, "topic": "${msg.v}/${msg.device}"}), "topic has ${msg.v}, which is not in the table's key"},
		{onlyRow, toMqtt(keys{"server": nowhere, "topic": "${metadata.topic}"}), "topic has ${metadata.topic}"},
		{latest, toMqtt(keys{"server": nowhere, "topic": "${msg.site}", "retain": true}), `put each column of its key ["site" "device"] in topic`},
		{keyless, toMqtt(keys{"server": nowhere, "topic": "t", "retain": true}), "it has no key, so its rows would share"},
		{keyless, toKafka(nowhere, "t", nil), "it has no key, so its changes"},
		{byDevice, toKafka(nowhere, "t${msg.v}", nil), "topic has ${msg.v}"},
		{byDevice, toKafka(nowhere, "t", keys{"key": "${msg.device} ${msg.v}"}), "key has ${msg.v}"},
	} {
		dsl := testchain.DSL(t, live(test.sql), test.sink)
		for _, dsl := range [][]byte{dsl, backwards(t, dsl)} {
			_, err := testchain.Load(t, dsl, nil)
			require.ErrorContains(t, err, `"1" cannot follow the live table of "0"`)
			require.ErrorContains(t, err, test.want)
		}
		test.sink.Keys["followChanges"] = "never"
		_, err := testchain.Load(t, testchain.DSL(t, live(test.sql), test.sink), nil)
		assert.NoError(t, err)
	}
}

func TestAnEditThatTheSinkCannotFollowLeavesTheChainRunning(t *testing.T) {
	d := openDatabase(t, "sqlite")
	sink := d.sink("t", keys{"createTable": true})
	c := testchain.Start(t, live(byDevice), sink)
	require.ErrorContains(t, c.ReloadSelf(testchain.DSL(t, live(keyless), sink)), "it has no key")
	alone, err := json.Marshal(keys{"id": "0", "type": "x/streamAggregator", "configuration": live(keyless).Keys})
	require.NoError(t, err)
	require.ErrorContains(t, c.ReloadChild("0", alone), "it has no key")
	deliver(t, c, `{"device":"a","v":1}`)
	assert.Equal(t, []string{"a 1"}, d.rows(t, "SELECT * FROM t"))
}

func TestFilesAndRequestsKeepOpAsAColumn(t *testing.T) {
	path, server := t.TempDir()+"/changes", serve(t, accepts)
	c := testchain.Start(t, live(byDevice), toFile(keys{"path": path}), server.sink("/", keys{}))
	deliver(t, c, `{"device":"a","v":1}`, `{"device":"a","v":0}`)
	const upsert, deletion = `{"device":"a","v":1,"_op":"upsert"}`, `{"device":"a","v":1,"_op":"delete"}`
	assert.Equal(t, upsert+"\n"+deletion+"\n", readFile(t, path))
	require.Len(t, server.taken(), 2)
	assert.Contains(t, server.taken()[1], deletion)
	assert.Empty(t, c.Log())
}
