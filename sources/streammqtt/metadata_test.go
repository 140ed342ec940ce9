package streammqtt

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	packets5 "github.com/eclipse/paho.golang/packets"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/source"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func TestSQLReadsUserProperties(t *testing.T) {
	t.Parallel()
	broker := testserver.Mosquitto(t)
	device := newDevice(t, broker)
	kept := publish5(0, "s/a", "{}", "site", "north")
	kept.Retain = true
	device.deliver(kept)
	s := setup(broker, keys{"protocolVersion": 5}, "s/#")
	s.Nodes = []testchain.Node{{Type: "x/streamTransform", Keys: keys{
		"sql": "SELECT meta(user_site) AS site, meta('user_trace-id') AS trace, meta(retained) AS kept FROM stream",
	}}}
	chain := subscribe(t, s)
	chain.Await(1)
	device.deliver(
		publish5(0, "s/b", "{}", "site", "north"), publish5(0, "s/b", "{}"),
		publish5(0, "s/b", "{}", "site", "北", "trace-id", ""), publish5(0, "s/b", "{}", "site", "a", "trace-id", "7", "site", "b", "site", "c"),
	)
	assert.Equal(t, []string{
		`{"site":"north","trace":null,"kept":"true"}`, `{"site":"north","trace":null,"kept":null}`, `{"site":null,"trace":null,"kept":null}`,
		`{"site":"北","trace":"","kept":null}`, `{"site":"a,b,c","trace":"7","kept":null}`,
	}, sourcetest.Data(chain.Await(5)))
	assert.Empty(t, chain.Log())
}

func TestAUserPropertySetsNoOtherMetadata(t *testing.T) {
	t.Parallel()
	broker := testserver.Mosquitto(t)
	chain := subscribe(t, setup(broker, with5(nil), "t"))
	want := map[string]string{"topic": "t"}
	var user []string
	for _, name := range []string{"topic", "resultId", "retained", "reason", "flushed", "responseTopic", "msg", ""} {
		user = append(user, name, "forged")
		want["user_"+name] = "forged"
	}
	newDevice(t, broker).deliver(publish5(0, "t", "{}", user...))
	assert.Equal(t, want, chain.Await(1)[0].Metadata)
}

func TestOtherPropertiesArePassedOver(t *testing.T) {
	t.Parallel()
	broker := newScriptedBroker(t)
	chain := sourcetest.Start(t, setup(broker.address, with5(nil), "t"))
	p := broker.accept5(noSession, packets5.Properties{})
	defer p.drop()
	p.send(&packets5.Publish{Topic: "t", Payload: []byte("{}"), Properties: everyProperty()})
	got := chain.Await(1)[0]
	assert.Equal(t, "{}", got.Data)
	assert.Equal(t, map[string]string{"topic": "t", "user_site": "north"}, got.Metadata)
}

func TestAPublishThatCannotBeHeldOrReadFailsAlone(t *testing.T) {
	t.Parallel()
	broker := newScriptedBroker(t)
	chain := sourcetest.Start(t, setup(broker.address, with5(nil), "t"))
	p := broker.accept5(noSession, packets5.Properties{})
	defer p.drop()
	long := []string{"long", strings.Repeat("x", 60_000)}
	const cutShort = "\x32\x0b\x00\x01t\x00\x04\x03\x26\x00\x09{}"
	p.send(
		publish5(1, "t", "fits", slices.Repeat(long, 4)...), publish5(2, "t", "{}", slices.Repeat(long, 5)...),
		publish5(3, "t", strings.Repeat("x", source.MaxMessageBytes+1), "site", "north"), strings.NewReader(cutShort), publish5(5, "t", "last"),
	)
	for id := range uint16(5) {
		assert.Equal(t, id+1, expect5[*packets5.Puback](p).PacketID)
	}
	assert.Equal(t, []string{"fits", "last"}, sourcetest.Data(chain.Taken()))
	failures := chain.AwaitFailures(3)
	assert.Equal(t, "too_large", failures[0].Metadata["reason"])
	assert.Equal(t, "too_large", failures[1].Metadata["reason"])
	assert.Equal(t, "north", failures[1].Metadata["user_site"])
	assert.Equal(t, "malformed", failures[2].Metadata["reason"])
	assert.Equal(t, "{}", failures[2].Data)
}

func TestPropertiesThatNeverRepeatDoNotFillTheMemory(t *testing.T) {
	t.Parallel()
	var cache metadataCache
	for n := range 20_000 {
		trace := strconv.Itoa(n)
		metadata, err := cache.find(publish5(0, "", "", "trace", trace).Properties.Pack(packets5.PUBLISH), false)
		require.NoError(t, err)
		require.Equal(t, trace, metadata["user_trace"])
	}
	assert.Less(t, len(cache.byPairs), mostCachedMetadataBytes/bytesForMap)
}
