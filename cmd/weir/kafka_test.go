//go:build unix

package main

import (
	"fmt"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

// checkKafkaGetsEveryResultThroughKills goes from MQTT through a window for each row into Kafka, and kills the process while it writes.
func checkKafkaGetsEveryResultThroughKills(t *testing.T, program string) {
	t.Helper()
	const rounds, perRound = 6, 100
	mqtt, kafka := testserver.Mosquitto(t), testserver.Kafka(t)
	topic := kafka.NewTopic(t, 3)
	endpoint := fmt.Sprintf(`{"id": "in", "type": "endpoint/streamMqtt", "configuration": {"server": %q},
		"routers": [{"from": {"path": "sensors"}, "to": {"path": "to-kafka:each"}}]}`, mqtt)
	sink := fmt.Sprintf(`{"id": "out", "type": "x/streamToKafka",
		"configuration": {"server": %q, "topic": %q, "key": "${msg.device}", "template": "{{.n}}"}}`, kafka.Address, topic.Name)
	window := node("each", aggregator, "SELECT device, max(n) AS n FROM stream GROUP BY device, CountingWindow(1)")
	chain := chainFile(t, "to-kafka", list(window, sink), connection("each", "stream_event", "out"))
	run := startProgram(t, program, "run", "--data", t.TempDir(), chain, chainWithEndpoints(t, "sensors", endpoint, ""))
	run.awaitLog("running")

	// written returns each key's values without their repeats, and how many those are.
	written := func() (byKey map[string][]string, count int) {
		byKey = map[string][]string{}
		seen := map[string]bool{}
		for _, r := range topic.Records() {
			key, value := string(r.Key), string(r.Value)
			if !seen[value] {
				byKey[key] = append(byKey[key], value)
			}
			seen[value] = true
		}
		return byKey, len(seen)
	}
	want := map[string][]string{}
	publisher := testserver.NewPublisher(t, mqtt)
	for round := range rounds {
		before := topic.Count()
		for n := round * perRound; n < (round+1)*perRound; n++ {
			device := fmt.Sprint("d", n%5)
			publisher.Add("sensors", 1, fmt.Appendf(nil, `{"device": %q, "n": %d}`, device, n))
			want[device] = append(want[device], strconv.Itoa(n))
		}
		publisher.Flush()
		testchain.Await(t, func() bool { return topic.Count() > before+perRound/5 }, "round %d", round)
		require.NoError(t, run.process.Process.Signal(syscall.SIGKILL))
		require.Error(t, run.process.Wait())
		run = run.again()
	}
	testchain.Await(t, func() bool {
		_, count := written()
		return count >= rounds*perRound
	}, "every result")
	assert.Empty(t, run.stop(syscall.SIGTERM), "what a sink has written is not printed")
	got, _ := written()
	assert.Equal(t, want, got)
}
