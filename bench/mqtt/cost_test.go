//go:build linux

package mqtt

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

const (
	ours, stock = "endpoint/streamMqtt", "endpoint/mqtt"

	keyedWindow = `SELECT deviceId, count(*) AS n, avg(temperature) AS mean, min(temperature) AS low, max(temperature) AS high, sum(humidity) AS wet
		FROM stream GROUP BY deviceId, TumblingWindow('5s')`
)

var floodLength = flag.Duration("flood", 10*time.Second, "how long BenchmarkCPU, BenchmarkMemory and BenchmarkChain send to each chain")

const firstReadingTime = 1735689600000

// sensors are 1,000 devices with a topic each. A reading has about 150 bytes, and its time is a millisecond after that of the one before.
type sensors struct {
	topics []string
	// Each device's readings have one head and one tail, around their time.
	heads, tails [][]byte
	payload      []byte
}

// newSensors is given the first level of their topics.
func newSensors(site string) *sensors {
	s, random := new(sensors), rand.New(rand.NewPCG(1, 1))
	for i := range 1000 {
		s.topics = append(s.topics, fmt.Sprintf("%s/dev-%04d", site, i))
		s.heads = append(s.heads, fmt.Appendf(nil, `{"deviceId":"dev-%04d","site":"site-%d","ts":`, i, i%7))
		s.tails = append(s.tails, fmt.Appendf(nil, `,"temperature":%.2f,"humidity":%.1f,"pressure":%.1f,"battery":%d,"status":"ok","online":true}`,
			15+20*random.Float64(), 30+40*random.Float64(), 990+40*random.Float64(), random.IntN(100)))
	}
	return s
}

// publish adds the reading with a number, at QoS 0.
func (s *sensors) publish(publisher *testserver.Publisher, number int) {
	device := number % len(s.topics)
	s.payload = strconv.AppendInt(append(s.payload[:0], s.heads[device]...), firstReadingTime+int64(number), 10)
	s.payload = append(s.payload, s.tails[device]...)
	publisher.Add(s.topics[device], 0, s.payload)
}

// flood is what came of one.
type flood struct {
	// cpu is in microseconds, for each message that the results count. rate goes by the time until the last was taken.
	cpu, rate float64
	// idle and peak are resident MiB.
	idle, peak float64
}

// floodOf sends the sensors' readings into a keyed window.
// It fails if our endpoint loses any. The stock one does when it falls so far behind that its ping times out.
func floodOf(b *testing.B, program, broker, endpointType string, waits bool, rate int) (f flood) {
	b.Helper()
	count := int(floodLength.Seconds() * float64(rate))
	var inResults atomic.Int64
	chain := chainOf(endpointType, object{"server": broker, "cleanSession": true}, []object{router("sensors/#", "q", waits)}, node("q", "x/streamAggregator", object{"sql": keyedWindow}))
	weir := start(b, program, chain, func(line []byte) { inResults.Add(int64(rowsIn(b, line))) })
	publisher, sensors, before := testserver.NewPublisher(b, broker), newSensors("sensors"), weir.scrape()
	f.idle = weir.memory("VmRSS")
	began := time.Now()
	pace(publisher, rate, count, func(number int) { sensors.publish(publisher, number) })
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
