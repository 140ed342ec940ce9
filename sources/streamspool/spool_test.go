package streamspool_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/weirsql/weir/components/streamtransform"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/sources/internal/sourcetest"
	"github.com/weirsql/weir/sources/streamspool"
)

// drop puts a whole file in a folder, with an age in minutes.
func drop(t *testing.T, folder, name, content string, age time.Duration) string {
	t.Helper()
	path := filepath.Join(folder, name)
	require.NoError(t, os.WriteFile(path+".tmp", []byte(content), 0o600))
	require.NoError(t, os.Chtimes(path+".tmp", time.Time{}, time.Now().Add(-age*time.Minute)))
	require.NoError(t, os.Rename(path+".tmp", path))
	return path
}

func watching(folder string, more sourcetest.Keys) sourcetest.Setup {
	more["path"], more["mode"], more["interval"] = folder, "watch", "2ms"
	return sourcetest.Setup{Type: streamspool.Type, Keys: more}
}

func awaitGone(t *testing.T, path string) {
	t.Helper()
	testchain.Await(t, func() bool {
		_, err := os.Stat(path)
		return err != nil
	})
}

func TestEachVersionOfAFileIsReadOnceOldestFirst(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	drop(t, folder, "a", `{"n":2}`, 8)
	drop(t, folder, "b", `{"n":1}`, 9)
	drop(t, folder, "c.part", `{"n":0}`, 9)
	require.NoError(t, os.Symlink(drop(t, t.TempDir(), "d", `{"n":0}`, 9), filepath.Join(folder, "d")))
	c := sourcetest.Start(t, watching(folder, sourcetest.Keys{}))
	c.Await(2)
	drop(t, folder, "b", `[{"n":3},{"n":4}]`, 7)
	assert.Equal(t, []string{`{"n":1}`, `{"n":2}`, `{"n":3}`, `{"n":4}`}, sourcetest.Data(c.Await(4)))
}

func TestOnlyAFileThatWasTakenWholeIsDeleted(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	broken, good := drop(t, folder, "broken", `[{"n":1},{"n":`, 9), drop(t, folder, "good", `{"n":2}`, 8)
	c := sourcetest.Start(t, watching(folder, sourcetest.Keys{"afterRead": "delete"}))
	awaitGone(t, good)
	assert.FileExists(t, broken)
	assert.Len(t, c.Failures(), 1)

	c.Refuse("overloaded")
	held := drop(t, folder, "held", `{"n":3}`, 7)
	testchain.Await(t, func() bool { return c.Source().Retries > 0 })
	assert.FileExists(t, held)
	c.Refuse("")
	awaitGone(t, held)
	assert.Equal(t, []string{`{"n":1}`, `{"n":2}`, `{"n":3}`}, sourcetest.Data(c.Taken()))
}

func TestACrashInAFileNeitherLosesNorRepeatsARow(t *testing.T) {
	t.Parallel()
	const rows = 3000
	var text strings.Builder
	for n := range rows {
		fmt.Fprintf(&text, "{\"n\":%d}\n", n+1)
	}
	folder, data := t.TempDir(), t.TempDir()
	drop(t, folder, "first", `{"n":0}`, 9)
	c := sourcetest.Start(t, watching(folder, sourcetest.Keys{}).Counting(data, "log"))
	c.AwaitTally(0)
	release := c.Hold()
	drop(t, folder, "second", text.String(), 8)
	testchain.Await(t, func() bool { return c.Source().Messages > 1 })
	crashed := sourcetest.CrashCopy(t, data)
	release()
	c.Close()
	c = sourcetest.Start(t, watching(folder, sourcetest.Keys{}).Counting(crashed, "log"))
	assert.Equal(t, sourcetest.TallyOf(0, rows+1), c.AwaitTally(rows))
}

func TestBadKeysAreRefused(t *testing.T) {
	for cause, keys := range map[string]sourcetest.Keys{
		"path is required":    {},
		"once, watch":         {"path": "a", "mode": "follow"},
		"go together":         {"path": "a", "afterRead": "move"},
		"another folder":      {"path": "a", "afterRead": "move", "moveTo": "a"},
		"need the split csv":  {"path": "a", "hasHeader": true},
		"needs the mode":      {"path": "a", "interval": "1s"},
		"outside the host's ": {"path": "../a"},
	} {
		_, err := sourcetest.Load(t, sourcetest.Setup{Type: streamspool.Type, Keys: keys, Properties: map[string]string{"workDir": t.TempDir()}})
		assert.ErrorContains(t, err, cause)
	}
}
