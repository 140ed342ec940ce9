package stream

import (
	"fmt"
	"time"

	"github.com/weirsql/weir/internal/stream/codec"
	"github.com/weirsql/weir/internal/stream/journal"
)

// Letter is a message as it came to a node that failed it.
type Letter struct {
	// Message has the position that it had before that node, and the Callers that wait for it.
	Message
	// To is the node. From is the one before it in the same chain, and Relation led from there.
	To             Address
	From, Relation string
	// Siblings are the other nodes that Relation led to, which have had the message.
	Siblings []string
	// MessageID and Timestamp are those that the chain knows the message by.
	MessageID string
	Timestamp int64
	// Outputs are those of earlier nodes that the node refers to.
	Outputs []NodeOutput
	// HeldAt is when it entered the backlog, and Error why it became a dead letter.
	HeldAt time.Time
	Error  string

	// startsBatch is set if the letters before it may have been sent as a batch that must be repeated as it was.
	startsBatch bool
}

// NodeOutput is the message that a node gave.
type NodeOutput struct {
	Node string
	Message
}

func (l *Letter) rows() int { return max(l.Rows, 1) }

func (l *Letter) transfer(c *codec.Codec, stores func(key string) bool) {
	heldAt := l.HeldAt.UnixNano()
	codec.Integer(c, 1, &heldAt)
	codec.Text(c, 2, &l.To.Chain)
	codec.Text(c, 3, &l.To.Node)
	codec.Text(c, 4, &l.From)
	codec.Text(c, 5, &l.Relation)
	codec.Texts(c, 6, &l.Siblings)
	codec.Text(c, 7, &l.MessageID)
	codec.Integer(c, 8, &l.Timestamp)
	codec.Text(c, 9, &l.Error)
	l.Message.transfer(c, stores)
	l.Position.transfer(c, new(Position))
	codec.Integer(c, 10, &l.Position.Run)
	codec.List(c, 11, &l.Outputs, func(output *NodeOutput) {
		codec.Text(c, 12, &output.Node)
		output.transfer(c, stores)
	})
	codec.Flag(c, 13, &l.startsBatch)
	if c.Decoding {
		l.HeldAt = time.Unix(0, heldAt)
	}
}

func (l *Letter) encode(stores func(key string) bool) journal.Bytes {
	c := codec.Codec{Bytes: make([]byte, 0, len(l.Data)+256)}
	l.transfer(&c, stores)
	return c.Bytes
}

func decodeLetter(content []byte) (*Letter, error) {
	l := new(Letter)
	c := codec.Codec{Bytes: content, Decoding: true}
	l.transfer(&c, nil)
	if len(c.Bytes) > 0 {
		return nil, fmt.Errorf("%w: a message has an unknown field", journal.ErrNewer)
	}
	return l, nil
}
