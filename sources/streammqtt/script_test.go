package streammqtt

import (
	"bytes"
	"net"
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/stretchr/testify/require"
)

// scriptedBroker is one whose every packet the test chooses.
type scriptedBroker struct {
	t        *testing.T
	listener *net.TCPListener
	address  string
}

func newScriptedBroker(t *testing.T) *scriptedBroker {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	require.NoError(t, listener.SetDeadline(time.Now().Add(time.Minute)))
	return &scriptedBroker{t: t, listener: listener, address: listener.Addr().String()}
}

// peer is the broker's end of a connection.
type peer struct {
	net.Conn
	t     *testing.T
	hello *packets.ConnectPacket
}

const (
	noSession      = false
	sessionPresent = true
)

func (b *scriptedBroker) awaitClient() *peer {
	b.t.Helper()
	conn, err := b.listener.Accept()
	require.NoError(b.t, err)
	b.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(b.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return &peer{Conn: conn, t: b.t}
}

// greet accepts a connection, and answers its CONNECT.
func (b *scriptedBroker) greet(present bool) *peer {
	b.t.Helper()
	p := b.awaitClient()
	p.hello = expect[*packets.ConnectPacket](p)
	p.send(&packets.ConnackPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Connack}, SessionPresent: present})
	return p
}

// accept also grants one SUBSCRIBE.
func (b *scriptedBroker) accept(present bool) *peer {
	b.t.Helper()
	p := b.greet(present)
	p.grant(expect[*packets.SubscribePacket](p))
	return p
}

func (p *peer) grant(request *packets.SubscribePacket) {
	p.t.Helper()
	p.send(&packets.SubackPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Suback}, MessageID: request.MessageID, ReturnCodes: request.Qoss})
}

func (p *peer) send(all ...packets.ControlPacket) {
	p.t.Helper()
	_, err := p.Write(encode(p.t, all...))
	require.NoError(p.t, err)
}

func encode(tb testing.TB, all ...packets.ControlPacket) []byte {
	tb.Helper()
	var encoded bytes.Buffer
	for _, packet := range all {
		require.NoError(tb, packet.Write(&encoded))
	}
	return encoded.Bytes()
}

// expect returns the client's next packet. It passes over pings, unanswered, unless it is asked for one.
func expect[P packets.ControlPacket](p *peer) P {
	p.t.Helper()
	for {
		packet, err := packets.ReadPacket(p)
		require.NoError(p.t, err)
		if wanted, ok := packet.(P); ok {
			return wanted
		}
		require.IsType(p.t, new(packets.PingreqPacket), packet)
	}
}

func (p *peer) expectAcks(ids ...uint16) {
	p.t.Helper()
	for _, id := range ids {
		require.Equal(p.t, id, expect[*packets.PubackPacket](p).MessageID)
	}
}

// exchange sends each publish, and waits for its acknowledgement.
func (p *peer) exchange(all ...*packets.PublishPacket) {
	p.t.Helper()
	for _, publish := range all {
		p.send(publish)
		p.expectAcks(publish.MessageID)
	}
}

func (p *peer) answerPing() {
	p.t.Helper()
	expect[*packets.PingreqPacket](p)
	p.send(packets.NewControlPacket(packets.Pingresp))
}

func (p *peer) drop() { _ = p.Close() }

// publish returns one of QoS 1, or of QoS 0 if it has no id.
func publish(id uint16, topic, payload string) *packets.PublishPacket {
	fixed := packets.FixedHeader{MessageType: packets.Publish, Qos: byte(min(id, 1))}
	return &packets.PublishPacket{FixedHeader: fixed, MessageID: id, TopicName: topic, Payload: []byte(payload)}
}

func dup(p *packets.PublishPacket) *packets.PublishPacket {
	again := *p
	again.Dup = true
	return &again
}

func qos2(p *packets.PublishPacket) *packets.PublishPacket {
	raised := *p
	raised.Qos = 2
	return &raised
}

func pubrel(id uint16) *packets.PubrelPacket {
	return &packets.PubrelPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Pubrel, Qos: 1}, MessageID: id}
}

func retained(p *packets.PublishPacket) *packets.PublishPacket {
	kept := *p
	kept.Retain = true
	return &kept
}
