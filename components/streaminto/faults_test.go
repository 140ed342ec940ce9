package streaminto_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

const retrying = "writes that failed, and are tried again"

func numbered(n int) string { return fmt.Sprintf(`{"n":%d}`, n) }

func numberedEntries(count int) (entries []string) {
	for n := range count {
		entries = append(entries, fmt.Sprint("int:n ", n))
	}
	return entries
}

// loadThroughRestart sends more messages than a chain has room for, and restarts the server once some are written.
func loadThroughRestart(t *testing.T, server *testserver.Server, chain *testchain.Chain, count int) {
	t.Helper()
	stopped := make(chan struct{})
	go func() {
		for n := range count {
			if n == count/2 {
				<-stopped
			}
			chain.OnMsg(testchain.Message(numbered(n)))
		}
	}()
	chain.AwaitEndings(types.Success, 10)
	server.Stop()
	close(stopped)
	chain.AwaitLog(retrying)
	server.Start()
	chain.AwaitEndings(types.Success, count)
	assert.Empty(t, chain.Endings(types.Failure))
	assert.NotContains(t, chain.Log(), testserver.Password)
}

func TestRestartUnderLoad(t *testing.T) {
	t.Parallel()
	server := testserver.SecureRedis(t)
	chain := testchain.Start(t, into(testserver.RedisKeys(server), "s", "orderTimeout", "1m"))
	loadThroughRestart(t, server, chain, 1200)
	assert.Equal(t, numberedEntries(1200), entriesOf(t, testserver.RedisClient(t, server), "s"))
}

func TestCluster(t *testing.T) {
	t.Parallel()
	nodes := testserver.RedisCluster(t)
	client, at := testserver.RedisClient(t, nodes...), testserver.RedisKeys(nodes...)

	chain := testchain.Start(t, into(at, "${metadata.name}"))
	for _, name := range []string{"a", "b", "c", "{plant}:alerts", "x{plant}", "{", "}", "{}", "a{}b{c}", "a{b", "a}b{", "{{a}}", "é"} {
		for range 2 {
			assert.Equal(t, "1", chain.Send(numbered(0), "name", name, "resultId", "r-1").Metadata["count"], name)
		}
		assert.Equal(t, numberedEntries(1), entriesOf(t, client, name), name)
	}

	misled := testchain.Start(t, into(testserver.RedisKeys(nodes[0]), "a")).Send(numbered(0))
	assert.Contains(t, misled.Metadata["errorMsg"], "give it in urls")

	const ofFirstNode = "{b}:load"
	loadThroughRestart(t, nodes[0], testchain.Start(t, into(at, ofFirstNode, "orderTimeout", "1m")), 200)
	assert.Equal(t, numberedEntries(200), entriesOf(t, client, ofFirstNode))
}

func TestStartsBeforeItsServer(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	server.Stop()
	chain := testchain.Start(t, into(testserver.RedisKeys(server), "s"))
	chain.OnMsg(testchain.Message(numbered(0)))
	chain.AwaitLog(retrying)
	server.Start()
	chain.AwaitEndings(types.Success, 1)
	assert.Equal(t, numberedEntries(1), entriesOf(t, testserver.RedisClient(t, server), "s"))
}

func TestResultsOutlastAnOutage(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	client := testserver.RedisClient(t, server)
	window := windowOver("CountingWindow(1)")
	maps.Copy(window.Keys, keys{"queueSize": 5, "orderTimeout": "1m"})

	server.Stop()
	chain := testchain.Start(t, window, into(testserver.RedisKeys(server), "held"))
	for n := range 50 {
		chain.OnMsg(testchain.Message(numbered(n)))
	}
	testchain.Await(t, func() bool { return weir.Metrics(chain)[0].BacklogRows == 50 })
	server.Start()
	testchain.Await(t, func() bool { return client.XLen(t.Context(), "held").Val() >= 50 })
	assert.Equal(t, numberedEntries(50), firstFields(entriesOf(t, client, "held")))

	server.Stop()
	maps.Copy(window.Keys, keys{"stateDir": t.TempDir(), "deliveryTimeout": "1m"})
	chain = testchain.Start(t, window, into(testserver.RedisKeys(server), "kept"))
	chain.Send(`[{"n":0},{"n":1}]`)
	chain.AwaitLog("after which the message is sent again")
	chain.Stop(t.Context())
	server.Start()
	testchain.Start(t, window, into(testserver.RedisKeys(server), "kept")).Send(numbered(2))
	testchain.Await(t, func() bool { return strings.Contains(fmt.Sprint(entriesOf(t, client, "kept")), "int:n 2") })
	assert.Equal(t, numberedEntries(3), firstFields(entriesOf(t, client, "kept")), "a stop keeps what Redis has not taken")
}

