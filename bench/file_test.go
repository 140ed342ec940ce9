//go:build linux

package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/rawjson"
)

// fileContest is a query over a million readings in a file.
type fileContest struct {
	name, sql, duckSQL, file string
	// floor is the goal, in multiples of DuckDB's speed.
	floor float64
}

const fileRows = 1_000_000

func fileContests(b *testing.B) []fileContest {
	b.Helper()
	rows := readings(fileRows, devices)
	lines := saveRows(b, len(rows), func(i int) []byte { return rows[i] })
	table := saveLines(b, "readings.csv", 1+len(rows), func(i int) (line []byte) {
		for name, value := range rawjson.Members(rows[max(i-1, 0)]) {
			if i == 0 {
				value = []byte(name)
			}
			line = append(append(line, bytes.Trim(value, `"`)...), ',')
		}
		return line[:len(line)-1]
	})
	const grouped = fiveAggregates + "ts // 10000"
	return []fileContest{{"filter", filter, filter, lines, 3}, {"window", tumbling, grouped, lines, 2}, {"window-from-csv", tumbling, grouped, table, 1.25}}
}

// BenchmarkDuckDB sets the CPU time of `weir query` against that of DuckDB's shell. Each is a whole
// process on one thread, which prints JSON Lines.
func BenchmarkDuckDB(b *testing.B) {
	duckDB, err := exec.LookPath("duckdb")
	if err != nil {
		b.Skip("duckdb is not on the PATH; install it with: micromamba create -y -p DIR --override-channels -c conda-forge duckdb-cli=1.5")
	}
	program := buildCommand(b)
	for _, c := range fileContests(b) {
		b.Run(c.name, func(b *testing.B) {
			ours := func() *exec.Cmd { return query(b, program, c.sql, c.file) }
			theirs := func() *exec.Cmd {
				sql := strings.Replace(c.duckSQL, "FROM stream", "FROM '"+c.file+"'", 1)
				return exec.CommandContext(b.Context(), duckDB, "-init", os.DevNull, "-c", fmt.Sprintf("SET threads = 1; COPY (%s) TO '/dev/stdout' (FORMAT json)", sql))
			}
			printed := func(command *exec.Cmd) []string {
				return normalized(b, strings.Split(strings.TrimSpace(string(outputOf(b, command))), "\n"))
			}
			requireSame(b, printed(ours()), printed(theirs()))

			var ourNanos, theirNanos []float64
			for b.Loop() {
				ourNanos, theirNanos = append(ourNanos, cpuNanos(b, ours())/fileRows), append(theirNanos, cpuNanos(b, theirs())/fileRows)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ourNanos), "ns/row")
			b.ReportMetric(median(theirNanos), "DuckDB-ns/row")
			b.ReportMetric(medianRatio(theirNanos, ourNanos), "times-DuckDB")
			b.ReportMetric(c.floor, "floor")
		})
	}
}

// BenchmarkEveryCore sets `weir query` on two cores against one, by the wall clock. Its ceiling is what
// the machine gives two such commands at once, each on one core, which share nothing.
func BenchmarkEveryCore(b *testing.B) {
	if runtime.NumCPU() < 2 {
		b.Skip("it needs two cores")
	}
	program := buildCommand(b)
	for _, c := range fileContests(b) {
		b.Run(c.name, func(b *testing.B) {
			on := func(cores int) *exec.Cmd {
				command := query(b, program, c.sql, c.file)
				command.Env = append(command.Env, fmt.Sprint("GOMAXPROCS=", cores))
				return command
			}
			require.True(b, bytes.Equal(outputOf(b, on(1)), outputOf(b, on(2))), "both print the same bytes")

			var nanos [3][]float64
			for b.Loop() {
				for i, commands := range [][]*exec.Cmd{{on(1)}, {on(2)}, {on(1), on(1)}} {
					began := time.Now()
					for _, command := range commands {
						require.NoError(b, command.Start())
					}
					for _, command := range commands {
						require.NoError(b, command.Wait())
					}
					nanos[i] = append(nanos[i], float64(time.Since(began))/fileRows)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(nanos[0]), "one-core-ns/row")
			b.ReportMetric(median(nanos[1]), "two-cores-ns/row")
			b.ReportMetric(medianRatio(nanos[0], nanos[1]), "times-one")
			b.ReportMetric(2*medianRatio(nanos[0], nanos[2]), "ceiling")
		})
	}
}

func outputOf(b *testing.B, command *exec.Cmd) []byte {
	b.Helper()
	printed, err := command.Output()
	require.NoError(b, err)
	require.NotEmpty(b, printed)
	return printed
}

func cpuNanos(b *testing.B, command *exec.Cmd) float64 {
	b.Helper()
	require.NoError(b, command.Run())
	return float64(command.ProcessState.UserTime() + command.ProcessState.SystemTime())
}
