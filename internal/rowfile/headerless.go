package rowfile

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
)

// openHeaderless reads nothing but blank lines, the header that a preamble announces, and a first line that just repeats the columns' names.
func openHeaderless(text *text, options Options, preamble *preamble) (*csvRows, error) {
	if preamble != nil {
		if _, err := text.takeLine(); err != nil {
			return nil, err
		}
		if err := preamble.takeUnits(text); err != nil {
			return nil, err
		}
	}
	delimiter := cmp.Or(options.Delimiter, ',')
	if options.Delimiter == 0 && !options.HasKeys { // a node's default is a comma, since a garbled message may fit another
		delimiter = fittingDelimiter(text, len(options.Columns))
	}
	rows := &csvRows{text: text, delimiter: delimiter, means: options.means(), note: options.Note, cellsAsText: options.CellsAsText, decimals: newDecimals(options, delimiter)}
	first, end := &rows.record, 0
	for first.blank() {
		text.take(end)
		var err error
		end, err = first.peek(text, 0, delimiter)
		if err != nil {
			return nil, err
		}
	}
	names := options.Columns
	if len(names) == 0 {
		if other, found := rivalDelimiter(text.unread[:end]); found && options.Delimiter == 0 {
			return nil, fmt.Errorf("line %d: the cells may be parted by %q rather than by commas; %s", text.line, other, settleColumns.text(rows.means))
		}
		for i := range first.width() {
			names = append(names, cmp.Or(options.ColumnPrefix, "col")+strconv.Itoa(i))
		}
	} else if first.spells(names) {
		text.take(end)
	}
	rows.columns = make([]column, len(names))
	for i, name := range names {
		rows.columns[i] = column{name: name, key: append(quoter.Append(nil, []byte(name)), ':'), read: options.reads(name), watched: options.reads(name)}
	}
	rows.minWidth, rows.maxWidth = len(names), maxRecordCells
	return rows, nil
}

// fittingDelimiter returns the delimiter that parts the first row into as many cells as there are columns, or else a comma.
func fittingDelimiter(text *text, columns int) byte {
	_, start, err := text.peekPastSpace(0)
	if err != nil || columns < 2 { // the next read meets the same error
		return ','
	}
	line, _, _ := text.peekLine(bytes.LastIndexByte(text.unread[:start], '\n') + 1)
	for _, delimiter := range []byte(delimiters) {
		var first record
		first.split(line, delimiter, false)
		if first.fault == nil && first.width() >= columns && first.used() <= columns {
			return delimiter
		}
	}
	return ','
}

// rivalDelimiter finds one that a line has at least as often as a comma.
func rivalDelimiter(line []byte) (delimiter byte, found bool) {
	commas := max(bytes.Count(line, []byte{','}), 1)
	for _, other := range []byte(delimiters) {
		if other != ',' && bytes.Count(line, []byte{other}) >= commas {
			return other, true
		}
	}
	return 0, false
}

func (r *record) spells(names []string) bool {
	if r.used() != len(names) {
		return false
	}
	for i, name := range names {
		if string(r.cell(i)) != name {
			return false
		}
	}
	return true
}
