package bench

import (
	"math/rand/v2"
	"runtime"
	"testing"
)

// BenchmarkOpenWindow measures the heap that a million rows hold in a window that has not fired.
func BenchmarkOpenWindow(b *testing.B) {
	for _, c := range []struct {
		name  string
		start starter
		keys  int
	}{{"weir/1000-keys", startWeir, 1000}, {"weir/100000-keys", startWeir, 100_000}, {"streamsql/1000-keys", startStreamSQL, 1000}} {
		b.Run(c.name, func(b *testing.B) {
			var held int64
			for b.Loop() {
				before, random := liveHeap(), rand.New(rand.NewPCG(1, 1))
				p := c.start(b, longWindow, func([]byte) { b.Error("the window fired") })
				for i := range 1_000_000 {
					p.push(reading(random, i, c.keys))
				}
				held = liveHeap() - before
				runtime.KeepAlive(p)
				p.stop()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(held)/(1<<20), "MiB")
		})
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // a sync.Pool lets go only at the second
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
