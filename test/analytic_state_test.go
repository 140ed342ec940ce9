package test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/rulego/streamsql/functions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// rowsSoFar is a user's analytic function whose state cannot be saved.
type rowsSoFar struct {
	*functions.BaseFunction
	rows int
}

func (*rowsSoFar) Validate([]any) error { return nil }
func (*rowsSoFar) Execute(*functions.FunctionContext, []any) (any, error) {
	return nil, errors.New("it has state")
}
func (*rowsSoFar) NewState() functions.AnalyticState { return new(rowsSoFar) }
func (r *rowsSoFar) Apply([]any) any                 { r.rows++; return r.rows }
func (r *rowsSoFar) Reset()                          { r.rows = 0 }

func TestStateThatCannotBeSavedIsRefusedAStateDirectoryButKeptByAReload(t *testing.T) {
	require.NoError(t, functions.Register(&rowsSoFar{BaseFunction: functions.NewBaseFunction("rows_so_far", functions.TypeAnalytical, "test", "", 1, 1)}))
	defer functions.Unregister("rows_so_far")
	at := func(site string, more ...any) []node {
		return []node{sqlNode(transform, "SELECT rows_so_far(s.id) OVER (PARTITION BY s.id) AS n, m.site AS site FROM stream s LEFT JOIN m ON s.id = m.id",
			append(more, "tables", []keys{{"name": "m", "rows": []keys{{"id": 1, "site": site}}}})...)}
	}
	_, err := load(t, dsl(t, at("north", "stateDir", t.TempDir())))
	require.ErrorContains(t, err, "rows_so_far cannot be saved")

	eitherReload(t, func(t *testing.T, reload reloader) {
		t.Helper()
		h := start(t, at("north"))
		h.sendIDs(1)
		require.NoError(t, reload(h, at("south")))
		h.sendIDs(1)
		require.NoError(t, reload(h, at("west", "maxKeys", 1)))
		h.sendIDs(2)
		assert.Equal(t, []string{`{"n":1,"site":"north"}`, `{"n":2,"site":"south"}`, `{"n":3,"site":"west"}`, `{"n":1,"site":null}`}, h.data(types.Success))
		assert.EqualValues(t, 1, accounted(t, h, 4, 0, nil).Guards[engine.GuardEvictedKey])
	})
}

func TestATransformsAnalyticSurvivesACrash(t *testing.T) {
	const previous = "SELECT lag(id) AS id FROM s"
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		start(t, []node{keeping(transform, previous, dir)}).sendIDs(3)
		h := start(t, []node{keeping(transform, previous, crashed(t, dir))})
		h.sendIDs(1)
		assert.Equal(t, []string{`{"id":3}`}, h.data(types.Success))
		accounted(t, h, 1, 0, nil)
	})
}

func TestAGuardIsLoggedAndCountedThroughAReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t, []node{sqlNode(transform, "SELECT lag(id) OVER (PARTITION BY id) AS id FROM s", "maxKeys", 2)})
		h.sendIDs(5)
		pass(time.Second)
		counted, _ := engine.GuardEvictedKey.Describe()
		assert.Contains(t, h.log(), counted+": 3 more, 3 in all")
		require.NoError(t, h.Reload())
		h.sendIDs(1)
		pass(time.Minute)
		assert.Contains(t, h.log(), counted+": 1 more, 4 in all")
		assert.EqualValues(t, 4, accounted(t, h, 6, 0, nil).Guards[engine.GuardEvictedKey])
	})
}
