package statedir

import (
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func open(t *testing.T) *Dir {
	t.Helper()
	dir, err := Open(System, filepath.Join(t.TempDir(), "a", "b"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, dir.Close()) })
	return dir
}

func writing(text string, err error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, _ = io.WriteString(w, text)
		return err
	}
}

func contents(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestADirectoryHasOneOwner(t *testing.T) {
	first := open(t)
	_, err := Open(System, first.path)
	require.ErrorIs(t, err, ErrLocked)
	require.NoError(t, first.Close())
	second, err := Open(System, first.path)
	require.NoError(t, err)
	assert.NoError(t, second.Close())
}

func TestAFailedReplacementLeavesTheFileAsItWas(t *testing.T) {
	dir := open(t)
	require.NoError(t, dir.Replace("state", writing("old", nil)))
	require.ErrorIs(t, dir.Replace("state", writing("ne", io.ErrShortWrite)), io.ErrShortWrite)
	assert.NoFileExists(t, dir.Path("state.tmp"))
	commit, err := dir.Stage("state", 1<<20, writing("new", nil))
	require.NoError(t, err)
	assert.Equal(t, "old", contents(t, dir.Path("state")))
	require.NoError(t, commit())
	assert.Equal(t, "new", contents(t, dir.Path("state")))
}

func TestEveryUnreadableFileIsKept(t *testing.T) {
	dir, damaged := open(t), errors.New("damaged")
	refuse := func(io.Reader) error { return damaged }
	kept := map[string]string{}
	for _, text := range []string{"first", "second"} {
		require.NoError(t, dir.Replace("state", writing(text, nil)))
		_, err := dir.Load("state", refuse)
		var aside *SetAsideError
		require.ErrorAs(t, err, &aside)
		require.ErrorIs(t, err, damaged)
		kept[text] = aside.NewPath
	}
	for text, path := range kept {
		assert.Equal(t, text, contents(t, path))
	}
	loaded, err := dir.Load("state", refuse)
	require.NoError(t, err)
	assert.False(t, loaded)
}

func TestEscapedTextIsOneNameOfItsOwn(t *testing.T) {
	long := strings.Repeat("温", 200)
	names := map[string]bool{}
	for _, text := range []string{"", "%", ".", "..", "../x", "a/b", "a%2Fb", `a\b`, "a\x00", long, long + "x"} {
		name := Escape(text)
		assert.Regexp(t, `^[\w%~-]{1,100}$`, name)
		assert.NotContains(t, names, name)
		names[name] = true
	}
	assert.Equal(t, "node_1-A", Escape("node_1-A"))
}

func TestAFileLargerThanTheSpoolIsWhole(t *testing.T) {
	dir, text := open(t), strings.Repeat("0123456", 3<<20)
	require.NoError(t, dir.Replace("state", writing(text, nil)))
	assert.Equal(t, sha256.Sum256([]byte(text)), sha256.Sum256([]byte(contents(t, dir.Path("state")))))
}
