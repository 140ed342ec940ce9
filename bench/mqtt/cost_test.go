//go:build linux

package mqtt

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

const (
	ours, stock = "endpoint/streamMqtt", "endpoint/mqtt"

	keyedWindow = `SELECT deviceId, count(*) AS n, avg(temperature) AS mean, min(temperature) AS low, max(temperature) AS high, sum(humidity) AS wet
		FROM stream GROUP BY deviceId, TumblingWindow('5s')`
)

var floodLength = flag.Duration("flood", 10*time.Second, "how long BenchmarkCPU and BenchmarkMemory send to each endpoint")

// flood is what came of one.
type flood struct {
	// cpu is in microseconds, for each message that the results count. rate goes by the time until the last was taken.
	cpu, rate float64
	// idle and peak are resident MiB.
	idle, peak float64
}

// floodOf sends QoS 0 readings of about 150 bytes, from 1,000 devices with a topic each, into a keyed window.
// It fails if our endpoint loses any. The stock one does when it falls so far behind that its ping times out.
func floodOf(b *testing.B, program, broker, endpointType string, waits bool, rate int) (f flood) {
	b.Helper()
	const devices = 1000
	random, topics, payloads := rand.New(rand.NewPCG(1, 1)), make([]string, devices), make([][]byte, devices)
	for i := range devices {
		topics[i] = fmt.Sprintf("sensors/dev-%04d", i)
		payloads[i] = fmt.Appendf(nil, `{"deviceId":"dev-%04d","site":"site-%d","ts":1735689600000,"temperature":%.2f,"humidity":%.1f,"pressure":%.1f,"battery":%d,"status":"ok","online":true}`,
			i, i%7, 15+20*random.Float64(), 30+40*random.Float64(), 990+40*random.Float64(), random.IntN(100))
	}
	count := int(floodLength.Seconds() * float64(rate))
	var inResults atomic.Int64
	chain := chainOf(endpointType, object{"server": broker, "cleanSession": true}, []object{router("sensors/#", "q", waits)}, node("q", "x/streamAggregator", object{"sql": keyedWindow}))
	weir := start(b, program, chain, func(line []byte) {
		var result struct{ N int }
		if assert.NoError(b, json.Unmarshal(line, &result)) {
			inResults.Add(int64(result.N))
		}
	})
	publisher, before := testserver.NewPublisher(b, broker), weir.scrape()
	f.idle = weir.memory("VmRSS")
	began := time.Now()
	pace(publisher, rate, count, func(number int) { publisher.Add(topics[number%devices], 0, payloads[number%devices]) })
	after := weir.awaitRows(count)
	f.rate, f.peak = float64(count)/time.Since(began).Seconds(), weir.memory("VmHWM")
	testchain.Await(b, func() bool { return float64(inResults.Load()) >= after.sum("weir_rows_in_total", "") }, "the last window: %v", weir)
	weir.stop()
	counted := int(inResults.Load())
	f.cpu = 1e6 * (after.sum("process_cpu_seconds_total", "") - before.sum("process_cpu_seconds_total", "")) / float64(counted)
	if endpointType == ours {
		require.Equal(b, count, counted, "messages in the results\n%v", weir)
	} else if counted != count {
		b.Logf("%s counted %d of %d messages", endpointType, counted, count)
	}
	return f
}

// BenchmarkCPU sets Weir's endpoint against RuleGo's, with or without wait, whichever is cheaper.
// The broker queues without limit for one that falls behind.
func BenchmarkCPU(b *testing.B) {
	const rate = 50_000
	program, broker := buildWeir(b), testserver.Mosquitto(b)
	for b.Loop() {
		weir := floodOf(b, program, broker, ours, false, rate)
		waiting, hasty := floodOf(b, program, broker, stock, true, rate), floodOf(b, program, broker, stock, false, rate)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(weir.rate, "msg/s")
		b.ReportMetric(weir.cpu, "µs/msg")
		b.ReportMetric(waiting.cpu, "stock-wait-µs/msg")
		b.ReportMetric(hasty.cpu, "stock-µs/msg")
		b.ReportMetric(weir.cpu/min(waiting.cpu, hasty.cpu), "of-stock")
	}
}

// BenchmarkMemory leaves the broker its default queue, past which it drops what a client is slow to read.
func BenchmarkMemory(b *testing.B) {
	program, broker := buildWeir(b), testserver.MosquittoWith(b, "max_queued_messages 1000")
	for b.Loop() {
		weir := floodOf(b, program, broker.Address, ours, false, 100_000)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(weir.rate, "msg/s")
		b.ReportMetric(weir.cpu, "µs/msg")
		b.ReportMetric(weir.idle, "idle-MiB")
		b.ReportMetric(weir.peak-weir.idle, "MiB-over-idle")
	}
}

// BenchmarkLoneMessage times the whole way from a publisher, through the broker and a query, to standard output.
// A message that comes straight after another is the one that the endpoint holds longest, in case more follow.
func BenchmarkLoneMessage(b *testing.B) {
	program, broker := buildWeir(b), testserver.Mosquitto(b)
	printed := make(chan time.Time)
	chain := chainOf(ours, object{"server": broker}, []object{router("lone", "q", false)}, node("q", "x/streamTransform", object{"sql": "SELECT v FROM stream"}))
	weir, publisher := start(b, program, chain, func([]byte) { printed <- time.Now() }), testserver.NewPublisher(b, broker)
	defer weir.stop()
	for b.Loop() {
		waits := map[string][]float64{}
		for range 300 {
			time.Sleep(10 * time.Millisecond)
			for _, name := range []string{"lone", "next"} {
				sent := time.Now()
				publisher.Publish("lone", 0, `{"v":1}`)
				waits[name] = append(waits[name], (<-printed).Sub(sent).Seconds()*1000)
			}
		}
		b.ReportMetric(0, "ns/op")
		for name, all := range waits {
			slices.Sort(all)
			b.ReportMetric(all[len(all)/2], name+"-median-ms")
			b.ReportMetric(all[len(all)*99/100], name+"-p99-ms")
			b.ReportMetric(all[len(all)-1], name+"-max-ms")
		}
	}
}
