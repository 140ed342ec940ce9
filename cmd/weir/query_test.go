package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rowfile"
)

const (
	perMinute = "SELECT id, sum(v) AS total FROM stream GROUP BY id, TumblingWindow('1m') WITH (TIMESTAMP = 'ts')"
	readings  = `ts,id,v
2025-03-01 08:00:00,a,1
2025-03-01 08:00:30,b,2
2025-03-01 08:01:00,a,4
`
)

func TestQuery(t *testing.T) {
	data := writeFile(t, "rows.csv", readings)
	const closed = `{"id":"a","total":1}` + "\n" + `{"id":"b","total":2}` + "\n"
	for name, test := range map[string]struct {
		args []string
		want string
	}{
		"flushed":       {[]string{perMinute, data}, closed + `{"id":"a","total":4}` + "\n"},
		"left open":     {[]string{perMinute, data, "--no-flush"}, closed},
		"SQL in a file": {[]string{"-f", writeFile(t, "q.sql", perMinute), data, "--no-flush"}, closed},
		"csv":           {[]string{perMinute, data, "--output", "csv"}, "id,total\na,1\nb,2\na,4\n"},
		"table":         {[]string{perMinute, data, "--output", "table", "--no-flush"}, "id  total\n--  -----\na       1\nb       2\n"},
		"layout flags": {
			[]string{"SELECT a, b FROM stream", writeFile(t, "x.json", "x:y\na:b\n1.200:1,200\n"), "--format", "csv", "--delimiter", ":", "--header-line", "2", "--decimal", "comma"},
			`{"a":1200,"b":1.2}` + "\n",
		},
	} {
		got := weir(t, append([]string{"query"}, test.args...)...)
		assert.Equal(t, outcome{exitOK, test.want, ""}, got, name)
	}
}

func TestRejectedRowsAreSummedUpAndKept(t *testing.T) {
	data := writeFile(t, "rows.jsonl", `{"ts":
{"ts":"2025-03-01 08:05:00","id":"a","v":1}
{"ts":"2025-03-01 08:00:00","id":"a","v":2}
{"ts":"2025-03-01 08:01:00","id":"a","v":4}
{"id":"a",}
`)
	kept := writeFile(t, "rejects.jsonl", "old")
	got := weir(t, "query", perMinute, data, "--rejects", kept)
	assert.Equal(t, exitRejected, got.code)
	assert.Equal(t, []string{`{"id":"a","total":1}`}, selected(t, got.stdout))
	assert.Contains(t, got.stderr, "2 rows rejected as malformed, first on line 1")
	assert.Contains(t, got.stderr, "2 rows rejected as late, first on line 3")

	var rows []rejectedRow
	for line := range strings.Lines(readFile(t, kept)) {
		var row rejectedRow
		require.NoError(t, json.Unmarshal([]byte(line), &row))
		assert.NotEmpty(t, row.Error)
		row.Error = ""
		rows = append(rows, row)
	}
	assert.Equal(t, []rejectedRow{
		{Reason: "malformed", Line: 1, Row: `{"ts":`},
		{Reason: "late", Line: 3, Row: map[string]any{"ts": "2025-03-01 08:00:00", "id": "a", "v": 2.0}},
		{Reason: "late", Line: 4, Row: map[string]any{"ts": "2025-03-01 08:01:00", "id": "a", "v": 4.0}},
		{Reason: "malformed", Line: 5, Row: `{"id":"a",}`},
	}, rows)
}

func TestRejectsOverwritesNothingThatIsRead(t *testing.T) {
	data, sql := writeFile(t, "rows.csv", readings), writeFile(t, "q.sql", perMinute)
	stdin, err := os.Open(data)
	require.NoError(t, err)
	defer stdin.Close()
	for _, args := range [][]string{{data, "--rejects", data}, {data, "--rejects", sql}, {"--rejects", data}} {
		got := weirWith(t, stdin, append([]string{"query", "-f", sql}, args...)...)
		assert.Equal(t, exitFailed, got.code)
		assert.Contains(t, got.stderr, "would overwrite")
	}
	assert.Equal(t, readings, readFile(t, data))
	assert.Equal(t, perMinute, readFile(t, sql))
}

func TestLimitsApplyWhenAsked(t *testing.T) {
	data := writeFile(t, "rows.csv", readings)
	for _, flag := range []string{"--max-keys", "--max-state-bytes"} {
		got := weir(t, "query", perMinute, data, flag, "1")
		assert.Equal(t, exitRejected, got.code, flag)
		assert.Contains(t, got.stderr, "rejected as state_full", flag)
	}
}

func TestTheReaderAndTheEngineAgreeOnTheLargestRow(t *testing.T) {
	assert.Equal(t, engine.MaxMessageBytes, rowfile.MaxRowBytes)
	got := weirWith(t, strings.NewReader(`{"a":"`+strings.Repeat("x", rowfile.MaxRowBytes)+"\"}\n{\"a\":1}"), "query", "SELECT a FROM stream")
	assert.Equal(t, []string{`{"a":1}`}, selected(t, got.stdout))
	assert.Contains(t, got.stderr, "1 row rejected as too_large, first on line 1")
}

