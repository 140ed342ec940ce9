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
	annotationLine = regexp.MustCompile(`^\x{feff}?[ "]*#(group|datatype|default)[ "]*([,;\t])`)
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
	start := bytes.TrimLeft(line, "\ufeff \"")
	return bytes.HasPrefix(start, []byte("TOA5")) && toa5Line.Match(line) || bytes.HasPrefix(start, []byte("#")) && annotationLine.Match(line)
}

// takePreamble takes the lines above the header. It returns nil, and takes nothing, if there are none of either kind.
func takePreamble(text *text) (*preamble, error) {
	p := new(preamble)
	for at := 0; at < maxSampleBytes; {
		line, next, err := text.peekLine(at)
		if errors.Is(err, io.EOF) || errors.Is(err, ErrTooLarge) {
			break
		}
		if err != nil {
			return nil, err
		}
		toa5, annotation := toa5Line.FindSubmatch(line), annotationLine.FindSubmatch(line)
		line = bytes.TrimLeft(line, ` "`)
		switch {
		case toa5 != nil:
			text.take(next)
			return &preamble{delimiter: toa5[1][0], isTOA5: true, headerLine: text.line}, nil
		case annotation != nil:
			p.annotate(text.unread[at:next], string(annotation[1]), annotation[2][0])
		case p.delimiter != 0 && len(line) > 0 && line[0] == p.delimiter: // the annotations' own column has no name
			text.take(at)
			p.headerLine = text.line
			return p, nil
		case len(line) > 0 && !bytes.HasPrefix(line, []byte("# ")):
			return nil, nil
		}
		at = next
	}
	return nil, nil
}

func (p *preamble) annotate(line []byte, name string, delimiter byte) {
	p.delimiter = delimiter
	if name == "default" {
		p.defaults = record{}
		p.defaults.split(bytes.TrimSuffix(line, []byte{'\n'}), delimiter, false)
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

// nextTable reads the header of a further table, if the text goes on with a preamble, and reports whether it did.
func (c *csvRows) nextTable() (found bool, err error) {
	preamble, err := takePreamble(c.text)
	if preamble == nil {
		return false, err
	}
	options := c.options
	options.HeaderLine = 0
	next, err := openTable(c.text, options, preamble)
	if err != nil {
		return false, err
	}
	next.formatGuessed = c.formatGuessed
	*c = *next
	return true, nil
}
