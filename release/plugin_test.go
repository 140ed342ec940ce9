//go:build plugin

package release

import (
	"path/filepath"
	"sync"
	"testing"

	"github.com/rulego/rulego"
	"github.com/stretchr/testify/require"
)

// A process can open a plugin only from one path.
var (
	pluginBuild sync.Once
	pluginPath  string
)

// addWeir loads the plugin, as the server does for each of its users. With this
// file's build tag, the test program itself links nothing of Weir.
func addWeir(t *testing.T) {
	t.Helper()
	pluginBuild.Do(func() {
		require.NotContains(t, rulego.Registry.GetComponents(), "x/streamJoin")
		pluginPath = filepath.Join(t.TempDir(), "weir.so")
		goTool(t, "build", "-buildmode=plugin", "-o", pluginPath, module+"/cmd/weirplugin")
	})
	require.NoError(t, rulego.Registry.RegisterPlugin("weir.so", pluginPath))
}
