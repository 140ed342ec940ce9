//go:build unix

package bench

import (
	"context"
	"fmt"
	"reflect"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

// relayNode passes each message on, after calling a function if it has one.
type relayNode struct {
	nodeType string
	work     func()
}

func (r *relayNode) New() types.Node                            { return r }
func (r *relayNode) Type() string                               { return r.nodeType }
func (*relayNode) Init(types.Config, types.Configuration) error { return nil }
func (*relayNode) Destroy()                                     {}

func (r *relayNode) OnMsg(ctx types.RuleContext, msg types.RuleMsg) {
	if r.work != nil {
		r.work()
	}
	ctx.TellSuccess(msg)
}

// relayChain is a relay, a second node, and a sink for that node's results.
func relayChain(b *testing.B, second string, sinkWork func()) types.RuleEngine {
	b.Helper()
	for _, node := range []*relayNode{{"bench/relay", nil}, {"bench/sink", sinkWork}} {
		require.NoError(b, rulego.Registry.Register(node))
		defer func() { require.NoError(b, rulego.Registry.Unregister(node.nodeType)) }()
	}
	chain, err := ruleengine.NewRuleEngine("bench", fmt.Appendf(nil, `{"ruleChain": {"id": "bench"}, "metadata": {
		"nodes": [{"id": "relay", "type": "bench/relay"}, {"id": "q", %s}, {"id": "sink", "type": "bench/sink"}],
		"connections": [{"fromId": "relay", "type": "Success", "toId": "q"}, {"fromId": "q", "type": "stream_event", "toId": "sink"}]}}`, second))
	require.NoError(b, err)
	b.Cleanup(func() { chain.Stop(context.Background()) })
	return chain
}

const secondRelay = `"type": "bench/relay"`

func aggregatorOf(sql, more string) string {
	return fmt.Sprintf(`"type": "x/streamAggregator", "configuration": {"sql": %q%s}`, sql, more)
}

// sendInBursts sends with OnMsg, and waits after each burst, so that a chain which holds no sender back has as many under way.
func sendInBursts(chain types.RuleEngine, rows [][]byte) {
	var underWay sync.WaitGroup
	ended := types.WithOnAllNodeCompleted(underWay.Done)
	for burst := range slices.Chunk(rows, 500) {
		underWay.Add(len(burst))
		for _, row := range burst {
			chain.OnMsg(types.NewMsgFromBytes(0, "reading", types.JSON, types.NewMetadata(), row), ended)
		}
		underWay.Wait()
	}
}

// compareChains runs the chains in turn, and reports the CPU time and the allocations of a message in each.
func compareChains(b *testing.B, chains map[string]types.RuleEngine) {
	b.Helper()
	compareSending(b, chains, sendInBursts)
}

func runtimeFigure(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func compareSending(b *testing.B, chains map[string]types.RuleEngine, send func(types.RuleEngine, [][]byte)) map[string]time.Duration {
	b.Helper()
	rows := readings(20*devices, devices)
	spent, allocated := map[string]time.Duration{}, map[string]uint64{}
	for b.Loop() {
		for name, chain := range chains {
			before, start := runtimeFigure("/gc/heap/allocs:objects"), cpuTime(b)
			send(chain, rows)
			spent[name] += cpuTime(b) - start
			allocated[name] += runtimeFigure("/gc/heap/allocs:objects") - before
		}
	}
	b.ReportMetric(0, "ns/op")
	for name := range chains {
		b.ReportMetric(float64(spent[name])/float64(b.N*len(rows)), name+"-ns/msg")
		b.ReportMetric(float64(allocated[name])/float64(b.N*len(rows)), name+"-allocs/msg")
	}
	return spent
}

// BenchmarkChainWithoutWeir sets a chain with no SQL node against the same chain in a host that never imported Weir.
func BenchmarkChainWithoutWeir(b *testing.B) {
	imported, all := relayChain(b, secondRelay, nil), ruleengine.BuiltinsAspects
	ruleengine.BuiltinsAspects = slices.DeleteFunc(slices.Clone(all), func(aspect types.Aspect) bool {
		return strings.HasPrefix(reflect.TypeOf(aspect).Elem().PkgPath(), "github.com/weirsql/")
	})
	stock := relayChain(b, secondRelay, nil)
	ruleengine.BuiltinsAspects = all
	compareChains(b, map[string]types.RuleEngine{"stock": stock, "imported": imported})
}

func BenchmarkOrder(b *testing.B) {
	const sql = "SELECT deviceId, avg(temperature) AS mean FROM stream GROUP BY deviceId, TumblingWindow('1m')"
	compareChains(b, map[string]types.RuleEngine{
		"nothing":   relayChain(b, secondRelay, nil),
		"ordered":   relayChain(b, aggregatorOf(sql, ""), nil),
		"unordered": relayChain(b, aggregatorOf(sql, `, "ordered": false`), nil),
	})
}

// BenchmarkBurstIntoASlowSink sends a million messages as fast as OnMsg takes them, to a sink that takes 100,000 rows a second.
func BenchmarkBurstIntoASlowSink(b *testing.B) {
	const messages, perResult = 1_000_000, 100
	rows := readings(devices, devices)
	var results atomic.Int64
	var goroutines int
	var memory uint64
	chain := relayChain(b, aggregatorOf(fmt.Sprintf("SELECT count(*) AS n FROM stream GROUP BY CountingWindow(%d)", perResult), `, "queueSize": 100`), func() {
		time.Sleep(time.Millisecond)
		results.Add(1)
	})
	for b.Loop() {
		var underWay sync.WaitGroup
		underWay.Add(messages)
		ended := types.WithOnAllNodeCompleted(underWay.Done)
		for i := range messages {
			chain.OnMsg(types.NewMsgFromBytes(0, "reading", types.JSON, types.NewMetadata(), rows[i%len(rows)]), ended)
			goroutines = max(goroutines, runtime.NumGoroutine())
			if i%10_000 == 0 {
				var stats runtime.MemStats
				runtime.ReadMemStats(&stats)
				memory = max(memory, stats.HeapInuse+stats.StackInuse)
			}
		}
		underWay.Wait()
		weir.Flush(chain)
	}
	require.EqualValues(b, b.N*messages/perResult, results.Load())
	b.ReportMetric(float64(goroutines), "peak-goroutines")
	b.ReportMetric(float64(memory)/(1<<20), "peak-MiB")
}
