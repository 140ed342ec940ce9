package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// untidyReadings has enough rows for several chunks, of which a few are late, of the wrong type or damaged.
func untidyReadings(format, damaged string, first, count int) []string {
	rows := make([]string, count)
	for i := range rows {
		n := first + i
		ts, v := 1_700_000_000_000+n*10, fmt.Sprint(n%97)
		switch n % 1900 {
		case 700:
			ts -= 60_000
		case 1200:
			v = `"high"`
		}
		rows[i] = fmt.Sprintf(format, n%11, ts, v)
		if n%1900 == 1500 {
			rows[i] = damaged
		}
	}
	return rows
}

const (
	readingAsJSON = `{"d":"d%d","ts":%d,"v":%s}`
	windowOfSums  = "SELECT d, sum(v) AS v FROM stream WHERE v > 5 GROUP BY d, TumblingWindow('5s') WITH (TIMESTAMP='ts')"
)

func TestParallelChangesNoByte(t *testing.T) {
	objects := untidyReadings(readingAsJSON, `{"d":x}`, 0, 7000)
	contents := map[string]string{
		"r.jsonl": strings.Join(objects, "\n"),
		"r.json":  "[" + strings.Join(objects, ",") + "]",
		"r.csv":   "d,ts,v\n" + strings.Join(untidyReadings("d%d,%d,%s", "d1,2", 0, 7000), "\n"),
	}
	rejects, paths := filepath.Join(t.TempDir(), "rejects"), map[string]string{}
	compare := func(stdin string, args ...string) string {
		run := func(parallel string) (outcome, string) {
			got := weirWith(t, strings.NewReader(stdin), slices.Concat([]string{"query", "--rejects", rejects, "--parallel", parallel}, args)...)
			return got, readFile(t, rejects)
		}
		want, wantRejects := run("1")
		require.Equal(t, exitRejected, want.code, want.stderr)
		require.NotEmpty(t, want.stdout)
		got, gotRejects := run("3")
		assert.Equal(t, want, got, args)
		assert.Equal(t, wantRejects, gotRejects, args)
		return got.stdout
	}
	for _, sql := range []string{"SELECT d, 100 / v AS r, absent FROM stream WHERE v < 9", windowOfSums} {
		var results []string
		for name, content := range contents {
			paths[name] = writeFile(t, name, content)
			results = append(results, compare("", sql, paths[name], "--max-keys", "10"))
		}
		assert.Len(t, slices.Compact(results), 1, "the formats give the same results")
	}
	compare(contents["r.csv"], "SELECT d, rand() AS r FROM stream WHERE v < 9")
	compare("", "SELECT a.d, b.v FROM a JOIN b WITHIN '5ms' ON a.d = b.d WITH (TIMESTAMP='ts')", "--input", "a="+paths["r.csv"], "--input", "b="+paths["r.jsonl"])
}

func TestAStateOpensAtAnotherParallelism(t *testing.T) {
	file := func(first, count int) string {
		return writeFile(t, "r.jsonl", strings.Join(untidyReadings(readingAsJSON, "", first, count), "\n"))
	}
	state := t.TempDir()
	before := weir(t, "query", windowOfSums, file(0, 4250), "--state", state, "--parallel", "4")
	after := weir(t, "query", windowOfSums, file(4250, 3000), "--state", state, "--parallel", "1", "--no-flush=false")
	require.NotEmpty(t, before.stdout)
	assert.Equal(t, weir(t, "query", windowOfSums, file(0, 7250), "--parallel", "2").stdout, before.stdout+after.stdout)
}
