package streammqtt

import (
	"context"
	"encoding/binary"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/weirsql/weir/sources/internal/source"
)

// receipt is what acknowledges one publish.
type receipt struct {
	qos byte
	id  uint16
}

func (c *conn) Read(ctx context.Context, batch *source.Batch) error {
	c.receipts = c.receipts[:0]
	if err := c.gather(ctx, batch); ctx.Err() != nil && err != nil {
		return ctx.Err()
	} else if err != nil {
		c.failed = true
		return c.describe(err)
	}
	return nil
}

func (c *conn) gather(ctx context.Context, batch *source.Batch) error {
	for !batch.Full() {
		// Once the batch has a message, a wait would hold it up and spoil its bytes.
		h, err := c.peek()
		if batch.Len() > 0 && (h.size == 0 || h.size+h.rest > len(c.unread)) {
			return err
		}
		if h.size == 0 {
			h, err = c.await(ctx)
		}
		switch {
		case err != nil:
		case h.kind == packets.Publish:
			err = c.readPublish(ctx, h, batch)
		default:
			err = c.handle(ctx, h)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) readPublish(ctx context.Context, h header, batch *source.Batch) error {
	const numberBytes = 2 // of the topic's length, and of the id
	if h.rest < numberBytes || h.qos > 2 {
		return errProtocol
	}
	topicStart := h.size + numberBytes
	if err := c.fill(ctx, topicStart); err != nil {
		return err
	}
	topicEnd := topicStart + int(binary.BigEndian.Uint16(c.unread[h.size:]))
	dataStart, end := topicEnd+numberBytes*int(min(h.qos, 1)), h.size+h.rest
	if dataStart > end {
		return errProtocol
	}
	var m source.Message
	size := end - dataStart
	if size > source.MaxMessageBytes {
		m.Rejected, end = source.TooLarge(int64(size)), dataStart
	}
	if err := c.fill(ctx, end); err != nil {
		return err
	}
	packet, r := c.take(end), receipt{qos: h.qos}
	if name := packet[topicStart:topicEnd]; string(name) != c.lastTopic {
		c.lastTopic = string(name)
	}
	if m.Topic = c.lastTopic; h.qos > 0 {
		r.id = binary.BigEndian.Uint16(packet[topicEnd:])
	}
	if m.Rejected == nil {
		m.Data = packet[dataStart:]
	} else if err := c.skip(ctx, size); err != nil {
		return err
	}
	c.receipts = append(c.receipts, r)
	batch.Add(m)
	return nil
}

func (c *conn) Commit(_ context.Context, n int) error {
	c.acks = c.acks[:0]
	for _, r := range c.receipts[:n] {
		if r.qos > 0 {
			kind := [...]byte{1: packets.Puback, 2: packets.Pubrec}[r.qos]
			c.acks = binary.BigEndian.AppendUint16(append(c.acks, kind<<4, 2), r.id)
		}
	}
	// A broker sends only so many messages ahead of their acknowledgements, so to linger would cap their rate.
	if c.socket != nil {
		c.socket.lingers = len(c.acks) == 0
	}
	if len(c.acks) == 0 {
		return nil
	}
	if _, err := c.Write(c.acks); err != nil {
		c.failed = true
		return c.describe(err)
	}
	return nil
}
