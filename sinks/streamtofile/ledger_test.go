package streamtofile

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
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
		require.NoError(t, l.commit([]sink.Receipt{first}, []fileEnd{{"rows", 0, 3}}, func() error { return nil }))
		require.Error(t, l.commit([]sink.Receipt{{Origin: first.Origin, Writes: 6}}, []fileEnd{{"rows", 3, 8}}, func() error { return errors.ErrUnsupported }))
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
