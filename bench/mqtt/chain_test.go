//go:build linux

package mqtt

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

const (
	chainRate    = 50_000
	resultsTopic = "results"
	// everyRow starts each result with its reading's time, by which a subscriber tells them apart.
	everyRow = `SELECT ts, deviceId, temperature * 1.8 + 32 AS fahrenheit FROM stream`
)

// contestant is a process with one chain, and sensors of its own.
type contestant struct {
	weir    *process
	sensors *sensors
	// inResults counts the readings that its results have shown so far.
	inResults func() int
	// answersAtOnce is set if those need not wait for a window.
	answersAtOnce bool
	// cpuBefore is the seconds that it took to start.
	cpuBefore float64
}

// enter starts a chain in which the readings pass through the nodes in turn, to the last by a relation.
func enter(b *testing.B, program, broker, site, relation string, printed func(line []byte), nodes ...object) *contestant {
	b.Helper()
	chain := chainOf(ours, object{"server": broker, "cleanSession": true}, []object{router(site+"/#", nodes[0]["id"].(string), false)}, nodes...)
	connections := []object{}
	for i := 1; i < len(nodes); i++ {
		connections = append(connections, object{"fromId": nodes[i-1]["id"], "toId": nodes[i]["id"], "type": "Success"})
	}
	if len(connections) > 0 {
		connections[len(connections)-1]["type"] = relation
	}
	chain["metadata"].(object)["connections"] = connections
	c := &contestant{weir: start(b, program, chain, printed), sensors: newSensors(site)}
	testchain.Await(b, func() bool { return c.weir.scrape().sum("weir_source_up", "") == 1 }, "the source to connect: %v", c.weir)
	c.cpuBefore = c.weir.scrape().sum("process_cpu_seconds_total", "")
	return c
}

// floodInTurns sends to each for half a second at a time, so that other work on the machine weighs on all alike. It returns how many each was sent.
func floodInTurns(b *testing.B, broker string, all ...*contestant) (count int) {
	b.Helper()
	const turn = chainRate / 2
	publisher := testserver.NewPublisher(b, broker)
	for ; count < int(floodLength.Seconds()*chainRate); count += turn {
		for _, c := range all {
			pace(publisher, chainRate, turn, func(number int) { c.sensors.publish(publisher, count+number) })
			publisher.Publish("caughtUp", 1, "") // which waits for the broker
			if c.answersAtOnce {                 // or the broker would still be busy with its results in the next turn
				c.awaitResults(count + turn)
			}
		}
	}
	return count
}

// awaitResults returns once they show so many readings, or have long stood still.
func (c *contestant) awaitResults(count int) {
	for last, since := 0, time.Now(); last < count && time.Since(since) < 15*time.Second; time.Sleep(20 * time.Millisecond) {
		if now := c.inResults(); now > last {
			last, since = now, time.Now()
		}
	}
}

// finish returns the process's CPU microseconds for each message, once the results show them all.
func (c *contestant) finish(b *testing.B, count int) float64 {
	b.Helper()
	c.awaitResults(count)
	cpu := c.weir.scrape().sum("process_cpu_seconds_total", "") - c.cpuBefore
	c.weir.stop()
	require.Equal(b, count, c.inResults(), "messages in the results\n%v", c.weir)
	return 1e6 * cpu / float64(count)
}

// rowsIn returns how many rows a result of keyedWindow has counted.
func rowsIn(b *testing.B, line []byte) int {
	b.Helper()
	var result struct{ N int }
	assert.NoError(b, json.Unmarshal(line, &result))
	return result.N
}

func volatileWindow(b *testing.B, program, broker string) *contestant {
	b.Helper()
	var rows atomic.Int64
	c := enter(b, program, broker, "plant-a", "", func(line []byte) { rows.Add(int64(rowsIn(b, line))) },
		node("q", "x/streamAggregator", object{"sql": keyedWindow, "durability": "none"}))
	c.inResults = func() int { return int(rows.Load()) }
	return c
}

