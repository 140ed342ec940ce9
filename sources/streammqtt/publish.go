package streammqtt

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/sources/internal/source"
)

// longestSaveRetry is the longest wait before a disk that refused a write is tried again.
const longestSaveRetry = 2 * time.Second

// payloadChecksum is part of the stored format.
var payloadChecksum = crc32.MakeTable(crc32.Castagnoli)

// admitted is a publish in a batch, with what it takes to acknowledge it.
type admitted struct {
	admission
	id  uint16
	qos byte
}

// Read saves the receipts of a batch before the chain can have any of it.
func (c *conn) Read(ctx context.Context, batch *source.Batch) error {
	c.batch = c.batch[:0]
	ending := c.gather(ctx, batch)
	c.hasNews = false
	if ending != nil && ctx.Err() != nil {
		ending = ctx.Err()
	} else if ending != nil {
		c.failed = true
		ending = c.describe(ending)
	}
	if batch.Len() == 0 && ending != nil {
		return ending
	}
	if err := c.saveOrWait(ctx, batch.Len() > 0 || c.acks.owes()); err != nil {
		*batch = source.Batch{}
		return err
	}
	return ending
}

// saveOrWait keeps the connection while the disk is full, since a new one would lose the messages that the broker does not keep.
func (c *conn) saveOrWait(ctx context.Context, mustLast bool) error {
	sync := mustLast && c.store.dir != nil && c.host.Syncs()
	err := c.store.save(sync)
	if err == nil {
		return nil
	}
	defer c.host.Report(source.Trouble{})
	for waits := (stream.Backoff{Longest: longestSaveRetry}); err != nil; err = c.store.save(sync) {
		c.host.Report(source.Trouble{Fault: err})
		select {
		case <-ctx.Done():
			return err
		case <-time.After(waits.Next()):
		}
	}
	return nil
}

func (c *conn) gather(ctx context.Context, batch *source.Batch) error {
	for !batch.Full() {
		// A wait would hold up the batch and spoil its bytes, keep what a ping has confirmed from being saved, or delay a PUBCOMP.
		h, err := c.peek()
		if (batch.Len() > 0 || c.hasNews) && (h.size == 0 || h.size+h.rest > len(c.unread)) {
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
	at, err := c.locate(ctx, h)
	if err != nil {
		return err
	}
	var m source.Message
	held := at.end
	if size := at.data - at.properties; size > maxPropertyBytes {
		m.Rejected = propertiesTooLarge(size)
		held = at.properties
	} else if size := at.end - at.data; size > source.MaxMessageBytes {
		m.Rejected = source.TooLarge(int64(size))
		held = at.data
	}
	if err := c.fill(ctx, held); err != nil {
		return err
	}
	packet := c.take(held)
	topic := c.topics.find(packet[at.topic:at.id])
	m.Topic = topic.name
	a := arrival{topic: topic.key, routed: topic.routed, retained: h.retained, qos2: h.qos == 2}
	if h.qos > 0 {
		a.id = binary.BigEndian.Uint16(packet[at.id:])
	}
	var unreadable error
	m.Metadata, unreadable = c.metadata.find(packet[at.properties:min(at.data, held)], h.retained)
	if c.FullMetadata {
		m.Metadata = withDelivery(m.Metadata, int(h.qos), a.id)
	}
	if m.Rejected == nil {
		m.Data = packet[at.data:]
		a.sum = crc32.Checksum(m.Data, payloadChecksum)
	} else {
		a.sum = uint32(at.end - at.data) // its bytes are never held
		if err := c.skip(ctx, at.end-held); err != nil {
			return err
		}
	}
	if m.Rejected == nil && unreadable != nil {
		m.Rejected = source.Malformed(unreadable)
	}
	c.admit(h, &a, &m)
	batch.Add(m)
	return nil
}

// admit completes a message with what the history knows of it.
func (c *conn) admit(h header, a *arrival, m *source.Message) {
	answer := c.history.admit(a, h.dup)
	c.batch = append(c.batch, admitted{admission: answer, id: a.id, qos: h.qos})
	if h.qos > 0 && !h.dup {
		c.acks.noteID(a.id)
	}
	m.Position = stream.Position{Origin: c.history.origin, Offset: answer.offset, Recalled: answer.verdict == deliverRecalled}
	m.MayRepeat = answer.verdict != deliverNew
	m.Skipped = answer.verdict == skip
}

// Commit acknowledges the messages. The ledger hears that they were taken with its next write.
func (c *conn) Commit(_ context.Context, n int) error {
	var lastNew stream.Offset
	var acknowledged, fresh int
	for i := range c.batch[:n] {
		m := &c.batch[i]
		switch m.verdict {
		case deliverNew:
			lastNew = m.offset
		case deliverAgain:
			c.history.takeInherited(m.offset)
		case deliverRecalled, skip:
		}
		if m.qos > 0 {
			c.acks.add(m.qos, m.id, m.receipt)
			acknowledged++
			if m.verdict == deliverNew {
				fresh++
			}
		}
	}
	if lastNew != (stream.Offset{}) {
		c.history.takeNew(lastNew)
	}
	if c.socket != nil && n > 0 {
		c.socket.linger = c.pacer.lingerAfter(acknowledged, fresh, time.Now())
	}
	if err := c.acks.send(); err != nil {
		c.failed = true
		return c.describe(err)
	}
	return nil
}
