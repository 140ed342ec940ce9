// Package sink is the one loop of the nodes that write rows to another system: it reads messages into
// batches, passes over those that were written before, waits out outages, and sets refused rows aside.
package sink

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/fnv"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rawjson"
	"github.com/weirsql/weir/internal/stream"
)

// Writer is the part of a sink that knows the other system. One call is under way at a time.
type Writer interface {
	// Write returns nil once the system has every row of the batch that it has not refused. An error is
	// an outage, after which the batch comes again, unless it is a [stream.SuspectError].
	Write(ctx context.Context, batch *Batch) error
	// Close lets go of connections and files. A later Write opens them again.
	Close()
}

// Batch is the rows of one message or more, in order.
type Batch struct {
	Rows []Row
	// Receipts are for a [Keeper] to store together with the rows.
	Receipts []Receipt

	// keep makes dead letters of the rows that have been refused.
	keep func() error
	// written is how many of the first messages the system has, although Write has failed.
	written int
}

// Row is one JSON object of a message.
type Row struct {
	// JSON lacks _op if the message IsFollowed. The row is then an upsert, unless IsDelete is set.
	JSON     []byte
	IsDelete bool
	Message  *Message
	// Refusal is why the row will never be written, or nil. A Writer sets it.
	Refusal error

	// Item is nil unless the sink shapes its rows.
	Item *Item

	// original is the JSON as it came. source is the row that it was shaped from, unless its item was rebuilt.
	original []byte
	source   *Row
}

// Message is what a row came in.
type Message struct {
	*stream.Message
	// IsArray is set unless the message is a lone row.
	IsArray bool
	// IsFollowed is set if its rows are changes for a [Follower] to apply. Under [Host.FollowsAlways] they may be of no live table.
	IsFollowed bool
	// Arrival is its position at the node.
	Arrival stream.Position
	// Serial stands for the ID of a message with none, if the sink's [Kind] asks for that.
	Serial Serial

	// IsRepeat is for a Writer to set, if the system itself has passed over the message.
	IsRepeat bool
	// Reply is for an [Answerer] to set.
	Reply any

	// index is its place in the batch, and rows how many it has.
	index, rows int
	// at is Arrival by way of sink, which tells that from the other sinks which get the message.
	at   stream.Position
	sink stream.Step
}

// KeepRefused puts the refused rows in a safe place. A [Keeper] calls it before it commits, since the batch does not come again after that.
func (b *Batch) KeepRefused() error { return b.keep() }

// FailedAt says that the system has every message before this one. A Writer that is
// no [Keeper] can call it before it returns an error, so that those do not come again.
func (b *Batch) FailedAt(m *Message) { b.written = m.index }

// ID returns a name for the message that is the same each time that it is sent, or "" if it has none.
func (m *Message) ID() string {
	if id, _ := m.Meta(stream.KeyResultID); id != "" {
		// A transform with no state passes its input's id on. So does a node that splits a result, whose pieces may hold the same.
		if m.at.Part != 0 {
			id = fmt.Sprintf("%s-%x", id, m.at.Part)
		}
		hash := fnv.New64a()
		_, _ = hash.Write(m.Data) // which cannot fail
		return fmt.Sprintf("%s-%x", id, hash.Sum64()^uint64(m.sink))
	}
	if !m.at.Known() {
		return ""
	}
	return fmt.Sprintf("%x-%x-%x-%x", m.at.Origin, m.at.Offset.Major, m.at.Offset.Minor, m.at.Part)
}

// Digest is the same for each attempt at a message. Two messages with no ID share it if they hold the same.
type Digest [sha256.Size]byte

// Digest returns the message's.
func (m *Message) Digest() Digest { return sha256.Sum256(append([]byte(m.ID()), m.Data...)) }

// Identify returns the ID and the digest of a batch's message, or of its messages together. It has no ID if one of them has none.
func (b *Batch) Identify() (id string, digest Digest) {
	last := b.Rows[0].Message
	id, digest = last.ID(), last.Digest()
	for _, row := range b.Rows {
		if row.Message == last {
			continue
		}
		last = row.Message
		next := last.Digest()
		digest = sha256.Sum256(append(digest[:], next[:]...))
		if id == "" || last.ID() == "" {
			id = ""
		} else {
			id = hex.EncodeToString(digest[:16])
		}
	}
	return id, digest
}

