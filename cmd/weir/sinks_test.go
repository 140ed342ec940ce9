//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
)

func TestCheckRefusesAStockSinkThatReadsAFieldOfAnArray(t *testing.T) {
	check := func(topic string) outcome {
		sink := fmt.Sprintf(`{"id": "out", "type": "mqttClient", "configuration": {"server": "127.0.0.1:1", "topic": %q}}`, topic)
		return weir(t, "check", chainFile(t, "c", list(node("q", aggregator, perMinute), sink), connection("q", "stream_event", "out")))
	}
	got := check("means/${msg.id}")
	assert.Equal(t, exitFailed, got.code)
	assert.Contains(t, got.stderr, `reads ${msg.id}, but the results of "q" are an array of rows; use x/streamToMqtt`)
	assert.Equal(t, exitOK, check("means/${metadata.resultId}").code)
}

func TestCheckRefusesASinkThatCannotFollowALiveTable(t *testing.T) {
	check := func(topic string) outcome {
		query := node("q", aggregator, "SELECT id, max(v) AS v FROM s GROUP BY id EMIT CHANGES")
		sink := sinkNode(t, "x/streamToMqtt", testchain.Keys{"server": "127.0.0.1:1", "topic": topic})
		return weir(t, "check", chainFile(t, "c", list(query, sink), connection("q", "stream_event", "sink")))
	}
	got := check("${msg.id}/${msg.v}")
	assert.Equal(t, exitFailed, got.code)
	assert.Contains(t, got.stderr, `"sink" cannot follow the live table of "q": topic has ${msg.v}`)
	assert.Equal(t, exitOK, check("${msg.id}").code)
}

// checkASinkInAnOutage has no SQL node, so its row waits in the sink itself.
func checkASinkInAnOutage(t *testing.T, program string) {
	t.Helper()
	t.Parallel() // its stop gives the sink a few seconds
	server := newHTTPSink(t, http.StatusNoContent)
	sink := sinkNode(t, "x/streamToHttp", testchain.Keys{"url": server.url + "/?key=hidden"})
	run := startProgram(t, program, "run", chainFile(t, "c", sink, ""), "--listen", ":0", "--input", "-")
	monitor := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(run.awaitLog("serving"))
	run.write(`{"v": 1}` + "\n")
	<-server.bodies
	server.status.Store(http.StatusServiceUnavailable)
	run.write(`{"v": 2}` + "\n")
	run.awaitLog("tried again")

	status, body := get(t, monitor+"/healthz")
	assert.Equal(t, []any{http.StatusServiceUnavailable, "x/streamToHttp c/sink: it cannot write: HTTP 503 Service Unavailable\n"}, []any{status, body})
	_, body = get(t, monitor+"/metrics")
	assert.Contains(t, body, `weir_sink_up{chain="c",node="sink"} 0`)

	require.NoError(t, run.process.Process.Signal(syscall.SIGTERM))
	log := run.awaitLog("1 failure")
	assert.Regexp(t, `x/streamToHttp c/sink: 1 row written; \d+ failed writes?, the last: HTTP 503 Service Unavailable\n`, log)
	assert.NotContains(t, log, "shutdown timeout", "the row does not wait for RuleGo to give up")
	assert.NotContains(t, log, "hidden")
	require.Error(t, run.process.Wait())
}

func sinkNode(t *testing.T, nodeType string, keys testchain.Keys) string {
	t.Helper()
	text, err := json.Marshal(testchain.Keys{"id": "sink", "type": nodeType, "configuration": keys})
	require.NoError(t, err)
	return string(text)
}
