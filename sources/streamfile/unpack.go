package streamfile

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

const (
	gzipSuffix, gzipMagic = ".gz", "\x1f\x8b"
	packedBufferBytes     = 64 << 10
	// maxZstdWindow is the most that the zstd command unpacks without being told to.
	maxZstdWindow = 128 << 20
)

// packing is a kind of compression. Its readers must read only when they are read, and on the caller's goroutine.
type packing struct {
	suffix string
	open   func(*bufio.Reader) (io.Reader, error)
}

var packings = []packing{
	{gzipSuffix, func(r *bufio.Reader) (io.Reader, error) { return &gzipMembers{source: r}, nil }},
	{".bz2", func(r *bufio.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }},
	{".xz", func(r *bufio.Reader) (io.Reader, error) { return xz.NewReader(r) }},
	{".zst", func(r *bufio.Reader) (io.Reader, error) {
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxZstdWindow))
	}},
}

// packingOf returns nil for a name with no suffix of compression.
func packingOf(name string) *packing {
	if at := slices.IndexFunc(packings, func(p packing) bool { return strings.HasSuffix(name, p.suffix) }); at >= 0 {
		return &packings[at]
	}
	return nil
}

func isPacked(name string) bool { return packingOf(name) != nil }

func unpackedName(name string) string {
	if p := packingOf(name); p != nil {
		return strings.TrimSuffix(name, p.suffix)
	}
	return name
}

// isReadWhole reports whether a file's compression gives its last rows only at its end. Rows can be added to a gzip file.
func isReadWhole(name string) bool { return isPacked(name) && !strings.HasSuffix(name, gzipSuffix) }

// unpacker gives the text of a file. It tells gzip by its first bytes, and any other compression by the file's name.
type unpacker struct {
	source io.Reader
	name   string
	text   io.Reader // nil until the first Read
	packed bool
}

func newUnpacker(source io.Reader, name string) *unpacker {
	return &unpacker{source: source, name: name}
}

func (u *unpacker) Read(p []byte) (n int, err error) {
	if u.text == nil {
		if err := u.start(); err != nil {
			return 0, err
		}
	}
	n, err = u.text.Read(p)
	if u.packed && err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("unpacking: %w", err)
	}
	return n, err
}

func (u *unpacker) start() error {
	// It takes all that is at hand, since a CSV file's header is chosen by what comes in the first read.
	first := make([]byte, packedBufferBytes)
	n, err := io.ReadAtLeast(u.source, first, len(gzipMagic))
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	whole, kind := io.MultiReader(bytes.NewReader(first[:n]), u.source), packingOf(u.name)
	switch {
	case bytes.HasPrefix(first, []byte(gzipMagic)):
		kind = packingOf(gzipSuffix)
	case !isReadWhole(u.name):
		u.text = whole
		return nil
	}
	text, err := kind.open(bufio.NewReaderSize(whole, packedBufferBytes))
	if err != nil {
		return fmt.Errorf("unpacking: %w", err)
	}
	u.text, u.packed = text, true
	return nil
}

func (u *unpacker) close() {
	if decoder, ok := u.text.(*zstd.Decoder); ok {
		decoder.Close()
	}
}

// gzipMembers reads gzip streams that follow each other. gzip.Reader does so
// itself, but holds back the end of each until the next begins.
type gzipMembers struct {
	source *bufio.Reader
	member gzip.Reader
	open   bool
}

func (g *gzipMembers) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if !g.open {
			if err := g.member.Reset(g.source); err != nil {
				return 0, err
			}
			g.member.Multistream(false)
		}
		n, err = g.member.Read(p)
		g.open = !errors.Is(err, io.EOF)
		if !g.open {
			err = nil
		}
	}
	return n, err
}
