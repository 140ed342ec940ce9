package output

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

type csvPrinter struct {
	out     *bufio.Writer
	records *csv.Writer
	width   int // of the header, once it is printed
}

func newCSV(out *bufio.Writer) *csvPrinter {
	// csv.NewWriter adopts out as its buffer, so the two stay in order.
	return &csvPrinter{out: out, records: csv.NewWriter(out)}
}

func (c *csvPrinter) printPage(columns []string, rows [][]cell) error {
	record := make([]string, 0, len(columns))
	if c.width == 0 {
		c.width = len(columns)
		for _, name := range columns {
			record = append(record, defuse(name))
		}
		if err := c.print(record); err != nil {
			return err
		}
	}
	for _, row := range rows {
		if i := slices.IndexFunc(row[c.width:], func(c cell) bool { return c.kind != absent }); i >= 0 {
			return fmt.Errorf("a row brings the column %q after the CSV header was printed; list the columns in SELECT, or use --output jsonl", columns[c.width+i])
		}
		record = record[:0]
		for _, cell := range row[:c.width] {
			record = append(record, defuse(cell.text))
		}
		if err := c.print(record); err != nil {
			return err
		}
	}
	return nil
}

func (c *csvPrinter) print(record []string) error {
	if len(record) == 1 && record[0] == "" {
		// csv.Writer would print an empty line, which readers skip.
		_, err := c.out.WriteString("\"\"\n")
		return err
	}
	return c.records.Write(record)
}

// defuse puts an apostrophe before text that a spreadsheet would run as a
// formula. A negative number is none.
func defuse(s string) string {
	start := strings.TrimLeft(s, " ")
	if start == "" || !strings.ContainsAny(start[:1], "=+-@\t\r\n") || s[0] == '-' && json.Valid([]byte(s)) {
		return s
	}
	return "'" + s
}
