//go:build linux

package mqtt

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

var (
	soakLength = flag.Duration("soak", 10*time.Minute, "how long a soak publishes")
	soakLimit  = flag.String("soak-limit", "85MiB", "the GOMEMLIMIT of a soak")
)

const (
	soakDevices = 100_000
	// soakRate is that of the readings. Every tenth comes with a command, and nine commands in ten are acknowledged a second later.
	soakRate    = 10_000
	reloadEvery = 25 * time.Second
	// period holds whole windows and whole reloads, so the state goes through the same sizes in each.
	period = 150 * time.Second
)

var soakQueries = []struct{ id, nodeType, sql string }{
	{"window", "x/streamAggregator", `SELECT device, count(*) AS readings, sum(celsius) AS degrees, max(celsius) AS peak FROM stream
		GROUP BY device, TumblingWindow('30s') WITH (TIMESTAMP = 'ts')`},
	{"pattern", "x/streamAggregator", `SELECT * FROM stream MATCH_RECOGNIZE (PARTITION BY device ORDER BY ts MEASURES count(*) AS hot
		PATTERN (HOT{3}) WITHIN '1m' DEFINE HOT AS celsius > 80)`},
	{"join", "x/streamJoin", `SELECT c.id AS unanswered FROM cmd c LEFT JOIN ack a WITHIN 10 SECONDS ON c.id = a.id
		WHERE a.id IS NULL WITH (TIMESTAMP = 'ts')`},
}

// soakChain differs in its nodes from each version to the next, and at every second in its endpoint too, which then reconnects.
func soakChain(broker, stateDir string, version int) object {
	var nodes []object
	for _, q := range soakQueries {
		configuration := object{"sql": q.sql, "stateDir": stateDir, "maxStateBytes": 40*mebibyte + version}
		if q.id == "join" {
			configuration["streams"] = object{"cmd": object{"topic": "devices/+/cmd"}, "ack": object{"topic": "devices/+/ack"}}
		}
		nodes = append(nodes, node(q.id, q.nodeType, configuration))
	}
	return chainOf(ours, object{"server": broker, "qos": 1, "clientId": "soak", "maxReconnectInterval": 1 + version/2}, []object{
		router("devices/+/reading", "window", false), router("devices/+/reading", "pattern", false),
		router("devices/+/cmd", "join", false), router("devices/+/ack", "join", false),
	}, nodes...)
}

// totals are the sums of the results' columns.
type totals struct{ Readings, Degrees, Hot, Unanswered int64 }

func (t *totals) add(more totals) {
	*t = totals{t.Readings + more.Readings, t.Degrees + more.Degrees, t.Hot + more.Hot, t.Unanswered + more.Unanswered}
}

// plant publishes for the devices, and works out what the queries must give.
type plant struct {
	publisher *testserver.Publisher
	want      totals
	// rows are those that each node must count.
	rows    map[string]int
	streaks [soakDevices]uint8
}

func (p *plant) send(device int, kind string, number int, members string) {
	const firstTime = 1735689600000
	payload := fmt.Appendf(nil, `{"device":"dev-%06d","ts":%d,%s}`, device, firstTime+int64(number)*1000/soakRate, members)
	p.publisher.Add(fmt.Sprintf("devices/dev-%06d/%s", device, kind), 1, payload)
	if kind == "reading" {
		p.rows["window"]++
		p.rows["pattern"]++
	} else {
		p.rows["join"]++
	}
}

// publish sends the reading with a number, of so many in all, and what goes with it.
func (p *plant) publish(number, count int) {
	device, turn := number%soakDevices, number/soakDevices
	celsius := 20 + number%50
	if (device+turn)%100 < 4 { // four in a row: a match, and the start of one that fails
		celsius, p.streaks[device] = 90, p.streaks[device]+1
	} else {
		p.streaks[device] = 0
	}
	if p.streaks[device] == 3 {
		p.want.Hot += 3
	}
	p.want.add(totals{Readings: 1, Degrees: int64(celsius)})
	p.send(device, "reading", number, fmt.Sprintf(`"celsius":%d,"humidity":%d,"battery":%d,"status":"ok"`, celsius, number%70, number%100))

	if number%10 != 0 {
		return
	}
	p.send(device, "cmd", number, fmt.Sprintf(`"id":%d`, number))
	if number%100 == 0 || number+soakRate >= count {
		p.want.Unanswered += int64(number)
	}
	if asked := number - soakRate; asked >= 0 && asked%100 != 0 {
		p.send(asked%soakDevices, "ack", number, fmt.Sprintf(`"id":%d`, asked))
	}
}

