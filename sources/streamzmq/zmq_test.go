package streamzmq

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/source"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func subscribing(server string, paths ...string) sourcetest.Setup {
	return sourcetest.Setup{Type: Type, Keys: sourcetest.Keys{"server": server, "maxReconnectInterval": "100ms"}, Paths: paths}
}

// startPair returns a publisher that sends nothing before the chain has subscribed.
func startPair(t *testing.T, transport string, change func(*sourcetest.Setup), paths ...string) (*testserver.Peer, *sourcetest.Chain) {
	t.Helper()
	publisher := testserver.ZeroMQ(t, transport, testserver.ZmqXPub)
	publisher.Start()
	publisher.ExpectSubscriptions(len(paths))
	setup := subscribing(publisher.URL, paths...)
	if change != nil {
		change(&setup)
	}
	return publisher, sourcetest.Start(t, setup)
}

func described(messages []sourcetest.Message) (lines []string) {
	for _, m := range messages {
		lines = append(lines, m.Type+"|"+m.Metadata["topic"]+"|"+m.Data+"|"+m.Metadata["reason"])
	}
	return lines
}

func TestMessagesKeepTheirOrder(t *testing.T) {
	for _, transport := range []string{"tcp", "ipc"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			publisher, c := startPair(t, transport, nil, "plant/", "lab")
			var want []string
			for n := range 1200 {
				// Frames are short and long, and some are larger than the buffer.
				topic, row := []string{"plant/a", "plant/b", "lab"}[n%3], fmt.Sprintf(`{"n":%*d}`, n%400+n%400/399*100_000, n)
				want = append(want, topic+"|"+topic+"|"+row+"|")
				publisher.Send("office", row)
				publisher.Send(topic, row[:3], "", row[3:])
				if n == 600 {
					c.Replace(subscribing(publisher.URL, "plant/", "lab"))
				}
			}
			assert.Equal(t, want, described(c.Await(len(want))))
			assert.Zero(t, c.Source().Reconnects+c.Source().Unrouted)
		})
	}
}

func TestAMessageOfOneFrame(t *testing.T) {
	t.Parallel()
	publisher, c := startPair(t, "tcp", nil, "*")
	publisher.Send(`{"a": 1}`)
	publisher.Send("")
	publisher.Send("", "\x00\xff")
	assert.Equal(t, []string{`zmq||{"a": 1}|`, "zmq|||", "zmq||\x00\xff|"}, described(c.Await(3)))

	publisher, c = startPair(t, "tcp", func(s *sourcetest.Setup) { s.Keys["separator"] = " " }, "t", "temp ")
	publisher.Send("tilt")
	publisher.Send(`tilt {"a": 1}`)
	publisher.Send(`temp {"a": 2}`)
	assert.Equal(t, []string{`tilt|tilt|{"a": 1}|`, `temp|temp|{"a": 2}|`, `temp|temp|{"a": 2}|`}, described(c.Await(3)), "both routers get temp")
	assert.Equal(t, []string{"zmq||tilt|malformed"}, described(c.Failures()))
}

func TestABadMessageSpoilsNoOther(t *testing.T) {
	t.Parallel()
	publisher, c := startPair(t, "tcp", func(s *sourcetest.Setup) {
		s.Nodes = []testchain.Node{{Type: "x/streamTransform", Keys: sourcetest.Keys{"sql": "SELECT n, meta(topic) AS topic FROM stream"}}}
	}, "t")
	half := strings.Repeat("t", source.MaxMessageBytes/2)
	publisher.Send("t1", `{"n":1}`)
	publisher.Send("t2", "{")
	publisher.Send("t3", half, half, "more")
	publisher.Send(half + half + "t")
	publisher.Send("t\xff", `{"n":2}`)
	assert.Equal(t, []string{`{"n":1,"topic":"t1"}`, "{\"n\":2,\"topic\":\"t\ufffd\"}"}, sourcetest.Data(c.Await(2)))
	assert.Equal(t, []string{"t2|t2|{|malformed", "t3|t3||too_large", "zmq|||too_large"}, described(c.AwaitFailures(3)))
	assert.Zero(t, c.Source().Reconnects)
}

