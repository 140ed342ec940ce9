package tables

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rowfile"
)

// contents are the rows of one load, held back until all of them are known to be good.
type contents struct {
	objects []byte
	ends    []int
	notes   []string
}

func (c *contents) read(source io.Reader, options rowfile.Options, maxBytes int64) error {
	options.Note = func(note string) { c.notes = append(c.notes, note) }
	text := &meter{source: source, limit: maxBytes}
	err := c.gather(rowfile.NewReader(text, options), maxBytes)
	switch {
	case text.err != nil:
		return text.err
	case err != nil:
		return err
	// A file caught half written, or a server's page of apology, must not pass for a table.
	case !text.hasContent:
		return errors.New("it is empty; a table with no rows is [] or a line of column names")
	case len(c.ends) == 0 && len(c.notes) > 0:
		return fmt.Errorf("it has no rows, and %s", c.notes[0])
	case len(c.ends) > 0 && len(options.Fields) > 0 && !c.hasAny(options.Fields):
		return fmt.Errorf("no row has any of the fields that the query reads: %s", strings.Join(options.Fields, ", "))
	}
	return nil
}

func (c *contents) gather(reader *rowfile.Reader, maxBytes int64) error {
	for {
		row, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case row.Fault != nil:
			return fmt.Errorf("line %d: %w", row.Line, row.Fault)
		}
		object, err := engine.NormalizeJSON(row.JSON)
		if err != nil {
			return fmt.Errorf("line %d: the row is not valid JSON", row.Line)
		}
		if int64(len(c.objects)+len(object)) > maxBytes {
			return tooLarge(maxBytes)
		}
		c.objects = append(c.objects, object...)
		c.ends = append(c.ends, len(c.objects))
	}
}

func (c *contents) all(yield func(engine.Row) bool) {
	start := 0
	for _, end := range c.ends {
		if !yield(engine.Row{JSON: c.objects[start:end]}) {
			return
		}
		start = end
	}
}

func (c *contents) hasAny(fields []string) bool {
	for row := range c.all {
		var members map[string]json.RawMessage
		if json.Unmarshal(row.JSON, &members) == nil && slices.ContainsFunc(fields, func(field string) bool { return members[field] != nil }) {
			return true
		}
	}
	return false
}

func tooLarge(maxBytes int64) error {
	return fmt.Errorf("it is larger than maxBytes, which is %d", maxBytes)
}

// meter limits a source, and remembers why it broke off: the rows would only show a symptom.
type meter struct {
	source       io.Reader
	limit, count int64
	hasContent   bool
	err          error
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.source.Read(p)
	m.hasContent = m.hasContent || len(bytes.TrimSpace(p[:n])) > 0
	m.count += int64(n)
	if m.count > m.limit {
		err = tooLarge(m.limit)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		m.err = err
	}
	return n, err
}
