package streammqtt

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	packets5 "github.com/eclipse/paho.golang/packets"

	"github.com/weirsql/weir/sources/internal/source"
)

var errOnly311 = errors.New(`it does not speak MQTT 5: set protocolVersion to "3.1.1"`)

// dialect5 is MQTT 5.0.
type dialect5 struct{}

func encode5(packet io.WriterTo) []byte {
	var encoded bytes.Buffer
	_, _ = packet.WriteTo(&encoded) // a buffer takes anything
	return encoded.Bytes()
}

// encodeConnect offers no topic aliases. Nor does it give a Maximum Packet Size, since the
// broker would drop a larger publish unseen, where the endpoint sends it down Failure.
func (dialect5) encodeConnect(g greeting) []byte {
	receiveMaximum := uint16(source.MaxBatch)
	properties := &packets5.Properties{ReceiveMaximum: &receiveMaximum}
	if !g.clean { // with no expiry, the session would end with the connection
		expiry := uint32(forever / time.Second)
		properties.SessionExpiryInterval = &expiry
	}
	return encode5(&packets5.Connect{
		ProtocolName: "MQTT", ProtocolVersion: 5, KeepAlive: uint16(keepAlive / time.Second), Properties: properties,
		ClientID: g.clientID, CleanStart: g.clean,
		UsernameFlag: g.username != "", Username: g.username,
		PasswordFlag: g.password != "", Password: []byte(g.password),
	})
}

// encodeSubscribe leaves the options at zero, with which retained messages come as they do in 3.1.1.
func (dialect5) encodeSubscribe(id uint16, filters []string, qos byte) []byte {
	request := &packets5.Subscribe{PacketID: id}
	for _, filter := range filters {
		request.Subscriptions = append(request.Subscriptions, packets5.SubOptions{Topic: filter, QoS: qos})
	}
	return encode5(request)
}

func (dialect5) encodeUnsubscribe(id uint16, filters []string) []byte {
	return encode5(&packets5.Unsubscribe{PacketID: id, Topics: filters})
}

func (dialect5) encodeReply(r reply, qos byte, id uint16) []byte {
	return encode5(&packets5.Publish{PacketID: id, QoS: qos, Topic: r.topic, Payload: r.body})
}

func (dialect5) decodeConnack(packet []byte) (terms, error) {
	const size311, unacceptableVersion311 = 4, 1
	if len(packet) == size311 { // it has no properties, so it is that of an older broker
		switch code := reason(packet[size311-1]); {
		case code == unacceptableVersion311, code == packets5.ConnackUnsupportedProtocolVersion, code == packets5.ConnackSuccess:
			return terms{}, errOnly311
		case code.isFailure():
			return terms{}, fmt.Errorf("it refuses the connection: %s", code)
		default:
			return terms{}, refusal311(byte(code))
		}
	}
	decoded, err := packets5.ReadPacket(bytes.NewReader(packet))
	if err != nil {
		return terms{}, errProtocol
	}
	connack, ok := decoded.Content.(*packets5.Connack)
	switch {
	case !ok:
		return terms{}, errProtocol
	case connack.ReasonCode == packets5.ConnackUnsupportedProtocolVersion:
		return terms{}, errOnly311
	case connack.ReasonCode != packets5.ConnackSuccess:
		refusal := answerOf(0, connack.Properties)
		return terms{}, fmt.Errorf("it refuses the connection: %s", refusal.explain(reason(connack.ReasonCode)))
	}
	return termsOf(connack), nil
}

// termsOf passes over a zero where that means no limit, or is not allowed.
func termsOf(connack *packets5.Connack) terms {
	t, p := defaultTerms(), connack.Properties
	t.sessionPresent = connack.SessionPresent
	if p.SessionExpiryInterval != nil {
		t.sessionExpiry = time.Duration(*p.SessionExpiryInterval) * time.Second
	}
	if p.ServerKeepAlive != nil && *p.ServerKeepAlive > 0 {
		t.keepAlive = min(t.keepAlive, time.Duration(*p.ServerKeepAlive)*time.Second)
	}
	if p.MaximumQOS != nil {
		t.maxQoS = min(t.maxQoS, *p.MaximumQOS)
	}
	if p.ReceiveMaximum != nil && *p.ReceiveMaximum > 0 {
		t.receiveMaximum = int(*p.ReceiveMaximum)
	}
	if p.MaximumPacketSize != nil && *p.MaximumPacketSize > 0 {
		t.maxPacketBytes = int(min(*p.MaximumPacketSize, math.MaxInt32))
	}
	t.hasWildcards = p.WildcardSubAvailable == nil || *p.WildcardSubAvailable != 0
	t.hasShares = p.SharedSubAvailable == nil || *p.SharedSubAvailable != 0
	return t
}

func (dialect5) decodeAnswer(packet []byte) (answer, error) {
	if bytes.Equal(packet, []byte{packets5.DISCONNECT << 4, 0}) { // Paho cannot read this shortest form
		return answer{reasons: reasonsOf(packets5.DisconnectNormalDisconnection)}, nil
	}
	decoded, err := packets5.ReadPacket(bytes.NewReader(packet))
	if err != nil {
		return answer{}, errProtocol
	}
	switch p := decoded.Content.(type) {
	case *packets5.Suback:
		return answerOf(p.PacketID, p.Properties, p.Reasons...), nil
	case *packets5.Unsuback:
		return answerOf(p.PacketID, p.Properties, p.Reasons...), nil
	case *packets5.Puback:
		return answerOf(p.PacketID, p.Properties, p.ReasonCode), nil
	case *packets5.Disconnect:
		return answerOf(0, p.Properties, p.ReasonCode), nil
	}
	return answer{}, errProtocol
}

func answerOf(id uint16, p *packets5.Properties, codes ...byte) answer {
	return answer{id: id, reasons: reasonsOf(codes...), remark: p.ReasonString, otherServer: p.ServerReference}
}
