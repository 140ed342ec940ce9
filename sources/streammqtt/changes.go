package streammqtt

import (
	"encoding/binary"
	"errors"
	"iter"

	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/internal/stream/journal"
)

// changeKind is the first byte of a change. Its fields follow, little-endian. The numbers are stored, so they never change.
type changeKind byte

const (
	// A ledger starts with the whole history, in these.
	changeStart changeKind = iota + 1
	changeReceipt
	changePayload
	changeUnsure

	// These are added as messages come.
	changeArrival
	changeTakenNew
	changeTakenInherited
	changeConfirmed
	changeReleased
	changeReopened
)

// The bits of a change's flags.
const (
	flagRetained = 1 << iota
	flagRouted
	flagKnown
	flagFollowed
	flagQoS2
)

func flagIf(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}

// changes are a record of the ledger: changes to a history, in their stored form.
type changes []byte

// AppendTo makes it a [journal.Record].
func (c *changes) AppendTo(b []byte) []byte { return append(b, *c...) }

func (c *changes) put8(v byte)    { *c = append(*c, v) }
func (c *changes) put16(v uint16) { *c = binary.LittleEndian.AppendUint16(*c, v) }
func (c *changes) put32(v uint32) { *c = binary.LittleEndian.AppendUint32(*c, v) }
func (c *changes) put64(v uint64) { *c = binary.LittleEndian.AppendUint64(*c, v) }

func (c *changes) offset(kind changeKind, o stream.Offset) {
	c.put8(byte(kind))
	c.put64(o.Major)
	c.put64(o.Minor)
}

func (c *changes) start(h *history) {
	c.offset(changeStart, h.last)
	c.put64(uint64(h.origin))
	c.put64(uint64(h.receipts.forgotten))
}

func (c *changes) receipt(r receipt) {
	c.put8(byte(changeReceipt))
	c.put16(r.id)
	c.put32(r.hash)
}

func (c *changes) payload(topic topicKey, last lastPayload) {
	c.put8(byte(changePayload))
	c.put8(flagIf(last.retained, flagRetained) | flagIf(last.followed, flagFollowed))
	c.put64(uint64(topic))
	c.put32(last.sum)
}

func (c *changes) unsure(d delivery) {
	c.offset(changeUnsure, d.offset)
	c.put64(uint64(d.receipt))
	c.put64(uint64(d.topic))
	c.put32(d.sum)
}

func (c *changes) arrival(m *arrival) {
	c.put8(byte(changeArrival))
	c.put8(flagIf(m.retained, flagRetained) | flagIf(m.routed, flagRouted) | flagIf(m.known, flagKnown) | flagIf(m.qos2, flagQoS2))
	c.put64(uint64(m.topic))
	c.put32(m.sum)
	c.put16(m.id)
}

func (c *changes) numbered(kind changeKind, number receiptNumber) {
	c.put8(byte(kind))
	c.put64(uint64(number))
}

// records returns the whole history, for a new ledger. Each record is valid until the next.
func (h *history) records() iter.Seq[journal.Record] {
	const recordBytes = 64 << 10
	return func(yield func(journal.Record) bool) {
		var c changes
		wanted := true
		yieldFrom := func(least int) {
			if len(c) >= least {
				wanted = wanted && yield(&c)
				c = c[:0]
			}
		}
		c.start(h)
		for _, d := range h.unsure {
			if !d.taken {
				c.unsure(d)
			}
		}
		for i, r := range h.receipts.list {
			c.receipt(r)
			if r.released {
				c.numbered(changeReleased, h.receipts.forgotten+receiptNumber(i)+1)
			}
			yieldFrom(recordBytes)
		}
		for topic, last := range h.payloads {
			c.payload(topic, last)
			yieldFrom(recordBytes)
		}
		yieldFrom(1)
	}
}

var errUnreadable = errors.New("it holds a record that this version cannot read")

// replay applies a record of the ledger.
func (h *history) replay(record []byte) error {
	for f := (fields{unread: record}); len(f.unread) > 0; {
		if !h.replayChange(&f) || f.short {
			return errUnreadable
		}
	}
	h.changes = h.changes[:0]
	return nil
}

// replayChange reports whether the next change is of a known kind.
func (h *history) replayChange(f *fields) bool {
	switch changeKind(f.get8()) {
	case changeStart:
		h.last = f.offset()
		h.origin = stream.Origin(f.get64())
		h.receipts = receipts{forgotten: receiptNumber(f.get64())}
	case changeReceipt:
		h.receipts.add(f.get16(), f.get32())
	case changePayload:
		flags, topic, sum := f.get8(), topicKey(f.get64()), f.get32()
		h.payloads[topic] = lastPayload{sum: sum, retained: flags&flagRetained != 0, followed: flags&flagFollowed != 0}
	case changeUnsure:
		h.unsure = append(h.unsure, delivery{offset: f.offset(), receipt: receiptNumber(f.get64()), topic: topicKey(f.get64()), sum: f.get32()})
	case changeArrival:
		flags := f.get8()
		h.arrive(&arrival{
			topic: topicKey(f.get64()), sum: f.get32(), id: f.get16(),
			retained: flags&flagRetained != 0, routed: flags&flagRouted != 0, known: flags&flagKnown != 0, qos2: flags&flagQoS2 != 0,
		})
	case changeTakenNew:
		h.takeNew(f.offset())
	case changeTakenInherited:
		h.takeInherited(f.offset())
	case changeConfirmed:
		h.confirm(receiptNumber(f.get64()))
	case changeReleased:
		h.release(receiptNumber(f.get64()))
	case changeReopened:
		h.reopen(receiptNumber(f.get64()))
	default:
		return false
	}
	return true
}

// fields reads a record. Past its end it gives zeros, and sets short.
type fields struct {
	unread []byte
	short  bool
}

func (f *fields) take(n int) []byte {
	if len(f.unread) < n {
		f.short = true
		return make([]byte, n)
	}
	taken := f.unread[:n]
	f.unread = f.unread[n:]
	return taken
}

func (f *fields) get8() byte            { return f.take(1)[0] }
func (f *fields) get16() uint16         { return binary.LittleEndian.Uint16(f.take(2)) }
func (f *fields) get32() uint32         { return binary.LittleEndian.Uint32(f.take(4)) }
func (f *fields) get64() uint64         { return binary.LittleEndian.Uint64(f.take(8)) }
func (f *fields) offset() stream.Offset { return stream.Offset{Major: f.get64(), Minor: f.get64()} }
