package rowfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// byteOrderMark also stands in the middle of files that were joined.
var byteOrderMark = []byte("\ufeff")

// Decode returns the text of source as UTF-8, without its byte-order mark.
func Decode(source io.Reader) io.Reader {
	return transform.NewReader(source, unicode.BOMOverride(transform.Nop))
}

func openText(source io.Reader) (*text, error) {
	buffered := bufio.NewReaderSize(source, bufferBytes)
	magic, err := buffered.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(magic) == "\x1f\x8b" {
		return newText(Decode(&gzipMembers{source: buffered})), nil
	}
	if len(magic) > 0 && magic[0] >= byteOrderMark[0] { // as every byte-order mark starts
		return newText(Decode(buffered)), nil
	}
	return newText(&unbuffered{buffered, source}), nil
}

// unbuffered reads what a buffer holds, and then its source, which spares copying the rest of a file once more.
type unbuffered struct {
	buffer *bufio.Reader
	source io.Reader
}

func (u *unbuffered) Read(p []byte) (int, error) {
	if u.buffer.Buffered() > 0 || len(p) <= sampleStep {
		return u.buffer.Read(p)
	}
	return u.source.Read(p)
}

var errWorkbook = errors.New("this is a spreadsheet workbook or a ZIP archive; save the sheet as CSV in UTF-8")

// checkIsText names the cause where a file's first bytes show that no row of it can be read.
func checkIsText(text *text) error {
	_, _, _ = text.peekPastSpace(0) // the next read meets the same error
	switch start := text.unread; {
	case bytes.HasPrefix(start, []byte("PK\x03\x04")), bytes.HasPrefix(start, []byte("\xd0\xcf\x11\xe0")):
		return errWorkbook
	case len(start) >= 4 && (start[0] == 0) != (start[1] == 0) && bytes.IndexByte(start[2:4], 0) >= 0: // UTF-16 with no mark, or UTF-32
		return errNotUTF8
	}
	return nil
}

// gzipMembers reads concatenated gzip streams. gzip.Reader does so itself, but
// holds back the end of each until the next begins, which stalls a pipe.
type gzipMembers struct {
	source *bufio.Reader
	member gzip.Reader
	open   bool
}

func (g *gzipMembers) Read(p []byte) (n int, err error) {
	if !g.open {
		err = g.member.Reset(g.source)
		if errors.Is(err, io.EOF) {
			return 0, io.EOF
		}
		g.member.Multistream(false)
	}
	if err == nil {
		n, err = g.member.Read(p)
	}
	g.open = err == nil
	if err != nil && !errors.Is(err, io.EOF) {
		return n, fmt.Errorf("unpacking gzip: %w", err)
	}
	return n, nil
}
