package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/secret"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/internal/testchain"
)

// tappedChain is the one chain of a pool, with the API in front of it. It implements only what the taps need of Chains.
type tappedChain struct {
	Chains
	t       *testing.T
	pool    *rulego.RuleGo
	running types.RuleEngine
	handler http.Handler
	// node is the path of the last node.
	node string
}

func (c *tappedChain) Get(id string) (host.Entry, error) { return host.Entry{ID: id}, nil }
func (c *tappedChain) Pool() types.RuleEnginePool        { return c.pool }

func startTapped(t *testing.T, nodes ...testchain.Node) *tappedChain {
	t.Helper()
	c := &tappedChain{t: t, pool: rulego.NewRuleGo(), node: fmt.Sprint("/chains/test/nodes/", len(nodes)-1)}
	c.handler = New(func(*http.Request) (Chains, error) { return c, nil })
	var err error
	c.running, err = c.pool.New("test", testchain.DSL(t, nodes...), rulego.WithConfig(rulego.NewConfig(types.WithLogger(types.NewStdLogger(io.Discard)))))
	require.NoError(t, err)
	t.Cleanup(func() { testchain.StopSoon(c.running) })
	return c
}

func (c *tappedChain) send(data string, metadata ...string) {
	c.running.OnMsgAndWait(testchain.Message(data, metadata...))
}

// tap asks as a client that does not wait.
func (c *tappedChain) tap(query string) (page tapPage) {
	c.t.Helper()
	gone, cancel := context.WithCancel(c.t.Context())
	cancel()
	getJSON(c.t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.handler.ServeHTTP(w, r.WithContext(gone))
	}), c.node+"/tap"+query, &page)
	return page
}

func (c *tappedChain) tapAfter(page tapPage) tapPage { return c.tap(fmt.Sprint("?after=", page.Next)) }

func (p tapPage) lines() (lines []string) {
	for _, e := range p.Events {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(e.Kind, " ", e.Data, " ", e.Reason)))
	}
	return lines
}

func tappedNode(kind, sql string) testchain.Node {
	return testchain.Node{Type: "x/stream" + kind, Keys: testchain.Keys{"sql": sql}}
}

func TestATapShowsEachWatcherTheRowsResultsAndRejections(t *testing.T) {
	c := startTapped(t, tappedNode("Transform", "SELECT v FROM stream WHERE v > 1"))
	c.send(`{"v":9}`)
	start := c.tap("")
	assert.Empty(t, start.Events, "it was closed")
	c.send(`[{"v":1},{"v":2}]`)
	middle := c.tapAfter(start)
	assert.Equal(t, []string{`in {"v":1}`, `in {"v":2}`, `out {"v":2}`}, middle.lines())
	c.send(`oops`)
	c.send(`[oops`)
	end := c.tapAfter(middle)
	require.Equal(t, []string{"in oops", "rejected oops malformed", "in [oops", "rejected [oops malformed"}, end.lines())
	assert.NotEmpty(t, end.Events[1].Error)
	whole := c.tapAfter(start)
	assert.Equal(t, append(middle.lines(), end.lines()...), whole.lines())
	assert.Zero(t, whole.Dropped)
}

func TestATapSeesBatchesAndFollowsAnEdit(t *testing.T) {
	first := tappedNode("Transform", "SELECT * FROM stream")
	c := startTapped(t, first, tappedNode("Aggregator", "SELECT sum(v) AS n FROM stream GROUP BY CountingWindow(2)"))
	start := c.tap("")
	bindings := rulehost.BindingsIn(rulehost.RootOf(c.running))
	_, err := bindings[0].TakeBatch([]stream.Message{{Data: []byte(`{"v":1}`)}}, rulehost.Sender{}, nil) // as a source does
	require.NoError(t, err)
	require.NoError(t, c.running.ReloadSelf(testchain.DSL(t, first, tappedNode("Aggregator", "SELECT sum(v) AS total FROM stream GROUP BY CountingWindow(2)"))))
	c.send(`{"v":2}`)
	lines := c.tapAfter(start).lines()
	require.Len(t, lines, 3)
	assert.Equal(t, []string{`in {"v":1}`, `in {"v":2}`}, lines[:2])
	assert.Contains(t, lines[2], `out {"total":3,`)
}

