package streamtomqtt

import (
	"bufio"
	"encoding/binary"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

// read takes the broker's packets until the connection ends. Paho's ReadPacket would allocate for each, up to 256 MiB.
func (c *client3) read() error {
	from := bufio.NewReader(c.conn)
	for {
		if err := c.readPacket(from); err != nil {
			return err
		}
	}
}

func (c *client3) readPacket(from *bufio.Reader) error {
	const longestPacket, idBytes = 1<<28 - 1, 2
	first, err := from.ReadByte()
	if err != nil {
		return err
	}
	length, err := binary.ReadUvarint(from)
	kind := first >> 4
	switch {
	case err != nil:
		return err
	case kind == packets.Pingresp && length == 0:
		c.isPinged.Store(false)
		return nil
	case kind == packets.Publish && length <= longestPacket:
		return c.passOver(from, first>>1&3, int(length))
	case length != idBytes:
		return errProtocol
	}
	id, err := readUint16(from)
	switch {
	case err != nil:
		return err
	case kind == packets.Puback, kind == packets.Pubcomp:
		c.acknowledge(int(id), from.Buffered() == 0)
		return nil
	case kind == packets.Pubrec:
		return (&packets.PubrelPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Pubrel, Qos: 1}, MessageID: id}).Write(c)
	case kind == packets.Pubrel:
		return (&packets.PubcompPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Pubcomp}, MessageID: id}).Write(c)
	}
	return errProtocol
}

// passOver acknowledges a PUBLISH and drops it. A broker may subscribe its clients to topics unasked.
func (c *client3) passOver(from *bufio.Reader, qos byte, length int) error {
	if qos == 0 {
		_, err := from.Discard(length)
		return err
	}
	topicBytes, err := readUint16(from)
	if err != nil {
		return err
	}
	payloadBytes := length - 2 - int(topicBytes) - 2
	if payloadBytes < 0 || qos > 2 {
		return errProtocol
	}
	if _, err := from.Discard(int(topicBytes)); err != nil {
		return err
	}
	id, err := readUint16(from)
	if err != nil {
		return err
	}
	if _, err := from.Discard(payloadBytes); err != nil {
		return err
	}
	if qos == 1 {
		return (&packets.PubackPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Puback}, MessageID: id}).Write(c)
	}
	return (&packets.PubrecPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Pubrec}, MessageID: id}).Write(c)
}

func readUint16(from *bufio.Reader) (uint16, error) {
	pair, err := from.Peek(2)
	if err != nil {
		return 0, err
	}
	_, err = from.Discard(len(pair))
	return binary.BigEndian.Uint16(pair), err
}
