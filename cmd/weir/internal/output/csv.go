package output

import (
	"bufio"
	"fmt"
	"slices"

	"github.com/weirsql/weir/internal/csvtext"
)

type csvPrinter struct {
	out   *bufio.Writer
	width int // of the header, once it is printed
}

func newCSV(out *bufio.Writer) *csvPrinter {
	return &csvPrinter{out: out}
}

func (c *csvPrinter) printPage(columns []string, rows [][]cell) error {
	record := make([]string, 0, len(columns))
	if c.width == 0 {
		c.width = len(columns)
		if err := c.print(columns); err != nil {
			return err
		}
	}
	for _, row := range rows {
		if i := slices.IndexFunc(row[c.width:], func(c cell) bool { return c.kind != absent }); i >= 0 {
			return fmt.Errorf("a row brings the column %q after the CSV header was printed; list the columns in SELECT, or use --output jsonl", columns[c.width+i])
		}
		record = record[:0]
		for _, cell := range row[:c.width] {
			record = append(record, cell.text)
		}
		if err := c.print(record); err != nil {
			return err
		}
	}
	return nil
}

func (c *csvPrinter) print(record []string) error {
	_, err := c.out.Write(csvtext.AppendLine(c.out.AvailableBuffer(), record))
	return err
}
