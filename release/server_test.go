package release

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/endpoint"
	ruleengine "github.com/rulego/rulego/engine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/all/testdata/upstream"
	"github.com/weirsql/weir/internal/testchain"
)

// user is what RuleGo-Server keeps for each account: a pool of chains, and a registry laid over the default one.
type user struct {
	t      *testing.T
	name   string
	pool   *rulego.RuleGo
	config types.Config

	mu      sync.Mutex
	results []string
}

func newUser(t *testing.T, dataDir string) *user {
	t.Helper()
	registry := ruleengine.NewCustomComponentRegistry(ruleengine.Registry, new(ruleengine.RuleComponentRegistry))
	u := &user{t: t, name: "admin", pool: rulego.NewRuleGo(), config: rulego.NewConfig(types.WithDefaultPool(), types.WithComponentsRegistry(registry))}
	u.config.Properties.PutValue("workDir", dataDir)
	u.config.Properties.PutValue("filePathWhitelist", dataDir)
	u.config.OnEnd = func(_ types.RuleContext, msg types.RuleMsg, _ error, relation string) {
		if relation != "stream_event" {
			return
		}
		var rows []struct{ Total json.Number }
		assert.NoError(t, json.Unmarshal(msg.GetBytes(), &rows)) //nolint:testifylint // this is not the test's goroutine
		u.mu.Lock()
		defer u.mu.Unlock()
		for _, row := range rows {
			u.results = append(u.results, row.Total.String())
		}
	}
	addWeir(t)
	t.Cleanup(u.pool.Stop)
	return u
}

// save deploys a chain, or reloads all of it.
func (u *user) save(dsl []byte) error {
	var chain types.RuleChain
	require.NoError(u.t, json.Unmarshal(dsl, &chain))
	chain.RuleChain.AdditionalInfo = map[string]any{"username": u.name}
	dsl, err := json.Marshal(chain)
	require.NoError(u.t, err)
	if running, ok := u.pool.Get("test"); ok {
		return running.ReloadSelf(dsl)
	}
	_, err = u.pool.New("test", dsl, rulego.WithConfig(u.config))
	return err
}

// notify sends rows without waiting, so RuleGo shuffles them.
func (u *user) notify(from, to int) {
	running, _ := u.pool.Get("test")
	var sent sync.WaitGroup
	for i := from; i <= to; i++ {
		sent.Add(1)
		running.OnMsg(testchain.Message(fmt.Sprintf(`{"n": %d}`, i)), types.WithOnAllNodeCompleted(sent.Done))
	}
	sent.Wait()
}

func (u *user) expectTotals(want ...string) {
	u.t.Helper()
	var got []string
	testchain.Await(u.t, func() bool {
		u.mu.Lock()
		defer u.mu.Unlock()
		got = slices.Clone(u.results)
		return len(got) >= len(want)
	}, "%d results", len(want))
	assert.Equal(u.t, want, got)
}

const sumOfHundred = "SELECT sum(n) AS total FROM stream GROUP BY TumblingWindow('100s') WITH (TIMESTAMP = 'ts', TIMEUNIT = 'ss')"

func summing(t *testing.T, aggregator testchain.Keys) []byte {
	t.Helper()
	return testchain.DSL(t,
		testchain.Node{Type: "x/streamTransform", Keys: testchain.Keys{"sql": "SELECT n * 2 AS n, n - 1 + 1700000000 AS ts FROM stream"}},
		testchain.Node{Type: "x/streamAggregator", Keys: aggregator})
}

func TestServerListsTheForms(t *testing.T) {
	forms := newUser(t, t.TempDir()).config.ComponentsRegistry.GetComponentForms()
	maps.Copy(forms, endpoint.Registry.GetComponentForms())
	maps.DeleteFunc(forms, func(name string, _ types.ComponentForm) bool { return !strings.Contains(name, "/stream") })
	require.Subset(t, slices.Collect(maps.Keys(forms)), []string{"x/streamTransform", "x/streamAggregator", "x/streamJoin", "x/streamDecode", "x/streamInto"})

	for name, form := range forms {
		assert.Equal(t, name, form.Type)
		assert.NotEmpty(t, form.Label, name)
		assert.NotEmpty(t, form.Desc, name)
		assert.NotContains(t, form.Category, "weirsql", "%s has its import path for a category", name)
		assert.NotEmpty(t, form.Fields, name)
		for _, field := range form.Fields {
			assert.NotEmpty(t, field.Label, "%s: %s", name, field.Name)
		}
		_, err := json.Marshal(form)
		require.NoError(t, err, name)
	}
	sql, _ := forms["x/streamAggregator"].Fields.GetField("sql")
	assert.Equal(t, "codeEditor", sql.Component["type"])
}

func TestServerReplacesUpstreamNodes(t *testing.T) {
	require.NoError(t, upstream.Refusal, "the stand-ins must come first for this test to mean anything")
	u := newUser(t, t.TempDir())
	require.Error(t, upstream.Register(), "one that comes later gets no place")
	require.NoError(t, u.save(summing(t, testchain.Keys{"sql": sumOfHundred})))
}

func TestServerDeploysSavesAgainAndStops(t *testing.T) {
	// Two users have chains of the same id.
	dataDir := t.TempDir()
	first, second := newUser(t, dataDir), newUser(t, dataDir)
	second.name = "../second"
	chain := summing(t, testchain.Keys{"sql": sumOfHundred})
	require.NoError(t, first.save(chain))
	require.NoError(t, second.save(chain))
	first.notify(1, 150)
	second.notify(1, 3)

	require.NoError(t, first.save(chain))
	first.notify(151, 180)
	require.ErrorContains(t, first.save(summing(t, testchain.Keys{"sql": "SELECT sum(n) FROM stream WERE n > 1"})), "WERE")
	first.notify(181, 201)
	first.expectTotals("10100", "30100")

	first.pool.Stop()
	second.pool.Del("test")
	require.NoError(t, second.save(chain))
	require.NoError(t, first.save(chain))
	first.notify(202, 301)
	second.notify(101, 101)
	first.expectTotals("10100", "30100", "50100")
	second.expectTotals("12")
	folders, err := filepath.Glob(filepath.Join(dataDir, "weir", "*", "test"))
	require.NoError(t, err)
	assert.Len(t, folders, 2)
}

func TestServerKeepsStateInItsDataDir(t *testing.T) {
	dataDir := t.TempDir()
	before := newUser(t, dataDir)
	require.ErrorContains(t, before.save(summing(t, testchain.Keys{"sql": sumOfHundred, "stateDir": t.TempDir()})), "workDir")
	chain := summing(t, testchain.Keys{"sql": sumOfHundred, "stateDir": "state"})
	require.NoError(t, before.save(chain))
	before.notify(1, 60)
	before.pool.Stop()
	assert.DirExists(t, filepath.Join(dataDir, "state", "test"))

	after := newUser(t, dataDir)
	require.NoError(t, after.save(chain))
	after.notify(61, 101)
	after.expectTotals("10100")
}
