package source_test

import (
	"strings"
	"testing"

	"github.com/rulego/rulego/api/types"
	endpointapi "github.com/rulego/rulego/api/types/endpoint"
	"github.com/rulego/rulego/endpoint"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/sources/internal/source"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func taken(count int64) func(metrics.Source) bool {
	return func(s metrics.Source) bool { return s.Taken >= count }
}

func retried(s metrics.Source) bool { return s.Retries >= 2 }

func TestOneMessageEachAndInOrder(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	want := append(numbered(0, 2500), "\x00\xffnot JSON", "")
	s.publish("a/b", want...)
	chain := sourcetest.Start(t, s.setup(nil))
	figures := chain.AwaitSource(taken(2502))
	assert.Equal(t, want, sourcetest.Data(chain.Taken()))
	assert.Equal(t, sourcetest.Message{Type: "a/b", Data: want[0], DataType: types.JSON, Metadata: map[string]string{"topic": "a/b"}}, chain.Taken()[0])
	assert.Equal(t, metrics.Source{ID: "in", Type: fakeType, Connected: true, Messages: 2502, Taken: 2502, Bytes: int64(len(strings.Join(want, "")))}, figures)
}

func TestRouters(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.publish("a/x", "both")
	s.publish("c", "neither")
	s.publish("b/x", "second")
	s.put(source.Message{Topic: "a/x", Path: "a/#", Data: []byte("first")})
	setup := s.setup(nil)
	setup.Paths = []string{"a/#", "+/x"}
	chain := sourcetest.Start(t, setup)
	assert.EqualValues(t, 1, chain.AwaitSource(taken(4)).Unrouted)
	assert.Equal(t, []string{"both", "both", "second", "first"}, sourcetest.Data(chain.Taken()))
}

func TestSendsAgainOnlyWhatMayPass(t *testing.T) {
	t.Parallel()
	for _, reason := range []string{"overloaded", "storage", "lookup", "late"} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			s := newServer(t)
			chain := sourcetest.Start(t, s.setup(nil))
			chain.Refuse(reason)
			s.publish("t", "1", "2")
			if reason == "late" {
				assert.Zero(t, chain.AwaitSource(taken(2)).Retries)
				assert.Equal(t, []string{"1", "2"}, sourcetest.Data(chain.Failures()))
				return
			}
			require.ErrorContains(t, chain.AwaitSource(retried).Fault, reason)
			committed, _ := s.counts()
			assert.Zero(t, committed)
			chain.Refuse("")
			require.NoError(t, chain.AwaitSource(taken(2)).Fault)
			assert.Equal(t, []string{"1", "2"}, sourcetest.Data(chain.Taken()))
		})
	}
}

func TestAReasonThatAMessageBringsIsNoRefusal(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.put(source.Message{Topic: "t", Metadata: map[string]string{"reason": "storage", "errorMsg": "elsewhere"}})
	assert.Zero(t, sourcetest.Start(t, s.setup(nil)).AwaitSource(taken(1)).Retries)
}

func TestStopLeavesWhatWasRefused(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	chain := sourcetest.Start(t, s.setup(nil))
	chain.Refuse("storage")
	s.publish("t", "1")
	chain.AwaitSource(retried)
	chain.Close()
	assert.Contains(t, chain.Log(), "it stopped with 1 messages that the chain had not taken")
	assert.Equal(t, []string{"1"}, sourcetest.Data(sourcetest.Start(t, s.setup(nil)).Await(1)))
}

func TestOversizedMessageFailsAlone(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.publish("t", "1", strings.Repeat("x", source.MaxMessageBytes+1), "2")
	chain := sourcetest.Start(t, s.setup(nil))
	assert.Equal(t, map[engine.Reason]int64{"too_large": 1}, chain.AwaitSource(taken(3)).Rejected)
	assert.Equal(t, []string{"1", "2"}, sourcetest.Data(chain.Taken()))
	require.Len(t, chain.Failures(), 1)
	assert.Equal(t, map[string]string{"topic": "t", "reason": "too_large", "errorMsg": "the message has 16777217 bytes, over the limit of 16 MiB"}, chain.Failures()[0].Metadata)
}

func TestArrays(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.publish("a", `{"n":1}`, ` [ {"n":2},{"n":3} ] `, `{"n":`, `{"n":4}`, "7")
	s.publish("b", `{"n":5}`)
	s.publish("c", `{"n":6}`)
	chain := sourcetest.Start(t, s.setup(keys{"arrays": true}))
	chain.AwaitSource(taken(7))
	assert.Equal(t, []string{`[{"n":1},{"n":2},{"n":3}]`, `{"n":`, `[{"n":4}]`, "7", `[{"n":5}]`, `[{"n":6}]`}, sourcetest.Data(chain.Taken()))
}

