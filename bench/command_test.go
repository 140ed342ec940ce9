//go:build linux

package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkQueryCommand sets the CPU time of the whole process `weir query SQL FILE`, its start included,
// against StreamSQL's on rows that are already in memory.
func BenchmarkQueryCommand(b *testing.B) {
	program := buildCommand(b)
	for _, c := range contests {
		if !c.fromFile {
			continue
		}
		fewer := c.readings(devices) // StreamSQL has no start to spread over its rows
		c.rounds = 1000
		rows := c.readings(devices)
		file := saveRows(b, len(rows), func(i int) []byte { return rows[i] })
		b.Run(c.name, func(b *testing.B) {
			useOneCore(b)
			results := resultsOf(b, startWeir, c.sql, rows, 0)
			printed, err := query(b, program, c.sql, file, "--no-flush").Output()
			require.NoError(b, err)
			requireSame(b, results, normalized(b, strings.Split(strings.TrimSpace(string(printed)), "\n")))

			var ours, theirs []float64
			due := len(resultsOf(b, startWeir, c.sql, fewer, 0))
			for b.Loop() {
				ours = append(ours, cpuNanos(b, query(b, program, c.sql, file, "--no-flush"))/float64(len(rows)))
				theirs = append(theirs, measure(b, startStreamSQL(b, c.sql, func([]byte) {}), fewer, due).nanos)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ours), "ns/row")
			b.ReportMetric(median(theirs)/median(ours), "times-StreamSQL")
		})
	}
}

// BenchmarkQueryCommandMemory measures the most resident memory of `weir query` over one window.
func BenchmarkQueryCommandMemory(b *testing.B) {
	program := buildCommand(b)
	for _, c := range []struct{ rows, keys int }{{1000, 1000}, {1_000_000, 1000}, {1_000_000, 100_000}} {
		random := rand.New(rand.NewPCG(1, 1))
		file := saveRows(b, c.rows, func(i int) []byte { return reading(random, i, c.keys) })
		b.Run(fmt.Sprintf("%d-rows/%d-keys", c.rows, c.keys), func(b *testing.B) {
			var peaks []float64
			for b.Loop() {
				peak, results := peakResident(b, query(b, program, longWindow, file))
				require.Equal(b, c.keys, results)
				peaks = append(peaks, peak)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(peaks), "MiB")
		})
	}
}

// peakResident asks the kernel while the command waits to print. Its resource usage would count this process too.
func peakResident(b *testing.B, command *exec.Cmd) (mebibytes float64, lines int) {
	b.Helper()
	out, err := command.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, command.Start())
	for piece := make([]byte, 16<<10); err == nil; {
		var n int
		n, err = out.Read(piece)
		lines += bytes.Count(piece[:n], []byte("\n"))
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
		if _, rest, running := strings.Cut(string(status), "VmHWM:"); running {
			var kibibytes float64
			_, err := fmt.Sscan(rest, &kibibytes)
			require.NoError(b, err)
			mebibytes = kibibytes / 1024
		}
	}
	require.ErrorIs(b, err, io.EOF)
	require.NoError(b, command.Wait())
	require.Positive(b, mebibytes)
	return mebibytes, lines
}

func buildCommand(b *testing.B) string {
	b.Helper()
	program := filepath.Join(b.TempDir(), "weir")
	build := exec.CommandContext(b.Context(), "go", "build", "-o", program, "../cmd/weir")
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // as in the archives
	log, err := build.CombinedOutput()
	require.NoError(b, err, "%s", log)
	return program
}

func query(b *testing.B, program string, args ...string) *exec.Cmd {
	b.Helper()
	command := exec.CommandContext(b.Context(), program, slices.Concat([]string{"query"}, args)...)
	command.Env = append(os.Environ(), "GOMAXPROCS=1")
	return command
}

func saveRows(b *testing.B, count int, row func(i int) []byte) string {
	b.Helper()
	return saveLines(b, "readings.jsonl", count, row)
}

func saveLines(b *testing.B, name string, count int, row func(i int) []byte) string {
	b.Helper()
	file, err := os.Create(filepath.Join(b.TempDir(), name))
	require.NoError(b, err)
	lines := bufio.NewWriter(file)
	for i := range count {
		fmt.Fprintf(lines, "%s\n", row(i))
	}
	require.NoError(b, lines.Flush())
	require.NoError(b, file.Close())
	return file.Name()
}
