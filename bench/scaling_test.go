//go:build unix

package bench

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

// BenchmarkTenfold runs a job, and then the same with ten times as much of one thing. It reports how time and heap grow.
func BenchmarkTenfold(b *testing.B) {
	type job func(times int) (sql string, rows [][]byte)
	for _, c := range []struct {
		name string
		job  job
	}{
		{"rows", func(times int) (string, [][]byte) { return longWindow, readings(20_000*times, devices) }},
		{"keys", func(times int) (string, [][]byte) { return longWindow, readings(200_000, devices*times) }},
		{"columns", func(times int) (string, [][]byte) { return sumOfEach(20 * times), wideRows(20*times, 5000) }},
		{"panes", func(times int) (string, [][]byte) {
			return fmt.Sprintf("%sSlidingWindow('%ds', '1s')%s", fiveAggregates, 30*times, eventTime), readings(100_000, 100)
		}},
		{"message-size", func(times int) (string, [][]byte) { return sumOfEach(2), wideRows(1000*times, 200) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			useOneCore(b)
			var nanos, heap [2][]float64
			for b.Loop() {
				for i, times := range []int{1, 10} {
					sql, rows := c.job(times)
					before := liveHeap()
					p := startWeir(b, sql, func([]byte) {})
					nanos[i] = append(nanos[i], measure(b, p, rows, 0).nanos*float64(len(rows)))
					heap[i] = append(heap[i], float64(liveHeap()-before))
					runtime.KeepAlive(p)
					runtime.KeepAlive(rows)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(nanos[1])/median(nanos[0]), "times-the-time")
			b.ReportMetric(median(heap[1])/median(heap[0]), "times-the-heap")
		})
	}
}

func sumOfEach(columns int) string {
	var sql strings.Builder
	for i := range columns {
		fmt.Fprintf(&sql, ", sum(c%d) AS s%[1]d", i)
	}
	return "SELECT id" + sql.String() + " FROM stream GROUP BY id, TumblingWindow('1h')"
}

func wideRows(columns, count int) [][]byte {
	random, rows := rand.New(rand.NewPCG(1, 1)), make([][]byte, count)
	for i := range rows {
		rows[i] = fmt.Appendf(nil, `{"id":%d`, i%100)
		for column := range columns {
			rows[i] = fmt.Appendf(rows[i], `,"c%d":%.2f`, column, 100*random.Float64())
		}
		rows[i] = append(rows[i], '}')
	}
	return rows
}

// BenchmarkTwoCores sets two queries at once against one, by the wall clock. Loops written
// by hand share nothing, so their figure is all that the machine can give.
func BenchmarkTwoCores(b *testing.B) {
	rows := readings(1_000_000, devices)
	elapsed := func(start starter, queries int) float64 {
		var running sync.WaitGroup
		began := time.Now()
		for range queries {
			p := start(b, tumbling, func([]byte) {})
			running.Go(func() {
				for _, row := range rows {
					p.push(row)
				}
			})
		}
		running.Wait()
		return time.Since(began).Seconds()
	}
	var ours, hand []float64
	for b.Loop() {
		ours = append(ours, 2*elapsed(startWeir, 1)/elapsed(startWeir, 2))
		hand = append(hand, 2*elapsed(byHand(tumblingByHand), 1)/elapsed(byHand(tumblingByHand), 2))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "times-one")
	b.ReportMetric(median(hand), "times-one-by-hand")
}
