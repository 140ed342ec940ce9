package streammemory

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	endpointapi "github.com/rulego/rulego/api/types/endpoint"
	"github.com/rulego/rulego/endpoint"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/components/streampublish"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/bus"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

type keys = sourcetest.Keys

func subscriber(paths ...string) sourcetest.Setup { return sourcetest.Setup{Type: Type, Paths: paths} }

// publisher is a chain in the pool of a subscriber.
type publisher struct{ types.RuleEngine }

func publisherDSL(t *testing.T, config keys) []byte {
	t.Helper()
	dsl := testchain.DSL(t, testchain.Node{Type: streampublish.Type, Keys: config})
	return []byte(strings.Replace(string(dsl), `"test"`, `"publisher"`, 1))
}

func publishBeside(t *testing.T, chain *sourcetest.Chain, config keys) publisher {
	t.Helper()
	created, err := chain.Pool.New("publisher", publisherDSL(t, config), rulego.WithConfig(chain.RootRuleChainCtx().Config()))
	require.NoError(t, err)
	return publisher{created}
}

// send returns the metadata with which the message ended.
func (p publisher) send(data string, metadata ...string) (ended map[string]string) {
	p.OnMsgAndWait(testchain.Message(data, metadata...), types.WithOnEnd(func(_ types.RuleContext, msg types.RuleMsg, _ error, _ string) {
		ended = msg.Metadata.Values()
	}))
	return ended
}

func rows(count int) string { return "[" + strings.Repeat("{},", count-1) + "{}]" }

func TestTopicsAndWildcards(t *testing.T) {
	chain := sourcetest.Start(t, subscriber("plant/+/temp", "alarms/#"))
	p := publishBeside(t, chain, keys{"topic": "${metadata.to}"})
	assert.Equal(t, "1", p.send(`{"n":1}`, "to", "plant/a/temp")["subscribers"])
	assert.Equal(t, "0", p.send(rows(2), "to", "plant/a/flow")["subscribers"])
	p.send(rows(3), "to", "alarms", "topic", "from/mqtt")
	p.send("not JSON", "to", "alarms/a/b")
	assert.Equal(t, "unknown_stream", p.send(`{}`)["reason"])
	assert.Equal(t, "too_large", p.send(strings.Repeat(" ", engine.MaxMessageBytes+1), "to", "alarms")["reason"])

	got := chain.Await(3)
	assert.Equal(t, []string{`{"n":1}`, rows(3), "not JSON"}, sourcetest.Data(got))
	assert.Equal(t, sourcetest.Message{Type: "alarms", Data: rows(3), DataType: types.JSON, Metadata: map[string]string{"to": "alarms", "topic": "alarms"}}, got[1])
	assert.Contains(t, chain.Log(), `rows that had no subscriber: 2 more, 2 in all; the latest: the topic is "plant/a/flow"`)

	require.NoError(t, p.ReloadSelf(publisherDSL(t, keys{"topic": "other"})))
	rejected := map[engine.Reason]int64{"unknown_stream": 1, "too_large": 1}
	assert.Equal(t, []metrics.Publisher{{ID: "0", Published: 5, Unheard: 2, Rejected: rejected}}, weir.Publishers(p))
}

func TestMarkFloatsLeavesTypedNumbersAlone(t *testing.T) {
	setup := subscriber("t")
	setup.Keys = keys{"markFloats": true}
	chain := sourcetest.Start(t, setup)
	p := publishBeside(t, chain, keys{"topic": "t"})
	const row = `{"a1":[1,-20,1.5,1e3,2E-10],"b":"\" 3"}`
	p.send(row)
	p.send("1 is not JSON")
	require.NoError(t, p.ReloadSelf(publisherDSL(t, keys{"topic": "t", "typedNumbers": true})))
	p.send(row)
	assert.Equal(t, []string{`{"a1":[1.0,-20.0,1.5,1e3,2E-10],"b":"\" 3"}`, "1 is not JSON", row}, sourcetest.Data(chain.Await(3)))
}

func TestAPublisherWaitsForTheChainsThatItNames(t *testing.T) {
	chain := sourcetest.Start(t, subscriber("t"))
	p := publishBeside(t, chain, keys{"topic": "t", "timeout": "1ms", "waitFor": []string{"later"}})
	assert.Equal(t, "overloaded", p.send(`{"n":1}`)["reason"])

	later := new(bus.Subscriber)
	later.Listen(bus.Name{Pool: chain.Pool.Pool(), Chain: "later"}, []bus.Route{{Filter: "t"}})
	assert.Equal(t, "2", p.send(`{"n":1}`)["subscribers"])
	later.Leave()
	assert.Equal(t, "1", p.send(`{"n":2}`)["subscribers"], "only the first message waits")
}

func TestAnotherPoolHearsNothing(t *testing.T) {
	ours, theirs := sourcetest.Start(t, subscriber("t")), sourcetest.Start(t, subscriber("#"))
	assert.Equal(t, "1", publishBeside(t, ours, keys{"topic": "t"}).send(`{}`)["subscribers"])
	ours.Await(1)
	weir.Drain(theirs)
	assert.Empty(t, theirs.Taken())
}

