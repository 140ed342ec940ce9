package streamtofile

import (
	"bytes"
	"fmt"

	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/sinks/internal/body"
)

// frame lays bodies out in a file. A file is whole after each batch: an array is closed, and a compressed stream has ended.
type frame struct {
	encoder *body.Encoder
	// header gives the first line of a file, if the format has one.
	header func(first *sink.Row) []byte
	// open starts a file and close ends it. between parts two bodies, and after ends each.
	open, between, after, close string
	// compressor is nil for plain text. A file's start, each batch and its end are each a stream of their own, which readers take as one.
	compressor *body.Compressor
}

// record is a body, and the rows that it holds. For CSV and plain JSON Lines it is one row, and has no text.
type record struct {
	rows []*sink.Row
	text []byte
}

func newFrame(c *config, host sink.Host) (f *frame, err error) {
	f = new(frame)
	switch c.Framing {
	case "", "lines":
		f.after = "\n"
	case "joined":
		f.between = "\n"
	case "array":
		f.open, f.between, f.close = "[", ",", "]"
	default:
		return nil, fmt.Errorf("framing is %q, and must be lines, joined or array", c.Framing)
	}
	f.encoder, err = body.NewFor(c.bodies(), host)
	if err != nil {
		return nil, err
	}
	f.compressor = f.encoder.Compressor
	if f.compressor != nil && f.compressor.Name != "gzip" && f.compressor.Name != "zstd" {
		return nil, fmt.Errorf("compression is %q, and must be gzip or zstd for a file", c.Compression)
	}
	f.header = f.encoder.ForFile()
	return f, nil
}

// pack appends text as the file holds it.
func (f *frame) pack(dst, text []byte) []byte {
	if f.compressor == nil || len(text) == 0 {
		return append(dst, text...)
	}
	return f.compressor.Append(dst, text)
}

func (f *frame) start(first *record) []byte {
	return f.pack(nil, append([]byte(f.open), f.header(first.rows[0])...))
}

func (f *frame) end() []byte { return f.pack(nil, []byte(f.close)) }

// fits reports whether a file that is not empty can go on with a record: it has this frame, this header and this compression.
func (f *frame) fits(file *file, next *record) bool {
	start, end := f.start(next), f.end()
	if len(start) == 0 && f.compressor != nil {
		start = map[string][]byte{"gzip": {0x1F, 0x8B}, "zstd": {0x28, 0xB5}}[f.compressor.Name]
	}
	size := file.info.Size()
	return size > int64(len(start)+len(end)) && file.has(start, 0) && file.has(end, size-int64(len(end)))
}

func (f *file) has(text []byte, at int64) bool {
	found := make([]byte, len(text))
	_, err := f.ReadAt(found, at)
	return err == nil && bytes.Equal(found, text)
}

// append appends what records add to a file. replaced is the file's former end, which must be cut off first.
func (f *frame) append(dst []byte, file *file, records []record) (_, replaced []byte) {
	isNew := file.info.Size() == 0
	var text []byte
	if isNew {
		dst = append(dst, f.start(&records[0])...)
	} else {
		replaced = f.end()
	}
	if file.lacksNewline && f.compressor == nil {
		text, file.lacksNewline = append(text, f.after...), false
	}
	for i, e := range records {
		if i > 0 || !isNew {
			text = append(text, f.between...)
		}
		text = append(text, e.text...)
		if f.encoder.IsBinary || !bytes.HasSuffix(e.text, []byte(f.after)) {
			text = append(text, f.after...)
		}
	}
	return append(f.pack(dst, text), f.end()...), replaced
}
