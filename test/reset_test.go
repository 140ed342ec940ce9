package test

import (
	"encoding/json"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
)

const numbering = "SELECT row_number() OVER () AS n FROM stream"

// twoCounters returns a chain of the nodes a and b in series, whose one result has the count of each.
func twoCounters(t *testing.T, chainVersion, versionOfB any) []byte {
	t.Helper()
	nodes := []node{
		sqlNode(transform, numbering).named("a"),
		sqlNode(transform, "SELECT n AS a, row_number() OVER () AS b FROM stream", "stateVersion", versionOfB).named("b"),
	}
	var chain types.RuleChain
	require.NoError(t, json.Unmarshal(dsl(t, nodes, "a Success b"), &chain))
	chain.RuleChain.Configuration = keys{"stateVersion": chainVersion}
	text, err := json.Marshal(chain)
	require.NoError(t, err)
	return text
}

func (h *host) expectNext(t *testing.T, want string) {
	t.Helper()
	h.send("{}")
	require.Equal(t, []string{want}, h.data(types.Success), h.log())
}

func TestAStateVersionResetsANodeOrAChainAtAReload(t *testing.T) {
	for name, options := range map[string][]types.Option{"in memory": nil, "on disk": {weir.WithDataDir(t.TempDir())}} {
		t.Run(name, func(t *testing.T) {
			h, err := load(t, twoCounters(t, nil, nil), options...)
			require.NoError(t, err)
			h.expectNext(t, `{"a":1,"b":1}`)
			for _, step := range []struct {
				chain, node any
				want        string
			}{
				{0, "", `{"a":2,"b":2}`},
				{0, 1, `{"a":3,"b":1}`},
				{0, "1", `{"a":4,"b":2}`},
				{1, 0, `{"a":1,"b":1}`},
				{"1", 0, `{"a":2,"b":2}`},
				{1, 20250301, `{"a":3,"b":1}`},
			} {
				require.NoError(t, h.ReloadSelf(twoCounters(t, step.chain, step.node)))
				h.expectNext(t, step.want)
			}
			assert.Empty(t, h.log())
		})
	}
}

func TestAStateVersionResetsANodeThatIsReloadedAlone(t *testing.T) {
	dir := t.TempDir()
	h := start(t, []node{keeping(transform, numbering, dir)})
	h.expectNext(t, `{"n":1}`)
	text, err := json.Marshal(keeping(transform, numbering, dir, "stateVersion", 1))
	require.NoError(t, err)
	require.NoError(t, h.ReloadChild("q", text))
	h.expectNext(t, `{"n":1}`)
	assert.DirExists(t, filepath.Join(dir, "test", "q@0-1"))
}

func TestAResetHappensOnceAndCanBeUndone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		for _, run := range []struct {
			version int
			want    string
		}{{0, `{"n":1}`}, {0, `{"n":2}`}, {1, `{"n":1}`}, {1, `{"n":2}`}, {0, `{"n":3}`}} {
			h := start(t, []node{keeping(transform, numbering, dir, "stateVersion", run.version)})
			h.expectNext(t, run.want)
			dir = crashed(t, dir)
		}
	})
}

func TestAReloadThatFailsResetsNothing(t *testing.T) {
	h, err := load(t, twoCounters(t, 0, 0), weir.WithDataDir(t.TempDir()))
	require.NoError(t, err)
	h.expectNext(t, `{"a":1,"b":1}`)
	require.ErrorContains(t, h.ReloadSelf(twoCounters(t, 1, -1)), `stateVersion is "-1", and must be a whole number`)
	require.ErrorContains(t, h.ReloadSelf(twoCounters(t, 1, 1.5)), `stateVersion is "1.5"`)
	require.ErrorContains(t, h.ReloadSelf(twoCounters(t, true, 0)), `the chain's stateVersion is "true"`)
	h.expectNext(t, `{"a":2,"b":2}`)
}

func TestAResetLeavesTheBacklogInTheOldFolder(t *testing.T) {
	var isBack atomic.Bool
	_, sinkNode := newMoody(t, func(string) error {
		if isBack.Load() {
			return nil
		}
		return errRefused
	})
	chain := func(version int) []byte {
		return dsl(t, []node{sqlNode(transform, "SELECT id FROM s", "stateVersion", version), sinkNode}, "q Success sink")
	}
	h, err := load(t, chain(1), weir.WithDataDir(t.TempDir()))
	require.NoError(t, err)
	h.sendIDs(2)
	require.NoError(t, h.ReloadSelf(chain(2)))
	assert.Zero(t, figuresOf(t, h, "q").BacklogRows)
	assert.Contains(t, h.log(), `give a SQL node the id "q" and the stateVersion 1, and the chain the stateVersion 0, to have them sent`)

	isBack.Store(true)
	require.NoError(t, h.ReloadSelf(chain(1)))
	testchain.Await(t, func() bool { return figuresOf(t, h, "q").BacklogRows == 0 })
	assert.Equal(t, []any{1.0, 2.0}, h.ids(t, "stored"))
}
