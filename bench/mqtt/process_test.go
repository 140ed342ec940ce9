//go:build linux

package mqtt

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

const mebibyte = 1 << 20

type object = map[string]any

var builtWeir = flag.String("weir", "", "the absolute path of a weir command to measure, in place of one that is built from this tree")

func buildWeir(b *testing.B) string {
	b.Helper()
	if *builtWeir != "" {
		return *builtWeir
	}
	program := filepath.Join(b.TempDir(), "weir")
	build := exec.CommandContext(b.Context(), "go", "build", "-o", program, "../../cmd/weir")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	log, err := build.CombinedOutput()
	require.NoError(b, err, "%s", log)
	return program
}

// chainOf returns a chain with the id bench, whose endpoint has the id in.
func chainOf(endpointType string, configuration object, routers []object, nodes ...object) object {
	endpoint := object{"id": "in", "type": endpointType, "configuration": configuration, "routers": routers}
	return object{"ruleChain": object{"id": "bench", "root": true}, "metadata": object{"endpoints": []object{endpoint}, "nodes": nodes}}
}

func router(filter, node string, waits bool) object {
	return object{"id": filter + " to " + node, "from": object{"path": filter}, "to": object{"path": "bench:" + node, "wait": waits}}
}

func node(id, nodeType string, configuration object) object {
	return object{"id": id, "type": nodeType, "configuration": configuration}
}

// process is one weir run.
type process struct {
	b             *testing.B
	command       *exec.Cmd
	file, address string
	reading       sync.WaitGroup
	launch        func()

	mu  sync.Mutex
	log strings.Builder
}

// start returns once the chain runs. One goroutine gives each line of the output to result.
func start(b *testing.B, program string, chain object, result func(line []byte), environment ...string) *process {
	b.Helper()
	p := &process{b: b, file: filepath.Join(b.TempDir(), "chain.json"), address: testserver.FreeAddress(b)}
	p.save(chain)
	data := b.TempDir()
	p.launch = func() {
		p.command = exec.CommandContext(b.Context(), program, "run", p.file, "--listen", p.address)
		p.command.Env = append(append(os.Environ(), "STATE_DIRECTORY="+data), environment...)
		p.run(result)
	}
	p.launch()
	return p
}

func (p *process) run(result func(line []byte)) {
	const started = "running 1 chain"
	before := strings.Count(p.String(), started)
	stdout, err := p.command.StdoutPipe()
	require.NoError(p.b, err)
	stderr, err := p.command.StderrPipe()
	require.NoError(p.b, err)
	require.NoError(p.b, p.command.Start())
	p.readLines(stdout, result)
	p.readLines(stderr, func(line []byte) {
		p.mu.Lock()
		defer p.mu.Unlock()
		fmt.Fprintf(&p.log, "%s\n", line)
	})
	testchain.Await(p.b, func() bool { return strings.Count(p.String(), started) > before }, "weir to start: %v", p)
}

func (p *process) killAndRestart() {
	require.NoError(p.b, p.command.Process.Kill())
	p.reading.Wait()
	require.Error(p.b, p.command.Wait())
	p.launch()
}

func (p *process) readLines(from io.Reader, take func(line []byte)) {
	p.reading.Go(func() {
		for lines := bufio.NewScanner(from); lines.Scan(); {
			take(lines.Bytes())
		}
	})
}

// String returns the log so far.
func (p *process) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

func (p *process) save(chain object) {
	text, err := json.Marshal(chain)
	require.NoError(p.b, err)
	require.NoError(p.b, os.WriteFile(p.file, text, 0o600))
}

// reload does not wait for the reload.
func (p *process) reload(chain object) {
	p.save(chain)
	require.NoError(p.b, p.command.Process.Signal(syscall.SIGHUP))
}

// stop returns once every result has been given.
func (p *process) stop() {
	require.NoError(p.b, p.command.Process.Signal(syscall.SIGTERM))
	p.reading.Wait()
	require.NoError(p.b, p.command.Wait(), "%v", p)
}

// series is one reading of /metrics.
type series []byte

func (p *process) scrape() series {
	request, err := http.NewRequestWithContext(p.b.Context(), http.MethodGet, "http://"+p.address+"/metrics", nil)
	require.NoError(p.b, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(p.b, err, "%v", p)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(p.b, err)
	return text
}

// sum adds the series of a name whose labels hold the text.
func (s series) sum(name, labels string) (total float64) {
	for line := range bytes.Lines(s) {
		if rest, ok := strings.CutPrefix(string(line), name); ok && strings.ContainsAny(rest[:1], "{ ") && strings.Contains(rest, labels) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(rest[strings.LastIndexByte(rest, ' '):]), 64) // Prometheus wrote it
			total += value
		}
	}
	return total
}

// awaitRows returns the metrics once so many rows have come to the nodes, or none has for five seconds.
func (p *process) awaitRows(count int) (last series) {
	for before, since := -1.0, time.Now(); time.Since(since) < 5*time.Second; time.Sleep(100 * time.Millisecond) {
		last = p.scrape()
		if now := last.sum("weir_rows_in_total", ""); now >= float64(count) {
			break
		} else if now > before {
			before, since = now, time.Now()
		}
	}
	return last
}

// memory returns a size in MiB: VmRSS is what is resident, and VmHWM the most that has been.
func (p *process) memory(name string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.command.Process.Pid))
	require.NoError(p.b, err)
	found := regexp.MustCompile(name + `:\s*(\d+) kB`).FindSubmatch(status)
	require.NotNil(p.b, found, "the process has ended: %v", p)
	kibibytes, err := strconv.Atoi(string(found[1]))
	require.NoError(p.b, err)
	return float64(kibibytes) / 1024
}

// pace calls publish for each of count numbers, at a rate a second, in a round every millisecond or so.
func pace(publisher *testserver.Publisher, rate, count int, publish func(number int)) {
	for began, number := time.Now(), 0; number < count; time.Sleep(time.Millisecond / 2) {
		for due := min(count, int(time.Since(began).Seconds()*float64(rate))); number < due; number++ {
			publish(number)
		}
		publisher.Flush()
	}
}