// finish moves the time of every stream on, with rows that give no result.
func (p *plant) finish(count int) {
	later := count + 120*soakRate
	p.send(0, "reading", later, `"celsius":0`)
	p.send(0, "cmd", later, `"id":-1`)
	p.send(0, "ack", later, `"id":-1`)
	p.publisher.Flush()
}

// BenchmarkSoak fails if the process passes 128 MiB, its heap grows, or any row is lost, rejected or counted twice.
func BenchmarkSoak(b *testing.B) {
	program, broker, stateDir := buildWeir(b), testserver.MosquittoWith(b, "max_inflight_messages 1000", "persistence false").Address, b.TempDir()
	var mu sync.Mutex
	var got totals
	weir := start(b, program, soakChain(broker, stateDir, 0), func(line []byte) {
		var result totals
		if assert.NoError(b, json.Unmarshal(line, &result)) {
			mu.Lock()
			defer mu.Unlock()
			got.add(result)
		}
	}, "GOMEMLIMIT="+*soakLimit)

	devices := &plant{publisher: testserver.NewPublisher(b, broker), rows: map[string]int{}}
	count, reloads, began := int(soakLength.Seconds())*soakRate, 0, time.Now()
	var heaps []float64 // one for each second
	pace(devices.publisher, soakRate, count, func(number int) {
		if number%soakRate == 0 {
			now := weir.scrape()
			heaps = append(heaps, now.sum("go_gc_heap_live_bytes", "")/mebibyte)
			if testing.Verbose() {
				b.Logf("%3d s: %3.0f MiB resident, %3.0f at most, %3.0f of live heap, %3.0f of state; %.0f readings behind", number/soakRate, weir.memory("VmRSS"), weir.memory("VmHWM"),
					heaps[len(heaps)-1], now.sum("weir_state_bytes", "")/mebibyte, float64(number)-now.sum("weir_rows_in_total", `node="window"`))
			}
		}
		// One that has not ended would read the next file too.
		if due := (reloads + 1) * int(reloadEvery.Seconds()) * soakRate; number >= due && strings.Count(weir.String(), "SIGHUP") == reloads {
			reloads++
			weir.reload(soakChain(broker, stateDir, reloads))
		}
		devices.publish(number, count)
	})
	devices.finish(count)
	last, took := weir.awaitRows(devices.rows["window"]+devices.rows["pattern"]+devices.rows["join"]), time.Since(began)
	testchain.Await(b, func() bool { return weir.scrape().sum("weir_queue_rows", "") == 0 }, "the last results: %v", weir)
	peak := weir.memory("VmHWM")
	weir.stop()

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(devices.rows["window"]+devices.rows["join"]), "messages")
	b.ReportMetric(float64(devices.rows["window"]+devices.rows["join"])/took.Seconds(), "msg/s")
	b.ReportMetric(last.sum("process_cpu_seconds_total", "")/took.Seconds(), "cores")
	b.ReportMetric(float64(reloads), "reloads")
	b.ReportMetric(peak, "peak-MiB")
	assert.Less(b, peak, 128.0, "resident MiB")
	checkHeap(b, heaps)
	for id, rows := range devices.rows {
		label := fmt.Sprintf("node=%q", id)
		assert.Equal(b, rows, int(last.sum("weir_rows_used_total", label)+last.sum("weir_rows_filtered_total", label)), "rows taken by %s", id)
	}
	assert.Zero(b, last.sum("weir_rows_rejected_total", "")+last.sum("weir_rows_evicted_total", ""), "rows rejected or evicted")
	assert.Equal(b, devices.want, got)
	assert.Equal(b, reloads, strings.Count(weir.String(), "SIGHUP: 1 reloaded, 0 unchanged, 0 failed"))
	require.False(b, b.Failed(), "%v", weir)
}

// checkHeap compares the median of the live heap in the last period with that in the first, after a minute in which the state fills.
func checkHeap(b *testing.B, heaps []float64) {
	b.Helper()
	const filling, length = 60, int(period / time.Second)
	median := func(some []float64) float64 { return slices.Sorted(slices.Values(some))[len(some)/2] }
	b.ReportMetric(slices.Max(heaps), "most-heap-MiB")
	if len(heaps) < filling+2*length {
		b.Logf("a soak of under %d seconds cannot tell whether the heap is flat", filling+2*length)
		return
	}
	early, late := median(heaps[filling:filling+length]), median(heaps[len(heaps)-length:])
	b.ReportMetric(early, "early-heap-MiB")
	b.ReportMetric(late, "late-heap-MiB")
	assert.LessOrEqual(b, late, 1.1*early, "MiB of live heap")
}
