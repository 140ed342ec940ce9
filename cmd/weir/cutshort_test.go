package main

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
)

// pastGrace is readings, and a row that is more than the allowed second into the next minute.
const pastGrace = readings + "2025-03-01 08:01:02,a,4\n"

// The windows that its last row closes.
var firstMinute = []string{`{"id":"a","total":1}`, `{"id":"b","total":2}`}

// summing returns the commands that run perMinute, each to be followed by a file.
func summing(t *testing.T) map[string][]string {
	t.Helper()
	sum := node("sum", aggregator, perMinute)
	return map[string][]string{
		"query":          {"query", perMinute},
		"run":            {"run", chainFile(t, "c", sum, ""), "--input"},
		"run, then more": {"run", chainFile(t, "c", list(sum, passAll), connection("sum", "stream_event", "after")), "--input"},
	}
}

func TestAReadErrorDropsTheOpenWindows(t *testing.T) {
	for name, args := range summing(t) {
		got := weirWith(t, io.MultiReader(strings.NewReader(pastGrace), iotest.ErrReader(errors.New("cut"))), append(args, "-")...)
		assert.Equal(t, exitFailed, got.code, name)
		assert.Equal(t, firstMinute, selected(t, got.stdout), name)
	}
}

// interrupter stands for a signal that comes with the first note.
type interrupter struct {
	io.Writer
	interrupt func()
}

func (i interrupter) Write(p []byte) (int, error) {
	i.interrupt()
	return i.Writer.Write(p)
}

func TestAnInterruptedReplayFailsAndDropsTheOpenWindows(t *testing.T) {
	// The note about n/a brings the signal.
	data := writeFile(t, "rows.csv", pastGrace+"2025-03-01 08:01:00,a,n/a\n"+strings.Repeat("2025-03-01 08:01:00,a,1\n", 10_000))
	for name, args := range summing(t) {
		ctx, cancel := context.WithCancel(t.Context())
		var stdout, stderr strings.Builder
		assert.Equal(t, exitFailed, execute(ctx, append(args, data), nil, &stdout, interrupter{&stderr, cancel}), name)
		assert.Contains(t, stderr.String(), "interrupted after line ", name)
		assert.Equal(t, firstMinute, selected(t, stdout.String()), name)
		cancel()
	}
}
