package main

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type outcome struct {
	code           int
	stdout, stderr string
}

func weirWith(t *testing.T, stdin io.Reader, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	code := execute(t.Context(), args, stdin, &stdout, &stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

func weir(t *testing.T, args ...string) outcome {
	t.Helper()
	return weirWith(t, strings.NewReader(""), args...)
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// selected leaves out the columns that an aggregator adds to its results.
func selected(t *testing.T, lines string) []string {
	t.Helper()
	var rows []string
	for line := range strings.Lines(lines) {
		var row map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(line), &row), line)
		delete(row, "window_id")
		delete(row, "timestamp")
		sorted, err := json.Marshal(row)
		require.NoError(t, err)
		rows = append(rows, string(sorted))
	}
	return rows
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestBadUsage(t *testing.T) {
	const sql = "SELECT a FROM stream"
	data := writeFile(t, "rows.csv", "a\n1\n")
	for want, args := range map[string][]string{
		"Did you mean":                  {"qery"},
		`"bogus" for "weir completion"`: {"completion", "bogus"},
		`"bogus" for "weir"`:            {"help", "bogus"},
		"give the SQL":                  {"query"},
		`unexpected argument "FROM"`:    {"query", "SELECT", "a", "FROM", "stream"},
		"is a file where the SQL":       {"query", data, sql},
		"^":                             {"query", "SELECT a FROM stream WERE a > 1", data},
		"missing.csv":                   {"query", sql, "missing.csv"},
		"is a directory":                {"query", sql, t.TempDir()},
		"one of csv, jsonl, table":      {"query", sql, "--output", "xml"},
		"cannot be negative":            {"query", sql, "--max-keys", "-1"},
		"must be from 1 to 256":         {"query", sql, "--parallel", "0"},
		"one ASCII character":           {"query", sql, "--delimiter", "::"},
		"line number":                   {"query", sql, "--header-line", "0"},
		`spells it "a"`:                 {"query", "SELECT A FROM stream", data},
		"at least one chain":            {"run"},
		"need --input":                  {"run", "chain.json", "--format", "csv"},
		"--state needs a directory":     {"query", sql, "--state", ""},
		"nothing for --state":           {"query", sql, "--state", "s", "--batch"},
		"--state: ":                     {"query", sql, "--state", data},
		"did you mean substring":        {"functions", "substirng"},
	} {
		got := weir(t, args...)
		assert.Equal(t, exitFailed, got.code, want)
		assert.Contains(t, got.stderr, want)
		assert.Empty(t, got.stdout, want)
	}
}

func TestExplainNamesTheNode(t *testing.T) {
	assert.Contains(t, weir(t, "explain", "SELECT a FROM stream").stdout, "x/streamTransform")
	sql := writeFile(t, "q.sql", "\ufeffSELECT count(*) FROM stream\r\nGROUP BY TumblingWindow('1m')")
	assert.Contains(t, weir(t, "explain", "-f", sql).stdout, "x/streamAggregator")
}

func TestFunctions(t *testing.T) {
	all, some := weir(t, "functions").stdout, weir(t, "functions", "AVG").stdout
	assert.Contains(t, all, "substring(")
	assert.Contains(t, some, "avg(")
	assert.NotContains(t, some, "substring(")
}

func TestCompletion(t *testing.T) {
	assert.Contains(t, weir(t, "__complete", "query", "--output", "").stdout, "csv\njsonl\ntable\n")
	assert.Contains(t, weir(t, "__complete", "functions", "").stdout, "\navg\n")
	assert.Contains(t, weir(t, "completion", "bash").stdout, "__start_weir")
}
