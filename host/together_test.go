package host

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/host/variables"
	_ "github.com/weirsql/weir/sources/streammemory"
)

func subscriber(id string) []byte {
	return fmt.Appendf(nil, `{"ruleChain": {"id": %[1]q, "root": true}, "metadata": {
		"endpoints": [{"id": "in", "type": "endpoint/streamMemory", "routers": [{"from": {"path": "t"}, "to": {"path": "%[1]s:q"}}]}],
		"nodes": [{"id": "q", "type": "x/streamTransform", "configuration": {"sql": "SELECT a FROM stream"}}]}}`, id)
}

func openEmpty(t *testing.T, dir string) *Folder {
	t.Helper()
	folder, err := OpenFolder(dir, variables.Environment{}, Outcomes{}, io.Discard)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, folder.Close()) })
	return folder
}

func TestChainsStartTogether(t *testing.T) {
	dir := t.TempDir()
	for _, id := range []string{"kept", "gone"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, id+".json"), subscriber(id), 0o600))
	}
	folder := openEmpty(t, dir)
	runs := func(id string) bool {
		_, ok := folder.Pool().Get(id)
		return ok
	}
	require.NoError(t, folder.Together(func() {
		require.NoError(t, folder.Delete("gone"))
		require.NoError(t, folder.Save("new", subscriber("new")))
		folder.Retry()
		assert.False(t, runs("kept") || runs("new"))
	}))
	assert.Equal(t, []bool{true, true, false}, []bool{runs("kept"), runs("new"), runs("gone")})
}

func TestAChangeLeavesOtherChainsAlone(t *testing.T) {
	folder := openEmpty(t, t.TempDir())
	require.NoError(t, folder.Save("probe", subscriber("probe")))
	cost := func() float64 {
		return testing.AllocsPerRun(1, func() { require.NoError(t, folder.Save("probe", subscriber("probe"))) })
	}
	alone := cost()
	const others = 30
	for i := range others {
		require.NoError(t, folder.Save(fmt.Sprint("c", i), subscriber(fmt.Sprint("c", i))))
	}
	assert.Less(t, (cost()-alone)/others, 20.0, "allocations for each other chain")
}