func TestArraysLeaveOutWhatANodeCannotRead(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	var want []string
	for _, bad := range []string{
		"{\"n\":\"\xff\"}", "[{\"n\":\"\xff\"}]", `{"n":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + "}",
		`{"n":1},{"n":2}`, `[{"n":1}],[{"n":2}]`, "\v{}", "[ ]", "[", "",
	} {
		s.publish("t", "{}", bad)
		want = append(want, "[{}]", bad)
	}
	chain := sourcetest.Start(t, s.setup(keys{"arrays": true}))
	chain.AwaitSource(taken(int64(len(want))))
	assert.Equal(t, want, sourcetest.Data(chain.Taken()))
}

func TestReconnects(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.down = true
	chain := sourcetest.Start(t, s.setup(nil))
	for i := range 2 {
		require.ErrorIs(t, chain.AwaitSource(sourcetest.Away).Fault, errDown)
		s.change(func() { s.down = false })
		s.publish("t", "x")
		require.NoError(t, chain.AwaitSource(taken(int64(i+1))).Fault)
		s.change(func() { s.down = true })
	}
	assert.Contains(t, chain.Log(), "test/source test/in: faults, each followed by a new attempt to connect")
	chain.Close()
	assert.Equal(t, []int{0, 1}, s.resumedAt, "the position is kept with no stateDir")
}

func TestReloadNeitherLosesNorRepeats(t *testing.T) {
	t.Parallel()
	for name, step := range map[string]int{"the same endpoint": 0, "a changed endpoint": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newServer(t)
			chain := sourcetest.Start(t, s.setup(keys{"variant": 0}))
			for i := range 4 {
				s.publish("t", numbered(1500*i, 1500*(i+1))...)
				chain.Await(1500*i + 1)
				chain.Replace(s.setup(keys{"variant": step * (i + 1)}))
			}
			s.publish("t", numbered(6000, 6001)...)
			assert.Equal(t, numbered(0, 6001), sourcetest.Data(chain.Await(6001)))
			_, connects := s.counts()
			assert.Equal(t, step == 0, connects == 1, "it connected %d times", connects)
			assert.Empty(t, chain.Log())
		})
	}
}

func TestReloadThatRemovesTheEndpointClosesIt(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	chain := sourcetest.Start(t, s.setup(nil))
	chain.AwaitSource(sourcetest.Connected)
	require.NoError(t, chain.ReloadSelf(testchain.DSL(t, testchain.Node{Type: sourcetest.RecorderType})))
	testchain.Await(t, func() (closed bool) {
		s.change(func() { closed = !s.busy })
		return closed
	})
}

func TestConfiguration(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	chain := sourcetest.Start(t, s.setup(keys{"array": true, "maxReconnectInterval": 3}))
	assert.Equal(t, "test/source test/in: unknown configuration key \"array\" is ignored; did you mean arrays?\n", chain.Log())

	_, err := sourcetest.Load(t, s.setup(keys{"maxReconnectInterval": "soon"}))
	require.ErrorContains(t, err, `test/source test/in: maxReconnectInterval is "soon"`)
	_, err = sourcetest.Load(t, sourcetest.Setup{Type: fakeType, Keys: keys{"server": s.name}})
	require.ErrorContains(t, err, "a router needs a from.path: its topic")

	form := endpoint.Registry.GetComponentForms()[fakeType]
	assert.Equal(t, types.ComponentKindEndpoint, form.ComponentKind)
	assert.Equal(t, "Topic", form.RouterForm.From.Path.Label)
	require.Len(t, form.Fields, 7)
	assert.Equal(t, []string{"server", "arrays"}, []string{form.Fields[0].Name, form.Fields[3].Name})
}

func TestAnEndpointMadeInGo(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	chain, err := sourcetest.LoadDSL(t, testchain.DSL(t, testchain.Node{Type: sourcetest.RecorderType}), nil)
	require.NoError(t, err)
	made, err := endpoint.Registry.New(fakeType, chain.RootRuleChainCtx().Config(), types.Configuration{"server": s.name})
	require.NoError(t, err)
	defer made.Destroy()
	require.NoError(t, made.Start())

	ends := make(chan string, 1)
	router := endpoint.NewRouter(endpointapi.RouterOptions.WithRuleGo(chain.Pool)).From("#").
		Process(func(_ endpointapi.Router, exchange *endpointapi.Exchange) bool {
			exchange.In.GetMsg().Metadata.PutValue("seen", exchange.In.From())
			return string(exchange.In.Body()) != "dropped"
		}).To("chain:test:0").
		Process(func(_ endpointapi.Router, exchange *endpointapi.Exchange) bool {
			ends <- exchange.Out.GetMsg().GetData()
			return true
		}).End()
	_, err = made.AddRouter(router)
	require.NoError(t, err)
	s.publish("t", "dropped", "kept")
	chain.AwaitSource(taken(2))
	assert.Equal(t, []sourcetest.Message{{Type: "t", Data: "kept", DataType: types.JSON, Metadata: map[string]string{"topic": "t", "seen": "t"}}}, chain.Taken())
	assert.Equal(t, "kept", <-ends)
}
