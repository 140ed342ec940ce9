//go:build unix

package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testserver"
)

const perThree = "SELECT sum(v) AS total FROM stream GROUP BY CountingWindow(3)"

func edit(t *testing.T, path, old, replacement string) {
	t.Helper()
	text := readFile(t, path)
	require.Contains(t, text, old)
	require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, old, replacement)), 0o600))
}

// reload returns what the reload logged.
func (e runningExample) reload(summary string) string {
	require.NoError(e.t, e.process.Process.Signal(syscall.SIGHUP))
	log := e.awaitLog("SIGHUP: ")
	require.Contains(e.t, log, summary)
	return log
}

func (e runningExample) write(rows string) {
	_, err := io.WriteString(e.stdin, rows)
	require.NoError(e.t, err)
}

func httpEndpoint(address, to string) string {
	return fmt.Sprintf(`{"type": "endpoint/http", "configuration": {"server": %q},
		"routers": [{"params": ["POST"], "from": {"path": "/"}, "to": {"path": %q, "wait": true}}]}`, address, to)
}

func chainWithEndpoints(t *testing.T, id, endpoints, nodes string) string {
	t.Helper()
	return writeFile(t, id+".json", fmt.Sprintf(`{"ruleChain": {"id": %q, "root": true}, "metadata": {"endpoints": [%s], "nodes": [%s]}}`, id, endpoints, nodes))
}

func postValues(t *testing.T, address string, values ...int) {
	t.Helper()
	for _, v := range values {
		http.DefaultClient.CloseIdleConnections() // a reload may have closed them
		require.Equal(t, http.StatusOK, post(t, "http://"+address+"/", fmt.Sprintf(`{"v": %d}`, v)))
	}
}

