package sqlnode

import (
	"hash/crc32"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
)

// mostQueuedBytes bounds a queue of large rows.
const mostQueuedBytes = engine.MaxMessageBytes

// delivery is a message that has no input to ride on: results, or rejected rows with their cause.
type delivery struct {
	number  int64
	payload []byte
	rows    int

	id string
	resultKind
	flushed bool

	cause   error
	reason  engine.Reason
	msgType string
	// metadata is the input's. It may hold secrets, so it is never saved.
	metadata *types.Metadata
	// ofResults marks rejected results, which belong to no input and can share a message.
	ofResults bool
}

func (d *delivery) sum() int64 { return int64(crc32.ChecksumIEEE(d.payload)) }

func (d *delivery) relation() string {
	if d.cause != nil {
		return types.Failure
	}
	return StreamEvent
}

// message makes a new one for each attempt, because the chain changes what it is given.
func (d *delivery) message() types.RuleMsg {
	metadata := types.NewMetadata()
	if d.cause == nil {
		d.label(metadata)
		return types.NewMsgFromBytes(0, StreamEvent, types.JSON, metadata, d.payload)
	}
	if d.metadata != nil {
		metadata = d.metadata.Copy()
	}
	metadata.PutValue(keyReason, string(d.reason))
	putCount(metadata, keyRejectedCount, d.rows)
	return types.NewMsgFromBytes(0, d.msgType, types.JSON, metadata, d.payload)
}

// outbox holds what has not been delivered, in order. It is part of a node's state.
type outbox struct {
	capacity    int // in rows
	queue       []*delivery
	rows, bytes int
	// last is the number of the latest delivery, whether or not it is still here.
	last int64
}

// full is never true of one delivery, which may be of any size.
func (o *outbox) full() bool {
	return len(o.queue) > 1 && (o.rows > o.capacity || o.bytes > mostQueuedBytes)
}

func (o *outbox) add(d *delivery) {
	o.last++
	d.number = o.last
	o.queue, o.rows, o.bytes = append(o.queue, d), o.rows+d.rows, o.bytes+len(d.payload)
}

// retired is the number up to which everything has left.
func (o *outbox) retired() int64 { return o.last - int64(len(o.queue)) }

func (o *outbox) find(number int64) *delivery {
	if number <= o.retired() || number > o.last {
		return nil
	}
	return o.queue[number-o.retired()-1]
}

func (o *outbox) retire(upTo int64) {
	for len(o.queue) > 0 && o.queue[0].number <= upTo {
		o.rows, o.bytes = o.rows-o.queue[0].rows, o.bytes-len(o.queue[0].payload)
		o.queue[0], o.queue = nil, o.queue[1:]
	}
	if len(o.queue) == 0 {
		o.queue = nil
	}
}

// next returns what to send: the first delivery, with any rejected results that can join it, under the number of the last.
func (o *outbox) next() *delivery {
	first := o.queue[0]
	if !first.ofResults {
		return first
	}
	joined, rows := *first, jsonArray{}
	for _, d := range o.queue {
		row := d.payload[1 : len(d.payload)-1]
		if d != first && (!d.ofResults || d.reason != first.reason || !rows.hasRoomFor(row)) {
			break
		}
		rows.add(row)
		joined.number = d.number
	}
	joined.payload, joined.rows = rows.take()
	return &joined
}
