package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

func TestThePlaceForData(t *testing.T) {
	for _, c := range []struct{ flag, systemd, xdg, want string }{
		{"here", "/unit", "/xdg", "here"},
		{"", "/unit:/other", "/xdg", "/unit"},
		{"", "", "/xdg", "/xdg/weir"},
		{"", "", "relative", "/home/user/.local/state/weir"},
	} {
		t.Setenv("HOME", "/home/user")
		t.Setenv("STATE_DIRECTORY", c.systemd)
		t.Setenv("XDG_STATE_HOME", c.xdg)
		got, err := dataDir(c.flag)
		require.NoError(t, err)
		assert.Equal(t, c.want, got)
	}
}

func TestAPlaceForDataThatCannotBeWritten(t *testing.T) {
	file := writeFile(t, "file", "")
	_, err := writableDataDir(file, io.Discard)
	require.ErrorContains(t, err, "--data: ")

	t.Setenv("STATE_DIRECTORY", file)
	var log strings.Builder
	path, err := writableDataDir("", &log)
	require.NoError(t, err)
	assert.Empty(t, path)
	assert.Contains(t, log.String(), "there is no place for data")
}

func TestOnlyChainsWithLiveInputNeedData(t *testing.T) {
	routed := func(kind, configuration, to string) string {
		return fmt.Sprintf(`{"type": "endpoint/%s", "configuration": {%s}, "routers": [{"to": {"path": %q}}]}`, kind, configuration, to)
	}
	for endpoint, want := range map[string]bool{
		routed("streamSimulator", "", "c"):                false,
		routed("streamFile", `"path": "a"`, "c"):          false,
		routed("streamFile", `"follow": true`, "c"):       true,
		routed("streamVideo", `"url": "a.mp4"`, "c"):      false,
		routed("streamVideo", `"url": "rtsp://a"`, "c"):   true,
		routed("streamMqtt", "", "${metadata.chain}:sum"): true,
	} {
		var chains []*host.Chain
		for _, path := range []string{chainFile(t, "c", passAll, ""), chainWithEndpoints(t, "in", endpoint, "")} {
			chain, err := host.Load(path)
			require.NoError(t, err)
			chains = append(chains, chain)
		}
		assert.Equal(t, want, host.NeedsData(chains), endpoint)
	}
}

func TestInputStartsNoEndpointThatReachesAServer(t *testing.T) {
	server, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer server.Close()
	var connections atomic.Int64
	go func() {
		for {
			conn, err := server.Accept()
			if err != nil {
				return
			}
			connections.Add(1)
			_ = conn.Close()
		}
	}()
	for _, kind := range []string{"endpoint/streamMqtt", "endpoint/mqtt", "mqtt"} {
		endpoint := fmt.Sprintf(`{"id": "in", "type": %q, "configuration": {"server": %q}, "routers": [{"from": {"path": "a"}, "to": {"path": "c"}}]}`, kind, server.Addr())
		data := t.TempDir()
		got := weirWith(t, strings.NewReader("v\n1\n2\n3\n"), "run", chainWithEndpoints(t, "c", endpoint, node("sum", aggregator, perThree)), "--input", "-", "--data", data)
		assert.Equal(t, exitOK, got.code, got.stderr)
		assert.Equal(t, []string{`{"total":6}`}, selected(t, got.stdout))
		assert.Contains(t, got.stderr, `endpoint "in" is not started`)
		kept, err := os.ReadDir(data)
		require.NoError(t, err)
		assert.Empty(t, kept)
	}
	assert.Zero(t, connections.Load())
}

// httpSink answers with a status that can be changed, and passes on the bodies that it accepts.
type httpSink struct {
	url    string
	node   string
	status atomic.Int64
	bodies chan string
}