func TestLossesThatRejectNothingAreNoted(t *testing.T) {
	got := weir(t, "query", "SELECT sum(v / 0) AS s FROM stream GROUP BY CountingWindow(2)", writeFile(t, "rows.csv", readings))
	assert.Equal(t, exitOK, got.code)
	assert.Contains(t, got.stderr, "3 values of the wrong type")
	assert.Contains(t, got.stderr, "1 row in unfinished")
}

func TestAWriteErrorIsReported(t *testing.T) {
	for _, args := range [][]string{
		{"query", perMinute},
		{"query", perMinute, "--output", "csv"},
		{"run", chainFile(t, "c", node("n", aggregator, perMinute), ""), "--input", "-"},
	} {
		var stderr strings.Builder
		assert.Equal(t, exitFailed, execute(t.Context(), args, strings.NewReader(readings), fullDisk{}, &stderr))
		assert.Contains(t, stderr.String(), "writing results: no space left")
	}
}

// slowDisk lets the clock of a synctest bubble run on with every write.
type slowDisk struct {
	strings.Builder
	delay time.Duration
}

func (s *slowDisk) Write(p []byte) (int, error) {
	<-time.After(s.delay)
	return s.Builder.Write(p)
}

func TestTheClockStandsStillOverAFile(t *testing.T) {
	stdin, err := os.Open(writeFile(t, "rows.csv", "a\n"+strings.Repeat("1\n", 100_000)))
	require.NoError(t, err)
	defer stdin.Close()
	synctest.Test(t, func(t *testing.T) {
		stdout := &slowDisk{delay: time.Hour}
		require.Equal(t, exitOK, execute(t.Context(), []string{"query", "SELECT now() AS t FROM stream"}, stdin, stdout, io.Discard))
		first, _, _ := strings.Cut(stdout.String(), "\n")
		assert.Equal(t, 100_000, strings.Count(stdout.String(), first))
	})
}

// piped is a query between two pipes.
type piped struct {
	t         *testing.T
	stdin     *io.PipeWriter
	stdout    *bufio.Reader
	interrupt func()
	code      chan int
}

func startPiped(t *testing.T, sql string) *piped {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	stdin, toStdin := io.Pipe()
	fromStdout, stdout := io.Pipe()
	p := &piped{t, toStdin, bufio.NewReader(fromStdout), cancel, make(chan int, 1)}
	go func() {
		p.code <- execute(ctx, []string{"query", sql}, stdin, stdout, io.Discard)
		assert.NoError(t, stdout.Close())
	}()
	t.Cleanup(func() { assert.NoError(t, toStdin.Close()) })
	return p
}

func (p *piped) send(row string) {
	_, err := io.WriteString(p.stdin, row+"\n")
	require.NoError(p.t, err)
	synctest.Wait()
}

func (p *piped) expect(row string) {
	line, err := p.stdout.ReadString('\n')
	require.NoError(p.t, err)
	assert.JSONEq(p.t, row, line)
}

func TestOverAPipeWindowsFireByTheClockAndAnInterruptFlushes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		query := startPiped(t, "SELECT sum(v) AS s FROM stream GROUP BY TumblingWindow('10s')")
		query.send(`{"v":1}`)
		query.send(`{"v":2}`)
		query.expect(`{"s":3}`)
		assert.Equal(t, 10*time.Second, time.Since(start))

		query.send(`{"v":4}`)
		query.interrupt()
		query.expect(`{"s":4}`)
		assert.Equal(t, exitOK, <-query.code)
		assert.Equal(t, 10*time.Second, time.Since(start))
	})
}

func TestTimeBlockedOnOutputIsNotSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		query := startPiped(t, "SELECT sum(v) AS s FROM stream GROUP BY TumblingWindow('1m') WITH (TIMESTAMP = 'ts', TIMEUNIT = 's', IDLETIMEOUT = '5s')")
		query.send(`{"ts":0,"v":1}`)
		query.send(`{"ts":60,"v":2}`)
		<-time.After(time.Hour)
		query.expect(`{"s":1}`)
		query.send(`{"ts":61,"v":4}`)
		query.expect(`{"s":6}`)
		query.interrupt()
		assert.Equal(t, exitOK, <-query.code)
	})
}

func TestOnlyColumnsThatAreReadCanStopAQuery(t *testing.T) {
	data := writeFile(t, "rows.tsv", "id\tn\n1\t1,234\n")
	for sql, want := range map[string]int{
		"SELECT id FROM stream":                               exitOK,
		"SELECT count(*) AS c FROM stream":                    exitOK,
		"SELECT n FROM stream":                                exitFailed,
		"SELECT * FROM stream WHERE id = 1":                   exitFailed,
		"SELECT n FROM (SELECT * FROM stream WHERE id = 1) s": exitFailed,
	} {
		assert.Equal(t, want, weir(t, "query", "--batch", sql, data).code, sql)
	}
}
