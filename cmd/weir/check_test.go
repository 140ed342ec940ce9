package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCheckReportsEverythingAtOnce(t *testing.T) {
	nodes := chainFile(t, "nodes",
		list(
			node("first", transform, "SELECT a FROM stream WERE a > 1"),
			node("second", transform, perMinute),
			node("third", "x/streamAgregator", perMinute),
			node("third", aggregator, perMinute),
			`{"id": "script", "type": "exprFilter", "configuration": {"expr": "1 +"}}`),
		list(connection("first", "Success", "secnod"), connection("second", "stream_event", "script")))
	endpoints := writeFile(t, "endpoints.json", `{"metadata": {"endpoints": [
		{"type": "endpoint/mqt"},
		{"type": "http", "routers": [{"to": {"path": "nodes:frist", "processors": ["responseBody"]}}]}]}}`)
	cycle := chainFile(t, "cycle", passAll, connection("after", "True", "after"))

	got := weir(t, "check", writeFile(t, "broken.json", "{"), nodes, endpoints, cycle)
	assert.Equal(t, exitFailed, got.code)
	assert.Empty(t, got.stdout)
	for _, want := range []string{
		"broken.json: line 1, column 1",
		"id:first init error", "id:second init error", "id:script init error",
		`unknown type "x/streamAgregator"; did you mean "x/streamAggregator"?`,
		`two nodes have the id "third"`,
		`there is no node "secnod"; did you mean "second"?`,
		`x/streamTransform has no relation "stream_event"`,
		`needs "root": true`, `did you mean "endpoint/mqtt"?`, `did you mean "responseToBody"?`, "needs its method",
		`has no node "frist"; did you mean "first"?`, "every interface", "form a cycle",
	} {
		assert.Contains(t, got.stderr, want)
	}
}

func TestCheckPassesAChainWithWarnings(t *testing.T) {
	chain := writeFile(t, "c.json", `{
		"ruleChain": {"id": "c", "configuration": {"vars": {"limit": "20"}}},
		"metadata": {"nodes": [
			{"type": "x/streamTransform", "configuration": {"sql": "SELECT PI FROM stream WHERE a > ${vars.limit}", "inputFormt": "auto"}},
			{"type": "flow", "configuration": {"targetId": "elsewhere"}}]}}`)
	got := weir(t, "check", chain)
	assert.Equal(t, exitOK, got.code)
	assert.Equal(t, chain+": ok\n", got.stdout)
	assert.Regexp(t, `warning: .*inputFormt`, got.stderr)
	assert.Regexp(t, `warning: .*PI is read as a field`, got.stderr)
	assert.Regexp(t, `warning: .*"elsewhere"`, got.stderr)
}

func TestKeysThatRuleGoDropsDrawAWarning(t *testing.T) {
	chain := writeFile(t, "c.json", `{
		"RuleChain": {"id": "c", "additionalInfo": {"any": 1}}, "connections": [],
		"metadata": {"connection": [], "nodes": [
			{"type": "x/streamTransform", "stateDir": "state", "configuration": {"sql": "SELECT a FROM stream"}}]}}`)
	for _, args := range [][]string{{"check", chain}, {"run", chain, "--input", writeFile(t, "in.jsonl", "")}} {
		got := weir(t, args...)
		assert.Equal(t, exitOK, got.code)
		assert.Contains(t, got.stderr, `the top level: unknown key "connections" is ignored; the keys are ruleChain, metadata`)
		assert.Contains(t, got.stderr, `metadata: unknown key "connection" is ignored; did you mean connections?`)
		assert.Contains(t, got.stderr, `metadata.nodes[0]: unknown key "stateDir" is ignored`)
		assert.Equal(t, 3, strings.Count(got.stderr, "warning: "), got.stderr)
	}
}

func TestCheckNeitherConnectsNorListens(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	// A client would wait for its handshake, so it is counted before check returns.
	var connections atomic.Int32
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			connections.Add(1)
			assert.NoError(t, connection.Close())
		}
	}()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	require.NoError(t, err)

	got := weir(t, "check", writeFile(t, "c.json", fmt.Sprintf(`{"ruleChain": {"root": true}, "metadata": {
		"endpoints": [
			{"type": "endpoint/mqtt", "configuration": {"server": "127.0.0.1:%[1]s"}},
			{"type": "endpoint/http", "configuration": {"server": "127.0.0.1:%[1]s"}}],
		"nodes": [
			{"type": "mqttClient", "configuration": {"server": "127.0.0.1:%[1]s", "topic": "t"}},
			{"type": "ws", "configuration": {"server": "ws://127.0.0.1:%[1]s"}},
			{"type": "ssh", "configuration": {"host": "127.0.0.1", "port": %[1]s, "username": "u", "password": "p", "cmd": "true"}}]}}`, port)))
	assert.Equal(t, exitOK, got.code, got.stderr)
	assert.Zero(t, connections.Load())
}

func TestCheckKnowsTheRelationsOfAJoin(t *testing.T) {
	got := weir(t, "check", chainFile(t, "c", list(node("join", "x/streamJoin", answered), passAll),
		list(connection("join", "stream_event", "after"), connection("join", "False", "after"))))
	assert.Equal(t, exitFailed, got.code)
	assert.Contains(t, got.stderr, `x/streamJoin has no relation "False"`)
	assert.Equal(t, 1, strings.Count(got.stderr, "error: "), got.stderr)
}

func TestCheckReadsTheSQLOfAnHTTPTableButDoesNotFetchIt(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	for sql, code := range map[string]int{withSite: exitOK, withSite + " WERE 1": exitFailed} {
		got := weir(t, "check", writeFile(t, "c.json", fmt.Sprintf(`{
			"ruleChain": {"configuration": {"vars": {"source": "http"}}},
			"metadata": {"nodes": [{"type": "x/streamTransform", "configuration": {"sql": %q, "Tables": [
				{"name": "devices", "Source": "${vars.source}", "path": %q}]}}]}}`, sql, server.URL)))
		assert.Equal(t, code, got.code, got.stderr)
		assert.Contains(t, got.stderr, `table "devices": not checked`)
		assert.Equal(t, code == exitFailed, strings.Contains(got.stderr, "^"), got.stderr)
	}
	assert.Zero(t, requests.Load())
}

func TestCheckTouchesNoStateDir(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	got := weir(t, "check", chainFile(t, "c", durableNode("sum", perMinute, dir), ""))
	assert.Equal(t, exitOK, got.code, got.stderr)
	assert.NoDirExists(t, dir)
}