func TestATapSeesABatchQuery(t *testing.T) {
	node := tappedNode("Transform", "SELECT count(*) AS n FROM stream")
	node.Keys["mode"] = "batch"
	c := startTapped(t, node)
	start := c.tap("")
	c.send(`[{},{}]`)
	assert.Equal(t, []string{"in {}", "in {}", `out {"n":2}`}, c.tapAfter(start).lines())
}

func TestATapCountsWhatItDropsAndCutsLongRows(t *testing.T) {
	c := startTapped(t, tappedNode("Transform", "SELECT v FROM stream WHERE v = 1"))
	start := c.tap("")
	c.send(`[{"long":"` + strings.Repeat("é", 5000) + `"},` + strings.Repeat("{},", 9998) + `{"v":1}]`)
	page := c.tapAfter(start)
	assert.Positive(t, page.Dropped)
	assert.EqualValues(t, 10_001, int64(len(page.Events))+page.Dropped)
	assert.Contains(t, page.lines(), `out {"v":1}`, "a flood of rows leaves room for results")
	assert.True(t, page.Events[0].Cut)
	assert.Equal(t, `{"long":"`+strings.Repeat("é", 1019), page.Events[0].Data)
}

func TestRecentRowsAndTapsShowNoSecret(t *testing.T) {
	secret.Add("tapped-s3cret", "${global.KEY}")
	c := startTapped(t, tappedNode("Transform", "SELECT 1 AS one FROM stream"))
	start := c.tap("")
	c.send(`{"key":"tapped-s3cret"}`, "topic", "a/tapped-s3cret", "Authorization", "Bearer x", "Cookie", "id=1")
	assert.Equal(t, `in {"key":"${global.KEY}"}`, c.tapAfter(start).lines()[0])
	var recent struct{ Steps []map[string]json.RawMessage }
	getJSON(t, c.handler, c.node+"/recent", &recent)
	require.Len(t, recent.Steps, 1)
	assert.Equal(t, `{"key":"${global.KEY}"}`, string(recent.Steps[0]["row"]))
	assert.Equal(t, `{"topic":"a/${global.KEY}"}`, string(recent.Steps[0]["meta"]))
}

func TestRecentRowsCanBeTriedAndGiveTheFields(t *testing.T) {
	const sql = "SELECT l.id, r.temprature AS t FROM l JOIN r WITHIN 1 HOURS ON l.id = r.id"
	node := tappedNode("Join", sql)
	node.Keys["streamKey"] = "${msg.of}"
	c := startTapped(t, node)
	c.send(`{"of":"l","id":9007199254740993}`)
	c.send(`[{"of":"r","id":9007199254740993,"temperature":null,"at":{"x y":[1]}}]`)
	c.send(`oops`)

	var recent map[string]json.RawMessage
	getJSON(t, c.handler, c.node+"/recent", &recent)
	tried := try(t, http.StatusOK, trialBody{"sql": sql, "steps": recent["steps"]})
	assert.Equal(t, `[{"id":9007199254740993,"t":null}]`, string(tried.Results))
	require.Len(t, tried.Rejected, 1)
	assert.Equal(t, `"oops"`, string(tried.Rejected[0].Row))

	var got struct {
		Seen []struct {
			Name, Stream string
			Types        []string
		}
		Missing []missingField
	}
	getJSON(t, c.handler, c.node+"/fields", &got)
	assert.Equal(t, "[{of l [text]} {id l [number]} {of r [text]} {id r [number]} {temperature r [null]} {at r [object]} {at.`x y` r [array]}]", fmt.Sprint(got.Seen))
	assert.Equal(t, []missingField{{"temprature", "r", 1, "temperature"}}, got.Missing)
}

func TestATapRefusesABadPlace(t *testing.T) {
	c := startTapped(t, tappedNode("Transform", "SELECT v FROM stream"))
	response := httptest.NewRecorder()
	c.handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, Prefix+c.node+"/tap?after=x", nil))
	assert.Equal(t, http.StatusBadRequest, response.Code)
}
