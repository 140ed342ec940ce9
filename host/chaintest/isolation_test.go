package chaintest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryNodeRunsOrHasAStandIn(t *testing.T) {
	for kind := range rulego.Registry.GetComponents() {
		assert.NotEqual(t, slices.Contains(localTypes, kind), hasStandIn(kind), kind)
	}
}

func TestNothingOutsideIsTouched(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	t.Chdir(t.TempDir())
	// The endpoint's address is taken, so it would fail if it started.
	endpoint := fmt.Sprintf(`{"type": "endpoint/http", "configuration": {"server": %q},
		"routers": [{"params": ["POST"], "from": {"path": "/in"}, "to": {"path": "c:q"}}]}`, server.Listener.Addr())
	nodes := fmt.Sprintf(`
		{"id": "q", "type": "x/streamAggregator", "configuration": {"StateDir": "state", "durability": "sync",
			"sql": "SELECT max(d.site) AS site FROM stream s JOIN d ON s.id = d.id GROUP BY TumblingWindow('1m')",
			"Tables": [{"name": "d", "Source": "http", "path": %[1]q}]}},
		{"id": "file", "type": "x/streamToFile", "configuration": {"path": "out.jsonl"}},
		{"id": "db", "type": "x/streamToSql", "configuration": {"driver": "sqlite", "dsn": "plant.db", "table": "t", "createTable": true}},
		{"id": "post", "type": "x/streamToHttp", "configuration": {"url": %[1]q}},
		{"id": "call", "type": "restApiCall", "configuration": {"restEndpointUrlPattern": %[1]q}}`, server.URL)
	chain := chainOf(endpoint, nodes, "q stream_event file", "q stream_event db", "q stream_event post", "post Success call")
	const steps = `
		in /in {"id": 1}
		wait 1d
		out file {"site": "north"}
		out db {"site": "north"}
		out post {"site": "north"}
		out call {"site": "north"}
		flush`
	passes(t, chain, `table d {"id": 1, "site": "north"}`+steps)
	isRefused(t, chain, steps, `chain.json: node "q": table "d" would be read from a server (http); give its rows in t`)

	assert.Zero(t, requests.Load())
	written, err := os.ReadDir(".")
	require.NoError(t, err)
	assert.Empty(t, written)
}

func TestOnlyWhatRunsNeedsItsVariables(t *testing.T) {
	chain := chainOf(
		`{"type": "endpoint/streamMqtt", "configuration": {"password": "${global.UNSET_A}"}, "routers": [{"from": {"path": "a"}, "to": {"path": "c"}}]}`,
		`{"id": "q", "type": "x/streamTransform", "configuration": {"sql": "SELECT a FROM stream s LEFT JOIN d ON s.a = d.id",
			"tables": [{"name": "d", "source": "sql", "dsn": "${global.UNSET_B}"}]}},
		{"id": "out", "type": "x/streamToMqtt", "configuration": {"server": "${vars.broker}", "password": "${global.UNSET_C}"}}`, "q Success out")
	chain = strings.Replace(chain, `"root": true`, `"root": true, "configuration": {"vars": {"broker": "${global.UNSET_D}"}}`, 1)
	const transcript = "table d []\nin a {\"a\": 1}\nout out {\"a\": 1}"
	passes(t, chain, transcript)
	isRefused(t, strings.Replace(chain, "SELECT a", "SELECT ${vars.broker} AS a", 1), transcript, "${global.UNSET_D} has no value")
	t.Setenv("NUMBER", "1")
	passes(t, strings.Replace(chain, "SELECT a", "SELECT ${global.NUMBER} AS a", 1), transcript)
}

type foreignNode struct{ types.Node }

func (foreignNode) Type() string { return "test/foreign" }

func TestWhatHasNoStandInIsRefused(t *testing.T) {
	require.NoError(t, rulego.Registry.Register(foreignNode{}))
	t.Cleanup(func() { assert.NoError(t, rulego.Registry.Unregister("test/foreign")) })
	isRefused(t, chainOf("", `{"id": "n", "type": "test/foreign"}`), "flush", `node "n": test/foreign has no stand-in`)
	isRefused(t, chainOf(`{"type": "endpoint/schedule", "routers": [{"from": {"path": "* * * * * *"}, "to": {"path": "component:log"}}]}`, ""),
		"flush", "a route to a component has no stand-in")
}

func TestABadChainIsRefused(t *testing.T) {
	isRefused(t, chainOf("", transform("SELECT FROM")), "flush", "chain.json: ")
	isRefused(t, chainOf("", transform("SELECT * FROM stream"), "q Success nowhere"), "flush", `there is no node "nowhere"`)
	isRefused(t, chainOf("", `{"id": "n", "type": "x/streamToSqll"}`), "flush", `did you mean "x/streamToSql"?`)
}
