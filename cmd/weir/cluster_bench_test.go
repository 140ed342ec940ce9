//go:build unix

package main

import (
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

// fillTopic writes readings of the devices in turn, a millisecond apart.
func fillTopic(b *testing.B, partitions int32, rows, devices int, isKeyed bool) string {
	b.Helper()
	kafka := testserver.Kafka(b)
	topic, producer := kafka.NewTopic(b, partitions).Name, kafka.Client(b)
	for n := range rows {
		device := fmt.Sprint("device-", n%devices)
		record := &kgo.Record{Topic: topic, Key: []byte(device), Value: fmt.Appendf(nil, `{"d":%q,"n":%d,"v":%d,"ts":%d}`, device, n, n%100, 1_735_689_600_000+n)}
		if !isKeyed {
			record.Key = fmt.Append(nil, n)
		}
		producer.Produce(b.Context(), record, nil)
	}
	require.NoError(b, producer.Flush(b.Context()))
	return topic
}

func windowChain(b *testing.B, topic string) *clusterChain {
	b.Helper()
	chain := newClusterChain(testserver.Kafka(b), rand.Text())
	chain.route(topic, "q")
	chain.add("q", aggregator, testchain.Keys{"sql": hourlySums})
	return chain
}

// BenchmarkClusterCPU reports all the processor time of a process that starts, works off a topic and stops.
func BenchmarkClusterCPU(b *testing.B) {
	const rows, devices, partitions = 2_000_000, 10_000, 4
	program := buildProgram(b)
	topics := map[bool]string{true: fillTopic(b, partitions, rows, devices, true), false: fillTopic(b, partitions, rows, devices, false)}
	for _, run := range []struct {
		name               string
		isCluster, isKeyed bool
	}{{"plain", false, true}, {"member", true, true}, {"exchange", true, false}} {
		b.Run(run.name, func(b *testing.B) {
			var used time.Duration
			for b.Loop() {
				chain := windowChain(b, topics[run.isKeyed])
				if !run.isCluster {
					chain.endpoint["groupId"], chain.endpoint["cluster"] = rand.Text(), ""
				}
				m := startMember(b, program, chain.String())
				awaitSlowly(b, func() bool { return m.total("rows_in_total") >= rows })
				require.Equal(b, rows, m.total("rows_used_total"))
				used += m.stop()
			}
			b.ReportMetric(float64(used.Nanoseconds())/float64(b.N*rows), "cpu-ns/row")
		})
	}
}

// BenchmarkClusterMove reports the time from the signal that stops a member until another, with no copy on its disk, runs its keys.
func BenchmarkClusterMove(b *testing.B) {
	const keys = 210_000 // so that each of two members has at least 100,000
	program, topic := buildProgram(b), fillTopic(b, 2, keys, keys, true)
	var took time.Duration
	var moved int
	for b.Loop() {
		chain := windowChain(b, topic).String()
		leaving, staying := startMember(b, program, chain), startMember(b, program, chain)
		awaitShares(b, 2, leaving, staying)
		awaitSlowly(b, func() bool { return leaving.total("keys")+staying.total("keys") == keys })
		staying.loseDisk()
		moved = leaving.total("keys")
		began := time.Now()
		leaving.stop()
		awaitSlowly(b, func() bool { return staying.total("keys") == keys })
		took += time.Since(began)
		staying.stop()
	}
	b.ReportMetric(took.Seconds()/float64(b.N), "s/move")
	b.ReportMetric(float64(moved), "keys")
}