func durableWindow(b *testing.B, program, broker string) *contestant {
	b.Helper()
	file := filepath.Join(b.TempDir(), "results.jsonl")
	c := enter(b, program, broker, "plant-b", "stream_event", func([]byte) {}, node("decode", "x/streamDecode", object{}),
		node("q", "x/streamAggregator", object{"sql": keyedWindow, "durability": "log"}), node("out", "x/streamToFile", object{"path": file}))
	c.inResults = func() (rows int) {
		written, _ := os.ReadFile(file) // the first window makes it
		for line := range bytes.Lines(written[:bytes.LastIndexByte(written, '\n')+1]) {
			rows += rowsIn(b, line)
		}
		return rows
	}
	return c
}

func connectPaho(b *testing.B, broker string) paho.Client {
	b.Helper()
	client := paho.NewClient(paho.NewClientOptions().AddBroker(broker))
	await(b, client.Connect())
	return client
}

func await(b *testing.B, token paho.Token) {
	b.Helper()
	token.Wait()
	require.NoError(b, token.Error())
}

// transformToMqtt counts a result only if it is that of the next reading.
func transformToMqtt(b *testing.B, program, broker string, subscriber paho.Client) *contestant {
	b.Helper()
	var inOrder atomic.Int64
	var next []byte
	await(b, subscriber.Subscribe(resultsTopic, 0, func(_ paho.Client, m paho.Message) {
		next = strconv.AppendInt(append(next[:0], `{"ts":`...), firstReadingTime+inOrder.Load(), 10)
		if bytes.HasPrefix(m.Payload(), next) {
			inOrder.Add(1)
		}
	}))
	c := enter(b, program, broker, "plant-c", "Success", func([]byte) {}, node("decode", "x/streamDecode", object{}),
		node("q", "x/streamTransform", object{"sql": everyRow}), node("out", "x/streamToMqtt", object{"server": broker, "topic": resultsTopic}))
	c.inResults, c.answersAtOnce = func() int { return int(inOrder.Load()) }, true
	return c
}

// publishCost returns this process's CPU microseconds for each result that a client publishes, in rounds of 100 as the sink does.
func publishCost(b *testing.B, add func(payload []byte), awaitRound func()) float64 {
	b.Helper()
	const rounds, each = 300, 100
	used := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	payload := fmt.Appendf(nil, `{"ts":%d,"deviceId":"dev-0001","fahrenheit":77.018}`, int64(firstReadingTime))
	before := used()
	for range rounds {
		for range each {
			add(payload)
		}
		awaitRound()
	}
	return 1e6 * (used() - before).Seconds() / (rounds * each)
}

// BenchmarkChain sets two whole chains against a window with no decoder, log or sink. It fails unless every message is in the results.
// The transform publishes at QoS 1, which is also measured by itself: with Paho, and with a buffered socket and no client.
func BenchmarkChain(b *testing.B) {
	program, broker := buildWeir(b), testserver.MosquittoWith(b, "persistence false").Address
	for b.Loop() {
		subscriber := connectPaho(b, broker)
		first, second, third := volatileWindow(b, program, broker), durableWindow(b, program, broker), transformToMqtt(b, program, broker, subscriber)
		began := time.Now()
		count := floodInTurns(b, broker, first, second, third)
		b.ReportMetric(3*float64(count)/time.Since(began).Seconds(), "msg/s") // far under chainRate if the broker could not keep up
		volatile, durable, transform := first.finish(b, count), second.finish(b, count), third.finish(b, count)
		subscriber.Disconnect(0)

		socket := testserver.NewPublisher(b, broker)
		bare := publishCost(b, func(payload []byte) { socket.Add(resultsTopic, 1, payload) }, socket.Flush)
		client := connectPaho(b, broker)
		var last paho.Token
		withPaho := publishCost(b, func(payload []byte) { last = client.Publish(resultsTopic, 1, false, payload) }, func() { await(b, last) })
		client.Disconnect(0)

		b.ReportMetric(0, "ns/op")
		b.ReportMetric(volatile, "volatile-µs/msg")
		b.ReportMetric(durable, "durable-µs/msg")
		b.ReportMetric(durable/volatile, "durable/volatile")
		b.ReportMetric(transform, "transform-µs/msg")
		b.ReportMetric(transform/volatile, "transform/volatile")
		b.ReportMetric(bare, "socket-µs/publish")
		b.ReportMetric(withPaho, "paho-µs/publish")
	}
}
