//go:build unix

package nexmark

import (
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// busy is the scenario of the benchmark, with 10,000 events to a second.
var busy = scenario{
	events: 500_000,
	timeOf: func(event int) time.Time { return opening.Add(time.Duration(event) * 100 * time.Microsecond) },
	adjust: func(price int64, _ time.Time) int64 { return price },
}

// BenchmarkNexmark reports the CPU time of each query's fastest run.
func BenchmarkNexmark(b *testing.B) {
	m := busy.generate()
	for _, q := range queries {
		b.Run(q.name, func(b *testing.B) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
			query := compile(b, q.name)
			events := eventsOf(query, m.events)
			var stats engine.Stats
			var times []time.Duration
			for b.Loop() {
				runtime.GC()
				before := cpuTime(b)
				pipeline := start(b, query, func(engine.Result) {})
				push(pipeline, events)
				stats = finish(b, pipeline, m)
				times = append(times, cpuTime(b)-before)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(slices.Min(times))/float64(len(events)), "ns/event")
			b.ReportMetric(float64(len(events)), "events")
			b.ReportMetric(float64(stats.Out), "results")
		})
	}
}

func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