func TestLostAnswersRepeatNothing(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	relay := testserver.NewRelay(t, server.Address)
	chain := testchain.Start(t, into(keys{"url": "redis://" + relay.Address}, "s", "timeout", "100ms"))
	chain.Send(numbered(0))

	relay.Silence(true)
	chain.OnMsg(testchain.Message(numbered(1)))
	client := testserver.RedisClient(t, server)
	testchain.Await(t, func() bool { return client.XLen(t.Context(), "s").Val() == 2 })
	chain.AwaitLog(retrying)
	relay.Silence(false)
	chain.AwaitEndings(types.Success, 2)

	relay.CutAnswers(3)
	got := chain.Send(numbered(2))
	ids, entries := read(t, client, "s")
	require.Equal(t, numberedEntries(3), entries)
	assert.Equal(t, ids[2], got.Metadata["firstId"])
}

func TestWaitsForMemory(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	client := testserver.RedisClient(t, server)
	require.NoError(t, client.ConfigSet(t.Context(), "maxmemory", "1").Err())
	chain := testchain.Start(t, into(testserver.RedisKeys(server), "s"))
	chain.OnMsg(testchain.Message(`[{"n":0},{"n":1}]`))
	chain.AwaitLog("OOM")
	assert.Empty(t, entriesOf(t, client, "s"))
	require.NoError(t, client.ConfigSet(t.Context(), "maxmemory", "0").Err())
	chain.AwaitEndings(types.Success, 1)
	assert.Equal(t, numberedEntries(2), entriesOf(t, client, "s"))
}

func TestCredentials(t *testing.T) {
	t.Parallel()
	server := testserver.SecureRedis(t)
	at := testserver.RedisKeys(server)

	chain := testchain.Start(t, into(at, "s", "url", strings.Replace(server.URL, testserver.Password, "mistaken", 1)))
	got := chain.Send(numbered(0))
	assert.Equal(t, "storage", got.Metadata["reason"])
	assert.Contains(t, got.Metadata["errorMsg"], "WRONGPASS")
	assert.NotContains(t, chain.Log()+got.Metadata["errorMsg"], "mistaken")

	chain = testchain.Start(t, into(at, "s", "caFile", ""))
	chain.OnMsg(testchain.Message(numbered(0)))
	chain.AwaitLog("certificate signed by unknown authority")
	// The rule engine's own method would first wait ten seconds for the message.
	require.NoError(t, chain.RootRuleChainCtx().ReloadChild(types.RuleNodeId{Id: "0"}, nodeText(t, into(at, "s"))))
	chain.AwaitEndings(types.Success, 1)
	assert.Equal(t, numberedEntries(1), entriesOf(t, testserver.RedisClient(t, server), "s"), "a reload hands over the message that waits")
}

func TestStopEndsTheWait(t *testing.T) {
	t.Parallel()
	chain := testchain.Start(t, into(keys{"url": "redis://" + testserver.FreeAddress(t)}, "s"))
	for n := range 20 {
		chain.OnMsg(testchain.Message(numbered(n)))
	}
	chain.AwaitLog(retrying)
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	chain.Stop(ctx)
	chain.AwaitEndings(types.Failure, 20)
	assert.Empty(t, chain.Endings(types.Success))
}

func TestStopWritesWhatItFlushes(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	const stops = 8 // RuleGo destroys the two nodes in either order
	for n := range stops {
		chain := testchain.Start(t, windowOver("TumblingWindow('8760h')"), into(testserver.RedisKeys(server), "s"))
		chain.Send(numbered(n))
		chain.Stop(t.Context())
	}
	assert.Equal(t, numberedEntries(stops), firstFields(entriesOf(t, testserver.RedisClient(t, server), "s")))
}

func windowOver(window string) testchain.Node {
	return testchain.Node{Type: "x/streamAggregator", Relation: "stream_event", Keys: keys{"sql": "SELECT max(n) AS n FROM stream GROUP BY " + window}}
}

// firstFields leaves out the columns that the aggregator adds.
func firstFields(entries []string) []string {
	for i, entry := range entries {
		entries[i] = strings.Join(strings.Fields(entry)[:2], " ")
	}
	return entries
}

func nodeText(t *testing.T, node testchain.Node) []byte {
	t.Helper()
	text, err := json.Marshal(keys{"id": "0", "type": node.Type, "configuration": node.Keys})
	require.NoError(t, err)
	return text
}
