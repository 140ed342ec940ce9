package streamspool

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rowfile"
	"github.com/weirsql/weir/sources/internal/source"
)

// content gives the messages of one file, the same each time that it is opened.
type content struct {
	file
	handle   *os.File
	text     *io.SectionReader
	rows     *rowfile.Reader // nil if the file is one message
	isLines  bool
	metadata map[string]string
	// isSpent is set once there is no further message, and isBroken once a part of the file could not be parsed.
	isSpent, isBroken bool
}

func (s *spool) open(f file) (*content, error) {
	handle, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	c := &content{file: f, handle: handle, isLines: s.Split == splitLines, metadata: map[string]string{"file": f.path}}
	c.text, err = withoutLines(io.NewSectionReader(handle, 0, f.info.Size()), s.SkipFirstLines, s.SkipLastLines)
	if err != nil {
		return nil, errors.Join(err, handle.Close())
	}
	if s.Split != unsplit {
		c.rows = rowfile.NewReader(c.text, s.layout)
	}
	return c, nil
}

// next returns io.EOF after the last message, and any other error for a fault of the disk. Its data lasts until the next call.
func (c *content) next() (source.Message, error) {
	m := source.Message{Type: c.name(), Metadata: c.metadata}
	if c.isSpent {
		return m, io.EOF
	}
	if c.rows == nil {
		return c.whole(m)
	}
	row, err := c.rows.Next()
	if errors.Is(err, io.EOF) || errors.As(err, new(*fs.PathError)) {
		return m, err
	}
	m.Data = row.JSON
	c.isBroken = c.isBroken || err != nil || row.Fault != nil
	if c.isLines || err != nil || row.Fault != nil {
		m.DataType = types.TEXT
	}
	switch {
	case err != nil:
		c.isSpent = true
		m.Rejected = source.Malformed(fmt.Errorf("%s cannot be read any further: %w", c.name(), err))
	case errors.Is(row.Fault, rowfile.ErrTooLarge):
		m.Rejected = &engine.Rejection{Reason: engine.ReasonTooLarge, Err: fmt.Errorf("%s: line %d: %w", c.name(), row.Line, row.Fault)}
	case row.Fault != nil:
		m.Rejected = source.Malformed(fmt.Errorf("%s: line %d: %w", c.name(), row.Line, row.Fault))
	}
	return m, nil
}

func (c *content) whole(m source.Message) (_ source.Message, err error) {
	c.isSpent, m.DataType = true, types.BINARY
	if size := c.text.Size(); size > source.MaxMessageBytes {
		c.isBroken, m.Rejected = true, source.TooLarge(size)
		return m, nil
	}
	m.Data, err = io.ReadAll(c.text)
	return m, err
}

func (c *content) close() {
	_ = c.handle.Close() // it was only read
}

// withoutLines returns the part of a text between some lines at its start and some at its end.
func withoutLines(text *io.SectionReader, first, last int) (*io.SectionReader, error) {
	start, _, err := passLines(text, first)
	end := text.Size()
	if err == nil && last > 0 {
		var lines int
		_, lines, err = passLines(text, -1)
		if err == nil {
			end, _, err = passLines(text, max(lines-last, 0))
		}
	}
	return io.NewSectionReader(text, start, max(end-start, 0)), err
}

// passLines returns the offset after some lines, or after all for -1, and how many those are. The last needs no line end.
func passLines(text *io.SectionReader, wanted int) (offset int64, lines int, _ error) {
	reader := bufio.NewReader(io.NewSectionReader(text, 0, text.Size()))
	for lines != wanted && offset < text.Size() {
		piece, err := reader.ReadSlice('\n')
		offset += int64(len(piece))
		if err == nil || offset == text.Size() {
			lines++
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return 0, 0, err
		}
	}
	return offset, lines, nil
}
