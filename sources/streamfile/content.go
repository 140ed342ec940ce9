package streamfile

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"time"
)

// headBytes of two files are compared before the rest is.
const headBytes = 512

// contents compares files by what they hold. It lasts for one look.
//
// Its methods fail only with errMoving. A file that cannot be read is like no other.
type contents struct {
	folder *folder
	*memory
	heads  map[*entry][]byte
	firsts map[parsing]*firstRows
}

// memory is what a connection keeps from one look to the next.
type memory struct {
	sums tailSums
	// notes are about files that may be copies, by their ids.
	notes map[string]*note
}

// note holds for as long as its file is unchanged.
type note struct {
	info              os.FileInfo
	changedAt, usedAt time.Time
	// whole is all of a compressed file's text, once that has been unpacked.
	whole *extent
	// plainID is that of the file which a compressed one was found to be made of.
	plainID string
	// heldSince is when the file first seemed to be a copy, and isCopy is set once that is settled.
	heldSince time.Time
	isCopy    bool
}

func (m *memory) noteOf(e *entry, now time.Time) *note {
	n := m.notes[e.id]
	if n == nil {
		n = &note{info: e.info, changedAt: now}
	} else if !sameState(n.info, e.info) {
		n = &note{info: e.info, changedAt: now, heldSince: n.heldSince}
	}
	if m.notes == nil {
		m.notes = map[string]*note{}
	}
	m.notes[e.id], n.usedAt = n, now
	return n
}

// forgetBefore drops the notes that no look has used since a time.
func (m *memory) forgetBefore(t time.Time) {
	for id, n := range m.notes {
		if n.usedAt.Before(t) {
			delete(m.notes, id)
		}
	}
}

func (c *contents) use(e *entry, do func(*os.File) error) error {
	if e.handle != nil {
		return do(e.handle)
	}
	handle, err := c.folder.open(pathIn(c.folder.dir, e.name), e.id)
	if err != nil {
		return err
	}
	defer handle.Close()
	return do(handle)
}

// useText gives the file's text, unpacked, as far as the file went at the look.
func (c *contents) useText(e *entry, do func(io.Reader) error) error {
	return onlyMoving(c.use(e, func(handle *os.File) error {
		name := e.name
		if e.handle != nil {
			name = ""
		}
		text := newUnpacker(io.NewSectionReader(handle, 0, e.info.Size()), name)
		defer text.close()
		return do(text)
	}))
}

func onlyMoving(err error) error {
	if errors.Is(err, errMoving) {
		return errMoving
	}
	return nil
}

// startsWith reports whether a file's own bytes start as those that were read did. It fails for any fault.
func (c *contents) startsWith(e *entry, read extent) (same bool, err error) {
	err = c.use(e, func(handle *os.File) (err error) {
		same, err = c.sums.starts(handle, read)
		return err
	})
	return same, err
}

// unpacksTo is startsWith for a compressed file's text.
func (c *contents) unpacksTo(e *entry, read extent) (same bool, err error) {
	err = c.useText(e, func(text io.Reader) error {
		same = extentOfText(io.LimitReader(text, read.Bytes)) == read
		return nil
	})
	return same, err
}

// extentOf returns all of a file's own bytes, as at the look.
func (c *contents) extentOf(e *entry) (whole extent, err error) {
	err = c.use(e, func(handle *os.File) (err error) {
		whole, err = c.sums.extentOf(handle, e.info.Size())
		return err
	})
	if errors.Is(err, io.EOF) {
		return extent{}, errMoving
	}
	if err != nil {
		return extent{}, onlyMoving(err)
	}
	return whole, nil
}

// textExtentOf returns all of a file's text.
func (c *contents) textExtentOf(e *entry) (extent, error) {
	if !isPacked(e.name) {
		return c.extentOf(e)
	}
	n := c.noteOf(e, time.Now())
	if n.whole == nil {
		err := c.useText(e, func(text io.Reader) error {
			whole := extentOfText(text)
			n.whole = &whole
			return nil
		})
		if n.whole == nil {
			return extent{}, err
		}
	}
	return *n.whole, nil
}

// extentOfText reads up to the first error, so a compressed file that is cut short gives the text that it has.
func extentOfText(text io.Reader) (whole extent) {
	buffer, kept := make([]byte, 16*tailBytes), 0
	for err := error(nil); err == nil; {
		var n int
		n, err = text.Read(buffer[kept:])
		whole.Bytes += int64(n)
		kept = copy(buffer, buffer[max(kept+n-tailBytes, 0):kept+n])
	}
	whole.Sum = crc32.ChecksumIEEE(buffer[:kept])
	return whole
}

// headOf returns nil for a file that cannot be read.
func (c *contents) headOf(e *entry) (head []byte, err error) {
	head, known := c.heads[e]
	if !known {
		err = c.useText(e, func(text io.Reader) error {
			head, _ = io.ReadAll(io.LimitReader(text, headBytes)) // what comes before a fault will do
			return nil
		})
		c.heads[e] = head
	}
	return head, err
}

// isCopyOf reports whether all of a file's text is the start of a plain file's, as it is while that is being copied.
func (c *contents) isCopyOf(e, original *entry) (bool, error) {
	head, err := c.headOf(e)
	if head == nil {
		return false, err
	}
	other, err := c.headOf(original)
	if common := min(len(head), len(other)); other == nil || !bytes.Equal(head[:common], other[:common]) {
		return false, err
	}
	whole, err := c.textExtentOf(e)
	if err != nil {
		return false, err
	}
	same, err := c.startsWith(original, whole)
	return same, onlyMoving(err)
}

// firstRows has the sums of a file's first rows, and then zeros. They are more than the lines of units that every file may start with.
type firstRows [8]uint16

func sumOfRow(row []byte) uint16 { return max(uint16(crc32.ChecksumIEEE(row)), 1) }

// agreesWith reports whether two files start with the same rows, as far as both have any.
func (r *firstRows) agreesWith(other *firstRows) bool {
	for i := range r {
		if r[i] == 0 || other[i] == 0 {
			return i > 0
		}
		if r[i] != other[i] {
			return false
		}
	}
	return true
}

// parsing is a file with the extension by which it is parsed.
type parsing struct {
	entry     *entry
	extension string
}

// hasFirstRowsOf reports whether a file, parsed as a known one is, starts with that one's rows.
func (c *contents) hasFirstRowsOf(e *entry, f *file) (_ bool, err error) {
	key := parsing{e, filepath.Ext(unpackedName(f.Name))}
	first, known := c.firsts[key]
	if !known {
		first = new(firstRows)
		c.firsts[key] = first
		err = c.useText(e, func(text io.Reader) error {
			rows := newRowReader(text, c.folder.layoutOf(f))
			for i := range first {
				row, err := rows.Next()
				if err != nil {
					return err
				}
				first[i] = sumOfRow(row.JSON)
			}
			return nil
		})
	}
	return first.agreesWith(&f.First), err
}

// isShortCopyOf reports whether a file has another's first rows, but ends before all that was read of that one.
// Rows that are written between a copy and the truncation leave it so.
func (c *contents) isShortCopyOf(e *entry, f *file) (bool, error) {
	if same, err := c.hasFirstRowsOf(e, f); !same || err != nil {
		return false, err
	}
	whole, err := c.textExtentOf(e)
	return whole.Bytes < f.Read.Bytes, err
}
