//go:build unix

package main

import (
	"encoding/json"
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
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

// clusterChain is the chain c, which members run.
type clusterChain struct {
	endpoint                    testchain.Keys
	routers, nodes, connections []testchain.Keys
}

func newClusterChain(kafka *testserver.KafkaBroker, name string) *clusterChain {
	return &clusterChain{endpoint: testchain.Keys{"server": kafka.Address, "cluster": name}}
}

func (c *clusterChain) route(topic, node string) {
	c.routers = append(c.routers, testchain.Keys{"from": testchain.Keys{"path": topic}, "to": testchain.Keys{"path": "c:" + node}})
}

func (c *clusterChain) add(id, nodeType string, keys testchain.Keys) {
	c.nodes = append(c.nodes, testchain.Keys{"id": id, "type": nodeType, "configuration": keys})
}

func (c *clusterChain) connect(from, relation, to string) {
	c.connections = append(c.connections, testchain.Keys{"fromId": from, "type": relation, "toId": to})
}

func (c *clusterChain) String() string {
	endpoint := testchain.Keys{"id": "in", "type": "endpoint/streamKafka", "configuration": c.endpoint, "routers": c.routers}
	text, _ := json.Marshal(testchain.Keys{
		"ruleChain": testchain.Keys{"id": "c", "root": true},
		"metadata":  testchain.Keys{"endpoints": []any{endpoint}, "nodes": c.nodes, "connections": c.connections},
	})
	return string(text)
}

// clusterMember is a weir process, with its chain, its data and its log in a folder.
type clusterMember struct {
	tb                       testing.TB
	program, folder, address string
	process                  *exec.Cmd
}

func startMember(tb testing.TB, program, chain string) *clusterMember {
	tb.Helper()
	m := &clusterMember{tb: tb, program: program, folder: tb.TempDir(), address: testserver.FreeAddress(tb)}
	m.setChain(chain)
	m.start()
	tb.Cleanup(func() {
		if m.process.ProcessState == nil {
			m.kill()
		}
		if tb.Failed() {
			tb.Logf("the log of process %d:\n%.6000s", m.process.Process.Pid, m.log())
		}
	})
	return m
}

func (m *clusterMember) setChain(chain string) {
	require.NoError(m.tb, os.WriteFile(filepath.Join(m.folder, "c.json"), []byte(chain), 0o600))
}

func (m *clusterMember) start() {
	log, err := os.OpenFile(filepath.Join(m.folder, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	require.NoError(m.tb, err)
	defer log.Close()
	m.process = exec.Command(m.program, "run", "c.json", "--data", "data", "--listen", m.address)
	m.process.Dir, m.process.Stderr = m.folder, log
	require.NoError(m.tb, m.process.Start())
}

func (m *clusterMember) log() string {
	text, _ := os.ReadFile(filepath.Join(m.folder, "log"))
	return string(text)
}

func (m *clusterMember) signal(signal syscall.Signal) {
	require.NoError(m.tb, m.process.Process.Signal(signal))
}

func (m *clusterMember) kill() {
	m.signal(syscall.SIGKILL)
	_ = m.process.Wait() // whose error is the signal
}

// stop returns the processor time that the process has used.
func (m *clusterMember) stop() time.Duration {
	m.signal(syscall.SIGTERM)
	_ = m.process.Wait() // which fails if a row was rejected
	return m.process.ProcessState.UserTime() + m.process.ProcessState.SystemTime()
}

func (m *clusterMember) loseDisk() {
	require.NoError(m.tb, os.RemoveAll(filepath.Join(m.folder, "data")))
}

// page is empty while the process does not answer.
func (m *clusterMember) page(path string) string {
	response, err := (&http.Client{Timeout: 5 * time.Second}).Get("http://" + m.address + path)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return string(text)
}

// series returns the values of a metric.
func (m *clusterMember) series(name string) (values []float64) {
	for _, found := range regexp.MustCompile(`(?m)^weir_`+name+`\S* (\S+)$`).FindAllStringSubmatch(m.page("/metrics"), -1) {
		value, _ := strconv.ParseFloat(found[1], 64)
		values = append(values, value)
	}
	return values
}

func (m *clusterMember) total(name string) (sum int) {
	for _, value := range m.series(name) {
		sum += int(value)
	}
	return sum
}

// awaitSlowly is for a condition that costs a request.
func awaitSlowly(tb testing.TB, met func() bool, what ...any) {
	tb.Helper()
	require.Eventually(tb, met, time.Minute, 100*time.Millisecond, what...)
}

// awaitShares waits until each of the members runs some key groups, and together they run all.
func awaitShares(tb testing.TB, groups int, members ...*clusterMember) {
	tb.Helper()
	awaitSlowly(tb, func() bool {
		running := 0
		for _, m := range members {
			held := m.total("cluster_restored_ratio")
			if held == 0 {
				return false
			}
			running += held
		}
		return running == groups
	}, "%d key groups on %d members", groups, len(members))
}

// committedTopic follows a topic as committed.
type committedTopic struct {
	name    string
	mu      sync.Mutex
	records []*kgo.Record
}

func followCommitted(tb testing.TB, kafka *testserver.KafkaBroker, partitions int32) *committedTopic {
	tb.Helper()
	topic := &committedTopic{name: kafka.NewTopic(tb, partitions).Name}
	reader := kafka.Client(tb, kgo.ConsumeTopics(topic.name), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(time.Second))
	go func() {
		for tb.Context().Err() == nil {
			records := reader.PollFetches(tb.Context()).Records()
			topic.mu.Lock()
			topic.records = append(topic.records, records...)
			topic.mu.Unlock()
		}
	}()
	return topic
}

// lines returns the values or, with latest, only the last of each key.
func (c *committedTopic) lines(latest bool) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	byKey := map[string][]byte{}
	for i, r := range c.records {
		if latest {
			byKey[string(r.Key)] = r.Value
		} else {
			byKey[strconv.Itoa(i)] = r.Value
		}
	}
	var lines strings.Builder
	for _, value := range byKey {
		if value != nil {
			fmt.Fprintf(&lines, "%s\n", value)
		}
	}
	return lines.String()
}
