package mount

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/endpoint"
	"github.com/rulego/rulego/endpoint/rest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/host/api"
	"github.com/weirsql/weir/internal/secret"
	"github.com/weirsql/weir/internal/testchain"
)

const (
	weir   = api.Prefix
	totals = "SELECT d, sum(v) AS total FROM stream GROUP BY d EMIT CHANGES"
)

// chain returns one with the SQL node q, which has any further keys that are given as JSON members.
func chain(id, sql string, keys ...string) string {
	members := strings.Join(append(keys, fmt.Sprintf(`"sql": %q`, sql)), ",")
	return fmt.Sprintf(`{"ruleChain": {"id": %q}, "metadata": {"nodes": [{"id": "q", "type": "x/streamAggregator", "configuration": {%s}}]}}`, id, members)
}

// run saves a chain of totals for a user, and gives it a row.
func (s *standIn) run(name, id, row string, keys ...string) {
	s.t.Helper()
	s.must(name, "POST "+s.base+rulesPath+"/"+id, chain(id, totals, keys...))
	running, _ := s.accounts[name].pool.Get(id)
	running.OnMsgAndWait(testchain.Message(row))
}

// requests has one for each route of the API, about the node q of the chain c, and one for the metrics.
func requests() []string {
	all := []string{"GET /metrics"}
	for _, pattern := range api.Patterns() {
		all = append(all, strings.NewReplacer("{id}", "c", "{node}", "q").Replace(pattern))
	}
	return all
}

func TestEachUserSeesOnlyTheirOwnChains(t *testing.T) {
	s := newStandIn(t, variant{})
	s.run("ann", "c", `{"d": "of ann", "v": 1}`)
	s.run("ann", "private", `{"d": "of ann", "v": 1}`)
	s.run("bob", "c", `{"d": "of bob", "v": 2}`)

	assert.JSONEq(t, `{"rows": [{"d": "of ann", "total": 1}]}`, s.must("ann", "GET "+weir+"/chains/c/nodes/q/rows", ""))
	assert.JSONEq(t, `{"rows": [{"d": "of bob", "total": 2}]}`, s.must("bob", "GET "+weir+"/chains/c/nodes/q/rows?username=ann", ""))
	for _, request := range []string{"GET " + weir + "/chains", "GET /metrics"} {
		assert.Contains(t, s.must("ann", request, ""), `"private"`)
		assert.NotContains(t, s.must("bob", request, ""), "private")
		assert.Contains(t, s.must("bob", request, ""), `"c"`)
	}
	for _, id := range []string{"private", "..%2Fann%2Fprivate", "c%2Foperate%2Fstop"} {
		assert.Equal(t, http.StatusNotFound, s.status("bob", "GET "+weir+"/chains/"+id), id)
	}
}

func TestOnlyTheConsoleIsServedWithoutAToken(t *testing.T) {
	s := newStandIn(t, variant{})
	for _, request := range requests() {
		assert.Equal(t, http.StatusUnauthorized, s.status("", request), request)
		assert.Equal(t, http.StatusUnauthorized, s.status("eve", request+"?username=ann"), request)
	}
	assert.Contains(t, s.must("", "GET /weir/", ""), "<title>")
	assert.Equal(t, http.StatusFound, s.status("", "GET /weir"))
}

func TestWithoutAuthenticationTheDefaultUserIsServed(t *testing.T) {
	s := newStandIn(t, variant{anonymous: "ann"})
	s.run("ann", "c", `{"d": "of ann", "v": 1}`)
	assert.Contains(t, s.must("", "GET "+weir+"/chains/c/nodes/q/rows", ""), "of ann")
}

func TestARouteNeedsTheServersPermission(t *testing.T) {
	s := newStandIn(t, variant{})
	refused := func(permissions ...string) (routes []string) {
		s.accounts["ann"].permissions = permissions
		for _, request := range requests() {
			if s.status("ann", request) == http.StatusForbidden {
				routes = append(routes, strings.Replace(request, weir, "", 1))
			}
		}
		return routes
	}
	assert.Len(t, refused("write", "operate"), len(requests()))
	assert.ElementsMatch(t, []string{"POST /chains/c/check", "POST /chains/c/nodes/q/reset"}, refused("read", "operate"))
	assert.ElementsMatch(t, []string{"DELETE /chains/c/dead-letters", "POST /chains/c/dead-letters/resend"}, refused("read", "write"))
	assert.Empty(t, refused("read", "write", "operate"))
	assert.Empty(t, s.accounts["ann"].stored)
}

func TestAForeignOriginIsRefusedThoughTheServerAllowsIt(t *testing.T) {
	s := newStandIn(t, variant{anonymous: "ann"})
	for _, request := range append(requests(), "OPTIONS "+weir+"/chains") {
		assert.Equal(t, http.StatusForbidden, s.status("ann", request, "Origin", "http://127.0.0.1:8080"), request)
	}
	assert.Equal(t, http.StatusOK, s.status("ann", "GET "+weir+"/chains", "Origin", "http://127.0.0.1:9090"))
	assert.Equal(t, http.StatusOK, s.status("ann", "GET "+rulesPath, "Origin", "http://127.0.0.1:8080"))
}

func TestAServerThatIsNotUnderstoodServesNothing(t *testing.T) {
	for v, want := range map[variant]int{
		{namesNoUser: true}:  http.StatusBadGateway,
		{hasOnePool: true}:   http.StatusBadGateway,
		{panics: true}:       http.StatusBadGateway,
		{hasNoExecute: true}: http.StatusNotFound,
	} {
		s := newStandIn(t, v)
		for _, request := range requests() {
			assert.Equal(t, want, s.status("ann", request), "%+v %s", v, request)
		}
	}
}