func get(t *testing.T, url string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

func TestProcess(t *testing.T) {
	program := buildProgram(t)
	for name, test := range map[string]func(*testing.T, string){
		"a broken file changes nothing":           checkBrokenReloads,
		"only changed endpoints restart":          checkEndpointReloads,
		"a reload loses no MQTT message":          checkReloadUnderMQTT,
		"no MQTT row is missing after a fault":    checkNoMQTTRowIsMissing,
		"no MQTT 5 row of QoS 2 is missing":       checkNoMQTT5RowIsMissing,
		"Kafka gets every result through kills":   checkKafkaGetsEveryResultThroughKills,
		"a cluster through faults":                checkAClusterThroughFaults,
		"edits of a cluster":                      checkEditsOfACluster,
		"the fleet example":                       checkTheFleetExample,
		"sinks outlive kills":                     checkSinksOutliveKills,
		"a sink in an outage":                     checkASinkInAnOutage,
		"health follows the broker":               checkHealthFollowsTheBroker,
		"chains of different files keep apart":    checkChainsOfDifferentFiles,
		"an outage across a restart":              checkAnOutageAcrossARestart,
		"a stop that loses results fails":         checkAStopThatLosesResults,
		"dead letters":                            checkDeadLetters,
		"serve has eKuiper's API":                 checkServeHasEKuipersAPI,
		"serve outlives a kill":                   checkServeOutlivesAKill,
		"the demo, over TLS":                      checkTheDemoOverTLS,
		"metrics and health":                      checkListen,
		"run saves or flushes at a signal":        checkRunAtASignal,
		"query saves at a signal, under its lock": checkQueryAtASignal,
	} {
		t.Run(name, func(t *testing.T) { test(t, program) })
	}
}

func checkBrokenReloads(t *testing.T, program string) {
	t.Helper()
	address := testserver.FreeAddress(t)
	chain := chainFile(t, "sums", node("sum", aggregator, perThree), "")
	run := startProgram(t, program, "run", chain, chainWithEndpoints(t, "in", httpEndpoint(address, "sums:sum"), ""))
	run.awaitLog("running")
	postValues(t, address, 1)

	good := readFile(t, chain)
	for want, change := range map[string][2]string{
		"line 1, column":     {`"metadata":`, `"metadata"`},
		"^":                  {"GROUP BY", "GROUP"},
		"unknown type":       {aggregator, "x/nothing"},
		"that would be gone": {`"id": "sum"`, `"id": "total"`},
		"needs a restart":    {`"sums"`, `"other"`},
	} {
		edit(t, chain, change[0], change[1])
		assert.Contains(t, run.reload("0 reloaded, 1 unchanged, 1 failed"), want)
		require.NoError(t, os.Remove(chain))
		assert.Contains(t, run.reload("1 failed"), "no such file")
		require.NoError(t, os.WriteFile(chain, []byte("\n"+good+"\n"), 0o600))
		run.reload("0 reloaded, 2 unchanged, 0 failed")
		require.NoError(t, os.WriteFile(chain, []byte(good), 0o600))
	}
	postValues(t, address, 2, 4)
	assert.Equal(t, []string{`{"total":7}`}, run.nextResult())

	edit(t, chain, "sum(v)", "max(v)")
	run.reload("1 reloaded, 1 unchanged, 0 failed")
	postValues(t, address, 1, 2, 4)
	assert.Equal(t, []string{`{"total":4}`}, run.nextResult())
	assert.Empty(t, run.stop(syscall.SIGTERM))
}

func checkEndpointReloads(t *testing.T, program string) {
	t.Helper()
	first := testserver.FreeAddress(t)
	chain := chainWithEndpoints(t, "c", httpEndpoint(first, ""), node("sum", aggregator, perThree))
	run := startProgram(t, program, "run", chain)
	run.awaitLog("running")
	postValues(t, first, 1)

	occupied, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	second := occupied.Addr().String()
	edit(t, chain, first, second)
	assert.Contains(t, run.reload("1 failed"), "address already in use")
	postValues(t, first, 2)

	require.NoError(t, occupied.Close())
	run.reload("1 reloaded")
	postValues(t, second, 4)
	assert.Equal(t, []string{`{"total":7}`}, run.nextResult())
	_, err = new(net.Dialer).DialContext(t.Context(), "tcp", first)
	require.Error(t, err)
	assert.Empty(t, run.stop(syscall.SIGTERM))
}

// The endpoint is in the file that changes, and does not wait. A restart of it would lose what its clean session held.
func checkReloadUnderMQTT(t *testing.T, program string) {
	t.Helper()
	const rounds, perRound = 3, 200
	broker := testserver.Mosquitto(t)
	endpoint := fmt.Sprintf(`{"type": "endpoint/mqtt", "configuration": {"server": %q, "qos": 1, "cleanSession": true},
		"routers": [{"from": {"path": "v"}, "to": {"path": "c:q"}}]}`, broker)
	sql := fmt.Sprintf("SELECT count(*) AS n FROM stream GROUP BY TumblingWindow('%dms') WITH (TIMESTAMP = 'v', TIMEUNIT = 'ms')", perRound)
	chain := chainWithEndpoints(t, "c", endpoint, list(node("q", aggregator, sql), `{"id": "note", "type": "comment", "name": "v0"}`))
	run := startProgram(t, program, "run", chain)
	run.awaitLog("running")
	publish := publisher(t, broker)
	for round := range rounds {
		edit(t, chain, fmt.Sprintf(`"v%d"`, round), fmt.Sprintf(`"v%d"`, round+1))
		for i := range perRound {
			publish("v", fmt.Sprintf(`{"v": %d}`, round*perRound+i))
			if i == perRound/2 {
				require.NoError(t, run.process.Process.Signal(syscall.SIGHUP))
			}
		}
		assert.Equal(t, "weir: SIGHUP: 1 reloaded, 0 unchanged, 0 failed\n", run.awaitLog("SIGHUP: "))
	}
	publish("v", fmt.Sprintf(`{"v": %d}`, rounds*perRound))
	for range rounds {
		assert.Equal(t, []string{fmt.Sprintf(`{"n":%d}`, perRound)}, run.nextResult())
	}
	assert.Empty(t, run.stop(syscall.SIGTERM))
	run = run.again()
	publish("v", fmt.Sprintf(`{"v": %d}`, (rounds+1)*perRound))
	assert.Equal(t, []string{`{"n":1}`}, run.nextResult())
	assert.Empty(t, run.stop(syscall.SIGTERM))
}

func checkListen(t *testing.T, program string) {
	t.Helper()
	run := startProgram(t, program, "run", chainFile(t, "c", node("sum", aggregator, perThree), ""), "--listen", ":0", "--input", "-")
	url := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(run.awaitLog("serving"))
	require.NotEmpty(t, url)
	run.write(strings.Repeat(`{"v": 1}`+"\n", 3) + "[1]\n")
	run.awaitLog("malformed")

	status, body := get(t, url+"/healthz")
	assert.Equal(t, []any{http.StatusOK, "ok\n"}, []any{status, body})
	_, body = get(t, url+"/metrics")
	assert.Contains(t, body, `weir_rows_used_total{chain="c",node="sum"} 3`+"\n")
	assert.Contains(t, body, "go_gc_heap_live_bytes")
	status, _ = get(t, url+"/other")
	assert.Equal(t, http.StatusNotFound, status)

	second := weir(t, "run", chainFile(t, "c", passAll, ""), "--listen", strings.TrimPrefix(url, "http://"))
	assert.Equal(t, exitFailed, second.code)
	assert.Contains(t, second.stderr, "address already in use")
	require.NoError(t, run.process.Process.Signal(syscall.SIGTERM))
	run.awaitLog("1 failure")
	require.Error(t, run.process.Wait())
}

func checkRunAtASignal(t *testing.T, program string) {
	t.Helper()
	const sql = "SELECT sum(v) AS %s FROM stream GROUP BY SessionWindow('1h')"
	address := testserver.FreeAddress(t)
	chain := chainFile(t, "c", list(durableNode("kept", fmt.Sprintf(sql, "kept"), t.TempDir()), inMemory(node("flushed", aggregator, fmt.Sprintf(sql, "flushed")))),
		connection("kept", "Success", "flushed"))
	endpoint := chainWithEndpoints(t, "in", httpEndpoint(address, "c"), "")
	for i, signal := range []os.Signal{syscall.SIGTERM, os.Interrupt} {
		run := startProgram(t, program, "run", chain, endpoint)
		run.awaitLog("running")
		postValues(t, address, i+1)
		assert.Equal(t, []string{fmt.Sprintf(`{"flushed":%d}`, i+1)}, run.stop(signal))
	}
	got := weirWith(t, strings.NewReader(`{"v": 4}`), "run", chain, "--input", "-")
	assert.Equal(t, []string{`{"kept":7}`, `{"flushed":4}`}, selected(t, got.stdout))
}

func checkQueryAtASignal(t *testing.T, program string) {
	t.Helper()
	args := []string{"query", perThree, "--state", t.TempDir()}
	for i, signal := range []os.Signal{syscall.SIGTERM, os.Interrupt} {
		query := startProgram(t, program, args...)
		query.write(strings.Repeat(`{"v": 1}`+"\n", 3-i) + `{"v": 100}` + "\n")
		assert.Equal(t, []string{fmt.Sprintf(`{"total":%d}`, 3+99*i)}, query.nextResult())
		second := weir(t, args...)
		assert.Equal(t, exitFailed, second.code)
		assert.Contains(t, second.stderr, "in use by another process")
		assert.Empty(t, query.stop(signal))
	}
	assert.Equal(t, `{"total":105}`+"\n", weirWith(t, strings.NewReader("v\n2\n3\n"), args...).stdout)
}
