//go:build linux

package test

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// isInOwnProcess reports whether it is, and otherwise runs the test in one.
func isInOwnProcess(t *testing.T) bool {
	t.Helper()
	if os.Getenv("WEIR_OWN_PROCESS") != "" {
		return true
	}
	child := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "WEIR_OWN_PROCESS=1", "GORACE=atexit_sleep_ms=0")
	output, err := child.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "--- PASS: "+t.Name())
	return false
}

// fillDisk makes each write of the process fail, part way, where it would take a file past size.
func fillDisk(t *testing.T, size uint64) (free func()) {
	t.Helper()
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: limit.Max}))
	return func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }
}

func TestAFullDiskRejectsRowsUntilThereIsRoom(t *testing.T) {
	if !isInOwnProcess(t) {
		return
	}
	const perMinute = "SELECT count(*) AS n FROM stream GROUP BY TumblingWindow('1m')"
	for _, durability := range []string{"log", "sync", "checkpoint"} {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			h := start(t, []node{keeping(aggregator, perMinute, dir, "durability", durability)})
			h.sendIDs(2)
			const room = 5
			logs, refused := stateFiles(t, dir, "log-*"), int64(3)
			for _, path := range logs {
				free := fillDisk(t, uint64(len(read(t, path)))+room)
				h.send("{}") // whose record is torn
				free()
				require.Len(t, h.take(types.Failure), 1)
				refused++
			}
			free := fillDisk(t, room)
			pass(10 * time.Second)
			assert.Contains(t, h.log(), "checkpoints that could not be written", durability)
			h.send("{}", "[{},{}]")
			failures := h.take(types.Failure)
			require.Len(t, failures, 2, durability)
			assert.Equal(t, "storage", failures[1].metadata["reason"])
			pass(time.Minute)
			assert.Equal(t, []any{2.0}, column(t, "n", h.data(streamEvent)), "what was taken still fires")

			free()
			pass(time.Second)
			h.sendIDs(4)
			accounted(t, h, 6, 0, reasons{"storage": refused})
			if durability == "checkpoint" {
				pass(10 * time.Second)
			}
			h = start(t, []node{keeping(aggregator, perMinute, crashed(t, dir))})
			assert.Equal(t, []any{4.0}, h.flushed(t, "n"), durability)
			assert.Empty(t, h.log())
		})
	}
}

func TestAResultThatAFullDiskRefusesIsSentAgain(t *testing.T) {
	if !isInOwnProcess(t) {
		return
	}
	synctest.Test(t, func(t *testing.T) {
		h := start(t, []node{sqlNode(aggregator, eachRow).named("first"), keeping(aggregator, hourly, t.TempDir())}, "first stream_event q")
		free := fillDisk(t, 0)
		h.sendIDs(3)
		pass(time.Second)
		free()
		pass(time.Minute)
		assert.Equal(t, []any{3.0}, h.flushed(t, "n"))
		accounted(t, h, 3, 0, reasons{"storage": figuresOf(t, h, "first").DeliveriesRepeated})
	})
}

func TestAReloadOnAFullDiskLosesNothing(t *testing.T) {
	if !isInOwnProcess(t) {
		return
	}
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		h := start(t, []node{keeping(aggregator, hourly, dir)})
		h.sendIDs(2)
		free := fillDisk(t, 0)
		require.NoError(t, h.reloadNode(t, keeping(aggregator, hourly+", id", dir)))
		h.sendIDs(1)
		assert.Empty(t, h.data(streamEvent), "a flush that the log lacks would come again after a crash, with other ids")
		free()
		pass(time.Second)
		assert.Equal(t, []any{2.0}, column(t, "n", h.data(streamEvent)))
		h.sendIDs(2)
		accounted(t, h, 4, 0, reasons{"storage": 1})
		h = start(t, []node{keeping(aggregator, hourly+", id", crashed(t, dir))})
		assert.Equal(t, []any{1.0, 2.0}, h.flushed(t, "id"))
		assert.Empty(t, h.log())
	})
}
