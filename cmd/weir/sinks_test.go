//go:build unix

package main

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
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

// checkTheArchiveOutlivesKills runs the example with a window for each row, and kills it while it writes.
func checkTheArchiveOutlivesKills(t *testing.T, program string) {
	t.Helper()
	const rounds, perRound = 6, 300
	broker, dir := testserver.Mosquitto(t), t.TempDir()
	run := startExample(t, program, "archive", "127.0.0.1:1883", broker, `"archive/`, `"`+dir+"/", "TumblingWindow('10s')", "CountingWindow(1)")
	inFiles := func() (means []int) {
		paths, err := filepath.Glob(dir + "/*/*.jsonl")
		require.NoError(t, err)
		for _, path := range paths {
			content, _ := os.ReadFile(path)
			for line := range strings.Lines(string(content)) {
				row := struct{ Mean int }{-1} // as for a line that is still being written
				_ = json.Unmarshal([]byte(line), &row)
				means = append(means, row.Mean)
			}
		}
		return means
	}
	var want []int
	publisher := testserver.NewPublisher(t, broker)
	for round := range rounds {
		for range perRound {
			publisher.Add("sensors/x", 1, fmt.Appendf(nil, `{"device": "d%d", "celsius": %d}`, len(want)%3, len(want)))
			want = append(want, len(want))
		}
		publisher.Flush()
		testchain.Await(t, func() bool { return len(inFiles()) > round*perRound }, "round %d", round)
		require.NoError(t, run.process.Process.Signal(syscall.SIGKILL))
		require.Error(t, run.process.Wait())
		run = run.again()
	}
	db, err := sql.Open("sqlite", dir+"/plant.db")
	require.NoError(t, err)
	defer db.Close()
	var rows, distinct int
	testchain.Await(t, func() bool {
		err := db.QueryRowContext(t.Context(), "SELECT count(*), count(DISTINCT mean) FROM means").Scan(&rows, &distinct)
		return err == nil && distinct == len(want) && len(inFiles()) >= len(want)
	}, "every row")
	assert.Empty(t, run.stop(syscall.SIGTERM), "what a sink has written is not printed")
	assert.Equal(t, len(want), rows)
	assert.ElementsMatch(t, want, inFiles())
}
