package output

import (
	"bufio"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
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

// print quotes more than csv.Writer would: a spreadsheet may also part cells at semicolons and tabs,
// and so find a formula in the middle of one; readers drop space around a cell, and skip an empty line.
func (c *csvPrinter) print(record []string) error {
	line := c.out.AvailableBuffer()
	for i, text := range record {
		if i > 0 {
			line = append(line, ',')
		}
		if strings.ContainsAny(text, ",;\t\"\r\n") || strings.TrimSpace(text) != text || len(record) == 1 && text == "" {
			text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
		}
		line = append(line, text...)
	}
	_, err := c.out.Write(append(line, '\n'))
	return err
}

// defuse puts an apostrophe wherever a spreadsheet could start a formula. One that parts cells at
// semicolons or tabs heeds no quote in the middle of a line, so a cell also starts after those, and after a line end.
func defuse(s string) string {
	if !strings.ContainsAny(s, breaks) {
		return defusePart(s, "")
	}
	var safe strings.Builder
	if strings.ContainsAny(s[:1], "\t\r\n") {
		safe.WriteByte('\'')
	}
	for quote := ""; ; quote = `"` {
		end := strings.IndexAny(s, breaks)
		if end < 0 {
			return safe.String() + defusePart(s, quote)
		}
		safe.WriteString(defusePart(s[:end], quote))
		safe.WriteByte(s[end])
		s = s[end+1:]
	}
}

const breaks = ";\t\r\n"

// defusePart looks past space and the characters of ignored. East Asian spreadsheets also start
// a formula with a full-width sign. A negative number is none.
func defusePart(s, ignored string) string {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(s, func(r rune) bool {
		return unicode.IsSpace(r) || r == 0 || strings.ContainsRune(ignored, r)
	}))
	if !strings.ContainsRune("=+-@＝＋－＠", first) || s[0] == '-' && json.Valid([]byte(s)) {
		return s
	}
	return "'" + s
}
