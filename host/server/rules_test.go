package server_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/internal/testchain"
)

func names(t *testing.T, dir string) (all []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	return all
}

func TestAChainKeepsItsStateUntilItIsDeleted(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	definition := chain("plant", aggregator(counting))
	s.save("plant", definition)
	assert.Equal(t, definition, s.read("plant.json"))
	assert.JSONEq(t, definition, s.must("GET /api/v1/rules/plant", ""))
	s.send("plant", "{}")

	s.save("plant", chain("plant", aggregator("SELECT count(*) AS total FROM stream EMIT CHANGES")))
	s.send("plant", "{}")
	assert.JSONEq(t, `[{"total":2}]`, s.rows("plant"))

	s.must("POST /api/v1/rules/plant/operate/stop", "")
	s.refused("POST /api/v1/rules/plant/execute/reading", "{}", http.StatusConflict, "not running")
	s.stop()
	s = serve(t, s.dir)
	assert.Equal(t, "disabled", s.status("plant").State)
	s.must("POST /api/v1/rules/plant/operate/start", "")
	s.must("POST /api/v1/rules/plant/notify/reading", "{}")
	testchain.Await(t, func() bool { return s.rows("plant") == `[{"total":3}]` })

	s.must("DELETE /api/v1/rules/plant", "")
	s.refused("GET /api/v1/rules/plant", "", http.StatusNotFound, "no such chain")
	assert.Equal(t, []string{"state"}, names(t, s.dir))
	assert.Empty(t, names(t, s.StatePath("chains")))
	s.save("plant", definition)
	s.send("plant", "{}")
	assert.JSONEq(t, `[{"n":1}]`, s.rows("plant"))
}

func TestADeletedChainsStateDirIsSetAside(t *testing.T) {
	t.Parallel()
	s, stateDir := serve(t, t.TempDir()), t.TempDir()
	definition := chain("plant", fmt.Sprintf(`{"id": "q", "type": "x/streamAggregator", "configuration": {"sql": %q, "stateDir": %q}}`, counting, stateDir))
	for range 2 {
		s.save("plant", definition)
		s.send("plant", "{}")
		assert.JSONEq(t, `[{"n":1}]`, s.rows("plant"))
		s.must("DELETE /api/v1/rules/plant", "")
	}
	assert.Len(t, names(t, stateDir), 2)
}

func httpEndpoint(address, to string) string {
	return fmt.Sprintf(`"endpoints": [{"type": "endpoint/http", "configuration": {"server": %q},
		"routers": [{"params": ["POST"], "from": {"path": "/in"}, "to": {"path": %q, "wait": true}}]}]`, address, to)
}

func TestABadSaveChangesNothing(t *testing.T) {
	t.Parallel()
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	s := serve(t, t.TempDir())
	good := chain("plant", aggregator(counting))
	s.save("plant", good)
	s.send("plant", "{}")
	for _, id := range []string{"plant", "new"} {
		byKey := aggregator("SELECT k, count(*) AS n FROM stream GROUP BY k EMIT CHANGES")
		for definition, words := range map[string]string{
			"":                                       "unexpected end",
			"{}":                                     "no nodes",
			"[]":                                     "cannot be a JSON array",
			good + "x":                               "line 1, column",
			chain(id, aggregator("SELECT nope(v)")):  "line 1, column",
			chain(id, `{"id": "q", "type": "x/no"}`): "unknown type",
			chain(id, byKey, `"connections": [{"fromId": "q", "type": "Success", "toId": "gone"}]`): "no node",
			chain(id, byKey, httpEndpoint(taken.Addr().String(), id)):                               "address already in use",
			chain(id, byKey, httpEndpoint("127.0.0.1:0", "other")):                                  `the chain "other"`,
			chain(id, aggregator("SELECT ${global.NOT_SET_ANYWHERE}")):                              "has no value",
		} {
			s.refused("POST /api/v1/rules/"+id, definition, http.StatusBadRequest, words)
		}
		s.refused("POST /api/v1/rules/"+id, strings.Repeat(" ", host.MaxChainBytes+1), http.StatusRequestEntityTooLarge, "over the limit")
	}
	assert.Equal(t, []string{"plant.json", "state"}, names(t, s.dir))
	assert.Equal(t, good, s.read("plant.json"))
	assert.JSONEq(t, `[{"n":1}]`, s.rows("plant"))
	assert.Empty(t, s.status("plant").Problems)
	assert.Len(t, s.List(), 1)
}

func TestAnEndpointThatCannotStartUndoesTheSave(t *testing.T) {
	t.Parallel()
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	s := serve(t, t.TempDir())
	s.save("plant", chain("plant", aggregator(counting)))
	s.send("plant", "{}")
	for _, id := range []string{"plant", "new"} {
		endpoint := fmt.Sprintf(`"endpoints": [{"type": "endpoint/net", "configuration": {"protocol": "tcp", "server": %q}, "routers": [{"from": {"path": ".*"}, "to": {"path": %q}}]}]`, taken.Addr(), id)
		s.refused("POST /api/v1/rules/"+id, chain(id, aggregator("SELECT count(*) AS m FROM stream EMIT CHANGES"), endpoint), http.StatusBadRequest, "address already in use")
	}
	assert.JSONEq(t, `[{"n":1}]`, s.rows("plant"))
	_, runs := s.Pool().Get("new")
	assert.False(t, runs)
}

