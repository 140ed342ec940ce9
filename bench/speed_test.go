//go:build unix

package bench

import (
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func BenchmarkFilter(b *testing.B)   { race(b, filter) }
func BenchmarkTumbling(b *testing.B) { race(b, tumbling) }

// race runs both engines in turn on one core, after checking that they agree.
func race(b *testing.B, sql string) {
	b.Helper()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	rows := readings(200*devices+1, devices) // the last row closes the last window
	results := requireAgreement(b, sql, rows)
	var weir, streamSQL time.Duration
	var allocations uint64
	for b.Loop() {
		spent, allocated := measure(b, startWeir, sql, rows, results)
		weir, allocations = weir+spent, allocations+allocated
		spent, _ = measure(b, startStreamSQL, sql, rows, results)
		streamSQL += spent
	}
	count := float64(b.N * len(rows))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(weir)/count, "weir-ns/row")
	b.ReportMetric(float64(streamSQL)/count, "streamsql-ns/row")
	b.ReportMetric(float64(streamSQL)/float64(weir), "times-as-fast")
	b.ReportMetric(float64(allocations)/float64(b.N), "weir-steady-allocs")
}

// measure returns the CPU time for all rows, so that StreamSQL's waits for its
// own timers do not count against it, and the allocations during the second half.
func measure(b *testing.B, start starter, sql string, rows [][]byte, results int) (time.Duration, uint64) {
	b.Helper()
	p := start(b, sql, func([]byte) {})
	defer p.stop()
	var halfway, end runtime.MemStats
	runtime.GC()
	before := cpuTime(b)
	for i, row := range rows {
		if p.push(row); i == len(rows)/2 {
			runtime.ReadMemStats(&halfway)
		}
	}
	p.await(results)
	runtime.ReadMemStats(&end)
	return cpuTime(b) - before, end.Mallocs - halfway.Mallocs
}

func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
