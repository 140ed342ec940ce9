package streammqtt

import (
	"encoding/binary"
	"errors"
	"fmt"

	packets5 "github.com/eclipse/paho.golang/packets"

	"github.com/weirsql/weir/engine"
)

// maxPropertyBytes bounds the properties of one publish. As metadata they can take ten times as much.
const maxPropertyBytes = 256 << 10

var errBadProperties = errors.New("its MQTT 5 properties cannot be read")

func propertiesTooLarge(size int) *engine.Rejection {
	cause := fmt.Errorf("its MQTT 5 properties have %d bytes, over the limit of %d KiB", size, maxPropertyBytes>>10)
	return &engine.Rejection{Reason: engine.ReasonTooLarge, Err: cause}
}

// appendUserProperties copies the user properties from among those of a publish, as pairs for cutText. It allocates nothing, where Paho would.
func appendUserProperties(to, properties []byte) ([]byte, error) {
	for len(properties) > 0 {
		kind, rest := properties[0], properties[1:]
		size := valueSize(kind, rest)
		if size <= 0 || size > len(rest) {
			return to, errBadProperties
		}
		if kind == packets5.PropUser {
			to = append(to, rest[:size]...)
		}
		properties = rest[size:]
	}
	return to, nil
}

// valueSize returns the size that a property's value claims, or 0 if it has none or a publish cannot have that property.
func valueSize(kind byte, value []byte) int {
	switch kind {
	case packets5.PropPayloadFormat:
		return 1
	case packets5.PropTopicAlias:
		return 2
	case packets5.PropMessageExpiry:
		return 4
	case packets5.PropSubscriptionIdentifier:
		_, size := readVarint(value)
		return size
	case packets5.PropContentType, packets5.PropResponseTopic, packets5.PropCorrelationData:
		return textSize(value)
	case packets5.PropUser:
		name := textSize(value)
		return name + textSize(value[min(name, len(value)):])
	}
	return 0
}

// textSize returns the size that a text claims, with its length. That is more than there is if the text is cut short.
func textSize(encoded []byte) int {
	if len(encoded) < lengthBytes {
		return lengthBytes
	}
	return lengthBytes + int(binary.BigEndian.Uint16(encoded))
}

// cutText splits off a text that is known to be whole.
func cutText(encoded []byte) (text, rest []byte) {
	size := textSize(encoded)
	return encoded[lengthBytes:size], encoded[size:]
}
