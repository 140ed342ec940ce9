package test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// interrupted returns the remains of a crash: 2 rows in a checkpoint, and 3 in the log.
func interrupted(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	h := start(t, []node{keeping(aggregator, hourly, dir)})
	h.sendIDs(2)
	pass(10 * time.Second)
	h.sendIDs(3)
	return crashed(t, dir)
}

func flipped(at func(size int) int) func([]byte) []byte {
	return func(text []byte) []byte {
		text[at(len(text))] ^= 0x40
		return text
	}
}

func TestAFileThatCannotBeReadIsSetAsideAndReported(t *testing.T) {
	middle, version := func(size int) int { return size / 2 }, func(int) int { return len("WEIRLOG") }
	for name, c := range map[string]struct {
		file   string
		damage func([]byte) []byte
		report string
		kept   float64
	}{
		"truncated checkpoint":   {"checkpoint", func(text []byte) []byte { return text[:len(text)-1] }, "damaged", 0},
		"empty checkpoint":       {"checkpoint", func([]byte) []byte { return nil }, "damaged", 0},
		"corrupt checkpoint":     {"checkpoint", flipped(middle), "damaged", 0},
		"corrupt snapshot":       {"checkpoint", flipped(func(size int) int { return size - 20 }), "damaged", 0},
		"newer checkpoint":       {"checkpoint", flipped(version), "newer version of Weir", 0},
		"another program's file": {"checkpoint", func([]byte) []byte { return []byte("SQLite format 3") }, "damaged", 0},
		"corrupt log":            {"log-*", flipped(middle), "damaged", 2},
		"newer log":              {"log-*", flipped(version), "newer version of Weir", 2},
		"another program's log":  {"log-*", func([]byte) []byte { return []byte("Jan 1 kernel: hello") }, "damaged", 2},
		"rubbish after the log":  {"log-*", func(text []byte) []byte { return append(text, "\x20\x00\x00\x00 half a record"...) }, "torn", 5},
		"zeros after the log":    {"log-*", func(text []byte) []byte { return append(text, make([]byte, 4096)...) }, "torn", 5},
		"half a last record":     {"log-*", func(text []byte) []byte { return text[:len(text)-3] }, "torn", 4},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := interrupted(t)
				path := stateFiles(t, dir, c.file)[0]
				damaged := c.damage(read(t, path))
				write(t, path, string(damaged))

				h := start(t, []node{keeping(aggregator, hourly, dir)})
				assert.Contains(t, h.log(), c.report)
				assert.Contains(t, h.log(), path)
				h.send("{}")
				accounted(t, h, 1, 0, nil)

				// What was recovered, and what came after it, survive the next crash.
				dir = crashed(t, dir)
				h = start(t, []node{keeping(aggregator, hourly, dir)})
				assert.Equal(t, []any{c.kept + 1}, h.flushed(t, "n"))
				assert.Empty(t, h.log())
				h.stop()
				aside := stateFiles(t, dir, filepath.Base(path)+".set-aside-*")
				require.Len(t, aside, 1)
				kept := read(t, aside[0])
				if c.report == "torn" {
					assert.True(t, len(kept) > 0 && bytes.HasSuffix(damaged, kept))
				} else {
					assert.Equal(t, string(damaged), string(kept))
				}
			})
		})
	}
}

func TestAQueryThatWasEditedWhileStoppedGivesItsResults(t *testing.T) {
	for _, withCheckpoint := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			h := start(t, []node{keeping(aggregator, hourly, dir)})
			h.sendIDs(2)
			if withCheckpoint {
				h.stop()
			}
			dir = crashed(t, dir)
			h = start(t, []node{keeping(aggregator, hourly+", id", dir)})
			assert.Equal(t, []any{2.0}, h.flushed(t, "n"))
			assert.Empty(t, stateFiles(t, dir, "*.set-aside-*"))

			h = start(t, []node{keeping(aggregator, hourly+", id", crashed(t, dir))})
			assert.Empty(t, h.flushed(t, "n"))
		})
	}
}

func TestALogWithoutItsCheckpointIsNotHalfRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := interrupted(t)
		require.NoError(t, os.Remove(stateFiles(t, dir, "checkpoint")[0]))
		h := start(t, []node{keeping(aggregator, hourly, dir)})
		assert.Contains(t, h.log(), "is missing")
		assert.Empty(t, h.flushed(t, "n"))
	})
}

func TestALogThatACheckpointCoversIsNotReadAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := interrupted(t)
		path := stateFiles(t, dir, "log-*")[0]
		covered := slices.Clone(read(t, path))
		start(t, []node{keeping(aggregator, hourly, dir)}).stop()
		write(t, path, string(covered)) // as if the process had died before it removed it
		h := start(t, []node{keeping(aggregator, hourly, dir)})
		assert.Equal(t, []any{5.0}, h.flushed(t, "n"))
		assert.Empty(t, h.log())
	})
}
