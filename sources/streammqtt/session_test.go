package streammqtt

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func TestWhichSessionItAsksFor(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		config        keys
		hasPlace      bool
		clean, sameID bool
		qos           byte
	}{
		"by default":               {hasPlace: true, sameID: true, qos: 1},
		"with no place for data":   {clean: true, qos: 1},
		"with the durability none": {config: keys{"durability": "none"}, hasPlace: true, clean: true, qos: 1},
		"with cleanSession":        {config: keys{"cleanSession": true}, hasPlace: true, clean: true, sameID: true, qos: 1},
		"with a clientId":          {config: keys{"clientId": "gateway"}, sameID: true, qos: 1},
		"with qos 0":               {config: keys{"qos": 0}, hasPlace: true, sameID: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var data string
			if c.hasPlace {
				data = t.TempDir()
			}
			var ids []string
			for range 2 {
				broker := newScriptedBroker(t)
				chain := sourcetest.Start(t, keptIn(t, data, setup(broker.address, c.config, "t")))
				p := broker.greet(noSession)
				assert.Equal(t, c.clean, p.hello.CleanSession)
				assert.Regexp(t, "^[0-9A-Za-z]{1,23}$", p.hello.ClientIdentifier)
				assert.Equal(t, []byte{c.qos}, expect[*packets.SubscribePacket](p).Qoss)
				ids = append(ids, p.hello.ClientIdentifier)
				chain.Close()
			}
			assert.Equal(t, c.sameID, ids[0] == ids[1])
		})
	}
}

func TestByDefaultTheBrokerKeepsWhatIsPublishedDuringAStop(t *testing.T) {
	t.Parallel()
	broker := testserver.Mosquitto(t)
	s := keptIn(t, t.TempDir(), setup(broker, nil, "$share/g/s/#"))
	assert.Empty(t, runOnce(t, broker, s))
	testserver.NewPublisher(t, broker).Publish("s/a", 1, "same", "same")
	assert.Equal(t, []string{"same", "same"}, runOnce(t, broker, s))
}

func TestADamagedSessionFileIsSetAside(t *testing.T) {
	t.Parallel()
	broker, data := testserver.Mosquitto(t), t.TempDir()
	require.NoError(t, os.MkdirAll(folderIn(data), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(folderIn(data), sessionFile), []byte("{}"), 0o600))
	s := keptIn(t, data, setup(broker, nil, "s/#"))
	chain := subscribe(t, s)
	assert.Contains(t, chain.Log(), "set aside")
	chain.Close()
	testserver.NewPublisher(t, broker).Publish("s/a", 1, "kept")
	assert.Equal(t, []string{"kept"}, runOnce(t, broker, s))
}

func TestAFilterThatIsRemovedDuringAStopIsUnsubscribed(t *testing.T) {
	t.Parallel()
	broker, data := testserver.Mosquitto(t), t.TempDir()
	runOnce(t, broker, keptIn(t, data, setup(broker, nil, "old", "s/#")))
	s := keptIn(t, data, setup(broker, nil, "s/#"))
	runOnce(t, broker, s)
	testserver.NewPublisher(t, broker).Publish("old", 1, "stale")
	chain := subscribe(t, s)
	assert.Empty(t, dataSoFar(t, broker, chain))
	assert.Zero(t, chain.Source().Unrouted)
}

func TestARequestHasAtMostEightFilters(t *testing.T) {
	t.Parallel()
	var filters []string
	for n := range 19 {
		filters = append(filters, fmt.Sprintf("t/%02d", n))
	}
	broker, data := newScriptedBroker(t), t.TempDir()
	chain := sourcetest.Start(t, keptIn(t, data, setup(broker.address, nil, filters...)))
	p := broker.greet(noSession)
	for _, want := range [][]string{filters[:8], filters[8:16], filters[16:]} {
		assert.False(t, chain.Source().Connected)
		request := expect[*packets.SubscribePacket](p)
		assert.Equal(t, want, request.Topics)
		p.grant(request)
	}
	chain.AwaitSource(sourcetest.Connected)
	chain.Close()

	// Filters are removed until the broker has answered for them all.
	sourcetest.Start(t, keptIn(t, data, setup(broker.address, nil, filters[:9]...)))
	for answers := range 2 {
		p = broker.accept(sessionPresent)
		p.grant(expect[*packets.SubscribePacket](p))
		for _, want := range [][]string{filters[9:17], filters[17:]} {
			request := expect[*packets.UnsubscribePacket](p)
			assert.Equal(t, want, request.Topics)
			if answers > 0 || len(want) == 8 {
				p.send(&packets.UnsubackPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Unsuback}, MessageID: request.MessageID})
			}
		}
		p.exchange(publish(1, filters[0], ""))
		p.drop()
	}
	p = broker.accept(sessionPresent)
	defer p.drop()
	p.grant(expect[*packets.SubscribePacket](p))
	p.exchange(publish(2, filters[0], ""))
}
