package streamdecode_test

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/components/streamdecode"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	_ "github.com/weirsql/weir/sources/streammqtt"
)

// subscribe starts a chain that sums Sparkplug's values from a broker, and counts the rows that are not readings.
func subscribe(t *testing.T, broker, dataDir string) *host {
	t.Helper()
	const sql = "SELECT acc_sum(value) AS total, acc_count(CASE WHEN event IN ('gap', 'unresolved') THEN 1 END) AS faults FROM stream"
	var chain types.RuleChain
	require.NoError(t, json.Unmarshal(testchain.DSL(t,
		testchain.Node{Type: streamdecode.Type, Keys: keys{"format": "sparkplug"}},
		testchain.Node{Type: "x/streamTransform", Keys: keys{"sql": sql}},
		testchain.Node{Type: "test/sink", Keys: keys{"delay": "0s"}},
	), &chain))
	chain.RuleChain.Root = true
	chain.Metadata.Endpoints = []*types.EndpointDsl{{
		RuleNode: types.RuleNode{Id: "in", Type: "endpoint/streamMqtt", Configuration: keys{"server": broker}},
		Routers:  []*types.RouterDsl{{From: types.FromDsl{Path: "spBv1.0/#"}, To: types.ToDsl{Path: "test:0"}}},
	}}
	h, pool := new(host), rulego.NewRuleGo()
	config := rulego.NewConfig(weir.WithDataDir(dataDir), types.WithLogger(logger{types.DefaultLogger(), h}))
	config.OnEnd = h.record
	running, err := pool.New("test", encode(t, chain), rulego.WithConfig(config))
	require.NoError(t, err)
	h.RuleEngine = running
	t.Cleanup(h.stopAtOnce)
	testchain.Await(t, func() bool { return weir.Sources(running)[0].Connected })
	return h
}

func (h *host) awaitStored(t *testing.T, want string) {
	t.Helper()
	testchain.Await(t, func() bool { return slices.Contains(h.data("stored"), want) })
}

func TestSparkplugFromABrokerThroughACrash(t *testing.T) {
	broker, dataDir, left := testserver.Mosquitto(t), t.TempDir(), t.TempDir()
	edge := testserver.NewPublisher(t, broker)
	report := func(from, to int) {
		for seq := from; seq <= to; seq++ {
			edge.Add("spBv1.0/g/NDATA/n", 1, []byte(sparkplugData(byte(seq))))
		}
		edge.Flush()
	}
	chain := subscribe(t, broker, dataDir)
	edge.Publish("spBv1.0/g/NBIRTH/n", 1, sparkplugBirth)
	report(1, 60)
	chain.awaitStored(t, `[{"total":-300,"faults":0}]`)
	// A copy of the files of a running chain is what a crash would leave.
	testchain.Await(t, func() bool { return os.RemoveAll(left) == nil && os.CopyFS(left, os.DirFS(dataDir)) == nil })
	chain.stop()

	report(61, 120)
	chain = subscribe(t, broker, left)
	chain.awaitStored(t, `[{"total":-600,"faults":0}]`)
	assert.Empty(t, chain.take(types.Failure))
}
