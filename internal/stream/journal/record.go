package journal

import (
	"encoding/binary"
	"fmt"

	"github.com/weirsql/weir/engine"
)

// Kind is the type of a record. The numbers are stored, so they never change.
type Kind byte

// The kinds, with the fields that each uses.
const (
	// kindHeader starts a file: ID is the query's fingerprint, Number the position
	// of the next record of the log, and Tables the version of the tables.
	kindHeader Kind = 1
	// kindEnd ends the records of a file that is written whole. In a checkpoint, the engine's snapshot follows.
	kindEnd Kind = 2

	// Begin starts a run of the node: ID is its epoch, and Limits. In a checkpoint,
	// Sequence is that of the last result, and Number that of the last delivery to be retired.
	Begin Kind = 3
	// Push gives the query a message at Time: Stream, Type, Data, Meta and Answers, and then those in More, which share the Answers.
	// In a checkpoint, Done of the messages are done, and Rows of the next have been taken.
	Push Kind = 4
	// Advance, Skip and Flush are the pipeline's calls of those names, at Time.
	Advance Kind = 5
	Skip    Kind = 6
	Flush   Kind = 7
	// Sending comes before the delivery with this Number, whose payload has this Sum, first goes out.
	Sending Kind = 8
	// Delivered retires the deliveries up to Number.
	Delivered Kind = 9

	// Queued is the next delivery in a checkpoint: Data, Rows, and either ID, QueryType,
	// ResultType and Flushed, or Type, Reason, Cause and OfResults.
	Queued Kind = 10
	// PartialResults are Rows results, in Data, of a message that is not yet whole, and Flushed.
	PartialResults Kind = 11
	// PartialRejects are Rows rejected rows, in Data, of a Push that is not yet done, with their Reason and Cause.
	PartialRejects Kind = 12

	// kindTableRow is a row, in Data, of the table that Stream names.
	kindTableRow Kind = 13

	lastKind = kindTableRow
)

// Record is one fact about a node.
type Record struct {
	Kind                              Kind
	Time, Number, Sequence, Sum, Rows int64
	ID, Stream, Type, Tables          string
	QueryType, ResultType             string
	Reason, Cause                     string
	Flushed, OfResults                bool
	Limits                            engine.Limits
	Data, Answers                     []byte
	Meta                              map[string]string
	More                              []Message
	Done                              int
}

// Message is one that follows the first of a Push.
type Message struct {
	Stream, Type string
	Data         []byte
	Meta         map[string]string
}

// transfer lists the fields for both directions. A new field takes the next tag, and a tag is never used again.
func (r *Record) transfer(c *codec) {
	integer(c, 1, &r.Time)
	integer(c, 2, &r.Number)
	integer(c, 3, &r.Sequence)
	integer(c, 4, &r.Sum)
	integer(c, 5, &r.Rows)
	text(c, 6, &r.ID)
	text(c, 7, &r.Stream)
	text(c, 8, &r.Type)
	text(c, 9, &r.QueryType)
	text(c, 10, &r.ResultType)
	text(c, 11, &r.Reason)
	text(c, 12, &r.Cause)
	flag(c, 13, &r.Flushed)
	flag(c, 14, &r.OfResults)
	integer(c, 15, &r.Limits.MaxKeys)
	integer(c, 16, &r.Limits.MaxStateBytes)
	integer(c, 17, &r.Limits.JoinMaxKeys)
	integer(c, 18, &r.Limits.JoinMaxRows)
	text(c, 19, &r.Tables)
	text(c, 20, &r.Data)
	pairs(c, 21, &r.Meta)
	text(c, 22, &r.Answers)
	integer(c, 23, &r.Done)
	messages(c, &r.More)
}

// messages repeats its fields. Each message starts with a flag, since all else may be left out.
func messages(c *codec, field *[]Message) {
	for i := 0; ; i++ {
		follows := i < len(*field)
		if flag(c, 24, &follows); !follows {
			return
		}
		if c.decoding {
			*field = append(*field, Message{})
		}
		m := &(*field)[i]
		text(c, 25, &m.Stream)
		text(c, 26, &m.Type)
		text(c, 27, &m.Data)
		pairs(c, 28, &m.Meta)
	}
}

func (r *Record) appendTo(b []byte) []byte {
	c := codec{bytes: append(b, byte(r.Kind))}
	r.transfer(&c)
	return c.bytes
}

// decode borrows from content. To pass over what it does not know would be to half-read the file.
func decode(content []byte) (*Record, error) {
	if len(content) == 0 || content[0] == 0 || Kind(content[0]) > lastKind {
		return nil, fmt.Errorf("%w: a record is of an unknown kind", ErrNewer)
	}
	r, c := &Record{Kind: Kind(content[0])}, codec{bytes: content[1:], decoding: true}
	if r.transfer(&c); len(c.bytes) > 0 {
		return nil, fmt.Errorf("%w: a record has an unknown field", ErrNewer)
	}
	if r.Done < 0 || r.Done > len(r.More) {
		return nil, fmt.Errorf("%w: a record is past its last message", ErrDamaged)
	}
	return r, nil
}

// codec writes or reads fields, in order of their tags. A field is a tag, a length and that many bytes; zero is left out.
type codec struct {
	bytes    []byte
	decoding bool
}

func (c *codec) start(tag byte, length int) {
	c.bytes = binary.AppendUvarint(append(c.bytes, tag), uint64(length))
}

func (c *codec) take(tag byte) (content []byte) {
	if len(c.bytes) == 0 || c.bytes[0] != tag {
		return nil
	}
	length, n := binary.Uvarint(c.bytes[1:])
	if n <= 0 || length > uint64(len(c.bytes)-1-n) {
		return nil
	}
	rest := c.bytes[1+n:]
	content, c.bytes = rest[:length:length], rest[length:]
	return content
}

func text[T string | []byte](c *codec, tag byte, field *T) {
	if c.decoding {
		*field = T(c.take(tag))
	} else if len(*field) > 0 {
		c.start(tag, len(*field))
		c.bytes = append(c.bytes, *field...)
	}
}

func integer[T int | int64](c *codec, tag byte, field *T) {
	if c.decoding {
		i, _ := binary.Varint(c.take(tag))
		*field = T(i)
	} else if *field != 0 {
		var encoded [binary.MaxVarintLen64]byte
		n := binary.PutVarint(encoded[:], int64(*field))
		c.start(tag, n)
		c.bytes = append(c.bytes, encoded[:n]...)
	}
}

func flag(c *codec, tag byte, field *bool) {
	if c.decoding {
		*field = c.take(tag) != nil
	} else if *field {
		c.start(tag, 0)
	}
}

// pairs repeats its tag, for each key and then its value.
func pairs(c *codec, tag byte, field *map[string]string) {
	if !c.decoding {
		for key, value := range *field {
			for _, part := range [...]string{key, value} {
				c.start(tag, len(part))
				c.bytes = append(c.bytes, part...)
			}
		}
		return
	}
	for key := c.take(tag); key != nil; key = c.take(tag) {
		if *field == nil {
			*field = map[string]string{}
		}
		(*field)[string(key)] = string(c.take(tag))
	}
}
