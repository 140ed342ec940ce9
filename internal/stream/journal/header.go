package journal

import (
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/weirsql/weir/internal/stream/codec"
)

// A record starts with a byte for its kind. These are the journal's own; its user has the others.
const (
	kindHeader   = 1
	kindEnd      = 2
	kindTableRow = 13
)

// Owner says whose state a file holds.
type Owner struct {
	// Fingerprint is the query's.
	Fingerprint string
	// Definition is enough to compile that query again. Format 1 has none.
	Definition []byte
}

// header is the first record of a checkpoint, a segment of the log, or a file of tables.
type header struct {
	Owner
	// next is the number of the log's first record after this file's start or, in a checkpoint, after its end.
	next int64
	// tables is the version of the tables.
	tables string
}

func (h *header) transfer(c *codec.Codec) {
	codec.Integer(c, 2, &h.next)
	codec.Text(c, 6, &h.Fingerprint)
	codec.Text(c, 19, &h.tables)
	codec.Text(c, 29, &h.Definition)
}

func (h *header) AppendTo(b []byte) []byte {
	c := codec.Codec{Bytes: append(b, kindHeader)}
	h.transfer(&c)
	return c.Bytes
}

func readHeader(file io.Reader, magic string) (*header, *frames, error) {
	f, err := readMagic(file, magic)
	if err != nil {
		return nil, nil, err
	}
	content, err := f.next()
	if errors.Is(err, io.EOF) {
		err = errBadFrame
	}
	if err != nil {
		return nil, nil, err
	}
	h := new(header)
	return h, f, decode(content, kindHeader, h.transfer)
}

func decode(content []byte, kind byte, transfer func(*codec.Codec)) error {
	if len(content) == 0 || content[0] != kind {
		return ErrDamaged
	}
	c := codec.Codec{Bytes: content[1:], Decoding: true}
	transfer(&c)
	if len(c.Bytes) > 0 {
		return fmt.Errorf("%w: a record has an unknown field", ErrNewer)
	}
	return nil
}

// writeWhole writes a file's header, its records and their end.
func writeWhole(w io.Writer, magic string, h *header, records iter.Seq[Record]) error {
	buffer := appendFrame(fileStart(magic), h)
	for r := range records {
		if _, err := w.Write(buffer); err != nil {
			return err
		}
		buffer = appendFrame(buffer[:0], r)
	}
	_, err := w.Write(appendFrame(buffer, Bytes{kindEnd}))
	return err
}

// readWhole reads the records that writeWhole wrote after the header.
func readWhole(f *frames) (records [][]byte, err error) {
	for {
		content, err := f.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil, errBadFrame
		case err != nil:
			return nil, err
		case len(content) == 1 && content[0] == kindEnd:
			return records, nil
		}
		records = append(records, content)
	}
}
