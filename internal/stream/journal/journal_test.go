package journal

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// found is what a recovery gave: the checkpoint's text, and the Number of each record after it.
type found struct {
	snapshot string
	replayed []int64
	reports  []error
}

func recoverFrom(t *testing.T, dir string) (*Journal, found) {
	t.Helper()
	j, err := Open(dir)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, j.Close()) })
	var f found
	require.NoError(t, j.Recover(Recovery{
		Fingerprint: "query",
		Restore: func(_ []*Record, snapshot io.Reader) error {
			text, err := io.ReadAll(snapshot)
			f.snapshot = string(text)
			return err
		},
		Replay: func(r *Record) { f.replayed = append(f.replayed, r.Number) },
		Report: func(err error) { f.reports = append(f.reports, err) },
	}))
	return j, f
}

func push(t *testing.T, j *Journal, numbers ...int64) {
	t.Helper()
	for _, number := range numbers {
		require.NoError(t, j.Append(&Record{Kind: Push, Number: number, Data: []byte("{}")}, false))
	}
}

func checkpointOf(text string) Checkpoint {
	return Checkpoint{Fingerprint: "query", Records: slices.Values([]*Record{}), Snapshot: func(w io.Writer) error {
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

func TestEveryFieldOfARecordIsKept(t *testing.T) {
	want := &Record{Queued, -1, 2, 3, 4, 5, "a", "b", "c", "d", "e", "f", "g", "h", true, true, engine.Limits{MaxKeys: 6, MaxStateBytes: 1 << 40, JoinMaxKeys: 8, JoinMaxRows: 9}, []byte("{}"), []byte("i"), map[string]string{"topic": "t", "empty": "", "": "x"},
		[]Message{{"j", "k", []byte("[]"), map[string]string{"l": "m"}}, {}, {Data: []byte("n")}}, 2}
	got, err := decode(want.appendTo(nil))
	require.NoError(t, err)
	assert.Equal(t, want, got)

	stored, err := os.ReadFile("testdata/record1.bin")
	require.NoError(t, err)
	got, err = decode(stored)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestWhatALaterReleaseAddsIsNotPassedOver(t *testing.T) {
	for _, content := range [][]byte{{byte(lastKind + 1)}, append((&Record{Kind: Push, Time: 1}).appendTo(nil), 99, 1, 'x')} {
		_, err := decode(content)
		assert.ErrorIs(t, err, ErrNewer)
	}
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
func logOfThree(t *testing.T) (text []byte, ends []int) {
	t.Helper()
	dir := t.TempDir()
	j, _ := recoverFrom(t, dir)
	for number := range int64(3) {
		push(t, j, number+1)
		ends = append(ends, int(j.size))
	}
	text, err := os.ReadFile(filepath.Join(dir, segmentName(0)))
	require.NoError(t, err)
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

func TestDamageAnywhereInALogIsReported(t *testing.T) {
	text, ends := logOfThree(t)
	for at := range text {
		damaged := slices.Clone(text)
		damaged[at] ^= 0x10
		f := recoverLog(t, damaged)
		assert.Len(t, f.reports, 1, at)
		if at < ends[1] {
			assert.Empty(t, f.replayed, at)
		} else {
			assert.Equal(t, []int64{1, 2}, f.replayed, "damage to the last record looks like a torn end")
		}
	}
}
