//go:build unix

package bench

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkRace prints the CPU time of Weir, StreamSQL and a loop written by hand, from JSON bytes to JSON bytes.
// They run in turn on one core, once their results have been found equal.
func BenchmarkRace(b *testing.B) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	defer table.Flush()
	fmt.Fprint(table, "\nns a row\tWeir\tStreamSQL\tby hand\ttimes StreamSQL\tfloor\tof hand speed\tallocations\t\n")
	for _, c := range contests {
		rows := c.readings(devices)
		b.Run(c.name, func(b *testing.B) {
			useOneCore(b)
			results := len(requireAgreement(b, c.sql, rows, byHand(c.byHand), startStreamSQL))
			costs := race(b, c.sql, rows, results, startWeir, startStreamSQL)
			weir, hand, share := raceByHand(b, c.sql, rows, c.byHand)
			streamSQL := costs[1].nanos
			fmt.Fprintf(table, "%s\t%.0f\t%.0f\t%.0f\t%.1f\t%.0f\t%.0f%%\t%d\t\n", c.name, weir, streamSQL, hand, streamSQL/weir, c.floor, 100*share, costs[0].allocations)
		})
	}
	b.Run("stream-join", func(b *testing.B) {
		useOneCore(b)
		rows := pairedReadings(devices)
		costs := race(b, streamJoin, rows, len(requireAgreement(b, streamJoin, rows, byHand(streamJoinByHand))), startWeir)
		weir, hand, share := raceByHand(b, streamJoin, rows, streamJoinByHand)
		fmt.Fprintf(table, "stream-join\t%.0f\t\t%.0f\t\t\t%.0f%%\t%d\t\n", weir, hand, 100*share, costs[0].allocations)
	})
}

// BenchmarkWeir runs Weir alone, for profiles.
func BenchmarkWeir(b *testing.B) {
	for _, c := range contests {
		b.Run(c.name, func(b *testing.B) {
			useOneCore(b)
			race(b, c.sql, c.readings(devices), 0, startWeir)
		})
	}
	b.Run("stream-join", func(b *testing.B) {
		useOneCore(b)
		race(b, streamJoin, pairedReadings(devices), 0, startWeir)
	})
}

// useOneCore must be called inside b.Run, which sets the number of cores anew.
func useOneCore(b *testing.B) {
	b.Helper()
	before := runtime.GOMAXPROCS(1)
	b.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

type cost struct {
	nanos float64 // a row
	// allocations are those during the second half of the rows.
	allocations uint64
}

// race returns each contestant's median cost.
func race(b *testing.B, sql string, rows [][]byte, results int, contestants ...starter) (medians []cost) {
	b.Helper()
	costs := make([][]cost, len(contestants))
	for b.Loop() {
		for i, start := range contestants {
			costs[i] = append(costs[i], measure(b, start(b, sql, func([]byte) {}), rows, results))
		}
	}
	for _, runs := range costs {
		slices.SortFunc(runs, func(x, y cost) int { return cmp.Compare(x.nanos, y.nanos) })
		medians = append(medians, runs[len(runs)/2])
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medians[0].nanos, "ns/row")
	return medians
}

// raceByHand returns the median costs of Weir and of a loop by hand, and Weir's share of the loop's speed.
func raceByHand(b *testing.B, sql string, rows [][]byte, loop func(*handWriter) func(*handRow)) (weir, hand, share float64) {
	b.Helper()
	const pairs = 21
	var ours, theirs []float64
	for range pairs {
		ours = append(ours, measure(b, startWeir(b, sql, func([]byte) {}), rows, 0).nanos)
		theirs = append(theirs, measure(b, byHand(loop)(b, sql, func([]byte) {}), rows, 0).nanos)
	}
	return median(ours), median(theirs), medianRatio(theirs, ours)
}

// measure takes CPU time, so that StreamSQL's waits for its own timers do not count against it.
func measure(b *testing.B, p peer, rows [][]byte, results int) cost {
	b.Helper()
	defer p.stop()
	var halfway, end runtime.MemStats
	runtime.GC()
	before := cpuTime(b)
	for i, row := range rows {
		p.push(row)
		if i == len(rows)/2 {
			runtime.ReadMemStats(&halfway)
		}
	}
	p.await(results)
	runtime.ReadMemStats(&end)
	return cost{float64(cpuTime(b)-before) / float64(len(rows)), end.Mallocs - halfway.Mallocs}
}

func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func median(figures []float64) float64 { return slices.Sorted(slices.Values(figures))[len(figures)/2] }

// medianRatio compares figures that were taken in pairs, one straight after the other. A shared machine changes
// its speed from one second to the next, so the median of each list might be from another speed.
func medianRatio(dividends, divisors []float64) float64 {
	ratios := make([]float64, len(dividends))
	for i := range ratios {
		ratios[i] = dividends[i] / divisors[i]
	}
	return median(ratios)
}
