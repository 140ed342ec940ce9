package streamfile

import (
	"bytes"
	"io"

	"github.com/weirsql/weir/internal/rowfile"
)

// shortestHole is more zeros than text in any encoding starts with.
const shortestHole = 4

// rowReader reads the rows of a text that may have holes.
type rowReader struct {
	*rowfile.Reader
	holes *holeFilter
}

func newRowReader(text io.Reader, layout rowfile.Options) rowReader {
	holes := &holeFilter{text: text}
	return rowReader{rowfile.NewReader(holes, layout), holes}
}

// isCutShort reports whether a row is the start of one whose end is in a hole.
func (r rowReader) isCutShort(row []byte) bool {
	return r.holes.hasCut && (bytes.Contains(row, []byte("\x00\x00\x00")) || bytes.Contains(row, []byte(`\u0000\u0000\u0000`)))
}

// holeFilter takes runs of zeros out of a text, so that they do not spoil the row after them. A power cut leaves
// them in the middle of a file. So does a truncation at its start, if the writer does not append.
//
// A hole within a line ends that line, and leaves three zeros to mark it. The result does not depend on the sizes of the reads.
type holeFilter struct {
	text io.Reader
	// started is set once the first byte of text has come, and wide if that is in UTF-16 or UTF-32, which have zeros of their own.
	started, wide bool
	inHole        bool
	inLine        bool
	zeros         int // in a row, within a line
	hasCut        bool
}

func (h *holeFilter) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		n, err = h.text.Read(p)
		if !h.started {
			n = h.start(p[:n])
		}
		if !h.wide {
			n = h.filter(p[:n])
		}
	}
	return n, err
}

// start removes a hole before the text, and returns how many bytes are left.
func (h *holeFilter) start(read []byte) int {
	text := bytes.TrimLeft(read, "\x00")
	h.inHole = h.inHole || len(read)-len(text) >= shortestHole
	if h.inHole {
		read = read[:copy(read, text)]
	}
	h.started = len(read) > 0
	h.wide = bytes.HasPrefix(read, []byte("\xff\xfe")) || bytes.HasPrefix(read, []byte("\xfe\xff")) || bytes.IndexByte(read[:min(len(read), 2)], 0) >= 0
	return len(read)
}

// filter returns how many bytes are left.
func (h *holeFilter) filter(read []byte) (n int) {
	if len(read) > 0 && bytes.IndexByte(read, 0) < 0 {
		h.inLine, h.zeros = !isLineEnd(read[len(read)-1]), 0
		return len(read)
	}
	for _, c := range read {
		switch {
		case c != 0:
			h.inLine, h.zeros = !isLineEnd(c), 0
		case !h.inLine:
			continue
		case h.zeros < shortestHole-1:
			h.zeros++
		default:
			c, h.inLine, h.hasCut = '\n', false, true
		}
		read[n] = c
		n++
	}
	return n
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }
