package main

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/host/variables"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

func TestAVariableIsTextInSQLScriptsAndExpressions(t *testing.T) {
	t.Setenv("AWKWARD", "it's \"a\\b\" $1\nend")
	const inJSON = `"it's \"a\\b\" $1\nend"`
	nodes := list(
		node("q", "x/streamTransform", "SELECT '${global.AWKWARD}' AS q, '${vars.held}' AS v FROM stream"),
		`{"id": "js", "type": "jsTransform", "configuration": {"jsScript": "msg.js = '${global.AWKWARD}'; return {msg: msg, metadata: metadata, msgType: msgType};"}}`,
		`{"id": "ex", "type": "exprTransform", "configuration": {"mapping": {"q": "msg.q", "v": "msg.v", "js": "msg.js", "ex": "'${global.AWKWARD}'"}}}`)
	chain := writeFile(t, "c.json", fmt.Sprintf(`{"ruleChain": {"id": "c", "configuration": {"vars": {"held": "${global.AWKWARD}"}}}, "metadata": {"nodes": [%s], "connections": [%s]}}`,
		nodes, list(connection("q", "Success", "js"), connection("js", "Success", "ex"))))
	got := weirWith(t, strings.NewReader(`{"a": 1}`), "run", chain, "--input", "-")
	require.Equal(t, exitOK, got.code, got.stderr)
	assert.JSONEq(t, fmt.Sprintf(`{"q": %[1]s, "v": %[1]s, "js": %[1]s, "ex": %[1]s}`, inJSON), got.stdout)
}

func TestRowsScriptsAndTemplatesReadNoVariables(t *testing.T) {
	t.Setenv("UNNAMED", "value-of-unnamed")
	envFile := writeFile(t, "env", "NAMED=value-of-named\nALSO_UNNAMED=value-of-another\n")
	nodes := list(
		node("q", "x/streamTransform", "SELECT a FROM stream WHERE a != '${global.NAMED}'"),
		`{"id": "js", "type": "jsTransform", "configuration": {"jsScript": "msg.all = typeof global == 'undefined' ? '' : JSON.stringify(global); return {msg: msg, metadata: metadata, msgType: msgType};"}}`,
		`{"id": "text", "type": "text/template", "configuration": {"template": "{{.data}} {{.global}}"}}`)
	chain := chainFile(t, "c", nodes, list(connection("q", "Success", "js"), connection("js", "Success", "text")))
	got := weirWith(t, strings.NewReader(`{"a": "${global.NAMED} ${global.UNNAMED}"}`), "run", chain, "--input", "-", "--env-file", envFile)
	require.Equal(t, exitOK, got.code, got.stderr)
	assert.Contains(t, got.stdout, "${global.NAMED} ${global.UNNAMED}")
	assert.NotContains(t, got.stdout, "value-of")
}

func TestAVariableWithNoValueIsRefusedWithItsPlace(t *testing.T) {
	endpoint := fmt.Sprintf(`{"id": "in", "type": "endpoint/streamMqtt", "configuration": {"server": %q, "username": "${global.BROKER_USER}"},
		"routers": [{"from": {"path": "${global.BROKER_TOPIC}"}, "to": {"path": "c"}}]}`, testserver.FreeAddress(t))
	chain := chainWithEndpoints(t, "c", endpoint, passAll)
	for _, command := range []string{"run", "check"} {
		got := weir(t, command, chain)
		assert.Equal(t, exitFailed, got.code)
		assert.Contains(t, got.stderr, `c.json: error: endpoint "in": username: ${global.BROKER_USER} has no value`)
		assert.Contains(t, got.stderr, `endpoint "in": routers[0].from.path: ${global.BROKER_TOPIC} has no value`)
	}
	assert.Equal(t, exitOK, weir(t, "check", chain, "--env-file", writeFile(t, "env", "BROKER_USER=u\nBROKER_TOPIC=t")).code)
	assert.Contains(t, weir(t, "check", chain, "--env-file", filepath.Join(t.TempDir(), "none")).stderr, "--env-file: open ")
	assert.Equal(t, exitOK, weir(t, "dead-letters", "list", chain, "--data", t.TempDir()).code, "it needs only those that name folders")
}