func TestThePublisherIsAwaited(t *testing.T) {
	t.Parallel()
	publisher := testserver.ZeroMQ(t, "tcp", testserver.ZmqPub)
	c := sourcetest.Start(t, subscribing(publisher.URL, "t"))
	for range 2 {
		before := c.AwaitSource(sourcetest.Away)
		require.Error(t, before.Fault)
		publisher.Start()
		after := c.AwaitSource(func(s metrics.Source) bool {
			publisher.Send("t", "{}") // a PUB socket does not tell when it has the subscription
			return s.Taken > before.Taken
		})
		require.NoError(t, after.Fault)
		publisher.Stop()
	}
}

func TestHeartbeatsAreAnswered(t *testing.T) {
	t.Parallel()
	publisher := testserver.ZeroMQ(t, "tcp", testserver.ZmqXPub, testserver.ZmqEagerHeartbeats, testserver.ZmqPatientHeartbeats)
	publisher.Start()
	publisher.ExpectSubscriptions(1)
	relay := testserver.NewRelay(t, publisher.Address)
	c := sourcetest.Start(t, subscribing(relay.Address, "*"))
	testchain.Await(t, func() bool { return relay.RoundTrips() > 20 }, "a PING after each PONG")
	want := slices.Repeat([]string{strings.Repeat("x", 200_000)}, 20)
	for _, data := range want {
		publisher.Send("t", data[:100_000], data[100_000:])
	}
	assert.Equal(t, want, sourcetest.Data(c.Await(len(want))))
	assert.Zero(t, c.Source().Reconnects)
}

func TestTheWrongPeerIsNamed(t *testing.T) {
	t.Parallel()
	for want, peer := range map[string]*testserver.Peer{
		"PUB or XPUB":        testserver.ZeroMQ(t, "tcp", testserver.ZmqPush),
		"security mechanism": testserver.ZeroMQ(t, "tcp", testserver.ZmqPub, testserver.ZmqPlainServer),
	} {
		peer.Start()
		sourcetest.Start(t, subscribing(peer.URL, "*")).AwaitSource(func(s metrics.Source) bool { return strings.Contains(fmt.Sprint(s.Fault), want) })
	}
}

func TestGarbledFramesEndTheConnection(t *testing.T) {
	t.Parallel()
	greeting := opening + "\x01NULL" + strings.Repeat("\x00", 48)
	command := func(body string) string { return string(appendFrame(nil, flagCommand, body)) }
	greeted := greeting + command("\x05READY\x08Identity\x00\x00\x00\x00\x0bsocket-type\x00\x00\x00\x03PUB")
	for sent, want := range map[string]string{
		"HTTP/1.1 400 Bad Request\r\n":                                    "not a socket of ZeroMQ",
		greeting + command("\x05ERROR\x03400"):                            `refuses the connection: "400"`,
		greeting + command("\x05READY\x01a\xff\xff\xff\xff"):              "not ZMTP",
		strings.Replace(greeting, "NULL\x00", "CURVE", 1):                 `mechanism "CURVE"`,
		greeting + command("\x05READY\x0bSocket-Type\x00\x00\x00\x03REP"): `a "REP" socket`,
		greeting + command("\x09READY"):                                   "not ZMTP",
		greeted + "\x80\x00":                                              "not ZMTP",
		greeted + command("\x04PING"):                                     "not ZMTP",
		greeted + "\x06" + strings.Repeat("\x7f", 8):                      "not ZMTP",
		greeted + "\x01\x01t\x02" + strings.Repeat("\xff", 8):             "announces a message",
	} {
		address, send := testserver.Scripted(t)
		c := sourcetest.Start(t, subscribing(address, "*"))
		send(sent)
		c.AwaitLog(want)
		assert.Empty(t, c.Taken())
	}
}

func TestBadPathsAreRefused(t *testing.T) {
	for path, want := range map[string]string{"": "needs a from.path", "plant/#": "no wildcard", "plant*": "no wildcard", strings.Repeat("p", 255): "limit of 254"} {
		_, err := sourcetest.Load(t, subscribing(testserver.FreeAddress(t), path))
		assert.ErrorContains(t, err, want)
	}
}
