package server_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/host/variables"
	"github.com/weirsql/weir/internal/statedir"
)

func TestFilesComeChangeAndGo(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	s.write("a.json", "\ufeff"+chain("plant", aggregator(counting)))
	s.write("Named.JSON", chain("", aggregator(counting)))
	s.write(".a.json", "an editor's copy")
	s.write("notes.txt", "no chain")
	assert.Equal(t, host.Tally{Changed: 2}, s.reload())
	assert.Contains(t, s.must("GET /api/v1/rules/Named", ""), `"id":"Named"`)
	s.send("plant", "{}")

	s.write("a.json", "{")
	assert.Equal(t, host.Tally{Unchanged: 1, Failed: 1}, s.reload())
	s.send("plant", "{}")
	assert.Contains(t, s.status("plant").Problems[0].Text, "runs as it was before its file changed")
	s.refused("GET /api/v1/rules/plant", "", http.StatusConflict, "a.json: line 1")
	s.write("a.json", chain("plant", aggregator("SELECT nope(")))
	assert.Equal(t, host.Tally{Unchanged: 1, Failed: 1}, s.reload())
	s.send("plant", "{}")

	require.NoError(t, os.Remove(filepath.Join(s.dir, "a.json")))
	assert.Equal(t, host.Tally{Changed: 1, Unchanged: 1}, s.reload())
	s.refused("GET /api/v1/weir/chains/plant", "", http.StatusNotFound, "no such chain")
	s.write("b.json", chain("plant", aggregator(counting)))
	s.reload()
	assert.JSONEq(t, `[{"n":3}]`, s.rows("plant"))

	s.write("a.json", chain("plant", aggregator("SELECT max(v) AS n FROM stream EMIT CHANGES")))
	assert.Equal(t, host.Tally{Unchanged: 2, Failed: 1}, s.reload())
	assert.Contains(t, s.status("a.json").Problems[0].Text, "already used by")
	assert.JSONEq(t, `[{"n":3}]`, s.rows("plant"))
	s.must("DELETE /api/v1/rules/a.json", "")
	assert.JSONEq(t, `[{"n":3}]`, s.rows("plant"))
}

func TestFilesThatChangeTogetherAreTakenTogether(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	writeBoth := func(node string) {
		s.write("feed.json", chain("feed", fmt.Sprintf(`{"id": "call", "type": "ref", "configuration": {"targetId": "sql:%s"}}`, node)))
		s.write("sql.json", strings.Replace(chain("sql", aggregator(counting)), `"q"`, `"`+node+`"`, 1))
	}
	for _, node := range []string{"first", "q"} {
		writeBoth(node)
		require.Equal(t, host.Tally{Changed: 2}, s.reload(), &s.log)
	}
	require.NoError(t, os.Remove(filepath.Join(s.dir, "sql.json")))
	assert.Equal(t, host.Tally{Unchanged: 1, Failed: 1}, s.reload())
	assert.Equal(t, "running", s.status("sql").State)
	require.NoError(t, os.Remove(filepath.Join(s.dir, "feed.json")))
	assert.Equal(t, host.Tally{Changed: 2}, s.reload())
	assert.Empty(t, s.List())
}

func TestAChainThatCannotStartStopsNoOtherAndIsTriedAgain(t *testing.T) {
	t.Parallel()
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s := serve(t, t.TempDir())
	s.write("good.json", chain("good", aggregator(counting)))
	s.write("late.json", chain("late", aggregator(counting), httpEndpoint(taken.Addr().String(), "late")))
	s.write("wrong.json", chain("wrong", aggregator("SELECT nope(")))
	s.write("caller.json", chain("caller", `{"id": "call", "type": "flow", "configuration": {"targetId": "wrong"}}`))
	assert.Equal(t, host.Tally{Changed: 1, Failed: 3}, s.reload())
	assert.Equal(t, "failed", s.status("late").State)
	logged := s.log.String()
	s.Retry()
	assert.Equal(t, logged, s.log.String())

	require.NoError(t, taken.Close())
	s.Retry()
	assert.Equal(t, "running", s.status("late").State)
	assert.Len(t, s.Faults(), 2)
	s.must("POST /api/v1/rules/wrong/operate/stop", "")
	assert.Equal(t, status{State: "disabled", Problems: s.status("wrong").Problems[:0]}, s.status("wrong"))
}

func TestOneProcessHasTheFolder(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	_, err := host.OpenFolder(s.dir, variables.Environment{}, host.Outcomes{}, &s.log)
	require.ErrorIs(t, err, statedir.ErrLocked)
}

func TestASaveThatACrashCutShortLeavesNoFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".saving-1"), []byte("{"), 0o600))
	serve(t, dir)
	assert.Equal(t, []string{"state"}, names(t, dir))
}
