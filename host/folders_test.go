package host

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNodeFoldersFollowTheStateVersions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chain.json")
	require.NoError(t, os.WriteFile(path, []byte(`{
		"ruleChain": {"id": "c", "configuration": {"stateVersion": 2, "vars": {"version": "3"}}},
		"metadata": {"nodes": [
			{"id": "a", "type": "x/streamTransform", "configuration": {"sql": "SELECT * FROM stream"}},
			{"id": "b", "type": "x/streamTransform", "configuration": {"sql": "SELECT * FROM stream", "stateVersion": "${vars.version}"}}
		]}
	}`), 0o600))
	chain, err := Load(path)
	require.NoError(t, err)
	folders, err := chain.NodeFolders(t.TempDir())
	require.NoError(t, err)
	require.Len(t, folders, 2)
	assert.Equal(t, "a@2-0", filepath.Base(folders[0].Path))
	assert.Equal(t, "b@2-3", filepath.Base(folders[1].Path))
}
