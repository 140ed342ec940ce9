package rowfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rawjson"
)

var (
	errNotUTF8   = errors.New("the text is not UTF-8; save the file as CSV or JSON in UTF-8")
	errJSONInCSV = errors.New("this is JSON, but the first lines made the input look like CSV")
)

// totalLabel is how spreadsheets label a row that sums the others.
var totalLabel = regexp.MustCompile(`(?i)^((grand )?totals?|sum|summe|gesamt|合计|总计):?$`)

// quoter spells every control character as \u00XX. The file source stores checksums
// of rows to recognize a file after a restart, so another spelling would not match them.
var quoter = rawjson.NewQuoter(rawjson.Spelling{})

// csvRows turns the records under a header into JSON objects.
type csvRows struct {
	text          *text
	delimiter     byte
	formatGuessed bool
	cellsAsText   bool
	means         means
	note          func(string)
	options       Options

	headerLine         int    // 0 with no header
	headerText         []byte // nil where a row could be the same
	repeatNoted        bool
	hasPreambles       bool // it began with one, so another may start a further table
	columns            []column
	minWidth, maxWidth int
	decimals           decimals
	guess              *guess // nil once the layout is beyond doubt

	record    record
	object    []byte
	lastLabel []byte // the first cell of the latest row
	lastLine  int
	// projection is nil until rows are first added to a chunk.
	projection *projection
}

func (c *csvRows) next() (Row, error) {
	for {
		next, err := c.record.peek(c.text, 0, c.delimiter)
		switch {
		case errors.Is(err, ErrTooLarge):
			return c.text.takeLine()
		case errors.Is(err, io.EOF):
			c.noteTotals()
			return Row{}, err
		case err != nil:
			return Row{}, err
		}
		if c.hasPreambles && startsPreamble(c.text.unread[:next]) {
			found, err := c.nextTable()
			if err != nil {
				return Row{}, err
			}
			if found {
				continue
			}
		}
		row := Row{Line: c.text.line}
		source := c.text.take(next)
		row.JSON = bytes.TrimSuffix(source, []byte{'\n'})
		// In a file of one column, "" is how a NULL differs from an empty line.
		if c.record.blank() && (len(c.columns) > 1 || string(bytes.TrimSpace(source)) != `""`) || c.repeatsHeader(row) {
			c.guess.add(source)
			continue
		}
		row.Fault = c.fault(row.JSON)
		if err := c.checkGuess(source, row); err != nil {
			return Row{}, err
		}
		if row.Fault != nil {
			return row, nil
		}
		if err := c.encode(row.Line); errors.Is(err, ErrTooLarge) || err == nil && len(c.object) > MaxRowBytes {
			return Row{Line: row.Line, Fault: ErrTooLarge}, nil
		} else if err != nil {
			return Row{}, err
		}
		c.lastLabel, c.lastLine = append(c.lastLabel[:0], c.record.cell(0)...), row.Line
		row.JSON = c.object
		return row, nil
	}
}

// repeatsHeader finds the header again, as where files were joined or a logger restarted.
func (c *csvRows) repeatsHeader(row Row) bool {
	if c.headerText == nil || !bytes.Equal(bytes.TrimPrefix(row.JSON, byteOrderMark), c.headerText) {
		return false
	}
	if !c.repeatNoted {
		c.repeatNoted = true
		c.note(fmt.Sprintf("line %d repeats the header, so it is skipped, as is any later one that does", row.Line))
	}
	return true
}

func (c *csvRows) fault(source []byte) error {
	switch width := c.record.width(); {
	case c.formatGuessed && source[0] == '{' && startsJSON(source):
		return fmt.Errorf("%w; %s", errJSONInCSV, nameFormat.text(c.means))
	case c.record.fault != nil:
		return c.record.fault
	case width < c.minWidth || width > c.maxWidth || c.record.used() > len(c.columns):
		if c.headerLine == 0 {
			return fmt.Errorf("there are %d columns and this row has %d cells; if every row is like this, %s", len(c.columns), width, settleColumns.text(c.means))
		}
		return fmt.Errorf("the header on line %d has %d cells and this row has %d; if every row is like this, %s",
			c.headerLine, len(c.columns), width, settleLayout.text(c.means))
	case !utf8.Valid(source):
		return errNotUTF8
	}
	return nil
}

