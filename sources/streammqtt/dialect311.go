package streammqtt

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

// dialect311 is MQTT 3.1.1.
type dialect311 struct{}

func encode311(packet packets.ControlPacket) []byte {
	var encoded bytes.Buffer
	_ = packet.Write(&encoded) // a buffer takes anything
	return encoded.Bytes()
}

func (dialect311) encodeConnect(g greeting) []byte {
	return encode311(&packets.ConnectPacket{
		FixedHeader:  packets.FixedHeader{MessageType: packets.Connect},
		ProtocolName: "MQTT", ProtocolVersion: 4, Keepalive: uint16(keepAlive / time.Second),
		ClientIdentifier: g.clientID, CleanSession: g.clean,
		UsernameFlag: g.username != "", Username: g.username,
		PasswordFlag: g.username != "" && g.password != "", Password: []byte(g.password),
	})
}

func (dialect311) encodeSubscribe(id uint16, filters []string, qos byte) []byte {
	request := packets.NewControlPacket(packets.Subscribe).(*packets.SubscribePacket)
	request.MessageID = id
	request.Topics = filters
	request.Qoss = slices.Repeat([]byte{qos}, len(filters))
	return encode311(request)
}

func (dialect311) encodeUnsubscribe(id uint16, filters []string) []byte {
	request := packets.NewControlPacket(packets.Unsubscribe).(*packets.UnsubscribePacket)
	request.MessageID = id
	request.Topics = filters
	return encode311(request)
}

func (dialect311) encodeReply(r reply, qos byte, id uint16) []byte {
	fixed := packets.FixedHeader{MessageType: packets.Publish, Qos: qos}
	return encode311(&packets.PublishPacket{FixedHeader: fixed, MessageID: id, TopicName: r.topic, Payload: r.body})
}

func (dialect311) decodeConnack(packet []byte) (terms, error) {
	decoded, err := packets.ReadPacket(bytes.NewReader(packet))
	connack, ok := decoded.(*packets.ConnackPacket)
	if err != nil || !ok {
		return terms{}, errProtocol
	}
	if connack.ReturnCode != packets.Accepted {
		return terms{}, refusal311(connack.ReturnCode)
	}
	t := defaultTerms()
	t.sessionPresent = connack.SessionPresent
	return t, nil
}

func refusal311(code byte) error {
	return fmt.Errorf("it refuses the connection with code %d: %w", code, cmp.Or(packets.ConnErrors[code], errProtocol))
}

func (dialect311) decodeAnswer(packet []byte) (answer, error) {
	decoded, err := packets.ReadPacket(bytes.NewReader(packet))
	if err != nil {
		return answer{}, errProtocol
	}
	switch p := decoded.(type) {
	case *packets.SubackPacket:
		return answer{id: p.MessageID, reasons: reasonsOf(p.ReturnCodes...)}, nil
	case *packets.UnsubackPacket:
		return answer{id: p.MessageID}, nil
	case *packets.PubackPacket:
		return answer{id: p.MessageID}, nil
	}
	return answer{}, errProtocol
}
