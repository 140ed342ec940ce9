package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rulego/streamsql/functions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRunsWithStateGiveWhatOneRunGives(t *testing.T) {
	var rows []string
	for i := range 12 {
		rows = append(rows, fmt.Sprintf(`{"ts": %d, "id": %d, "v": %d}`+"\n", 1_740_816_000_000+int64(i)*25_000, i%2, i))
	}
	want := weirWith(t, strings.NewReader(strings.Join(rows, "")), "query", perMinute).stdout
	require.NotEmpty(t, want)
	for cut := range len(rows) + 1 {
		args := []string{"query", perMinute, "--state", filepath.Join(t.TempDir(), "new", "state")}
		first := weir(t, append(args, writeFile(t, "first.jsonl", strings.Join(rows[:cut], "")))...)
		second := weirWith(t, strings.NewReader(strings.Join(rows[cut:], "")), args...)
		last := weir(t, append(args, "--no-flush=false")...)
		assert.Equal(t, want, first.stdout+second.stdout+last.stdout)
		assert.Empty(t, first.stderr+second.stderr+last.stderr)
	}
}

func TestAStreamWhoseFileEndedGoesOnInTheNextRun(t *testing.T) {
	dir := t.TempDir()
	run := func(commands, acks string) outcome {
		return weir(t, "query", answered, "--state", dir,
			"--input", "cmd="+writeFile(t, "cmd.csv", "ts,id\n"+commands), "--input", "ack="+writeFile(t, "ack.csv", "ts,id,code\n"+acks))
	}
	assert.Equal(t, `{"id":1,"code":"a"}`+"\n", run("0,1\n", "1,1,a\n51,2,b\n100,3,c\n").stdout)
	assert.Equal(t, outcome{stdout: `{"id":2,"code":"b"}` + "\n"}, run("50,2\n", ""))
}

func TestAStateThatCannotBeUsedIsSetAside(t *testing.T) {
	data := writeFile(t, "rows.csv", readings)
	for name, damage := range map[string]func([]byte) []byte{
		"another query's, with no text": func([]byte) []byte { return []byte(readFile(t, "../../testdata/snapshots/format1/counting.bin")) },

		"newer":     func(b []byte) []byte { b[4]++; return b },
		"empty":     func([]byte) []byte { return []byte{} },
		"truncated": func(b []byte) []byte { return b[:len(b)-1] },
		"corrupt":   func(b []byte) []byte { b[len(b)/2] ^= 1; return b },
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, snapshotName)
		require.Equal(t, exitOK, weir(t, "query", perMinute, data, "--state", dir).code)
		damaged := damage([]byte(readFile(t, path)))
		require.NoError(t, os.WriteFile(path, damaged, 0o600))

		got := weir(t, "query", perMinute, data, "--state", dir)
		assert.Equal(t, exitOK, got.code, name)
		assert.Equal(t, firstMinute, selected(t, got.stdout), name)
		aside := regexp.MustCompile(`set aside as (\S+):`).FindStringSubmatch(got.stderr)
		require.NotEmpty(t, aside, name)
		assert.Equal(t, string(damaged), readFile(t, filepath.Join(dir, aside[1])), name)
	}
}

// unsaveable is a user's analytic function whose state has no binary form.
type unsaveable struct{ *functions.BaseFunction }

func (unsaveable) Validate([]any) error                                   { return nil }
func (unsaveable) Execute(*functions.FunctionContext, []any) (any, error) { return nil, nil }
func (u unsaveable) NewState() functions.AnalyticState                    { return u }
func (unsaveable) Apply([]any) any                                        { return nil }
func (unsaveable) Reset()                                                 {}

func TestAQueryThatCannotBeSavedIsRefusedBeforeItRuns(t *testing.T) {
	require.NoError(t, functions.Register(unsaveable{functions.NewBaseFunction("fleeting", functions.TypeAnalytical, "", "", 1, 1)}))
	defer functions.Unregister("fleeting")
	dir := filepath.Join(t.TempDir(), "state")
	got := weirWith(t, strings.NewReader(`{"v": 1}`), "query", "SELECT fleeting(v) FROM stream", "--state", dir)
	assert.Equal(t, exitFailed, got.code)
	assert.Contains(t, got.stderr, "the state of fleeting cannot be saved")
	assert.Empty(t, got.stdout)
	assert.NoDirExists(t, dir)
}

func TestTheStateStaysIfTheResultsCannotBeWritten(t *testing.T) {
	args := []string{"query", perMinute, "--state", t.TempDir()}
	lines := strings.SplitAfter(readings, "\n")
	weirWith(t, strings.NewReader(strings.Join(lines[:3], "")), args...)
	args = append(args, writeFile(t, "rest.csv", lines[0]+lines[3]))

	var stderr strings.Builder
	assert.Equal(t, exitFailed, execute(t.Context(), args, nil, fullDisk{}, &stderr))
	assert.Contains(t, stderr.String(), "the state is as it was")
	assert.Equal(t, firstMinute, selected(t, weir(t, args...).stdout))
}

