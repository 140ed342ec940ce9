package journal

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/statedir"
)

func readQueue(t *testing.T, dir string) (q *Queue, records []string, reports []error) {
	t.Helper()
	q, err := ReadQueue(statedir.At(statedir.System, dir),
		func(record []byte) { records = append(records, string(record)) },
		func(err error) { reports = append(reports, err) })
	require.NoError(t, err)
	t.Cleanup(q.Close)
	return q, records, reports
}

func sizeOf(t *testing.T, dir string) (size int64) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		info, err := entry.Info()
		require.NoError(t, err)
		size += info.Size()
	}
	return size
}

func TestAQueueIsAListThroughRestarts(t *testing.T) {
	dir, chance := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	q, want, _ := readQueue(t, dir)
	for step := range 600 {
		switch action := chance.IntN(20); {
		case action == 0:
			q.Close()
			var got []string
			q, got, _ = readQueue(t, dir)
			require.True(t, slices.Equal(want, got), step)
		case action < 12 == (step < 300):
			want = append(want, fmt.Sprint(step, strings.Repeat("x", chance.IntN(100_000))))
			require.NoError(t, q.Append(Bytes(want[len(want)-1]), false))
		case len(want) > 0:
			index := chance.IntN(len(want))
			record, err := q.At(index)
			require.NoError(t, err)
			require.Equal(t, want[index], string(record))
			require.NoError(t, q.Pop(1))
			want = want[1:]
		}
		require.Equal(t, len(want), q.Len())
		require.Less(t, sizeOf(t, dir), int64(len(strings.Join(want, ""))+2*queueSegmentBytes), "what has left is removed")
	}
	for q.Len() > 0 {
		require.NoError(t, q.Pop(1))
	}
	assert.Zero(t, sizeOf(t, dir))
}

func TestDamageInAQueueCostsOnlyTheRecordThatItTouches(t *testing.T) {
	dir := t.TempDir()
	q, _, _ := readQueue(t, dir)
	for _, record := range []string{"first", "second", "third"} {
		require.NoError(t, q.Append(Bytes(record), false))
	}
	path := filepath.Join(dir, segmentName(0))
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte(strings.Replace(string(text), "second", "sec0nd", 1)+"torn"), 0o600))

	q, records, reports := readQueue(t, dir)
	assert.Equal(t, []string{"first", "third"}, records)
	assert.Len(t, reports, 1)
	require.NoError(t, q.Append(Bytes("fourth"), false))
	require.NoError(t, q.Pop(1))
	_, records, _ = readQueue(t, dir)
	assert.Equal(t, []string{"third", "fourth"}, records)
}

func TestALedgerThatIsCutAnywhereGivesItsWholeRecords(t *testing.T) {
	dir := statedir.At(statedir.System, t.TempDir())
	read := func() (l *Ledger, records []string) {
		l, err := ReadLedger(dir, "ledger", func(record []byte) error {
			records = append(records, string(record))
			return nil
		})
		require.NoError(t, err)
		return l, records
	}
	l, _ := read()
	require.True(t, l.NeedsRewrite())
	require.NoError(t, l.Rewrite(slices.Values([]Record{Bytes("a")})))
	fresh, _ := dir.Size("ledger")
	require.NoError(t, l.Append(Bytes("b"), true))
	l.Close()
	_, records := read()
	assert.Equal(t, []string{"a", "b"}, records)

	whole, _ := dir.Size("ledger")
	for size := whole - 1; size >= fresh; size-- {
		require.NoError(t, os.Truncate(dir.Path("ledger"), size))
		_, records = read()
		assert.Equal(t, []string{"a"}, records)
	}
}