func TestTheEndpointOfAChainIsNotTakenForTheServer(t *testing.T) {
	route := func(path string) *types.RouterDsl {
		return &types.RouterDsl{Params: []any{"POST"}, From: types.FromDsl{Path: path}}
	}
	made, err := endpoint.NewFromDef(types.EndpointDsl{
		RuleNode: types.RuleNode{Type: "http", Configuration: types.Configuration{"server": "127.0.0.1:0"}},
		Routers:  []*types.RouterDsl{route("/api/v1/login"), route(rulesPath + "/:id/execute/:msgType")},
	})
	require.NoError(t, err)
	require.NoError(t, made.Start())
	defer made.Destroy()
	status, _ := send(t, made.Target().(*rest.Rest), "", "GET /weir/", "")
	assert.Equal(t, http.StatusNotFound, status)
}

func TestTheRoutesAreUnderTheBasePathAndOutlastARestart(t *testing.T) {
	s := newStandIn(t, variant{base: "/rulego"})
	s.run("ann", "c", `{"d": "a", "v": 1}`)
	require.NoError(t, s.listener.Restart())
	assert.Contains(t, s.must("ann", "GET /rulego/metrics", ""), `chain="c"`)
	assert.Contains(t, s.must("ann", "GET /rulego"+weir+"/chains/c", ""), `"running"`)
	assert.Equal(t, http.StatusNotFound, s.status("ann", "GET /metrics"))
}

func TestAResetIsSavedThroughTheServer(t *testing.T) {
	s := newStandIn(t, variant{})
	s.run("ann", "c", `{"d": "a", "v": 1}`)
	s.must("ann", "POST "+weir+"/chains/c/nodes/q/reset", "")
	assert.JSONEq(t, `{"rows": []}`, s.must("ann", "GET "+weir+"/chains/c/nodes/q/rows", ""))
	assert.Contains(t, string(s.accounts["ann"].stored["c"]), `"stateVersion":1`)
}

func TestAChainThatTheServerCouldNotDeploySaysWhy(t *testing.T) {
	s := newStandIn(t, variant{})
	s.run("ann", "c", `{"d": "a", "v": 1}`)
	for id, want := range map[string]string{"c": "runs as it was", "new": "cannot run"} {
		s.send("ann", "POST "+rulesPath+"/"+id, chain(id, "SELECT a FROM s WERE a > 1"))
		assert.Regexp(t, want+".*line 1, column 17", s.must("ann", "GET "+weir+"/chains/"+id, ""))
	}

	// An editor sends the old message back with the mended chain.
	mended := strings.Replace(string(s.accounts["ann"].stored["c"]), `"sql":"SELECT a FROM s WERE a \u003e 1`, `"sql":"`+totals, 1)
	s.must("ann", "POST "+rulesPath+"/c", mended)
	assert.NotContains(t, s.must("ann", "GET "+weir+"/chains/c", ""), "not_loaded")
}

func TestSecretsAreHiddenFromTheirOwnChainsAnswersOnly(t *testing.T) {
	s := newStandIn(t, variant{})
	row := `{"d": "own-sesame global-sesame", "v": 1}`
	s.run("ann", "c", row, `"password": "own-sesame"`)
	s.run("bob", "c", row)
	assert.Contains(t, s.must("ann", "GET "+weir+"/chains/c/nodes/q/rows", ""), secret.Mask+" "+secret.Mask)
	assert.Contains(t, s.must("bob", "GET "+weir+"/chains/c/nodes/q/rows", ""), "own-sesame "+secret.Mask)
}

func TestACheckReadsOnlyTheFilesThatTheServerAllows(t *testing.T) {
	s := newStandIn(t, variant{})
	check := func(dir string) (verdict struct{ Errors, Warnings []string }) {
		path := filepath.Join(dir, "sites.csv")
		require.NoError(t, os.WriteFile(path, []byte("d,site\na,north\n"), 0o600))
		sql := "SELECT t.site, count(*) AS n FROM stream s JOIN t ON s.d = t.d GROUP BY t.site EMIT CHANGES"
		table := fmt.Sprintf(`"tables": [{"name": "t", "source": "file", "path": %q}]`, path)
		require.NoError(t, json.Unmarshal([]byte(s.must("ann", "POST "+weir+"/chains/new/check", chain("new", sql, table))), &verdict))
		return verdict
	}
	unknown := check(s.dataDir)
	assert.Empty(t, unknown.Errors)
	assert.Regexp(t, "not known until one of your chains runs.*"+allowListKey, fmt.Sprint(unknown.Warnings))

	s.run("ann", "c", `{"d": "a", "v": 1}`)
	allowed := check(s.dataDir)
	assert.Empty(t, append(allowed.Errors, allowed.Warnings...))
	assert.Contains(t, fmt.Sprint(check(t.TempDir()).Errors), allowListKey)
}

func TestTheStockEndpointKeepsItsNamesAndItsForm(t *testing.T) {
	for _, name := range []string{rest.Type, "rest", "http"} {
		made, err := endpoint.Registry.New(name, rulego.NewConfig(), nil)
		require.NoError(t, err)
		assert.IsType(t, new(rest.Rest), made)
	}
	assert.Equal(t, "Rest", endpoint.Registry.GetComponentForms()[rest.Type].Label)
}
