//go:build unix

package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rulego/rulego/utils/mqtt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testserver"
)

const examples = "../../examples/"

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

func TestExamplesPassCheck(t *testing.T) {
	chains, err := filepath.Glob(examples + "*/*.json")
	require.NoError(t, err)
	got := weir(t, append([]string{"check"}, chains...)...)
	assert.Equal(t, exitOK, got.code)
	assert.Empty(t, got.stderr)
}

// The examples with endpoints run as processes, to be stopped by real signals.
// They are built without the race detector, which RuleGo's HTTP endpoint trips
// as it starts.
func TestEndpointExamples(t *testing.T) {
	program := filepath.Join(t.TempDir(), "weir")
	log, err := exec.CommandContext(t.Context(), "go", "build", "-race=false", "-o", program, ".").CombinedOutput()
	require.NoError(t, err, "%s", log)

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

	t.Run("mqtt", func(t *testing.T) {
		address := testserver.Mosquitto(t)
		example := startExample(t, program, "mqtt", "127.0.0.1:1883", address)
		client, err := mqtt.NewClient(t.Context(), mqtt.Config{Server: address})
		require.NoError(t, err)
		defer client.Close()
		for _, reading := range []string{
			`{"ts": "2025-03-01T08:00:10Z", "device": "boiler", "celsius": 70}`,
			`{"ts": "2025-03-01T08:00:20Z", "device": "chiller", "celsius": 5}`,
			`{"ts": "2025-03-01T08:00:40Z", "device": "boiler", "celsius": 80}`,
			`{"ts": "2025-03-01T08:01:10Z", "device": "boiler", "celsius": 90}`,
		} {
			require.NoError(t, client.Publish("sensors/plant", 1, []byte(reading)))
		}
		assert.Equal(t, []string{`{"device":"boiler","mean":75}`}, example.nextResult())
		assert.Equal(t, []string{`{"device":"boiler","mean":90}`}, example.stop(os.Interrupt))
	})
}

type runningExample struct {
	t              *testing.T
	process        *exec.Cmd
	stdout, stderr *bufio.Reader
}

func startExample(t *testing.T, program, name, shippedAddress, address string) runningExample {
	t.Helper()
	endpoint := readFile(t, examples+name+"/endpoint.json")
	require.Contains(t, endpoint, shippedAddress)
	moved := writeFile(t, "endpoint.json", strings.ReplaceAll(endpoint, shippedAddress, address))

	// Killing a process that never answers turns a hang into a failure.
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	process := exec.CommandContext(ctx, program, "run", moved, examples+name+"/chain.json")
	stdout, err := process.StdoutPipe()
	require.NoError(t, err)
	stderr, err := process.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, process.Start())

	example := runningExample{t, process, bufio.NewReader(stdout), bufio.NewReader(stderr)}
	for log := ""; !strings.Contains(log, "running 2 chains"); {
		line, err := example.stderr.ReadString('\n')
		log += line
		require.NoError(t, err, log)
	}
	return example
}

func (e runningExample) nextResult() []string {
	line, err := e.stdout.ReadString('\n')
	require.NoError(e.t, err)
	return selected(e.t, line)
}

// stop returns the results that stopping flushed.
func (e runningExample) stop(signal os.Signal) []string {
	require.NoError(e.t, e.process.Process.Signal(signal))
	results, err := io.ReadAll(e.stdout)
	require.NoError(e.t, err)
	log, err := io.ReadAll(e.stderr)
	require.NoError(e.t, err)
	require.NoError(e.t, e.process.Wait(), "%s", log)
	return selected(e.t, string(results))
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