func TestAnIDCannotLeaveTheFolder(t *testing.T) {
	t.Parallel()
	around := t.TempDir()
	s := serve(t, filepath.Join(around, "rules"))
	for _, id := range []string{"..%2Fout", "%2Ftmp%2Fout", "a%5Cb", ".hidden", "a%00", "a:b", "a%23endpoint1", strings.Repeat("a", 201)} {
		s.refused("POST /api/v1/rules/"+id, chain("x", aggregator(counting)), http.StatusBadRequest, "a chain's id takes")
		s.refused("DELETE /api/v1/rules/"+id, "", http.StatusNotFound, "no such chain")
	}
	s.save("state", chain("../out", aggregator(counting)))
	s.save("锅炉", chain("", aggregator(counting)))
	s.send("state", "{}")
	assert.Equal(t, []string{"rules"}, names(t, around))
	assert.Equal(t, []string{"state", "state.json", "锅炉.json"}, names(t, s.dir))
	assert.Contains(t, s.read("state.json"), `"id": "state"`)
}

func TestChangesToOtherChainsDisturbNone(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	s.save("steady", chain("steady", aggregator(counting)))
	before, _ := s.Pool().Get("steady")
	loaded := before.RootRuleChainCtx()
	var sent int
	var isDone atomic.Bool
	var sender sync.WaitGroup
	sender.Go(func() {
		for ; !isDone.Load() || sent == 0; sent++ {
			status, _ := s.ask("POST /api/v1/rules/steady/execute/reading", "{}")
			assert.Equal(t, http.StatusOK, status)
		}
	})
	s.save("other", chain("other", aggregator(counting)))
	s.save("other", chain("other", aggregator("SELECT sum(v) AS n FROM stream EMIT CHANGES")))
	s.must("POST /api/v1/rules/other/operate/stop", "")
	s.write("third.json", chain("third", aggregator(counting)))
	assert.Equal(t, host.Tally{Changed: 1, Unchanged: 2}, s.reload())
	s.must("DELETE /api/v1/rules/third", "")
	isDone.Store(true)
	sender.Wait()
	assert.JSONEq(t, fmt.Sprintf(`[{"n":%d}]`, sent), s.rows("steady"))
	after, _ := s.Pool().Get("steady")
	assert.Same(t, loaded, after.RootRuleChainCtx())
}

func TestAChainThatAnotherSendsToCannotGo(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	s.save("sql", chain("sql", aggregator(counting)))
	s.save("feed", chain("feed", "", httpEndpoint("127.0.0.1:0", "sql:q")))
	s.refused("DELETE /api/v1/rules/sql", "", http.StatusBadRequest, "feed.json sends to it")
	s.refused("POST /api/v1/rules/sql/operate/stop", "", http.StatusBadRequest, "feed.json sends to it")
	s.refused("POST /api/v1/rules/sql", strings.Replace(chain("sql", aggregator(counting)), `"q"`, `"r"`, 1), http.StatusBadRequest, "would be gone")
	s.must("POST /api/v1/rules/feed/operate/stop", "")
	s.must("DELETE /api/v1/rules/sql", "")
	s.refused("POST /api/v1/rules/feed/operate/start", "", http.StatusBadRequest, `the chain "sql"`)
}

func TestTheListAndTheSmallerEditsHaveRuleGoServersShapes(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	for _, id := range []string{"north", "south", "west"} {
		s.save(id, chain(id, `{"id": "q", "type": "x/streamTransform", "configuration": {"sql": "SELECT v > 9007199254740993 AS big, meta(site) AS site FROM stream"}}`))
	}
	s.must("POST /api/v1/rules/south/operate/stop", "")
	s.must("POST /api/v1/rules/west/base", `{"name": "Boilers", "root": true, "additionalInfo": {"category": "heat"}}`)
	s.must("POST /api/v1/rules/west/config/vars", `{"limit": 9007199254740993}`)
	s.must("POST /api/v1/rules/blank/base", `{"name": "Not drawn yet"}`)
	for query, want := range map[string]string{
		"": "4 blank west south north", "?size=2&page=2": "4 south north", "?page=9": "4", "?page=0&size=1": "4 blank west south north",
		"?keywords=Boil": "1 west", "?keywords=th": "2 south north", "?disabled=true&root=true": "1 south", "?category=heat": "1 west",
	} {
		page := decode[struct {
			Total int
			Items []struct{ RuleChain struct{ ID string } }
		}](t, s.must("GET /api/v1/rules"+query, ""))
		got := fmt.Sprint(page.Total)
		for _, item := range page.Items {
			got += " " + item.RuleChain.ID
		}
		assert.Equal(t, want, got, query)
	}
	assert.Contains(t, s.must("GET /api/v1/rules/any/latest", ""), "Not drawn yet")
	assert.Contains(t, s.read("west.json"), `"limit": 9007199254740993`)
	assert.Contains(t, s.read("west.json"), "SELECT v > 9")
	assert.JSONEq(t, `{"big":false,"site":"w"}`, s.must("POST /api/v1/rules/west/execute/reading?site=w&_fromNodeId=q", `{"v":1}`))
	status, answer := s.ask("POST /api/v1/rules/west/execute/reading", "not JSON")
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Contains(t, answer, "JSON")
	s.refused("POST /api/v1/rules/west/execute/reading?_onlyNodeId=x", "{}", http.StatusBadRequest, `no node "x"`)
	s.refused("POST /api/v1/rules/west/operate/pause", "", http.StatusBadRequest, "start or stop")
	assert.Contains(t, s.must("GET /api/v1/components", ""), "x/streamAggregator")
}

