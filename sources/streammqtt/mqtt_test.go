package streammqtt

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/endpoint"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/source"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

type keys = sourcetest.Keys

func setup(server string, more keys, paths ...string) sourcetest.Setup {
	config := keys{"server": server}
	maps.Copy(config, more)
	return sourcetest.Setup{Type: Type, Keys: config, Paths: paths}
}

func subscribe(t *testing.T, s sourcetest.Setup) *sourcetest.Chain {
	t.Helper()
	chain := sourcetest.Start(t, s)
	chain.AwaitSource(sourcetest.Connected)
	return chain
}

func numbered(from, to int) (rows []string) {
	for n := from; n < to; n++ {
		rows = append(rows, fmt.Sprintf(`{"n":%d}`, n))
	}
	return rows
}

func taken(count int64) func(metrics.Source) bool {
	return func(s metrics.Source) bool { return s.Taken >= count }
}

func TestTakesThePlaceOfTheStockEndpoint(t *testing.T) {
	t.Parallel()
	forms := endpoint.Registry.GetComponentForms()
	for _, stock := range forms["endpoint/mqtt"].Fields {
		assert.True(t, slices.ContainsFunc(forms[Type].Fields, func(f types.ComponentFormField) bool { return f.Name == stock.Name }), stock.Name)
	}
	broker := testserver.Mosquitto(t)
	chain := subscribe(t, setup(broker, keys{"qOS": "1", "clientID": "c", "maxReconnectInterval": 60, "cleanSession": true}, "dev/+/t"))
	testserver.NewPublisher(t, broker).Publish("dev/7/t", 1, "\x00\xff", "")
	assert.Equal(t, []sourcetest.Message{
		{Type: "dev/7/t", Data: "\x00\xff", DataType: types.JSON, Metadata: map[string]string{"topic": "dev/7/t"}},
		{Type: "dev/7/t", Data: "", DataType: types.JSON, Metadata: map[string]string{"topic": "dev/7/t"}},
	}, chain.Await(2))
	assert.Empty(t, chain.Log())
}

func TestEveryTransportKeepsOrderAndBytes(t *testing.T) {
	t.Parallel()
	secure := testserver.SecureMosquitto(t)
	socket, web := t.TempDir()+"/s", testserver.FreeAddress(t)
	plain := testserver.MosquittoWith(t, "listener "+strings.TrimPrefix(web, "127.0.0.1:")+" 127.0.0.1", "protocol websockets", "socket_domain ipv4", "listener 0 "+socket)
	credentials := keys{
		"username": "weir", "password": testserver.Password,
		"caFile": secure.Certificate.File, "certFile": secure.Certificate.File, "certKeyFile": secure.Certificate.KeyFile,
	}
	want := slices.Concat(numbered(0, 600), []string{strings.Repeat("x", 3*bufferBytes)}, numbered(600, 1200))
	for name, c := range map[string]struct {
		broker *testserver.Server
		setup  sourcetest.Setup
		qos    byte
	}{
		"qos0": {plain, setup(plain.Address, keys{"qos": 0}, "qos0"), 0},
		"qos1": {plain, setup("tcp://"+plain.Address, keys{"qos": 1}, "qos1"), 1},
		"tls":  {secure, setup(secure.URL, credentials, "tls"), 0},
		"ws":   {plain, setup("ws://"+web+"/mqtt", keys{"qos": 1}, "ws"), 1},
		"unix": {plain, setup("unix://"+socket, nil, "unix"), 0},
		"tls5": {secure, setup(secure.URL, with5(credentials), "tls5"), 1},
		"ws5":  {plain, setup("ws://"+web+"/mqtt", with5(nil), "ws5"), 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			chain := subscribe(t, c.setup)
			testserver.NewPublisher(t, c.broker.Address).Publish(name, c.qos, want...)
			assert.True(t, slices.Equal(want, sourcetest.Data(chain.Await(len(want)))))
			chain.Close()
			assert.Empty(t, chain.Log())
		})
	}

	for want, change := range map[string]keys{"not Authorized": {"password": "wrong-secret"}, "unknown authority": {"caFile": ""}} {
		config := maps.Clone(credentials)
		maps.Copy(config, change)
		chain := sourcetest.Start(t, setup(secure.URL, config, "t"))
		require.ErrorContains(t, chain.AwaitSource(sourcetest.Away).Fault, want)
		assert.NotContains(t, chain.Log(), "secret")
	}
}

func TestOversizedPublishFailsAloneAndIsAcknowledged(t *testing.T) {
	t.Parallel()
	broker := testserver.MosquittoWith(t, "max_inflight_messages 1").Address
	chain := subscribe(t, setup(broker, keys{"qos": 1}, "t"))
	testserver.NewPublisher(t, broker).Publish("t", 1, "1", strings.Repeat("x", source.MaxMessageBytes+1), "2")
	assert.Equal(t, []string{"1", "2"}, sourcetest.Data(chain.Await(2)))
	require.Len(t, chain.Failures(), 1)
	assert.Equal(t, "too_large", chain.Failures()[0].Metadata["reason"])
	assert.Equal(t, "t", chain.Failures()[0].Metadata["topic"])
}

