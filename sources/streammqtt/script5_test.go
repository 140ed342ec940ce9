package streammqtt

import (
	"io"
	"maps"
	"net"
	"slices"
	"testing"
	"time"

	packets5 "github.com/eclipse/paho.golang/packets"
	"github.com/stretchr/testify/require"
)

// with5 returns a configuration with MQTT 5.
func with5(config keys) keys {
	with := keys{"protocolVersion": "5"}
	maps.Copy(with, config)
	return with
}

func pointerTo[T any](value T) *T { return &value }

// peer5 is one end of a connection in MQTT 5.
type peer5 struct {
	net.Conn
	t     *testing.T
	hello *packets5.Connect
}

// awaitConnect5 accepts a connection, and reads its CONNECT.
func (b *scriptedBroker) awaitConnect5() *peer5 {
	b.t.Helper()
	p := &peer5{Conn: b.awaitClient().Conn, t: b.t}
	p.hello = expect5[*packets5.Connect](p)
	return p
}

// accept5 also answers with these terms, and grants one SUBSCRIBE.
func (b *scriptedBroker) accept5(present bool, terms packets5.Properties) *peer5 {
	b.t.Helper()
	p := b.awaitConnect5()
	p.send(&packets5.Connack{SessionPresent: present, Properties: &terms})
	request := expect5[*packets5.Subscribe](p)
	granted := &packets5.Suback{PacketID: request.PacketID}
	for _, each := range request.Subscriptions {
		granted.Reasons = append(granted.Reasons, each.QoS)
	}
	p.send(granted)
	return p
}

func encodeAll5(all ...io.WriterTo) (encoded []byte) {
	for _, packet := range all {
		encoded = append(encoded, encode5(packet)...)
	}
	return encoded
}

func (p *peer5) send(all ...io.WriterTo) {
	p.t.Helper()
	_, err := p.Write(encodeAll5(all...))
	require.NoError(p.t, err)
}

func (p *peer5) drop() { _ = p.Close() }

// expect5 returns the other end's next packet. It passes over pings, unanswered, unless it is asked for one.
func expect5[P packets5.Packet](p *peer5) P {
	p.t.Helper()
	for {
		packet, err := packets5.ReadPacket(p)
		require.NoError(p.t, err)
		if wanted, ok := packet.Content.(P); ok {
			return wanted
		}
		require.IsType(p.t, new(packets5.Pingreq), packet.Content)
	}
}

// publish5 returns one of QoS 1, or of QoS 0 if it has no id. Its user properties are given as names and values in turn.
func publish5(id uint16, topic, payload string, user ...string) *packets5.Publish {
	p := &packets5.Publish{PacketID: id, QoS: byte(min(id, 1)), Topic: topic, Payload: []byte(payload), Properties: new(packets5.Properties)}
	for pair := range slices.Chunk(user, 2) {
		p.Properties.User = append(p.Properties.User, packets5.User{Key: pair[0], Value: pair[1]})
	}
	return p
}

// everyProperty has each that a broker can put in a publish. Its user property is site, with the value north.
func everyProperty() *packets5.Properties {
	return &packets5.Properties{
		PayloadFormat: pointerTo[byte](1), MessageExpiry: pointerTo[uint32](600), ContentType: "application/json",
		ResponseTopic: "answers", CorrelationData: []byte{0x26, 0}, SubscriptionIdentifier: pointerTo(20_000), TopicAlias: pointerTo[uint16](1),
		User: []packets5.User{{Key: "site", Value: "north"}},
	}
}

// newDevice connects to a real broker, to publish.
func newDevice(t *testing.T, broker string) *peer5 {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", broker)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(2*time.Minute)))
	p := &peer5{Conn: conn, t: t}
	p.send(&packets5.Connect{ProtocolName: "MQTT", ProtocolVersion: 5, CleanStart: true})
	require.Zero(t, expect5[*packets5.Connack](p).ReasonCode)
	return p
}

// deliver publishes with QoS 2, and returns once the broker has passed the messages on.
func (p *peer5) deliver(all ...*packets5.Publish) {
	p.t.Helper()
	const window = 20 // Mosquitto's
	for some := range slices.Chunk(all, window) {
		var publishes, releases []io.WriterTo
		for i, each := range some {
			numbered := *each
			numbered.QoS, numbered.PacketID = 2, uint16(i+1)
			publishes = append(publishes, &numbered)
			releases = append(releases, &packets5.Pubrel{PacketID: numbered.PacketID})
		}
		p.send(publishes...)
		for range some {
			require.Less(p.t, expect5[*packets5.Pubrec](p).ReasonCode, byte(packets5.PubrecUnspecifiedError))
		}
		p.send(releases...)
		for range some {
			expect5[*packets5.Pubcomp](p)
		}
	}
}
