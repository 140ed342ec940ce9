package streammqtt

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

// keptIn gives a chain a place for data.
func keptIn(t *testing.T, data string, s sourcetest.Setup) sourcetest.Setup {
	t.Helper()
	var config types.Config
	require.NoError(t, weir.WithDataDir(data)(&config))
	s.Properties = config.Properties.Values()
	return s
}

func folderIn(data string) string { return filepath.Join(data, "test", "in.source") }

// crashImage returns a copy of a place for data, as a SIGKILL would leave it now. Nothing must be writing there.
func crashImage(t *testing.T, data string) string {
	t.Helper()
	image := t.TempDir()
	require.NoError(t, os.CopyFS(image, os.DirFS(data)))
	return image
}

// counting puts a node with state before the recorder. It numbers its rows.
func counting(s sourcetest.Setup) sourcetest.Setup {
	s.Nodes = append(slices.Clip(s.Nodes), testchain.Node{Type: "x/streamTransform", Keys: keys{"sql": "SELECT n, row_number() OVER () AS number FROM stream"}})
	return s
}

// lastRow is what a test publishes last.
const lastRow = `{"n":-1}`

// countBeforeLast returns how many rows the counting node had taken before lastRow.
func countBeforeLast(t *testing.T, chain *sourcetest.Chain) int {
	t.Helper()
	var row struct{ N, Number int }
	testchain.Await(t, func() bool {
		return slices.ContainsFunc(chain.Taken(), func(m sourcetest.Message) bool { return json.Unmarshal([]byte(m.Data), &row) == nil && row.N == -1 })
	}, "the last row")
	return row.Number - 1
}

// awaitRowsIn returns once the chain's first SQL node has had so many.
func awaitRowsIn(t *testing.T, chain *sourcetest.Chain, count int64) {
	t.Helper()
	testchain.Await(t, func() bool { return weir.Metrics(chain.RuleEngine)[0].In >= count }, "%d rows", count)
}

// dataBefore returns what the recorder has taken, once the last of it is the marker.
func dataBefore(t *testing.T, chain *sourcetest.Chain, marker string) []string {
	t.Helper()
	testchain.Await(t, func() bool { return slices.Contains(sourcetest.Data(chain.Taken()), marker) }, "%s", marker)
	data := sourcetest.Data(chain.Taken())
	return data[:slices.Index(data, marker)]
}
