package streamdecode

import (
	"fmt"
	"slices"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/internal/stream/codec"
	"github.com/weirsql/weir/internal/stream/journal"
)

// holdings are what a rate limit has taken and not yet delivered. Only apply changes them, so its changes can rebuild them.
type holdings struct {
	shelf shelf
	// due are the intervals that have ended, in order.
	due []*endedInterval
	// marks tell a message that was taken before.
	marks stream.Marks
}

// endedInterval is one whose messages are going out.
type endedInterval struct {
	kept []*kept
	// at is their position, but for Offset.Minor, which numbers them from 1. sent counts those that have arrived.
	at      stream.Position
	sent    int
	flushed bool
}

// changeKind is the type of a change. The numbers are stored, so they never change.
type changeKind byte

const (
	// shelved puts kept on the shelf. They came in the message at a position, if that is known.
	shelved changeKind = iota + 1
	// ended makes the shelf an interval that is due, with at and flushed.
	ended
	// progressed sets sent for the first that is due, and finished removes it.
	progressed
	finished
	// marked replaces the marks.
	marked
)

// change is one record of the file.
type change struct {
	kind    changeKind
	kept    []*kept
	at      stream.Position
	sent    int
	flushed bool
	marks   stream.Marks
	// stores chooses the metadata that is written.
	stores func(key string) bool
}

func (h *holdings) apply(c *change) {
	switch {
	case c.kind == shelved:
		for _, k := range c.kept {
			h.shelf.put(k)
		}
		h.marks.Advance(c.at)
	case c.kind == ended:
		h.due = append(h.due, &endedInterval{kept: h.shelf.oldestFirst(), at: c.at, flushed: c.flushed})
		h.shelf = shelf{}
	case c.kind == marked:
		h.marks = c.marks
	case len(h.due) == 0:
	case c.kind == progressed:
		h.due[0].sent = c.sent
	default:
		h.due = slices.Delete(h.due, 0, 1)
	}
}

// changes yields some that give empty holdings these.
func (h *holdings) changes(yield func(*change) bool) {
	shelve := func(all []*kept) bool {
		for i := range all {
			if !yield(&change{kind: shelved, kept: all[i : i+1]}) {
				return false
			}
		}
		return true
	}
	if !yield(&change{kind: marked, marks: h.marks}) {
		return
	}
	for _, interval := range h.due {
		if !shelve(interval.kept) || !yield(&change{kind: ended, at: interval.at, flushed: interval.flushed}) {
			return
		}
	}
	if len(h.due) == 0 || yield(&change{kind: progressed, sent: h.due[0].sent}) {
		shelve(h.shelf.oldestFirst())
	}
}

// transfer lists the fields for both directions.
func (c *change) transfer(with *codec.Codec) {
	if c.kind == marked {
		c.marks.Transfer(with)
		return
	}
	codec.Integer(with, 1, &c.at.Origin)
	codec.Integer(with, 2, &c.at.Offset.Major)
	codec.Integer(with, 3, &c.at.Offset.Minor)
	codec.Integer(with, 4, &c.at.Part)
	codec.Integer(with, 5, &c.sent)
	codec.Flag(with, 6, &c.flushed)
	codec.List(with, 7, &c.kept, func(element **kept) {
		var k kept
		var metadata map[string]string
		if !with.Decoding {
			k = **element
			metadata = k.from.Metadata.GetReadOnlyValues()
		}
		codec.Text(with, 8, &k.key)
		codec.Text(with, 9, &k.mergeValue)
		codec.Integer(with, 10, &k.form)
		codec.Text(with, 11, &k.data)
		codec.Integer(with, 12, &k.from.Ts)
		codec.Text(with, 13, &k.from.Type)
		codec.Text(with, 14, &k.from.DataType)
		codec.Pairs(with, 15, &metadata, c.stores)
		if with.Decoding {
			k.from.Metadata = types.BuildMetadata(metadata)
			*element = newKept(k.slot, k.form, slices.Clone(k.data), k.from)
		}
	})
}

// AppendTo makes it a [journal.Record].
func (c *change) AppendTo(b []byte) []byte {
	with := codec.Codec{Bytes: append(b, byte(c.kind))}
	c.transfer(&with)
	return with.Bytes
}

// replay applies a stored change.
func (h *holdings) replay(record []byte) error {
	if len(record) == 0 || record[0] == 0 || changeKind(record[0]) > marked {
		return fmt.Errorf("%w: a record is of an unknown kind", journal.ErrNewer)
	}
	c, with := &change{kind: changeKind(record[0])}, codec.Codec{Bytes: record[1:], Decoding: true}
	c.transfer(&with)
	if len(with.Bytes) > 0 {
		return fmt.Errorf("%w: a record has an unknown field", journal.ErrNewer)
	}
	h.apply(c)
	return nil
}