func TestCheckHidesAValue(t *testing.T) {
	t.Setenv("NOT_A_WAIT", "misplaced-s3cret")
	endpoint := `{"type": "endpoint/streamSimulator", "configuration": {"maxReconnectInterval": "${global.NOT_A_WAIT}"}, "routers": [{"to": {"path": "c"}}]}`
	got := weir(t, "check", chainWithEndpoints(t, "c", endpoint, passAll))
	assert.Contains(t, got.stderr, `maxReconnectInterval is "${global.NOT_A_WAIT}"`)
}

func TestASecretThatAServerEchoesIsNeitherLoggedNorStored(t *testing.T) {
	const token = `s3cret"of-the-sink`
	heard := make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		heard <- r.Header.Get("X-Key")
		http.Error(w, "bad key "+r.Header.Get("X-Key"), http.StatusBadRequest)
	}))
	defer server.Close()
	dir := t.TempDir()
	envFile := writeFile(t, "env", fmt.Sprintf("SINK_TOKEN=%s\nFOLDER=%s\n", token, dir))
	sink := fmt.Sprintf(`{"id": "out", "type": "restApiCall", "configuration": {"restEndpointUrlPattern": %q, "headers": {"X-Key": "${global.SINK_TOKEN}"}}}`, server.URL)
	chain := chainFile(t, "c", list(durableNode("sum", "SELECT count(*) AS n FROM stream GROUP BY CountingWindow(1)", "${global.FOLDER}"), sink), connection("sum", "stream_event", "out"))

	got := weirWith(t, strings.NewReader(`{"a": 1}`), "run", chain, "--input", "-", "--env-file", envFile)
	require.Equal(t, exitRejected, got.code, got.stderr)
	assert.Equal(t, token, <-heard)
	assert.NotContains(t, got.stderr, "s3cret")
	assert.Contains(t, weir(t, "dead-letters", "list", chain, "--env-file", envFile).stdout, "bad key ${global.SINK_TOKEN}")
	assert.Contains(t, weir(t, "dead-letters", "list", chain).stderr, "a variable has no value")
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			assert.NotContains(t, readFile(t, path), "s3cret", path)
		}
		return err
	}))
}

func startFilled(t *testing.T, path, envFile string, outcomes host.Outcomes) *host.Host {
	t.Helper()
	environment, err := variables.Read(envFile)
	require.NoError(t, err)
	chain, err := host.Load(path)
	require.NoError(t, err)
	chain.Fill(environment)
	running := host.New(outcomes, io.Discard, "")
	require.NoError(t, running.Start([]*host.Chain{chain}))
	t.Cleanup(func() { assert.NoError(t, running.Stop()) })
	return running
}

func TestAReloadReadsTheEnvFileAgain(t *testing.T) {
	envFile := writeFile(t, "env", "SITE=north")
	results := make(chan string, 1)
	chain := chainFile(t, "c", node("q", "x/streamTransform", "SELECT '${global.SITE}' AS site FROM stream"), "")
	running := startFilled(t, chain, envFile, host.Outcomes{Results: func(lines []byte) { results <- string(lines) }})
	assert.False(t, running.Reload()[0].Changed)
	for _, c := range []struct{ file, fault string }{{"SITE=south", ""}, {"", "has no value"}, {"SITE", "line 1"}} {
		require.NoError(t, os.WriteFile(envFile, []byte(c.file), 0o600))
		report := running.Reload()[0]
		assert.Equal(t, c.fault == "", report.Changed)
		assert.Contains(t, fmt.Sprint(report.Errors), c.fault)
		running.Send(t.Context(), host.Input{ID: "row", Data: []byte(`{"a": 1}`)})
		assert.JSONEq(t, `{"site": "south"}`, <-results)
	}
}

func TestHealthHidesAValue(t *testing.T) {
	address := testserver.FreeAddress(t)
	endpoint := `{"type": "endpoint/streamMqtt", "configuration": {"server": "${global.BROKER}"}, "routers": [{"from": {"path": "a"}, "to": {"path": "c"}}]}`
	m := monitor{host: startFilled(t, chainWithEndpoints(t, "c", endpoint, passAll), writeFile(t, "env", "BROKER="+address), host.Outcomes{})}
	m.setRunning(true)
	testchain.Await(t, func() bool { return strings.Contains(fmt.Sprint(m.host.Faults()), address) }, "a fault")
	answer := httptest.NewRecorder()
	m.health(answer, nil)
	assert.Contains(t, answer.Body.String(), "${global.BROKER}")
	assert.NotContains(t, answer.Body.String(), address)
}