func TestAProgramsOwnEndpoint(t *testing.T) {
	chain := sourcetest.Start(t, subscriber("unused"))
	own, err := endpoint.Registry.New(Type, rulego.NewConfig(), nil)
	require.NoError(t, err)
	require.NoError(t, own.Start())
	p := publishBeside(t, chain, keys{"topic": "t"})
	router := endpoint.NewRouter(endpointapi.RouterOptions.WithRuleGo(chain.Pool))
	_, err = own.AddRouter(router.From("t").To("chain:test").End())
	require.NoError(t, err)
	for range 100 {
		p.send(`{}`)
	}
	own.Destroy()
	assert.Len(t, chain.Taken(), 100, "a stop lets the chain take the queue")
	assert.Equal(t, "0", p.send(`{}`)["subscribers"])
}

func TestAFullQueueFailsThePublisherAndRecovers(t *testing.T) {
	chain := sourcetest.Start(t, subscriber("t"))
	p := publishBeside(t, chain, keys{"topic": "t", "timeout": "10ms"})
	release := chain.Hold()
	assert.Empty(t, p.send(rows(bus.MaxRows - 1))["reason"])
	assert.Empty(t, p.send(`{}`)["reason"])
	refused := p.send(`{"n":1}`)
	assert.Equal(t, "overloaded", refused["reason"])
	assert.Contains(t, refused["errorMsg"], "test/in")
	assert.Equal(t, bus.MaxRows, chain.Source().QueueDepth)

	release()
	weir.Drain(chain)
	assert.Empty(t, p.send(rows(3 * bus.MaxRows))["reason"])
	assert.Equal(t, []string{rows(bus.MaxRows - 1), `{}`, rows(3 * bus.MaxRows)}, sourcetest.Data(chain.Await(3)))
}

func TestReloadsNeitherLoseNorRepeatNorReorder(t *testing.T) {
	chain := sourcetest.Start(t, subscriber("t"))
	p := publishBeside(t, chain, keys{"topic": "t", "timeout": "1m", "orderTimeout": "1m"})
	var sent []string
	for i := range 6 {
		next := subscriber([]string{"t", "+", "#"}[i/2])
		next.Keys = keys{"maxReconnectInterval": fmt.Sprint(1 + i/3)}
		reloaded := make(chan error)
		go func() { reloaded <- chain.ReloadSelf(next.DSL(t)) }()
		for range 1000 {
			sent = append(sent, fmt.Sprintf(`{"n":%d}`, len(sent)))
			p.OnMsg(testchain.Message(sent[len(sent)-1]))
		}
		require.NoError(t, <-reloaded)
	}
	weir.Drain(p)
	weir.Drain(chain)
	assert.True(t, slices.Equal(sent, sourcetest.Data(chain.Taken())), "%d of %d; %s", len(chain.Taken()), len(sent), chain.Log())
}

func TestABareStopLogsWhatItLoses(t *testing.T) {
	chain := sourcetest.Start(t, subscriber("t"))
	p := publishBeside(t, chain, keys{"topic": "t"})
	chain.Refuse("overloaded")
	p.send(rows(7))
	chain.AwaitFailures(1)
	chain.Close()
	assert.Contains(t, chain.Log(), "7 queued rows are lost")
	assert.Equal(t, "0", p.send(`{}`)["subscribers"])
}

func TestAFlushFollowsATopicWithinAChain(t *testing.T) {
	const window = `"type": "x/streamAggregator", "configuration": {"sql": "SELECT sum(n) AS n FROM s GROUP BY TumblingWindow('1h') WITH (TIMESTAMP = 'n')"}`
	chain, err := sourcetest.LoadDSL(t, fmt.Appendf(nil, `{"ruleChain": {"id": "test", "root": true}, "metadata": {
		"endpoints": [{"type": %q, "routers": [{"from": {"path": "sums/+"}, "to": {"path": "test:second"}}]}],
		"nodes": [{"id": "first", %s}, {"id": "out", "type": "x/streamPublish", "configuration": {"topic": "sums/${metadata.queryType}"}},
			{"id": "second", %[2]s}, {"id": "end", "type": %q}],
		"connections": [{"fromId": "first", "toId": "out", "type": "stream_event"}, {"fromId": "second", "toId": "end", "type": "stream_event"}]}}`,
		Type, window, sourcetest.RecorderType), nil)
	require.NoError(t, err)
	chain.OnMsgAndWait(testchain.Message(`[{"n":1},{"n":2}]`))
	weir.Flush(chain)
	require.Len(t, chain.Taken(), 1)
	assert.Contains(t, chain.Taken()[0].Data, `"n":3`)
}

func TestRefusedAtLoad(t *testing.T) {
	for path, want := range map[string]string{"": "needs a from.path: its topic", "a/#/b": "# must come last"} {
		_, err := sourcetest.Load(t, subscriber(path))
		require.ErrorContains(t, err, want)
	}
	for want, config := range map[string]keys{
		"topic is required":   {},
		"are for subscribers": {"topic": "a/+"},
		"with no }":           {"topic": "a/${msg.x"},
		"timeout is":          {"topic": "a", "timeout": "-1s"},
	} {
		_, err := testchain.Load(t, publisherDSL(t, config), nil)
		assert.ErrorContains(t, err, want)
	}
}

func TestForms(t *testing.T) {
	form := rulego.Registry.GetComponentForms()[streampublish.Type]
	assert.Equal(t, "topic", form.Fields[0].Name)
	assert.Equal(t, "5s", form.Fields[1].DefaultValue)
	assert.Equal(t, "Topic", endpoint.Registry.GetComponentForms()[Type].RouterForm.From.Path.Label)
}
