package testserver

import (
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

var sharedCleanups struct {
	sync.Mutex
	funcs []func()
}

// StopShared ends the servers that a package's tests share, and removes their files. TestMain calls it after the tests.
func StopShared() {
	sharedCleanups.Lock()
	defer sharedCleanups.Unlock()
	for _, cleanup := range slices.Backward(sharedCleanups.funcs) {
		cleanup()
	}
	sharedCleanups.funcs = nil
}

// untilStopShared is a test whose cleanups and folders outlast it.
type untilStopShared struct{ testing.TB }

func (untilStopShared) Cleanup(cleanup func()) {
	sharedCleanups.Lock()
	defer sharedCleanups.Unlock()
	sharedCleanups.funcs = append(sharedCleanups.funcs, cleanup)
}

func (u untilStopShared) TempDir() string {
	folder, err := os.MkdirTemp("", "weir-server")
	require.NoError(u, err)
	u.Cleanup(func() { _ = os.RemoveAll(folder) })
	return folder
}
