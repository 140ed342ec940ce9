package body

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// Compressor compresses one text after another.
type Compressor struct {
	// Name is gzip, zlib, flate or zstd.
	Name string
	// stream is nil until its first use, since it takes about a megabyte.
	stream compressing
}

type compressing interface {
	io.WriteCloser
	Reset(io.Writer)
}

// The constructors fail only for options that are not valid.
var compressors = map[string]func() compressing{
	"gzip": func() compressing { return gzip.NewWriter(nil) },
	"zlib": func() compressing { return zlib.NewWriter(nil) },
	"flate": func() compressing {
		stream, _ := flate.NewWriter(nil, flate.DefaultCompression)
		return stream
	},
	"zstd": func() compressing {
		stream, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
		return stream
	},
}

// newCompressor returns nil for no name.
func newCompressor(name string) (*Compressor, error) {
	name = strings.ToLower(name)
	switch {
	case name == "":
		return nil, nil
	case compressors[name] == nil:
		return nil, fmt.Errorf("compression is %q, and must be gzip, zlib, flate or zstd", name)
	}
	return &Compressor{Name: name}, nil
}

// Append appends text as a whole compressed stream.
func (c *Compressor) Append(dst, text []byte) []byte {
	if c.stream == nil {
		c.stream = compressors[c.Name]()
	}
	out := bytes.NewBuffer(dst)
	c.stream.Reset(out)
	_, _ = c.stream.Write(text) // memory takes all
	_ = c.stream.Close()
	return out.Bytes()
}
