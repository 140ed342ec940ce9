package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzRecord holds that any content is refused, or gives a record that is stored and read back as itself.
func FuzzRecord(f *testing.F) {
	f.Add((&Record{Kind: Push, Time: -1, ID: "a", Flushed: true, Data: []byte("{}"), Meta: map[string]string{"k": "v"}}).appendTo(nil))
	f.Fuzz(func(t *testing.T, content []byte) {
		record, err := decode(content)
		if err != nil {
			require.NotEqual(t, errors.Is(err, ErrNewer), errors.Is(err, ErrDamaged), "a refusal has one of the two causes: %v", err)
			return
		}
		again, err := decode(record.appendTo(nil))
		require.NoError(t, err)
		require.Equal(t, fmt.Sprintf("%+v", record), fmt.Sprintf("%+v", again)) // in which empty and nil are one
	})
}

// FuzzLog holds that whatever a segment holds, the journal opens and goes on.
func FuzzLog(f *testing.F) {
	dir := f.TempDir()
	j, err := Open(dir)
	require.NoError(f, err)
	require.NoError(f, j.Recover(Recovery{Fingerprint: "query"}))
	for number := range int64(3) {
		require.NoError(f, j.Append(&Record{Kind: Push, Number: number}, false))
	}
	require.NoError(f, j.Close())
	segment, err := os.ReadFile(filepath.Join(dir, segmentName(0)))
	require.NoError(f, err)
	f.Add(segment)
	f.Fuzz(func(t *testing.T, segment []byte) { recoverLog(t, segment) })
}
