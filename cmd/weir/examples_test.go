//go:build unix

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rulego/rulego/utils/mqtt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testserver"
)

const (
	root     = "../../"
	examples = root + "examples/"
)

func TestFileExample(t *testing.T) {
	got := weir(t, "run", examples+"file/chain.json", "--input", examples+"file/readings.csv")
	assert.Equal(t, exitOK, got.code)
	assert.Empty(t, got.stderr)
	assert.Equal(t, []string{
		`{"device":"boiler","mean":75,"peak":80,"readings":3}`,
		`{"device":"chiller","mean":7.5,"peak":10,"readings":3}`,
		`{"device":"boiler","mean":90,"peak":95,"readings":3}`,
		`{"device":"chiller","mean":3.75,"peak":5,"readings":2}`,
	}, selected(t, got.stdout))
}

func TestEnrichExample(t *testing.T) {
	t.Chdir(root) // where the table's path starts
	got := weir(t, "run", "examples/enrich/chain.json", "--input", "examples/enrich/readings.csv")
	assert.Equal(t, exitOK, got.code)
	assert.Empty(t, got.stderr)
	assert.ElementsMatch(t, []string{
		`{"mean":75,"readings":2,"site":"north"}`,
		`{"mean":6.5,"readings":2,"site":"south"}`,
		`{"mean":31,"readings":1,"site":null}`,
		`{"mean":90,"readings":2,"site":"north"}`,
		`{"mean":4,"readings":1,"site":"south"}`,
	}, selected(t, got.stdout))
}

func TestExamplesPassCheck(t *testing.T) {
	t.Chdir(root)
	chains, err := filepath.Glob("examples/*/*.json")
	require.NoError(t, err)
	got := weir(t, append([]string{"check"}, chains...)...)
	assert.Equal(t, exitOK, got.code)
	assert.Empty(t, got.stderr)
}

// buildProgram is for tests that send real signals. It leaves out the race
// detector, which RuleGo's HTTP endpoint trips as it starts. So the detector's run, which is short, leaves those tests to the plain one.
func buildProgram(tb testing.TB) string {
	tb.Helper()
	if testing.Short() {
		tb.Skip("it builds the command, and runs that as a process")
	}
	program := filepath.Join(tb.TempDir(), "weir")
	log, err := exec.CommandContext(tb.Context(), "go", "build", "-race=false", "-o", program, ".").CombinedOutput()
	require.NoError(tb, err, "%s", log)
	return program
}

func TestEndpointExamples(t *testing.T) {
	program := buildProgram(t)

	t.Run("http", func(t *testing.T) {
		address := testserver.FreeAddress(t)
		example := startExample(t, program, "http", "127.0.0.1:9090", address)
		for _, bar := range []string{"2", "3", "99", "7"} {
			assert.Equal(t, http.StatusOK, post(t, "http://"+address+"/readings", `{"device": "pump", "bar": `+bar+"}"))
		}
		assert.Equal(t, http.StatusBadRequest, post(t, "http://"+address+"/readings", "{"))
		assert.Equal(t, []string{`{"device":"pump","mean":4}`}, example.nextResult())
		assert.Empty(t, example.stop(syscall.SIGTERM))
	})

	t.Run("redis", func(t *testing.T) { redisExamples(t, program) })
	t.Run("stock sources", func(t *testing.T) { stockSourceExamples(t, program) })

	t.Run("live", func(t *testing.T) {
		hurried := strings.NewReplacer(`"rate": 20`, `"rate": 500`, "'1s'", "'40ms'").Replace(readFile(t, examples+"live/chain.json"))
		example := startProgram(t, program, "run", writeFile(t, "chain.json", hurried))
		states := map[string][]bool{}
		for ended := false; !ended; {
			var change struct {
				DeviceID string
				Mean     float64
				Alarm    bool
			}
			require.NoError(t, json.Unmarshal([]byte(example.nextResult()[0]), &change))
			assert.True(t, change.Alarm && change.Mean >= 80 || !change.Alarm && change.Mean <= 75, change)
			states[change.DeviceID], ended = append(states[change.DeviceID], change.Alarm), !change.Alarm
			if ended {
				assert.Equal(t, []bool{true, false}, states[change.DeviceID])
			}
		}
		example.stop(os.Interrupt)
	})

	t.Run("mqtt", func(t *testing.T) {
		address := testserver.Mosquitto(t)
		example := startExample(t, program, "mqtt", "127.0.0.1:1883", address)
		publish := publisher(t, address)
		for _, reading := range []string{
			`{"ts": "2025-03-01T08:00:10Z", "device": "boiler", "celsius": 70}`,
			`{"ts": "2025-03-01T08:00:20Z", "device": "chiller", "celsius": 5}`,
			`{"ts": "2025-03-01T08:00:40Z", "device": "boiler", "celsius": 80}`,
			`{"ts": "2025-03-01T08:01:10Z", "device": "boiler", "celsius": 90}`,
		} {
			publish("sensors/plant", reading)
		}
		assert.Equal(t, []string{`{"device":"boiler","mean":75}`}, example.nextResult())
		require.NoError(t, example.process.Process.Signal(syscall.SIGHUP))
		example.awaitLog("SIGHUP: 0 reloaded, 2 unchanged, 0 failed")
		assert.Equal(t, []string{`{"device":"boiler","mean":90}`}, example.stop(os.Interrupt))
	})

	const (
		opening = `{"action":"open","device":"valve","id":1}`
		closing = `{"action":"close","device":"valve","id":2}`
	)
	t.Run("a missing acknowledgement is reported with no further message", func(t *testing.T) {
		address := testserver.Mosquitto(t)
		example := startExample(t, program, "missing-ack", "127.0.0.1:1883", address, "WITHIN 10 SECONDS", "WITHIN 1 SECONDS")
		publisher(t, address)("devices/valve/cmd", opening)
		assert.Equal(t, []string{opening}, example.nextResult())
		assert.Empty(t, example.stop(syscall.SIGTERM))
	})

	t.Run("an acknowledged command is not reported", func(t *testing.T) {
		address := testserver.Mosquitto(t)
		example := startExample(t, program, "missing-ack", "127.0.0.1:1883", address, "WITHIN 10 SECONDS", "WITHIN 3600 SECONDS", `"sql":`, `"durability": "none", "sql":`)
		publish := publisher(t, address)
		publish("devices/valve/cmd", opening)
		publish("devices/valve/cmd", closing)
		publish("devices/valve/ack", `{"id": 1}`)
		// Its failure shows that the messages before it were taken.
		publish("devices/valve/ack", "{")
		example.awaitLog("malformed")
		results, log := example.stopWithLog(syscall.SIGTERM)
		assert.Empty(t, results, "a command that is still waiting may yet be acknowledged")
		assert.Regexp(t, `interrupted: .*\s+.*close`, log)
		assert.NotContains(t, log, "open")
	})
}

