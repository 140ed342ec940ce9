//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

// lastingMQTT leaves the QoS and the client id to their defaults.
func lastingMQTT(broker string) string {
	return fmt.Sprintf(`{"id": "in", "type": "endpoint/streamMqtt",
		"configuration": {"server": %q, "maxReconnectInterval": "100ms"},
		"routers": [{"from": {"path": "rows/#"}, "to": {"path": "c:q"}}]}`, broker)
}

// valueOf returns that of a metric with one series.
func valueOf(t *testing.T, series, name string) int {
	t.Helper()
	found := regexp.MustCompile(`(?m)^` + name + `\S+ (\d+)$`).FindStringSubmatch(series)
	require.NotNil(t, found, name)
	value, err := strconv.Atoi(found[1])
	require.NoError(t, err)
	return value
}

func checkHealthFollowsTheBroker(t *testing.T, program string) {
	t.Helper()
	broker := testserver.MosquittoWith(t)
	broker.Stop()
	run := startProgram(t, program, "run", chainWithEndpoints(t, "c", lastingMQTT(broker.Address), node("q", aggregator, perThree)), "--listen", ":0")
	url := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(run.awaitLog("running"))
	awaitHealth := func(status int, text string) {
		t.Helper()
		testchain.Await(t, func() bool {
			got, body := get(t, url+"/healthz")
			return got == status && strings.Contains(body, text)
		}, "/healthz to say %d %s", status, text)
	}
	for round := 1; round <= 2; round++ {
		awaitHealth(http.StatusServiceUnavailable, "endpoint/streamMqtt c/in: the broker at "+broker.Address)
		_, series := get(t, url+"/metrics")
		assert.Contains(t, series, `weir_source_up{chain="c",node="in"} 0`+"\n")

		broker.Start()
		awaitHealth(http.StatusOK, "ok\n")
		testserver.NewPublisher(t, broker.Address).Publish("rows", 1, `{"v": 1}`, `{"v":`, `{"v": 2}`, "\xff", `{"v": 4}`)
		assert.Equal(t, []string{`{"total":7}`}, run.nextResult())
		// A broker that stopped before it had the acknowledgements sends those messages again. The source takes them, and the query does not.
		testchain.Await(t, func() bool {
			_, series = get(t, url+"/metrics")
			return valueOf(t, series, "weir_source_taken_total") >= 5*round
		})
		assert.Equal(t, 3*round, valueOf(t, series, "weir_rows_used_total"))
		broker.Stop()
	}
	assert.Empty(t, run.stop(syscall.SIGTERM))
}

func checkNoMQTTRowIsMissing(t *testing.T, program string) {
	t.Helper()
	checkMQTTThroughFaults(t, program, "", 1)
}

func checkNoMQTT5RowIsMissing(t *testing.T, program string) {
	t.Helper()
	checkMQTTThroughFaults(t, program, `"protocolVersion": "5", "qos": 2, `, 2)
}

// Each fault comes while rows flow: Weir cannot print a round's results before they are read.
// settings go into the endpoint's configuration, and qos is the publisher's.
func checkMQTTThroughFaults(t *testing.T, program, settings string, qos byte) {
	t.Helper()
	const perRound = 2000
	broker := testserver.MosquittoWith(t)
	sql := "SELECT collect(n) AS ns, collect(padding) AS padding FROM stream GROUP BY CountingWindow(7)"
	kept := strings.Replace(durableNode("q", sql, t.TempDir()), `"sql"`, `"queueSize": 8, "checkpointInterval": "20ms", "sql"`, 1)
	chain := chainWithEndpoints(t, "c", strings.Replace(lastingMQTT(broker.Address), `"server"`, settings+`"server"`, 1), kept)
	run := startProgram(t, program, "run", chain)
	run.awaitLog("running")

	// A result can be printed again after a kill, but a row is in only one window, and once.
	published, windowOf := 0, map[int][]int{}
	publish := func(count int) {
		publisher := testserver.NewPublisher(t, broker.Address)
		for range count {
			publisher.Add(fmt.Sprint("rows/", published%5), qos, fmt.Appendf(nil, `{"n": %d, "padding": "%0200d"}`, published, 0))
			published++
		}
		publisher.Flush()
	}
	// A kill can cut the last line short.
	readResult := func() bool {
		line, err := run.stdout.ReadBytes('\n')
		var result struct{ Ns []int }
		if err == nil {
			require.NoError(t, json.Unmarshal(line, &result), "%s", line)
		}
		require.IsIncreasing(t, result.Ns)
		for _, n := range result.Ns {
			if earlier := windowOf[n]; earlier != nil {
				require.Equal(t, earlier, result.Ns, "the windows of row %d", n)
			}
			windowOf[n] = result.Ns
		}
		return err == nil
	}
	readPast := func(n int) {
		for windowOf[n] == nil {
			if !readResult() {
				log, _ := io.ReadAll(run.stderr)
				require.FailNow(t, "a row never came", "row %d\n%s", n, log)
			}
		}
	}
	restartAfter := func(signal syscall.Signal) func() {
		return func() {
			require.NoError(t, run.process.Process.Signal(signal))
			for readResult() {
			}
			assert.Equal(t, signal == syscall.SIGKILL, run.process.Wait() != nil)
			publish(100)
			run = startProgram(t, program, "run", chain)
		}
	}
	reloadWith := func(old, replacement string) func() {
		return func() {
			edit(t, chain, old, replacement)
			require.NoError(t, run.process.Process.Signal(syscall.SIGHUP))
		}
	}
	for _, fault := range []func(){
		restartAfter(syscall.SIGKILL), broker.Restart, reloadWith(`"queueSize": 8`, `"queueSize": 9`),
		restartAfter(syscall.SIGTERM), reloadWith(`"100ms"`, `"90ms"`), restartAfter(syscall.SIGKILL),
	} {
		publish(perRound)
		readPast(published - perRound + 100)
		fault()
	}
	checked := published
	publish(7) // to close the last window
	for n := range checked {
		readPast(n)
	}
	require.NoError(t, run.process.Process.Kill())
	require.Error(t, run.process.Wait())
}