func TestSharedSubscription(t *testing.T) {
	t.Parallel()
	broker := testserver.Mosquitto(t)
	shared := setup(broker, keys{"qos": 1}, "$share/g/dev/#")
	a, b := subscribe(t, shared), subscribe(t, shared)
	testserver.NewPublisher(t, broker).Publish("dev/1", 1, numbered(0, 10)...)
	assert.ElementsMatch(t, numbered(0, 10), sourcetest.Data(append(a.Await(5), b.Await(5)...)))
}

func TestEachRouterGetsAPublishOnce(t *testing.T) {
	t.Parallel()
	broker := testserver.Mosquitto(t)
	chain := subscribe(t, setup(broker, nil, "dev/#", "dev/+/cmd"))
	publisher := testserver.NewPublisher(t, broker)
	publisher.Publish("dev/1/cmd", 0, "both")
	publisher.Publish("dev/1", 0, "one")
	assert.Equal(t, []string{"both", "both", "one"}, sourcetest.Data(chain.Await(3)))

	for want, paths := range map[string][]string{
		"#":                {"#", "+/a", "a/#"},
		"a/#":              {"a", "a/#", "a/+", "a/+/#"},
		"+/x a/+":          {"+/x", "a/+", "a/x"},
		"# $SYS/#":         {"#", "$SYS/#"},
		"$share/g/a/# a/b": {"$share/g/a/#", "$share/g/a/b", "a/b"},
	} {
		assert.Equal(t, want, strings.Join(subscriptions(paths), " "))
	}
}

func TestNothingIsLostWhileEitherSideIsDown(t *testing.T) {
	t.Parallel()
	broker := testserver.MosquittoWith(t)
	broker.Stop()
	lasting := setup(broker.Address, keys{"qos": 1, "clientId": "gateway"}, "t")
	chain := sourcetest.Start(t, lasting)
	require.ErrorContains(t, chain.AwaitSource(sourcetest.Away).Fault, "the broker at "+broker.Address)
	broker.Start()
	chain.AwaitSource(sourcetest.Connected)

	// The chain refuses these, so the broker still has them when it stops.
	chain.Refuse("storage")
	testserver.NewPublisher(t, broker.Address).Publish("t", 1, numbered(0, 1500)...)
	chain.AwaitSource(func(s metrics.Source) bool { return s.Retries > 0 })
	chain.Close()
	broker.Restart()
	testserver.NewPublisher(t, broker.Address).Publish("t", 1, numbered(1500, 2000)...)

	// A clean stop in the middle repeats nothing.
	second := sourcetest.Start(t, lasting)
	second.Await(100)
	second.Close()
	third := subscribe(t, lasting)
	testserver.NewPublisher(t, broker.Address).Publish("t", 1, numbered(2000, 2001)...)
	assert.Equal(t, numbered(0, 2001), sourcetest.Data(append(second.Taken(), third.Await(2001-len(second.Taken()))...)))

	// Nor does a restart of the broker under way.
	before := len(third.Taken())
	testserver.NewPublisher(t, broker.Address).Publish("t", 1, numbered(0, 2000)...)
	broker.Restart()
	testserver.NewPublisher(t, broker.Address).Publish("t", 1, "last")
	testchain.Await(t, func() bool { return slices.Contains(sourcetest.Data(third.Taken()), "last") })
	assert.Equal(t, append(numbered(0, 2000), "last"), sourcetest.Data(third.Taken()[before:]))
}

func TestReloadOfTheChainThatOwnsIt(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]func(round int) keys{
		"unchanged, even with QoS 0 and no client id": func(int) keys { return keys{"qos": 0} },
		"changed": func(round int) keys { return keys{"qos": 1, "clientId": "gateway", "maxReconnectInterval": round + 1} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broker := testserver.Mosquitto(t)
			chain, publisher := subscribe(t, setup(broker, config(0), "t")), testserver.NewPublisher(t, broker)
			for round := range 3 {
				reloaded := make(chan error)
				dsl := setup(broker, config(round+1), "t").DSL(t)
				go func() { reloaded <- chain.ReloadSelf(dsl) }()
				for _, row := range numbered(500*round, 500*(round+1)) {
					publisher.Publish("t", 1, row)
				}
				require.NoError(t, <-reloaded)
			}
			publisher.Publish("t", 1, numbered(1500, 1501)...)
			assert.Equal(t, numbered(0, 1501), sourcetest.Data(chain.Await(1501)))
			assert.Empty(t, chain.Log())
		})
	}
}

