// Package output prints result rows as JSON Lines, CSV or a table.
package output

import (
	"bufio"
	"io"
)

// Format is a way to print rows.
type Format string

// The formats.
const (
	JSONLines Format = "jsonl"
	CSV       Format = "csv"
	Table     Format = "table"
)

// Writer prints rows. Its first error is final.
type Writer interface {
	// Write takes one valid JSON object, which it does not keep.
	Write(row []byte) error
	// Flush prints whatever is held back.
	Flush() error
	// Close flushes, and prints the header of a result with no rows.
	Close() error
}

// New returns a Writer to w. Columns are nil when they depend on the rows.
func New(w io.Writer, format Format, columns []string) Writer {
	buffered := bufio.NewWriterSize(w, 64<<10)
	switch format {
	case CSV:
		return newGrid(buffered, columns, newCSV(buffered))
	case Table:
		return newGrid(buffered, columns, &table{out: buffered})
	default:
		return jsonLines{buffered}
	}
}

type jsonLines struct{ out *bufio.Writer }

func (j jsonLines) Write(row []byte) error {
	if _, err := j.out.Write(row); err != nil {
		return err
	}
	return j.out.WriteByte('\n')
}

func (j jsonLines) Flush() error { return j.out.Flush() }

func (j jsonLines) Close() error { return j.out.Flush() }
