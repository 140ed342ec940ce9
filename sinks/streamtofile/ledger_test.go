package streamtofile

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/statedir"
	"github.com/weirsql/weir/internal/stream"
)

var addFixtures = flag.Bool("add-fixtures", false, "write the fixture if it does not exist yet")

// The fixture has a batch that is whole, and then one that is not.
func TestAStoredLedgerOpens(t *testing.T) {
	fixture, err := filepath.Abs("testdata/format2")
	require.NoError(t, err)
	first := sink.Receipt{Origin: 1 << 63, Offset: stream.Offset{Major: 2, Minor: 3}, Part: 4, FirstMajor: 1, Writes: 5}
	if _, err := os.Stat(fixture); err != nil && *addFixtures {
		l := ledger{disk: statedir.System, path: fixture}
		require.NoError(t, l.open())
		require.NoError(t, l.commit([]sink.Receipt{first}, []fileEnd{{path: "rows", added: 3}}, func() error { return nil }))
		require.Error(t, l.commit([]sink.Receipt{{Origin: first.Origin, Writes: 6}}, []fileEnd{{path: "rows", size: 3, added: 8}}, func() error { return errors.ErrUnsupported }))
		l.close()
	}
	t.Chdir(t.TempDir())
	require.NoError(t, os.CopyFS("state", os.DirFS(fixture)))
	require.NoError(t, os.WriteFile("rows", []byte("{}\n{\"a\""), 0o600))

	l := ledger{disk: statedir.System, path: "state"}
	require.NoError(t, l.open())
	defer l.close()
	assert.Equal(t, first, l.receipt(first.Origin))
	rows, err := os.ReadFile("rows")
	require.NoError(t, err)
	assert.Equal(t, "{}\n", string(rows))
}

func TestAStartUndoesABatchOnlyInItsOwnFile(t *testing.T) {
	const old, lines = "{\"id\":1}\n", "{\"id\":2}\n{\"id\":3}\n"
	for name, test := range map[string]struct {
		before, after string
		isUndone      bool
	}{
		"an array without its end":   {old + "]", old, true},
		"half a line for its end":    {old + "]", old + lines[:4], true},
		"an array that is untouched": {old + "]", old + "]", true},
		"half a line":                {old, old + lines[:4], true},
		"all its lines":              {old, old + lines, true},
		"a new file":                 {"", lines[:12], true},
		"zeros after a power cut":    {old, old + "{\x00\x00\x00", true},
		"another file":               {old, "{\"id\":7}\n" + lines[:9], false},
		"another in a new one's way": {"", old, false},
		"another writer's line":      {old, old + "{\"id\":8}\n", false},
		"more than the batch":        {old, old + lines + old, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			require.NoError(t, os.WriteFile("rows", []byte(test.before), 0o600))
			opened, err := os.Open("rows")
			require.NoError(t, err)
			defer opened.Close()
			f := &file{File: opened}
			require.NoError(t, f.inspect(false))
			end, err := endOf(f, []byte(lines), []byte(strings.TrimPrefix(test.before, old)))
			require.NoError(t, err)
			l := ledger{disk: statedir.System, path: "state"}
			require.NoError(t, l.open())
			require.ErrorIs(t, l.commit(nil, []fileEnd{end}, func() error { return errors.ErrUnsupported }), errors.ErrUnsupported)
			l.close()

			require.NoError(t, os.WriteFile("rows", []byte(test.after), 0o600))
			require.NoError(t, l.open())
			defer l.close()
			rows, err := os.ReadFile("rows")
			require.NoError(t, err)
			assert.Equal(t, map[bool]string{true: test.before, false: test.after}[test.isUndone], string(rows))
		})
	}
}