func TestAFilterThatAReloadRemovesIsUnsubscribed(t *testing.T) {
	t.Parallel()
	broker := testserver.Mosquitto(t)
	config := keys{"qos": 1, "clientId": "gateway"}
	chain, publisher := subscribe(t, setup(broker, config, "old")), testserver.NewPublisher(t, broker)
	chain.Replace(setup(broker, config, "new"))
	testchain.Await(t, func() bool { publisher.Publish("new", 1, "probe"); return len(chain.Taken()) > 0 })
	publisher.Publish("old", 1, "stale")
	publisher.Publish("new", 1, "last")
	testchain.Await(t, func() bool { return slices.Contains(sourcetest.Data(chain.Taken()), "last") })
	assert.Zero(t, chain.Source().Unrouted)
}

// startEcho runs a chain that publishes each message again on the topic answers, with QoS 1.
func startEcho(t *testing.T, s sourcetest.Setup) *sourcetest.Chain {
	t.Helper()
	s.Nodes = []testchain.Node{{Type: "metadataTransform", Keys: keys{"mapping": keys{"responseTopic": `"answers"`, "responseQos": `"1"`}}}}
	dsl := strings.Replace(string(s.DSL(t)), `"to":{`, `"to":{"processors":["responseToBody"],`, 1)
	chain, err := sourcetest.LoadDSL(t, []byte(strings.ReplaceAll(dsl, `,"processors":null`, "")), nil)
	require.NoError(t, err)
	return chain
}

func TestReplies(t *testing.T) {
	t.Parallel()
	broker := testserver.Mosquitto(t)
	listener := subscribe(t, setup(broker, keys{"qos": 1}, "answers"))
	chain := startEcho(t, setup(broker, nil, "questions"))
	chain.AwaitSource(sourcetest.Connected)
	testserver.NewPublisher(t, broker).Publish("questions", 0, numbered(0, 2)...)
	assert.Equal(t, numbered(0, 2), sourcetest.Data(listener.Await(2)))
	assert.Zero(t, chain.AwaitSource(taken(2)).Reconnects)
}

func TestAServerThatBreaksTheProtocol(t *testing.T) {
	t.Parallel()
	const accepted, granted = "\x20\x02\x00\x00", "\x90\x03\x00\x01\x00"
	for answer, want := range map[string]string{
		"HTTP/1.1 400 Bad Request\r\n\r\n":          errProtocol.Error(),
		accepted + "\x90\x03\x00\x01\x80":           `it refuses the subscription to "t"`,
		accepted + "\x90\x02\x00\x01":               errProtocol.Error(),
		accepted + "\x90\xff\xff\xff\x7f":           errProtocol.Error(),
		accepted + granted + "\x30\xff\xff\xff\xff": errProtocol.Error(),
		accepted + granted + "\x30\x03\x00\x09t":    errProtocol.Error(),
		accepted + granted + "\x32\x03\x00\x01t":    errProtocol.Error(),
		accepted + granted + "\x30\x01\x00":         errProtocol.Error(),
	} {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		require.NoError(t, err)
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				_, _ = conn.Write([]byte(answer))
				defer conn.Close()
			}
		}()
		chain := sourcetest.Start(t, setup(listener.Addr().String(), nil, "t"))
		chain.AwaitLog(want)
		require.NoError(t, listener.Close())
		assert.Empty(t, chain.Taken())
	}
}

func TestAStopDoesNotWaitForASilentServer(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"tcp://", "ssl://", "ws://"} {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		require.NoError(t, err)
		chain := sourcetest.Start(t, setup(scheme+listener.Addr().String(), nil, "t"))
		conn, err := listener.Accept()
		require.NoError(t, err)
		chain.Close()
		assert.Empty(t, chain.Log(), scheme)
		require.NoError(t, errors.Join(conn.Close(), listener.Close()))
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	for want, s := range map[string]sourcetest.Setup{
		"must be 0, 1 or 2":          setup("127.0.0.1", keys{"qos": 3}, "t"),
		"must be 3.1.1 or 5":         setup("127.0.0.1", keys{"protocolVersion": 6}, "t"),
		"server cannot be a ref://":  setup("ref://shared", nil, "t"),
		`the scheme "http"`:          setup("http://127.0.0.1", nil, "t"),
		"server must be an address":  setup("tcp://u:secret@[", nil, "t"),
		"start server with ssl://":   setup("127.0.0.1", keys{"caFile": "ca.pem"}, "t"),
		"caFile: ":                   setup("ssl://127.0.0.1", keys{"caFile": "missing.pem"}, "t"),
		"# must come last":           setup("127.0.0.1", nil, "a/#/b"),
		"write $share/GROUP/FILTER":  setup("127.0.0.1", nil, "$share/g"),
		"a router needs a from.path": setup("127.0.0.1", nil),
	} {
		_, err := sourcetest.Load(t, s)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
	}
}
