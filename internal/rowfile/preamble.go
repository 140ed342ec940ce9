package rowfile

import (
	"bytes"
	"errors"
	"io"
	"regexp"
)

// Two kinds of file say in their first cell how their header is laid out. Either may
// start again further down, where files were joined or an export has several tables.
var (
	// toa5Line opens a file of a Campbell Scientific logger. The header follows, then a line of units and one of processing.
	toa5Line = regexp.MustCompile(`^\x{feff}?"?TOA5"?([,;\t])`)
	// annotationLine stands above the header in InfluxDB's annotated CSV.
	annotationLine = regexp.MustCompile(`^\x{feff}?"?#(group|datatype|default)"?([,;\t])`)
)

const linesUnderTOA5Header = 2

// preamble is what such lines say of the table under them.
type preamble struct {
	delimiter  byte
	isTOA5     bool
	headerLine int
	// defaults holds the cells of #default, which stand for empty ones.
	defaults record
}

// startsPreamble reports whether a line is one of those above such a header.
func startsPreamble(line []byte) bool {
	start := bytes.TrimLeft(line, "\ufeff\"")
	return bytes.HasPrefix(start, []byte("TOA5")) && toa5Line.Match(line) || bytes.HasPrefix(start, []byte("#")) && annotationLine.Match(line)
}

// takePreamble takes the lines above the header. It returns nil if there are none of either kind.
func takePreamble(text *text) (*preamble, error) {
	var p *preamble
	for at := 0; ; {
		line, next, err := text.peekLine(at)
		if errors.Is(err, io.EOF) || errors.Is(err, ErrTooLarge) {
			return p, nil
		}
		if err != nil {
			return nil, err
		}
		if match := toa5Line.FindSubmatch(line); match != nil {
			p = &preamble{delimiter: match[1][0], isTOA5: true}
			text.take(next)
			p.headerLine = text.line
			return p, nil
		}
		match := annotationLine.FindSubmatch(line)
		switch {
		case match != nil:
			if p == nil {
				p = &preamble{delimiter: match[2][0]}
			}
			if string(match[1]) == "default" {
				p.defaults = record{}
				p.defaults.split(line, p.delimiter, false)
			}
			text.take(next)
			at, p.headerLine = 0, text.line
		case len(bytes.TrimSpace(line)) == 0 && next < bufferBytes:
			at = next
		default:
			return p, nil
		}
	}
}

// takeUnits takes the lines between the header, which has been taken, and the rows.
func (p *preamble) takeUnits(text *text) error {
	for n := 0; p.isTOA5 && n < linesUnderTOA5Header; n++ {
		if _, err := text.takeLine(); err != nil {
			return err
		}
	}
	return nil
}

// setDefaults does nothing if p is nil.
func (p *preamble) setDefaults(columns []column) {
	for i := 1; p != nil && i < min(p.defaults.width(), len(columns)); i++ {
		columns[i].otherwise = p.defaults.cell(i)
	}
}

// reopen reads the header of a further table, whose preamble is next in the text.
func (c *csvRows) reopen() error {
	options := c.options
	options.HeaderLine = 0
	next, err := openCSV(c.text, options)
	if err != nil {
		return err
	}
	next.formatGuessed = c.formatGuessed
	*c = *next
	return nil
}
