package streamfile

import (
	"errors"
	"hash/crc32"
	"io"
	"iter"
	"os"

	"github.com/weirsql/weir/internal/rowfile"
)

// tailBytes is how much of what was read must be unchanged for a file to count as the same.
const tailBytes = 4096

// extent is the start of a file, up to some byte.
type extent struct {
	Bytes int64 `json:"bytes"`
	// Sum is the CRC-32 of the last tailBytes of it.
	Sum uint32 `json:"sum"`
}

// tailSums reads through one buffer, since a tail is checked at every read.
type tailSums [tailBytes]byte

// extentOf fails with io.EOF if the file is shorter.
func (t *tailSums) extentOf(file *os.File, size int64) (extent, error) {
	tail := t[:min(size, tailBytes)]
	_, err := file.ReadAt(tail, size-int64(len(tail)))
	return extent{size, crc32.ChecksumIEEE(tail)}, err
}

// starts reports whether a file starts as the one that was read did.
func (t *tailSums) starts(file *os.File, read extent) (bool, error) {
	found, err := t.extentOf(file, read.Bytes)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return found == read, err
}

// place is where a row starts. Rows counts those that start on the line, up to and with this one.
type place struct {
	Line int `json:"line"`
	Rows int `json:"rows"`
}

func (p place) after(other place) bool {
	return p.Line > other.Line || p.Line == other.Line && p.Rows > other.Rows
}

// These pause a cursor.
var (
	errCaughtUp  = errors.New("the file has no more for now")
	errRewritten = errors.New("the file no longer starts as it did")
)

// ioError is the system's fault, which may pass, and not the text's.
type ioError struct{ error }

// cursor parses a file from its start, which is what gives any format the same rows after a restart.
// At the end of what is there it pauses in mid-parse, so that half a row waits for its other half.
type cursor struct {
	handle *os.File
	limit  int64 // it reads no further
	final  bool  // the limit is the file's end
	read   extent
	at     place
	// count is that of the rows up to and with the one at that place.
	count int64

	text  *unpacker
	rows  rowReader
	sums  *tailSums
	yield func(rowfile.Row, error) bool
	// next returns a row, a pause, or what ends the file.
	next func() (rowfile.Row, error, bool)
	stop func()
}

func newCursor(handle *os.File, name string, layout rowfile.Options, sums *tailSums) *cursor {
	c := &cursor{handle: handle, sums: sums}
	c.text = newUnpacker(c, name)
	c.rows = newRowReader(c.text, layout)
	c.next, c.stop = iter.Pull2(c.parse)
	return c
}

func (c *cursor) parse(yield func(rowfile.Row, error) bool) {
	stopped := false
	c.yield = func(row rowfile.Row, err error) bool {
		stopped = stopped || !yield(row, err)
		return !stopped
	}
	for {
		row, err := c.rows.Next()
		if err == nil {
			c.count++
			if row.Line > c.at.Line {
				c.at = place{Line: row.Line}
			}
			c.at.Rows++
		}
		if !c.yield(row, err) || err != nil {
			return
		}
	}
}

// Read is for the parser.
func (c *cursor) Read(p []byte) (int, error) {
	for {
		if c.final && c.read.Bytes >= c.limit {
			return 0, io.EOF
		}
		n, pause := c.fetch(p)
		if pause == nil {
			return n, nil
		}
		if !c.yield(rowfile.Row{}, pause) {
			return 0, io.ErrClosedPipe
		}
	}
}

func (c *cursor) fetch(p []byte) (n int, err error) {
	if c.read.Bytes >= c.limit {
		return 0, errCaughtUp
	}
	var further extent
	n, err = c.handle.ReadAt(p[:min(int64(len(p)), c.limit-c.read.Bytes)], c.read.Bytes)
	if err == nil {
		further, err = c.sums.extentOf(c.handle, c.read.Bytes+int64(n))
	}
	// This comes last, to catch a truncation at any moment before.
	same := false
	if err == nil {
		same, err = c.sums.starts(c.handle, c.read)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, ioError{err}
	} else if !same {
		return 0, errRewritten
	}
	c.read = further
	return n, nil
}

func (c *cursor) close() {
	c.stop()
	c.text.close()
	_ = c.handle.Close() // it was only read
}