// posting returns a chain whose rows go to an HTTP sink with further settings.
func posting(id, url, settings string) string {
	return chain(id, fmt.Sprintf(`{"id": "q", "type": "x/streamTransform", "configuration": {"sql": "SELECT * FROM stream"}},
		{"id": "post", "type": "x/streamToHttp", "configuration": {"url": %q%s}}`, url, settings),
		`"connections": [{"fromId": "q", "type": "Success", "toId": "post"}]`)
}

func TestASecretIsNeverSentBackAndOutlivesAnEdit(t *testing.T) {
	t.Parallel()
	var got lines
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintln(&got, r.URL.RequestURI(), r.Header.Get("X-Api-Key"))
	}))
	defer sink.Close()
	s := serve(t, t.TempDir())
	s.save("plant", posting("plant", sink.URL+"/a?token=in-the-query", `, "headers": {"X-Api-Key": "in-a-header"}`))
	shown := s.must("GET /api/v1/rules/plant", "")
	for _, answer := range []string{shown, s.must("GET /api/v1/rules", ""), s.must("GET /api/v1/weir/chains", "")} {
		assert.NotContains(t, answer, "in-the-query")
		assert.NotContains(t, answer, "in-a-header")
	}
	s.save("plant", strings.Replace(shown, "/a?", "/b?", 1))
	s.send("plant", "{}")
	testchain.Await(t, func() bool { return got.String() == "/b?token=in-the-query in-a-header\n" }, &got)
	s.refused("POST /api/v1/rules/copy", shown, http.StatusBadRequest, "give it again")
	info, err := os.Stat(filepath.Join(s.dir, "plant.json"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
}

func TestDeadLettersAreListedSentAgainAndDropped(t *testing.T) {
	t.Parallel()
	var isMended atomic.Bool
	var got lines
	sink := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isMended.Load() {
			http.Error(w, "no such column", http.StatusUnprocessableEntity)
			return
		}
		_, _ = io.Copy(&got, r.Body)
	}))
	defer sink.Close()
	s := serve(t, t.TempDir())
	s.save("plant", posting("plant", sink.URL, ""))
	const letters = "/api/v1/weir/chains/plant/dead-letters"
	refuse := func(rows ...string) {
		for _, row := range rows {
			s.must("POST /api/v1/rules/plant/notify/reading", row)
		}
		testchain.Await(t, func() bool { return decode[struct{ Total int }](t, s.must("GET "+letters, "")).Total == len(rows) }, &s.log)
	}
	refuse(`{"v":1}`, `{"v":2}`)
	page := s.must("GET "+letters+"?node=q&offset=1&limit=1", "")
	assert.Contains(t, page, `"data":{"v":2}`)
	assert.NotContains(t, page, `{"v":1}`)
	assert.Contains(t, page, "no such column")
	assert.Contains(t, fmt.Sprint(s.status("plant").Problems), "dead_letters")
	s.refused("GET "+letters+"?node=post", "", http.StatusNotFound, "no SQL node")
	assert.JSONEq(t, `{"count":2}`, s.must("DELETE "+letters, ""))

	refuse(`{"v":3}`)
	isMended.Store(true)
	assert.JSONEq(t, `{"count":1}`, s.must("POST "+letters+"/resend", ""))
	testchain.Await(t, func() bool { return strings.Contains(got.String(), `{"v":3}`) })
	assert.NotContains(t, got.String(), `{"v":1}`)
}

func TestACopyOfAChainFeedsItself(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	s.save("plants", chain("plants", aggregator(counting)))
	s.save("copy", chain("plant", aggregator(counting), `"endpoints": [{"id": "in", "type": "endpoint/streamMemory", "routers": [
		{"from": {"path": "a"}, "to": {"path": "plant"}},
		{"from": {"path": "b"}, "to": {"path": "chain:plant:q"}},
		{"from": {"path": "c"}, "to": {"path": "plants:q"}}]}]`))
	var paths []string
	for _, router := range decode[types.RuleChain](t, s.read("copy.json")).Metadata.Endpoints[0].Routers {
		paths = append(paths, router.To.Path)
	}
	assert.Equal(t, []string{"copy", "chain:copy:q", "plants:q"}, paths)

	withHoles := chain("", aggregator(counting), `"endpoints": [null, {"routers": [null]}]`)
	assert.Contains(t, string(host.WithID([]byte(withHoles), "holes")), `"holes"`)
}
