package streammqtt

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

// retain publishes with the retain flag, and returns once the broker has the message.
func retain(t *testing.T, broker, topic string, qos uint16, payload string) {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", broker)
	require.NoError(t, err)
	defer conn.Close()
	hello := packets.NewControlPacket(packets.Connect).(*packets.ConnectPacket)
	hello.ProtocolName, hello.ProtocolVersion, hello.CleanSession = "MQTT", 4, true
	p := &peer{Conn: conn, t: t}
	p.send(hello, retained(publish(qos, topic, payload)), packets.NewControlPacket(packets.Pingreq))
	expect[*packets.ConnackPacket](p)
	if qos > 0 {
		p.expectAcks(qos)
	}
	expect[*packets.PingrespPacket](p)
}

// runOnce starts a chain, and stops it when it has had all that the broker holds for it. It returns that.
func runOnce(t *testing.T, broker string, s sourcetest.Setup) []string {
	t.Helper()
	chain := subscribe(t, s)
	defer chain.Close()
	return dataSoFar(t, broker, chain)
}

func dataSoFar(t *testing.T, broker string, chain *sourcetest.Chain) []string {
	t.Helper()
	// A chain is connected at its first publish, when the broker may not have read its SUBSCRIBE.
	// The broker has by the time that it sends a message which was published after that.
	// No two markers are alike, since one that was under way at a stop comes again in the next run.
	publisher := testserver.NewPublisher(t, broker)
	var data []string
	for range 2 {
		marker := fmt.Sprint("marker ", markers.Add(1))
		publisher.Publish("s/marker", 1, marker)
		data = dataBefore(t, chain, marker)
	}
	return slices.DeleteFunc(data, func(text string) bool { return strings.HasPrefix(text, "marker ") })
}

var markers atomic.Int64

func TestRetainedShowsInTheMetadata(t *testing.T) {
	t.Parallel()
	broker := testserver.Mosquitto(t)
	retain(t, broker, "s/a", 1, "{}")
	s := setup(broker, nil, "s/#")
	s.Nodes = []testchain.Node{{Type: "x/streamTransform", Keys: keys{"sql": "SELECT meta(retained) AS retained FROM stream"}}}
	chain := subscribe(t, s)
	retain(t, broker, "s/b", 1, "{}")
	assert.Equal(t, []string{`{"retained":"true"}`, `{"retained":null}`}, sourcetest.Data(chain.Await(2)))
}

func TestRetainedMessagesCountOnceThroughRestarts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		config keys
		qos    uint16
	}{
		"by default":           {nil, 1},
		"published with QoS 0": {nil, 0},
		"with qos 0":           {keys{"qos": 0}, 1},
		"with a clean session": {keys{"cleanSession": true}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broker := testserver.Mosquitto(t)
			s := keptIn(t, t.TempDir(), setup(broker, c.config, "s/#"))
			retain(t, broker, "s/door", c.qos, "shut")
			chain := subscribe(t, s)
			retain(t, broker, "s/lamp", c.qos, "off")
			retain(t, broker, "s/door", c.qos, "open")
			assert.Equal(t, []string{"shut", "off", "open"}, dataSoFar(t, broker, chain))
			chain.Close()
			assert.Empty(t, runOnce(t, broker, s))

			retain(t, broker, "s/door", c.qos, "shut")
			retain(t, broker, "s/fan", c.qos, "off")
			assert.ElementsMatch(t, []string{"shut", "off"}, runOnce(t, broker, s))
			assert.Empty(t, runOnce(t, broker, s))
		})
	}
}

func TestARetainedMessageIsKnownAfterOthersOnItsTopic(t *testing.T) {
	t.Parallel()
	broker := testserver.Mosquitto(t)
	s := keptIn(t, t.TempDir(), setup(broker, nil, "s/#"))
	assert.Empty(t, runOnce(t, broker, s))
	retain(t, broker, "s/a", 1, "retained")
	testserver.NewPublisher(t, broker).Publish("s/a", 1, "plain")
	assert.Equal(t, []string{"retained", "plain"}, runOnce(t, broker, s))
	testserver.NewPublisher(t, broker).Publish("s/a", 1, "plain")
	assert.Equal(t, []string{"plain"}, runOnce(t, broker, s))
}

