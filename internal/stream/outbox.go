package stream

import (
	"hash/crc32"
	"maps"
	"strconv"

	"github.com/weirsql/weir/engine"
)

const (
	// mostQueuedBytes bounds an outbox of large rows.
	mostQueuedBytes = engine.MaxMessageBytes
	// mostSentTogether bounds what one delivery holds.
	mostSentTogether = 256
)

// queued is a message that has no sender to carry it: results, rejected rows, or an answer whose sender is gone.
type queued struct {
	Message
	// private is the metadata of the input whose rejected rows these are. It may hold secrets, so it is not saved.
	private map[string]string
	// ofResults marks rejected results, which belong to no input and can share a message.
	ofResults bool
}

func rejectedMessage(msgType string, payload []byte, rows int, first engine.Rejection) Message {
	metadata := map[string]string{KeyReason: string(first.Reason), KeyRejectedCount: strconv.Itoa(rows)}
	return Message{Type: msgType, Data: payload, Rows: rows, Outlet: Rejected, Cause: first.Err, Metadata: metadata}
}

// outbox holds what has not been delivered, in order. It is part of a job's state.
// Its messages are numbered from 1 for as long as that lives.
type outbox struct {
	// capacity is in rows. budget is nil until the job has one.
	capacity int
	budget   *Budget
	// origin is that of the messages which have no position of their own.
	origin      Origin
	queue       []queued
	rows, bytes int
	// last is the number of the latest message, whether or not it is still here.
	last int64
	// lastAnswer is the number up to which messages may be answers, which no later answer may overtake.
	lastAnswer int64
}

// full is never true of one message, which may be of any size.
func (o *outbox) full() bool {
	return len(o.queue) > 1 && (o.rows > o.capacity || o.bytes > mostQueuedBytes || o.budget != nil && o.budget.spareInFlight() < 0)
}

func (o *outbox) add(q queued) {
	o.last++
	if !q.Position.Known() {
		q.Position = Position{Origin: o.origin, Offset: Offset{Minor: uint64(o.last)}}
	}
	o.queue = append(o.queue, q)
	o.grow(&q.Message, 1)
}

func (o *outbox) grow(m *Message, sign int) {
	o.rows += sign * m.Rows
	o.bytes += sign * len(m.Data)
	if o.budget != nil {
		o.budget.inFlight.Add(int64(sign * len(m.Data)))
	}
}

// chargeTo moves the outbox's bytes to another budget, or to none.
func (o *outbox) chargeTo(budget *Budget) {
	if o.budget != nil {
		o.budget.inFlight.Add(int64(-o.bytes))
	}
	o.budget = budget
	if budget != nil {
		budget.inFlight.Add(int64(o.bytes))
	}
}

// retired is the number up to which everything has left.
func (o *outbox) retired() int64 { return o.last - int64(len(o.queue)) }

func (o *outbox) retire(upTo int64) {
	for len(o.queue) > 0 && o.retired() < upTo {
		o.grow(&o.queue[0].Message, -1)
		o.queue[0] = queued{}
		o.queue = o.queue[1:]
	}
	if len(o.queue) == 0 {
		o.queue = nil
	}
}

// sum returns the checksum of the payloads of count messages up to a number, and false if they are not all here.
func (o *outbox) sum(upTo, count int64) (sum int64, found bool) {
	end := upTo - o.retired()
	if count < 0 || end < count || upTo > o.last {
		return 0, false
	}
	var crc uint32
	for i := end - count; i < end; i++ {
		crc = crc32.Update(crc, crc32.IEEETable, o.queue[i].Data)
	}
	return int64(crc), true
}

// next appends the first messages to a list, up to most of them.
// Rejected results that are first become one message, which then stands for joined of the outbox's.
func (o *outbox) next(messages []Message, most int) (_ []Message, joined int) {
	if o.queue[0].ofResults {
		m, joined := o.joinRejectedResults()
		return append(messages, m), joined
	}
	for i := range min(most, len(o.queue)) {
		q := &o.queue[i]
		if q.ofResults {
			break
		}
		messages = append(messages, q.Message)
		if len(q.private) > 0 {
			metadata := maps.Clone(q.private)
			maps.Copy(metadata, q.Metadata)
			messages[len(messages)-1].Metadata = metadata
		}
	}
	return messages, 0
}

func (o *outbox) joinRejectedResults() (m Message, joined int) {
	first := &o.queue[0]
	var rows jsonArray
	for i := range o.queue {
		q := &o.queue[i]
		if !q.ofResults || q.Metadata[KeyReason] != first.Metadata[KeyReason] {
			break
		}
		row := q.Data[1 : len(q.Data)-1]
		if i > 0 && !rows.hasRoomFor(row) {
			break
		}
		rows.add(row)
	}
	payload, joined := rows.take()
	m = rejectedMessage(first.Type, payload, joined, engine.Rejection{Reason: engine.Reason(first.Metadata[KeyReason]), Err: first.Cause})
	m.Position = o.queue[joined-1].Position
	return m, joined
}
