package streammqtt

import (
	"context"
	"errors"
)

// The sizes of a packet id, and of the length before a text.
const (
	idBytes     = 2
	lengthBytes = 2
)

var errTopicAlias = errors.New("it sent a publish with no topic, although the endpoint offers no topic aliases")

// layout says where each part of a publish starts, in bytes from the start of the packet. A part that it lacks is empty.
type layout struct {
	topic, id, properties, data, end int
}

// locate reads as much of a publish as it takes to find its parts, and leaves it all unread.
func (c *conn) locate(ctx context.Context, h header) (at layout, err error) {
	if h.rest < lengthBytes || h.qos > 2 {
		return at, errProtocol
	}
	at.topic = h.size + lengthBytes
	at.end = h.size + h.rest
	if err := c.fill(ctx, at.topic); err != nil {
		return at, err
	}
	at.id = h.size + textSize(c.unread[h.size:])
	at.properties = at.id + idBytes*int(min(h.qos, 1))
	if at.properties > at.end {
		return at, errProtocol
	}
	at.data = at.properties
	if c.version != version5 {
		return at, nil
	}
	if at.id == at.topic {
		return at, errTopicAlias
	}
	lengthEnd := min(at.properties+longestVarint, at.end)
	if err := c.fill(ctx, lengthEnd); err != nil {
		return at, err
	}
	length, size := readVarint(c.unread[at.properties:lengthEnd])
	at.properties += size
	at.data = at.properties + length
	if size == 0 || at.data > at.end {
		return at, errProtocol
	}
	return at, nil
}
