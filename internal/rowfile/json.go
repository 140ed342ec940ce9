package rowfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

var (
	errNotObject   = errors.New("a row must be a JSON object")
	errOpenObject  = errors.New("the JSON object is not closed")
	errOpenArray   = errors.New("the JSON array is not closed, so the input may have been cut short")
	errArrayOfJunk = errors.New("a row must be a JSON object, and an array must hold objects")
)

// jsonRows reads any sequence of objects and arrays of objects.
type jsonRows struct {
	text    *text
	started bool
	inArray bool
}

func (j *jsonRows) next() (Row, error) {
	for {
		c, err := j.text.skipSpace()
		if err != nil {
			if j.inArray && errors.Is(err, io.EOF) {
				j.inArray = false
				return Row{Line: j.text.line, Fault: errOpenArray}, nil
			}
			return Row{}, err
		}
		first := !j.started
		j.started = true
		switch {
		case j.inArray && (c == ',' || c == ']'):
			j.inArray = c == ','
			j.text.take(1)
		case j.inArray:
			return j.scanRow()
		case c == '{':
			return j.object()
		case c == '[' && (first || j.arrayHoldsObjects()):
			j.inArray = true
			j.text.take(1)
		case c == '[':
			return j.text.rejectLine(errArrayOfJunk)
		default:
			return j.text.rejectLine(errNotObject)
		}
	}
}

// arrayHoldsObjects tells a batch of rows from a stray line such as "[INFO] up".
func (j *jsonRows) arrayHoldsObjects() bool {
	c, _, _ := j.text.peekPastSpace(1)
	return c == '{' || c == ']'
}

// object reads an object outside any array. One that fills its line, as in
// JSON Lines, is handed over unscanned.
func (j *jsonRows) object() (Row, error) {
	line, next, err := j.text.peekLine(0)
	if err != nil {
		return j.text.takeLine()
	}
	for isSpace(line[len(line)-1]) {
		line = line[:len(line)-1]
	}
	if line[len(line)-1] != '}' {
		if _, ending := new(valueScanner).scan(line); ending != closed {
			return j.scanRow()
		}
	}
	row := Row{JSON: line, Line: j.text.line}
	j.text.take(next)
	return row, nil
}

// scanRow reads a value that may span lines, or share its line with others.
func (j *jsonRows) scanRow() (Row, error) {
	row := Row{Line: j.text.line}
	isObject := j.text.unread[0] == '{'
	scanner := valueScanner{column: j.text.column}
	length, ending := scanner.scan(j.text.unread)
	for ending == unfinished {
		switch err := j.text.fill(); {
		case err == nil:
			var more int
			more, ending = scanner.scan(j.text.unread[length:])
			length += more
		case errors.Is(err, ErrTooLarge):
			j.text.take(length)
			length, row.Fault = 0, ErrTooLarge
		case errors.Is(err, io.EOF):
			ending = broken
		default:
			return Row{}, err
		}
	}

	switch {
	case row.Fault != nil || length > MaxRowBytes:
		j.text.take(length)
		row.Fault = fmt.Errorf("%w; it ends on line %d", ErrTooLarge, j.text.line)
		return row, nil
	case !isObject:
		row.Fault = errNotObject
	case ending == broken:
		row.Fault = errOpenObject
		// Unless the object is indented, the lines after its first are other rows.
		if first, _, _ := bytes.Cut(j.text.unread[:length], []byte{'\n'}); len(bytes.TrimSpace(first)) > 1 {
			length = len(first)
		}
	}
	row.JSON = bytes.TrimSpace(j.text.take(length))
	return row, nil
}