func newHTTPSink(t *testing.T, status int) *httpSink {
	t.Helper()
	s := &httpSink{bodies: make(chan string, 100)}
	s.status.Store(int64(status))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status := int(s.status.Load())
		body, _ := io.ReadAll(r.Body)
		if status/100 == 2 {
			s.bodies <- string(body)
		}
		w.WriteHeader(status)
		if status == http.StatusAccepted {
			_, _ = io.WriteString(w, `{"stored":true}`)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	s.node = fmt.Sprintf(`{"id": "sink", "type": "restApiCall", "configuration": {"restEndpointUrlPattern": %q, "requestMethod": "POST"}}`, server.URL+"/?key=hidden")
	return s
}

func TestADeadLetterIsAFailureOfInput(t *testing.T) {
	sink := newHTTPSink(t, http.StatusBadRequest)
	got := weirWith(t, strings.NewReader("v\n1\n"), "run", chainFile(t, "c", list(node("q", transform, "SELECT v FROM stream"), sink.node), connection("q", "Success", "sink")), "--input", "-")
	assert.Equal(t, exitRejected, got.code)
	assert.Regexp(t, `node "sink": failed: HTTP 400 Bad Request\s+{"v":1}`, got.stderr)
}

func checkChainsOfDifferentFiles(t *testing.T, program string) {
	t.Helper()
	data := t.TempDir()
	addresses := []string{testserver.FreeAddress(t), testserver.FreeAddress(t)}
	var runs []runningExample
	for i, address := range addresses {
		run := startProgram(t, program, "run", chainWithEndpoints(t, "c", httpEndpoint(address, ""), node("sum", aggregator, perThree)), "--data", data)
		run.awaitLog("running")
		postValues(t, address, 100*(i+1))
		runs = append(runs, run)
	}
	twice := weir(t, runs[0].process.Args[1:]...)
	assert.Equal(t, exitFailed, twice.code)
	assert.Contains(t, twice.stderr, "its own --data")

	for i, run := range runs {
		require.NoError(t, run.process.Process.Kill())
		require.Error(t, run.process.Wait())
		run = run.again()
		postValues(t, addresses[i], 1, 2)
		assert.Equal(t, []string{fmt.Sprintf(`{"total":%d}`, 100*(i+1)+3)}, run.nextResult())
		assert.Empty(t, run.stop(syscall.SIGTERM))
	}
}

func startWithSink(t *testing.T, program string, sink *httpSink, window string) (run runningExample, address, monitor string, files []string) {
	t.Helper()
	address = testserver.FreeAddress(t)
	files = []string{
		chainFile(t, "c", list(window, sink.node), connection("sum", "stream_event", "sink")),
		chainWithEndpoints(t, "in", httpEndpoint(address, "c"), ""), "--data", t.TempDir(),
	}
	run = startProgram(t, program, append([]string{"run", "--listen", ":0"}, files...)...)
	return run, address, regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(run.awaitLog("running")), files
}

func checkAnOutageAcrossARestart(t *testing.T, program string) {
	t.Helper()
	sink := newHTTPSink(t, http.StatusServiceUnavailable)
	run, address, monitor, _ := startWithSink(t, program, sink, node("sum", aggregator, perThree))
	postValues(t, address, 1, 2, 3, 4, 5, 6)
	testchain.Await(t, func() bool {
		_, body := get(t, monitor+"/metrics")
		return strings.Contains(body, `weir_backlog_rows{chain="c",node="sum"} 2`)
	})
	status, body := get(t, monitor+"/healthz")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.Equal(t, "x/streamAggregator c/sum: 2 rows wait for the sink \"sink\": HTTP 503 Service Unavailable\n", body)
	_, log := run.stopWithLog(syscall.SIGTERM)
	assert.NotContains(t, log, "hidden")

	sink.status.Store(http.StatusAccepted)
	run = run.again()
	assert.Contains(t, <-sink.bodies, `"total":6`)
	assert.Contains(t, <-sink.bodies, `"total":15`)
	assert.Equal(t, []string{`{"stored":true}`, `{"stored":true}`}, run.stop(syscall.SIGTERM))
	assert.Empty(t, sink.bodies)
}

func checkAStopThatLosesResults(t *testing.T, program string) {
	t.Helper()
	run, address, _, _ := startWithSink(t, program, newHTTPSink(t, http.StatusBadGateway), inMemory(node("sum", aggregator, perThree)))
	postValues(t, address, 1, 2, 3)
	require.NoError(t, run.process.Process.Signal(syscall.SIGTERM))
	assert.Contains(t, run.awaitLog("the stop was not clean"), "1 rows were abandoned")
	require.Error(t, run.process.Wait())
	assert.Equal(t, exitFailed, run.process.ProcessState.ExitCode())
}

func checkDeadLetters(t *testing.T, program string) {
	t.Helper()
	sink := newHTTPSink(t, http.StatusUnprocessableEntity)
	run, address, _, files := startWithSink(t, program, sink, node("sum", aggregator, perThree))
	letters := func(action string, more ...string) outcome {
		return weir(t, append(append([]string{"dead-letters", action}, files...), more...)...)
	}
	awaitLetters := func(count int) {
		testchain.Await(t, func() bool { return strings.Count(letters("list").stdout, "\n") == count })
	}
	postValues(t, address, 1, 2, 3)
	awaitLetters(1)
	var listed struct {
		Chain, Node, Sink, Error string
		Data                     []struct{ Total int }
	}
	require.NoError(t, json.Unmarshal([]byte(letters("list").stdout), &listed))
	assert.Equal(t, "{c sum sink HTTP 422 Unprocessable Entity [{6}]}", fmt.Sprint(listed))
	assert.Contains(t, letters("list", "--node", "other").stderr, `no SQL node "other"`)
	assert.Contains(t, letters("list", "--data", filepath.Join(t.TempDir(), "none")).stderr, "have kept nothing")

	assert.Contains(t, letters("drop").stderr, "c/sum: 1 dead letter will be dropped")
	awaitLetters(0)
	postValues(t, address, 4, 5, 6)
	awaitLetters(1)
	run.stop(syscall.SIGTERM)

	sink.status.Store(http.StatusAccepted)
	assert.Contains(t, letters("resend").stderr, "when the chain next runs")
	run = run.again()
	assert.Contains(t, <-sink.bodies, `"total":15`)
	run.stop(syscall.SIGTERM)
	assert.Contains(t, letters("resend").stderr, "there are no dead letters")
}