var errNoObject = errors.New("a row must be a JSON object")

// add appends a message's rows. What is not JSON becomes one row, which is refused.
func (b *Batch) add(m *Message, usual *engine.Recognizer) {
	if usual.Knows(m.Data) {
		b.addRow(m.Data, m)
		return
	}
	data, err := engine.NormalizeJSON(m.Data)
	if err != nil {
		b.Rows = append(b.Rows, Row{JSON: m.Data, original: m.Data, Message: m, Refusal: err})
		return
	}
	usual.Learn(data)
	data = data[rawjson.SkipSpace(data, 0):]
	m.IsArray = data[0] == '['
	if !m.IsArray {
		end, _ := rawjson.Skip(data, 0)
		b.addRow(data[:end], m)
		return
	}
	for row := range rawjson.Elements(data) {
		b.addRow(row, m)
	}
}

func (b *Batch) addRow(json []byte, m *Message) {
	row := Row{JSON: json, original: json, Message: m}
	if json[0] != '{' {
		row.Refusal = errNoObject
	}
	b.Rows = append(b.Rows, row)
}

// Accepted yields the rows that have not been refused so far.
func (b *Batch) Accepted(yield func(*Row) bool) {
	for i := range b.Rows {
		if b.Rows[i].Refusal == nil && !yield(&b.Rows[i]) {
			return
		}
	}
}

// Messages yields the rows of each message.
func (b *Batch) Messages(yield func([]Row) bool) {
	for start, end := 0, 0; start < len(b.Rows); start = end {
		for end < len(b.Rows) && b.Rows[end].Message == b.Rows[start].Message {
			end++
		}
		if !yield(b.Rows[start:end]) {
			return
		}
	}
}

// Items yields the accepted rows of each [Item]. Where nothing is shaped, each row is one. The slice is used again.
func (b *Batch) Items(yield func([]*Row) bool) {
	var rows []*Row
	for row := range b.Accepted {
		if len(rows) > 0 && (row.Item == nil || row.Item != rows[0].Item) {
			if !yield(rows) {
				return
			}
			rows = rows[:0]
		}
		rows = append(rows, row)
	}
	if len(rows) > 0 {
		yield(rows)
	}
}

// InArray reports whether the row is of an item that is an array.
func (r *Row) InArray() bool { return r.Item != nil && r.Item.IsArray }

// BatchOf returns a batch of one message.
func BatchOf(m *stream.Message) *Batch {
	b := new(Batch)
	message := &Message{Message: m}
	b.add(message, new(engine.Recognizer))
	message.rows = len(b.Rows)
	return b
}

// Refused returns the refused rows of a batch of one message, and the first one's cause. That is nil if there are none.
func (b *Batch) Refused() (rows stream.Message, cause error) {
	for _, r := range refusedOf(b.Rows) {
		return r.message, r.cause
	}
	return rows, nil
}

// DigestOf returns that of a message at a position.
func DigestOf(m *stream.Message, at stream.Position) Digest {
	return (&Message{Message: m, at: at}).Digest()
}

// Field returns the JSON of the value that a path of names leads to, or nil if there is none or it is null.
func (r *Row) Field(path ...string) []byte {
	value := r.JSON
	for _, step := range path {
		object := value
		value = nil
		for name, member := range rawjson.Members(object) {
			if name == step {
				value = member
			}
		}
		if value == nil || value[0] == 'n' {
			return nil
		}
	}
	return value
}

// Text returns the content of a JSON string, and any other value as it is written.
func Text(value []byte) string {
	if value[0] == '"' {
		return rawjson.Unquote(value)
	}
	return string(value)
}

// Bisect writes rows in ever smaller parts, until it has found those that are at fault, and refuses these.
// write must write all of its rows or none, and tell apart the rows' fault and an outage.
func Bisect(rows []*Row, write func([]*Row) (refusal, outage error)) error {
	refusal, outage := write(rows)
	switch {
	case outage != nil || refusal == nil:
		return outage
	case len(rows) == 1:
		rows[0].Refusal = refusal
		return nil
	}
	if err := Bisect(rows[:len(rows)/2], write); err != nil {
		return err
	}
	return Bisect(rows[len(rows)/2:], write)
}
