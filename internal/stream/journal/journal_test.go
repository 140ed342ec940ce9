package journal

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/statedir"
)

// found is what a recovery gave: the checkpoint's text, and each record after it, which is a number.
type found struct {
	snapshot string
	replayed []int64
	reports  []error
	hasHole  bool
}

var owner = Owner{Fingerprint: "query", Definition: []byte("its text")}

func recoverFrom(tb testing.TB, dir string) (*Journal, found) {
	tb.Helper()
	j := New(statedir.At(statedir.System, dir))
	tb.Cleanup(j.Close)
	var f found
	recovered, err := j.Recover(Recovery{
		Owner: owner,
		Restore: func(_ [][]byte, snapshot io.Reader) error {
			text, err := io.ReadAll(snapshot)
			f.snapshot = string(text)
			return err
		},
		Replay: func(record []byte) error {
			number, err := strconv.ParseInt(string(record), 10, 64)
			if err == nil {
				f.replayed = append(f.replayed, number)
			}
			return err
		},
		Report: func(err error) { f.reports = append(f.reports, err) },
	})
	require.NoError(tb, err)
	f.hasHole = recovered.HasHole
	return j, f
}

func push(tb testing.TB, j *Journal, numbers ...int64) {
	tb.Helper()
	for _, number := range numbers {
		require.NoError(tb, j.Append(Bytes(fmt.Sprintf("%04d", number)), false))
	}
}

func checkpointOf(text string) Checkpoint {
	return Checkpoint{Owner: owner, Records: slices.Values([]Record{}), Snapshot: func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}}
}

func afterACrash(t *testing.T, dir string) found {
	t.Helper()
	left := t.TempDir()
	require.NoError(t, os.CopyFS(left, os.DirFS(dir)))
	_, f := recoverFrom(t, left)
	return f
}

func TestACrashAtEachStageOfACheckpointLosesNothing(t *testing.T) {
	dir := t.TempDir()
	j, _ := recoverFrom(t, dir)
	push(t, j, 1, 2)
	commit, err := j.Stage(checkpointOf("1 2"), true)
	require.NoError(t, err)
	push(t, j, 3)
	assert.Equal(t, found{replayed: []int64{1, 2, 3}}, afterACrash(t, dir))
	require.NoError(t, commit())
	push(t, j, 4)
	assert.Equal(t, found{snapshot: "1 2", replayed: []int64{3, 4}}, afterACrash(t, dir))
	assert.NoFileExists(t, filepath.Join(dir, segmentName(0)))
}

// logOfThree returns a segment, and the offset at which each of its records ends.
func logOfThree(tb testing.TB) (text []byte, ends []int) {
	tb.Helper()
	dir := tb.TempDir()
	j, _ := recoverFrom(tb, dir)
	for number := range int64(3) {
		push(tb, j, number+1)
		ends = append(ends, int(j.segment.size))
	}
	text, err := os.ReadFile(filepath.Join(dir, segmentName(0)))
	require.NoError(tb, err)
	return text, ends
}

func recoverLog(t *testing.T, text []byte) found {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, segmentName(0)), text, 0o600))
	j, f := recoverFrom(t, dir)
	push(t, j, 9)
	assert.Equal(t, found{replayed: append(slices.Clone(f.replayed), 9)}, afterACrash(t, dir), "the log goes on")
	return f
}

func TestALogThatIsCutAnywhereGivesItsWholeRecords(t *testing.T) {
	text, ends := logOfThree(t)
	for size := range len(text) {
		whole, _ := slices.BinarySearch(ends, size+1)
		assert.Len(t, recoverLog(t, text[:size]).replayed, whole, size)
	}
}

func TestDamageInALogCostsOnlyWhatFollowsIt(t *testing.T) {
	text, ends := logOfThree(t)
	for at := range text {
		damaged := slices.Clone(text)
		damaged[at] ^= 0x10
		f := recoverLog(t, damaged)
		assert.Len(t, f.reports, 1, at)
		whole, _ := slices.BinarySearch(ends, at+1)
		assert.Len(t, f.replayed, whole, at)
		assert.Equal(t, at < ends[1], f.hasHole, "damage to the last record looks like a torn end: %d", at)
	}
}

func TestTheOwnerIsKnownBeforeARecovery(t *testing.T) {
	dir := t.TempDir()
	j, _ := recoverFrom(t, dir)
	_, isKnown := j.SavedOwner()
	assert.False(t, isKnown)
	push(t, j, 1)
	saved, _ := New(statedir.At(statedir.System, dir)).SavedOwner()
	assert.Equal(t, owner, saved)
}

// FuzzLog holds that whatever a segment holds, the journal opens and goes on.
func FuzzLog(f *testing.F) {
	segment, _ := logOfThree(f)
	f.Add(segment)
	f.Fuzz(func(t *testing.T, segment []byte) { recoverLog(t, segment) })
}
