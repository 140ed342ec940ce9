//go:build plugin

package release

import (
	"log"
	"os"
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

// TestMain keeps the plugin's file for all the tests, since each opens it again.
func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "weir-plugin")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	pluginPath = filepath.Join(folder, "weir.so")
	m.Run()
}

// addWeir loads the plugin, as the server does for each of its users. With this
// file's build tag, the test program itself links nothing of Weir.
func addWeir(t *testing.T) {
	t.Helper()
	pluginBuild.Do(func() {
		require.NotContains(t, rulego.Registry.GetComponents(), "x/streamJoin")
		goTool(t, "build", "-buildmode=plugin", "-o", pluginPath, module+"/cmd/weirplugin")
	})
	require.NoError(t, rulego.Registry.RegisterPlugin("weir.so", pluginPath))
}
