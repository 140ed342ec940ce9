package output

import (
	"bufio"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// maxColumnWidth keeps one long value from padding every other row. The value
// itself is still printed whole.
const maxColumnWidth = 60

// table prints aligned columns. It repeats the header when a page adds a
// column or widens one.
type table struct {
	out    *bufio.Writer
	widths []int
}

func (t *table) printPage(columns []string, rows [][]cell) error {
	header := make([]cell, len(columns))
	widths := make([]int, len(columns))
	copy(widths, t.widths)
	for i, name := range columns {
		header[i] = cell{text: name, kind: text}
		widths[i] = max(widths[i], displayWidth(header[i].display()))
	}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], min(displayWidth(cell.display()), maxColumnWidth))
		}
	}

	var page strings.Builder
	if !slices.Equal(widths, t.widths) {
		if t.widths != nil {
			page.WriteByte('\n')
		}
		t.widths = widths
		rule := make([]cell, len(columns))
		for i := range rule {
			rule[i] = cell{text: strings.Repeat("-", widths[i]), kind: text}
		}
		page.WriteString(t.line(header) + t.line(rule))
	}
	for _, row := range rows {
		page.WriteString(t.line(row))
	}
	_, err := t.out.WriteString(page.String())
	return err
}

func (t *table) line(row []cell) string {
	shown := make([]string, len(row))
	for i, cell := range row {
		value := cell.display()
		padding := strings.Repeat(" ", max(0, t.widths[i]-displayWidth(value)))
		shown[i] = value + padding
		if cell.kind == number {
			shown[i] = padding + value
		}
	}
	return strings.TrimRight(strings.Join(shown, "  "), " ") + "\n"
}

func (c cell) display() string {
	if c.kind == null {
		return "NULL"
	}
	return Printable(c.text)
}

// Printable quotes text that holds control characters, so that data cannot
// break a line or drive the terminal.
func Printable(s string) string {
	if strings.ContainsFunc(s, unicode.IsControl) {
		return strconv.QuoteToGraphic(s)
	}
	return s
}

func displayWidth(s string) int {
	n := 0
	for _, r := range s {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Cf):
		case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}
