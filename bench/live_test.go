//go:build unix

package bench

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"testing"
	"text/tabwriter"
)

// steadyJob is a query whose state has reached its size before the timing starts.
type steadyJob struct {
	name, sql     string
	warmUp, timed [][]byte
}

// BenchmarkLatestRow sets the latest row of 100,000 devices against tumbling windows over the same rows and keys.
// Each device reports once a second, so a window of ten seconds gives a result for ten rows, and a live table one for each.
func BenchmarkLatestRow(b *testing.B) {
	const (
		byGroup = "SELECT deviceId, last_value(temperature) AS temperature, last_value(ts) AS latest FROM stream GROUP BY deviceId"
		byRank  = "SELECT deviceId, temperature, ts FROM stream QUALIFY row_number() OVER (PARTITION BY deviceId ORDER BY ts DESC) = 1"
		// The window of ten seconds fires once before the timing, and once during it.
		warmUp, timed = 1_200_000, 1_000_000
	)
	rows := readings(warmUp+timed, 100_000)
	job := func(name, sql string) steadyJob { return steadyJob{name, sql, rows[:warmUp], rows[warmUp:]} }
	compareSteady(b,
		job("window of 10 s", byGroup+", TumblingWindow('10s')"+eventTime),
		job("window of 1 s", byGroup+", TumblingWindow('1s')"+eventTime),
		job("GROUP BY", byGroup+" EMIT CHANGES"),
		job("GROUP BY, every 10 s", byGroup+" WITH (TIMESTAMP='ts', EMITEVERY='10s') EMIT CHANGES"),
		job("QUALIFY", byRank+" EMIT CHANGES"))
}

// BenchmarkTopTen measures the top ten of one key after ten thousand rows, and after a million.
func BenchmarkTopTen(b *testing.B) {
	const few, many, timed = 10_000, 1_000_000, 10_000
	rows := readings(many+timed, 1)
	for _, c := range []struct{ name, order string }{
		{"hottest", "temperature DESC"}, // few rows enter the ten
		{"newest", "ts DESC"},           // every row does
	} {
		b.Run(c.name, func(b *testing.B) {
			sql := "SELECT deviceId, temperature, ts FROM stream QUALIFY row_number() OVER (PARTITION BY deviceId ORDER BY " + c.order + ") <= 10 EMIT CHANGES"
			compareSteady(b,
				steadyJob{"after 10,000", sql, rows[:few], rows[few : few+timed]},
				steadyJob{"after 1,000,000", sql, rows[:many], rows[many:]})
		})
	}
}

// compareSteady runs the jobs in turn on one core, and prints the fastest run of each with the heap that it then holds.
func compareSteady(b *testing.B, jobs ...steadyJob) {
	b.Helper()
	useOneCore(b)
	costs, heaps := make([][]cost, len(jobs)), make([]int64, len(jobs))
	for b.Loop() {
		for i, job := range jobs {
			before := liveHeap()
			p := startWeir(b, job.sql, func([]byte) {})
			for _, row := range job.warmUp {
				p.push(row)
			}
			costs[i] = append(costs[i], measure(b, p, job.timed, 0))
			heaps[i] = liveHeap() - before
			runtime.KeepAlive(p)
		}
	}
	b.ReportMetric(0, "ns/op")
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	defer table.Flush()
	fmt.Fprintf(table, "\n%s\tns a row\ttimes the first\tKiB\tallocations\t\n", b.Name())
	for i, job := range jobs {
		best := fastest(costs[i])
		fmt.Fprintf(table, "%s\t%.0f\t%.2f\t%d\t%d\t\n", job.name, best.nanos, best.nanos/fastest(costs[0]).nanos, heaps[i]>>10, best.allocations)
	}
}

func fastest(runs []cost) cost {
	return slices.MinFunc(runs, func(x, y cost) int { return cmp.Compare(x.nanos, y.nanos) })
}