func publisher(t *testing.T, broker string) func(topic, payload string) {
	t.Helper()
	client, err := mqtt.NewClient(t.Context(), mqtt.Config{Server: broker})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	return func(topic, payload string) { require.NoError(t, client.Publish(topic, 1, []byte(payload))) }
}

type runningExample struct {
	t              *testing.T
	process        *exec.Cmd
	stdin          io.Writer
	stdout, stderr *bufio.Reader
}

// startExample runs an example with changes, which are pairs of old and new text.
func startExample(t *testing.T, program, name string, changes ...string) runningExample {
	t.Helper()
	endpoint, chain := readFile(t, examples+name+"/endpoint.json"), readFile(t, examples+name+"/chain.json")
	for change := range slices.Chunk(changes, 2) {
		require.Contains(t, endpoint+chain, change[0])
	}
	changed := strings.NewReplacer(changes...).Replace
	example := startProgram(t, program, "run", writeFile(t, "endpoint.json", changed(endpoint)), writeFile(t, "chain.json", changed(chain)))
	example.awaitLog("running 2 chains")
	return example
}

func startProgram(t *testing.T, program string, args ...string) runningExample {
	t.Helper()
	// Killing a process that never answers turns a hang into a failure.
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	process := exec.CommandContext(ctx, program, args...)
	stdin, err := process.StdinPipe()
	require.NoError(t, err)
	stdout, err := process.StdoutPipe()
	require.NoError(t, err)
	stderr, err := process.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, process.Start())
	return runningExample{t, process, stdin, bufio.NewReader(stdout), bufio.NewReader(stderr)}
}

// awaitLog returns the lines up to the one that holds the text.
func (e runningExample) awaitLog(text string) (log string) {
	for !strings.Contains(log, text) {
		line, err := e.stderr.ReadString('\n')
		log += line
		require.NoError(e.t, err, log)
	}
	return log
}

func (e runningExample) nextResult() []string {
	line, err := e.stdout.ReadString('\n')
	require.NoError(e.t, err)
	return selected(e.t, line)
}

// stop returns the results that stopping flushed.
func (e runningExample) stop(signal os.Signal) []string {
	results, _ := e.stopWithLog(signal)
	return results
}

func (e runningExample) stopWithLog(signal os.Signal) (results []string, log string) {
	require.NoError(e.t, e.process.Process.Signal(signal))
	stdout, err := io.ReadAll(e.stdout)
	require.NoError(e.t, err)
	stderr, err := io.ReadAll(e.stderr)
	require.NoError(e.t, err)
	require.NoError(e.t, e.process.Wait(), "%s", stderr)
	return selected(e.t, string(stdout)), string(stderr)
}

// again starts the same command.
func (e runningExample) again() runningExample {
	next := startProgram(e.t, e.process.Path, e.process.Args[1:]...)
	next.awaitLog("running")
	return next
}

func post(t *testing.T, url, body string) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	return response.StatusCode
}