// encode writes the record to c.object.
func (c *csvRows) encode(line int) error {
	object := c.object[:0]
	object = append(object, '{')
	for i := range min(c.record.width(), len(c.columns)) {
		column := &c.columns[i]
		cell, kind, number, err := c.interpret(column, c.record.cell(i))
		if err != nil {
			return fmt.Errorf("line %d: in column %q, %w; %s", line, column.name, err, settleMark.text(c.means))
		}
		if kind == engine.CellAbsent {
			continue
		}
		if len(object) > 1 {
			object = append(object, ',')
		}
		object = append(object, column.key...)
		switch {
		case kind == engine.CellNull:
			object = append(object, "null"...)
			continue
		case kind == engine.CellNumber:
			object = append(object, number...)
		case len(object)+6*len(cell) > MaxRowBytes && len(object)+quoter.EscapedLength(cell) > MaxRowBytes:
			return ErrTooLarge
		default:
			object = quoter.Append(object, cell)
		}
		c.watchCell(column, cell, number, line)
	}
	object = append(object, '}')
	c.object = object
	return nil
}

// interpret returns a cell, or what stands for an empty one, and its kind. number is its JSON if it is one, borrowed until the next call.
func (c *csvRows) interpret(column *column, cell []byte) (_ []byte, kind engine.CellKind, number []byte, err error) {
	if len(cell) == 0 {
		cell = column.otherwise
	}
	switch {
	case len(cell) == 0 && column.unnamed:
		return nil, engine.CellAbsent, nil, nil
	case c.cellsAsText:
		return cell, engine.CellText, nil, nil
	case len(cell) == 0 || !isDigit(cell[0]) && isNonFinite(cell, column):
		return nil, engine.CellNull, nil, nil
	}
	number, err = c.decimals.number(cell, column)
	if err != nil && errors.Is(err, errMarkInDoubt) {
		c.learnAhead(column)
		number, err = c.decimals.number(cell, column)
	}
	if number == nil {
		return cell, engine.CellText, nil, err
	}
	column.sawNumber = true
	return cell, engine.CellNumber, number, nil
}

// watchCell notes what looks wrong in a cell that is not NULL.
func (c *csvRows) watchCell(column *column, cell, number []byte, line int) {
	if column.watched && !c.cellsAsText {
		c.watch(column, cell, number != nil, line)
	}
	if column.read && !column.numberNoted && number != nil {
		c.watchNumber(column, cell, number, line)
	}
}

// learnAhead reads on, without taking rows, until the column's decimal mark
// shows. The alternative is to stop, so waiting for a pipe costs nothing.
func (c *csvRows) learnAhead(column *column) {
	var ahead record
	for at, n := 0, 0; n < maxSampleLines && !column.sawComma && !c.decimals.sawPoint; n++ {
		var err error
		at, err = ahead.peek(c.text, at, c.delimiter)
		if err != nil {
			return
		}
		c.learnMarks(&ahead)
	}
}

func (c *csvRows) learnMarks(row *record) {
	if !c.decimals.inferred {
		return
	}
	for i := range min(row.width(), len(c.columns)) {
		c.decimals.learn(row.cell(i), &c.columns[i])
	}
}

// watchNumber notes, once per column, a number that may not be what the cell meant.
func (c *csvRows) watchNumber(column *column, cell, number []byte, line int) {
	problem := loss(number)
	switch d := &c.decimals; {
	case problem != "":
		problem += "; if the column holds ids, give them a letter in front, or use JSON strings"
	case d.sawComma && !d.sawPoint && d.takenPoint == string(number):
		problem = "is read with a decimal point, though another column has decimal commas; " + settleMark.text(c.means)
	case d.mark == ',' && bytes.Equal(cell, number) && bytes.IndexByte(cell, '.') >= 0:
		problem = "has a decimal point, though the mark was given as a comma, so one such as 1.234 is read as 1234; " + settleMark.text(c.means)
	default:
		return
	}
	column.numberNoted = true
	c.note(fmt.Sprintf("line %d: %.40s in column %q %s", line, number, column.name, problem))
}

// watch notes, once per column, text where a number was probably meant: a row
// of units, "n/a", or a number in a spelling that is not understood.
func (c *csvRows) watch(column *column, cell []byte, isNumber bool, line int) {
	switch {
	case isNumber:
		column.numberLine = cmp.Or(column.numberLine, line)
	case column.textLine == 0:
		column.textLine, column.text = line, fmt.Sprintf("%.40q", cell)
		if bare := unpadded(cell); c.decimals.mark == 0 && (commaNumber.Match(bare) || pointNumber.Match(bare)) {
			column.watched = false
			c.note(fmt.Sprintf("line %d: %s in column %q is read as text; to read it as a number, %s",
				line, column.text, column.name, settleMark.text(c.means)))
			return
		}
	}
	if column.numberLine != 0 && column.textLine != 0 {
		column.watched = false
		c.note(fmt.Sprintf("line %d: %s in column %q is read as text, though line %d has a number there",
			column.textLine, column.text, column.name, column.numberLine))
	}
}

func (c *csvRows) noteTotals() {
	if totalLabel.Match(c.lastLabel) {
		c.note(fmt.Sprintf("line %d: the last row starts with %q and is read like any other; remove it if it sums the rows above", c.lastLine, c.lastLabel))
	}
	c.lastLabel = nil
}
