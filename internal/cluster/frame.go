package cluster

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/internal/stream/codec"
)

// header is what a commit stores beside the key group's snapshot or changes.
type header struct {
	positions    []position
	exchangeNext int64
	// sequence is the number of the last output, and settled that up to which no branch needs any.
	sequence, settled int64
	cursors           []cursor
	// outputs are the commit's new ones that await delivery or, in a checkpoint, all that do.
	outputs []stream.Output
}

// position is the offset of a partition's next record.
type position struct {
	partition partitionID
	next      int64
	// clockLead is the dealer's Lead.
	clockLead time.Duration
}

// cursor is the number of the last output that a branch has taken.
type cursor struct {
	branch    string
	delivered int64
}

func (h *header) transfer(c *codec.Codec, stores func(key string) bool) {
	codec.List(c, 1, &h.positions, func(p *position) {
		codec.Integer(c, 2, &p.partition)
		codec.Integer(c, 3, &p.next)
		codec.Integer(c, 11, &p.clockLead)
	})
	codec.Integer(c, 4, &h.exchangeNext)
	codec.Integer(c, 5, &h.sequence)
	codec.Integer(c, 6, &h.settled)
	codec.List(c, 7, &h.cursors, func(at *cursor) {
		codec.Text(c, 8, &at.branch)
		codec.Integer(c, 9, &at.delivered)
	})
	codec.List(c, 10, &h.outputs, func(o *stream.Output) { o.Transfer(c, stores) })
}

var (
	errDamaged = errors.New("the state is damaged or not whole")
	errNewer   = errors.New("a later release of Weir wrote the state: upgrade this member")
)

// encodeFrame returns one commit: the format, and then the header and the body, each after its length in 8 bytes.
func encodeFrame(h *header, stores func(key string) bool, writeBody func(io.Writer) error) ([]byte, error) {
	const lengthBytes = 8
	c := codec.Codec{Bytes: make([]byte, 1+lengthBytes)}
	h.transfer(&c, stores)
	c.Bytes[0] = format
	binary.LittleEndian.PutUint64(c.Bytes[1:], uint64(len(c.Bytes)-1-lengthBytes))
	buffer := bytes.NewBuffer(binary.LittleEndian.AppendUint64(c.Bytes, 0))
	start := buffer.Len()
	err := writeBody(buffer)
	binary.LittleEndian.PutUint64(buffer.Bytes()[start-lengthBytes:], uint64(buffer.Len()-start))
	return buffer.Bytes(), err
}

// stored is a generation, decoded.
type stored struct {
	// header is the last commit's, with the outputs of them all that are not settled.
	header
	snapshot []byte
	changes  []io.Reader
	// checkpointBytes is the size of the first frame.
	checkpointBytes int
}

func decodeFrames(frames []byte) (*stored, error) {
	s := new(stored)
	var outputs []stream.Output
	for rest := frames; len(rest) > 0; {
		if rest[0] > format {
			return nil, errNewer
		}
		fields, after, hasHeader := cutPart(rest[1:])
		body, after, hasBody := cutPart(after)
		if !hasHeader || !hasBody {
			return nil, errDamaged
		}
		c := codec.Codec{Bytes: fields, Decoding: true}
		s.header = header{}
		s.transfer(&c, nil)
		if len(c.Bytes) > 0 {
			return nil, errNewer
		}
		outputs = append(outputs, s.outputs...)
		for len(outputs) > 0 && outputs[0].Sequence <= s.settled {
			outputs = outputs[1:]
		}
		if s.checkpointBytes == 0 {
			s.snapshot, s.checkpointBytes = body, len(rest)-len(after)
		} else {
			s.changes = append(s.changes, bytes.NewReader(body))
		}
		rest = after
	}
	s.outputs = outputs
	return s, nil
}

func cutPart(data []byte) (part, rest []byte, isWhole bool) {
	if len(data) < 8 || binary.LittleEndian.Uint64(data) > uint64(len(data)-8) {
		return nil, nil, false
	}
	end := 8 + binary.LittleEndian.Uint64(data)
	return data[8:end], data[end:], true
}