func TestAnInterruptedReplaySavesTheRowsUpToItsLine(t *testing.T) {
	args := []string{"query", "SELECT count(*) AS n, max(v) AS v FROM stream GROUP BY SessionWindow('1h')", "--state", t.TempDir()}
	data := writeFile(t, "rows.csv", "v\n1\nn/a\n"+strings.Repeat("1\n", 200_000)) // the note about n/a brings the signal
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var stdout, stderr strings.Builder
	assert.Equal(t, exitFailed, execute(ctx, append(args, data), nil, &stdout, interrupter{&stderr, cancel}))
	found := regexp.MustCompile(`interrupted after line (\d+) .*saved state`).FindStringSubmatch(stderr.String())
	require.NotEmpty(t, found, stderr.String())
	line, err := strconv.Atoi(found[1])
	require.NoError(t, err)
	assert.Contains(t, weir(t, append(args, "--no-flush=false")...).stdout, fmt.Sprintf(`{"n":%d,`, line-1))
}

func TestAnEditedQueryGoesOnWithTheState(t *testing.T) {
	const window = " FROM stream GROUP BY id, TumblingWindow('1m') WITH (TIMESTAMP='ts', TIMEUNIT='s')"
	dir := t.TempDir()
	run := func(sql, rows string) outcome {
		return weir(t, "query", sql, writeFile(t, "rows.csv", "ts,id,v\n"+rows), "--state", dir)
	}
	require.Equal(t, outcome{}, run("SELECT id, sum(v) AS total"+window, "1,a,10\n"))

	assert.NotEqual(t, exitOK, run("SELECT id, sun(v) AS total"+window, "2,a,1000\n").code)

	got := run("SELECT id, sum(v) AS kwh, max(v) AS hi"+window, "2,a,5\n70,a,1\n")
	assert.Equal(t, []string{`{"hi":null,"id":"a","kwh":15}`}, selected(t, got.stdout))
	assert.Contains(t, got.stderr, "the edit keeps TumblingWindow('1m') by id, with sum(v); starts afresh max(v)")

	got = run("SELECT count(*) AS n FROM stream GROUP BY CountingWindow(1)", "71,b,2\n")
	assert.Equal(t, []string{`{"hi":1,"id":"a","kwh":1}`, `{"n":1}`}, selected(t, got.stdout))
	assert.Contains(t, got.stderr, "the edit flushes TumblingWindow('1m') by id")
}

func TestWhatAnEditFlushesHasItsColumnsInTheHeader(t *testing.T) {
	dir, data := t.TempDir(), writeFile(t, "rows.csv", "id,v\na,1\n")
	weir(t, "query", "SELECT id, sum(v) AS total FROM s GROUP BY id, TumblingWindow('1d')", data, "--state", dir)
	got := weir(t, "query", "SELECT v FROM s", data, "--state", dir, "--output", "csv")
	assert.Equal(t, "v,id,total\n,a,1\n1,,\n", got.stdout)
}

func TestExplainTellsWhatAnEditKeeps(t *testing.T) {
	former := writeFile(t, "old.sql", "SELECT id, sum(v) AS total, min(v) FROM s JOIN m ON id = m.id GROUP BY id, TumblingWindow('1d')")
	got := weir(t, "explain", "--from", former, "--table", "m", "SELECT id, sum(v), max(v) FROM s JOIN m ON id = m.id GROUP BY id, TumblingWindow('1d')")
	assert.Contains(t, got.stdout, `
The edit
  keeps          TumblingWindow('1d') by s.id, with sum(s.v)
  starts afresh  max(s.v) (NULL in the groups that are already open)
  drops          min(s.v)
`)
	got = weir(t, "explain", "--from", former, "--table", "m", "SELECT id FROM s")
	assert.Contains(t, got.stdout, "  flushes        TumblingWindow('1d') by s.id")

	got = weir(t, "explain", "--from", writeFile(t, "bad.sql", "SELCT"), "SELECT id FROM s")
	assert.Equal(t, exitFailed, got.code)
	assert.Contains(t, got.stderr, "--from: ")
}

func TestWhatAnEditFlushesIsJoinedWithItsTable(t *testing.T) {
	const next = "SELECT sum(v) AS total FROM s GROUP BY TumblingWindow('1h')"
	dir, none, table := t.TempDir(), writeFile(t, "none.jsonl", ""), "m="+writeFile(t, "m.csv", "id,site\n1,north\n")
	weir(t, "query", "SELECT m.site, w.total FROM (SELECT id, sum(v) AS total FROM s GROUP BY id, TumblingWindow('1d')) w JOIN m ON w.id = m.id",
		writeFile(t, "rows.csv", "id,v\n1,10\n"), "--state", dir, "--table", table)

	got := weir(t, "query", next, none, "--state", dir)
	assert.Equal(t, exitFailed, got.code)
	assert.Contains(t, got.stderr, "give --table m=FILE once more")

	got = weir(t, "query", next, none, "--state", dir, "--table", table)
	assert.Equal(t, []string{`{"site":"north","total":10}`}, selected(t, got.stdout))
	assert.Contains(t, weir(t, "query", next, none, "--state", dir, "--table", table).stderr, `the query has no table "m"`)
}
