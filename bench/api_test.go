//go:build unix

package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/host/api"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/stream"
)

// servedChains are chains behind the API, each starting with the SQL node q. They implement only what a tap needs.
type servedChains struct {
	api.Chains
	pool *rulego.RuleGo
}

func (servedChains) Get(id string) (host.Entry, error) { return host.Entry{ID: id}, nil }
func (c servedChains) Pool() types.RuleEnginePool      { return c.pool }

func newServedChains(b *testing.B) servedChains {
	b.Helper()
	c := servedChains{pool: rulego.NewRuleGo()}
	b.Cleanup(c.pool.Stop)
	b.Cleanup(func() { stream.KeepRecentRows(false) })
	return c
}

// add returns the first node of a new chain. A transform's results go on to a window, so that they too stay out of RuleGo.
func (c servedChains) add(b *testing.B, id, node string) *rulehost.Binding {
	b.Helper()
	rest := "]"
	if strings.Contains(node, "x/streamTransform") {
		rest = fmt.Sprintf(`, {"id": "next", %s}], "connections": [{"fromId": "q", "toId": "next", "type": "Success"}]`,
			aggregatorOf("SELECT count(*) FROM stream GROUP BY TumblingWindow('24h')", ""))
	}
	chain, err := c.pool.New(id, fmt.Appendf(nil, `{"ruleChain": {"id": %q}, "metadata": {"nodes": [{"id": "q", %s}%s}}`, id, node, rest))
	require.NoError(b, err)
	return rulehost.BindingsIn(rulehost.RootOf(chain))[0]
}

func (c servedChains) serve(b *testing.B) *httptest.Server {
	b.Helper()
	server := httptest.NewServer(api.New(func(*http.Request) (api.Chains, error) { return c, nil }))
	b.Cleanup(server.Close)
	return server
}

// watch follows a chain's tap without a pause. stop returns how many events it has had.
func watch(b *testing.B, server *httptest.Server, chain string) (stop func() int) {
	b.Helper()
	ctx, cancel := context.WithCancel(b.Context())
	var watcher sync.WaitGroup
	events := 0
	watcher.Go(func() {
		for after := ""; ctx.Err() == nil; {
			response, err := server.Client().Get(server.URL + api.Prefix + "/chains/" + chain + "/nodes/q/tap" + after)
			if !assert.NoError(b, err) {
				return
			}
			var page struct {
				Events []struct{}
				Next   int64
			}
			assert.NoError(b, json.NewDecoder(response.Body).Decode(&page))
			assert.NoError(b, response.Body.Close())
			events += len(page.Events)
			after = fmt.Sprint("?after=", page.Next)
		}
	})
	return func() int {
		cancel()
		watcher.Wait()
		return events
	}
}

func readingMessages(count int) (messages []stream.Message) {
	for _, row := range readings(count, devices) {
		messages = append(messages, stream.Message{Topic: "plant/readings", Metadata: map[string]string{"qos": "1"}, Data: row})
	}
	return messages
}

// sendInBatches gives a node its rows as a source does, with no hop through RuleGo.
func sendInBatches(b *testing.B, node *rulehost.Binding, messages []stream.Message) {
	b.Helper()
	for batch := range slices.Chunk(messages, 250) {
		if taken, err := node.TakeBatch(batch, rulehost.Sender{}, nil); taken != len(batch) {
			b.Fatal(taken, err)
		}
	}
}

// BenchmarkAPI sets the CPU time of a row with the API, and with an open tap, against that with neither.
// The rows come on the fastest path, where the API's share is largest. The tap's figure includes its client.
func BenchmarkAPI(b *testing.B) {
	const passes = 20
	messages := readingMessages(10 * devices)
	for _, c := range []struct{ name, node string }{
		{"filter", fmt.Sprintf(`"type": "x/streamTransform", "configuration": {"sql": %q}`, filter)},
		{"window", aggregatorOf(openWindow, "")},
	} {
		b.Run(c.name, func(b *testing.B) {
			useOneCore(b)
			chains := newServedChains(b)
			plain, tapped := chains.add(b, "plain", c.node), chains.add(b, "tapped", c.node)
			stop := watch(b, chains.serve(b), "tapped")
			spend := func(node *rulehost.Binding, hasAPI bool) float64 {
				stream.KeepRecentRows(hasAPI)
				before := cpuTime(b)
				sendInBatches(b, node, messages)
				return float64(cpuTime(b)-before) / float64(passes*len(messages))
			}
			var without, unwatched, watched []float64
			for b.Loop() {
				// The watcher lags behind the rows, so the tapped chain has its passes together. The others take turns.
				var tapNanos, apiNanos, nanos float64
				for range passes {
					tapNanos += spend(tapped, true)
				}
				for range passes { // in which the watcher takes what is left
					spend(plain, false)
				}
				// The order is random, or the garbage collector could fall into step with it.
				for _, turn := range rand.Perm(2 * passes) {
					if turn < passes {
						nanos += spend(plain, false)
					} else {
						apiNanos += spend(plain, true)
					}
				}
				without = append(without, nanos)
				unwatched = append(unwatched, 100*(apiNanos/nanos-1))
				watched = append(watched, 100*(tapNanos/nanos-1))
			}
			require.Positive(b, stop())
			require.NotEmpty(b, plain.Job.Recent())
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(without), "ns/row")
			b.ReportMetric(median(unwatched), "%-unwatched")
			b.ReportMetric(median(watched), "%-tap")
			allocations := func(hasAPI bool) float64 {
				stream.KeepRecentRows(hasAPI)
				return testing.AllocsPerRun(10, func() { sendInBatches(b, plain, messages) }) / float64(len(messages))
			}
			b.ReportMetric(allocations(true)-allocations(false), "more-allocs/row")
		})
	}
}

// BenchmarkAPIMemory gives what the live heap and the stacks grow by, over 20 nodes: with the API, and then with a full tap.
func BenchmarkAPIMemory(b *testing.B) {
	chains, messages := newServedChains(b), readingMessages(2*devices)
	var nodes []*rulehost.Binding
	for i := range 10 {
		nodes = append(nodes, chains.add(b, fmt.Sprint(i), fmt.Sprintf(`"type": "x/streamTransform", "configuration": {"sql": %q}`, filter)))
	}
	heldAfterRows := func() float64 {
		for _, node := range nodes {
			sendInBatches(b, node, messages)
		}
		runtime.GC()
		runtime.GC() // which empties the pools
		return float64(runtimeFigure("/gc/heap/live:bytes")+runtimeFigure("/memory/classes/heap/stacks:bytes")) / 1024
	}
	without := heldAfterRows()
	server := chains.serve(b)
	unwatched := heldAfterRows()
	stop := watch(b, server, "0")
	for b.Loop() {
		sendInBatches(b, nodes[0], messages)
	}
	watched := heldAfterRows()
	runtime.KeepAlive(messages)
	require.Positive(b, stop())
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(unwatched-without, "KiB-unwatched")
	b.ReportMetric(watched-unwatched, "KiB-tap")
}