func TestARetainedMessageThatChangedWithNoSessionCounts(t *testing.T) {
	t.Parallel()
	broker := testserver.MosquittoWith(t, "persistence false")
	s := keptIn(t, t.TempDir(), setup(broker.Address, nil, "s/#"))
	retain(t, broker.Address, "s/a", 1, "a1")
	retain(t, broker.Address, "s/b", 1, "b1")
	assert.Len(t, runOnce(t, broker.Address, s), 2)
	broker.Restart()
	retain(t, broker.Address, "s/a", 1, "a1")
	retain(t, broker.Address, "s/b", 1, "b2")
	assert.Equal(t, []string{"b2"}, runOnce(t, broker.Address, s))
}

func TestRetainedMessagesThroughEditsOfTheFilters(t *testing.T) {
	t.Parallel()
	broker, data := testserver.Mosquitto(t), t.TempDir()
	with := func(filter string) sourcetest.Setup { return keptIn(t, data, setup(broker, nil, "s/marker", filter)) }
	retain(t, broker, "s/a", 1, "a1")
	retain(t, broker, "s/b", 1, "b1")
	assert.Equal(t, []string{"a1"}, runOnce(t, broker, with("s/a")))
	assert.Equal(t, []string{"b1"}, runOnce(t, broker, with("s/+")))
	// The session queues this one, but no router wants it when it comes.
	retain(t, broker, "s/a", 1, "a2")
	assert.Empty(t, runOnce(t, broker, with("s/b")))
	assert.Equal(t, []string{"a2"}, runOnce(t, broker, with("s/#")))
}

func TestRetainedMessagesWithNoFolder(t *testing.T) {
	t.Parallel()
	broker := testserver.MosquittoWith(t)
	s := setup(broker.Address, nil, "s/#")
	retain(t, broker.Address, "s/a", 1, "a")
	assert.Equal(t, []string{"a"}, runOnce(t, broker.Address, s))

	chain := subscribe(t, s)
	chain.Await(1)
	broker.Restart()
	chain.AwaitSource(func(s metrics.Source) bool { return s.Connected && s.Reconnects > 0 })
	assert.Equal(t, []string{"a"}, dataSoFar(t, broker.Address, chain))
}

func TestOnlyANodeWithNoInputYetTakesRetainedMessagesAgain(t *testing.T) {
	t.Parallel()
	broker, data := testserver.Mosquitto(t), t.TempDir()
	publisher := testserver.NewPublisher(t, broker)
	s := keptIn(t, data, counting(setup(broker, nil, "s/#")))
	count := func(s sourcetest.Setup, messages int64) int {
		chain := subscribe(t, s)
		defer chain.Close()
		chain.AwaitSource(taken(messages))
		publisher.Publish("s/last", 1, lastRow)
		return countBeforeLast(t, chain)
	}
	retain(t, broker, "s/a", 1, `{"n":1}`)
	retain(t, broker, "s/b", 1, `{"n":2}`)
	assert.Equal(t, 2, count(s, 2))
	assert.Equal(t, 3, count(s, 2))

	// The node starts afresh. The broker sends the third message twice: as queued, and as retained.
	require.NoError(t, os.RemoveAll(filepath.Join(data, "test", "0")))
	retain(t, broker, "s/c", 1, `{"n":3}`)
	assert.Equal(t, 3, count(s, 4))

	// The old node goes on counting beside a new one.
	var definition types.RuleChain
	require.NoError(t, json.Unmarshal(s.DSL(t), &definition))
	fresh, router := *definition.Metadata.Nodes[0], *definition.Metadata.Endpoints[0].Routers[0]
	fresh.Id, router.Id, router.To.Path = "fresh", "fresh", "test:fresh"
	definition.Metadata.Nodes = append(definition.Metadata.Nodes, &fresh)
	definition.Metadata.Endpoints[0].Routers = append(definition.Metadata.Endpoints[0].Routers, &router)
	dsl, err := json.Marshal(definition)
	require.NoError(t, err)
	chain, err := sourcetest.LoadDSL(t, dsl, s.Properties)
	require.NoError(t, err)
	chain.AwaitSource(taken(3))
	nodes := weir.Metrics(chain.RuleEngine)
	assert.EqualValues(t, 3, nodes[slices.IndexFunc(nodes, func(n metrics.Node) bool { return n.ID == "fresh" })].In)
	publisher.Publish("s/last", 1, lastRow)
	assert.Equal(t, 4, countBeforeLast(t, chain))
}
