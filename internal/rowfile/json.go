package rowfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine"
)

var (
	errNotObject   = errors.New("a row must be a JSON object")
	errOpenObject  = errors.New("the JSON object is not closed")
	errOpenArray   = errors.New("the JSON array is not closed, so the input may have been cut short")
	errArrayOfJunk = errors.New("a row must be a JSON object, and an array must hold objects")
)

// jsonRows reads any sequence of objects and arrays of objects.
type jsonRows struct {
	text        *text
	scanner     valueScanner
	lastLine    int // where the latest row or bracket ended, or 0
	wholeArrays bool

	inArray     bool
	arrayColumn int
	cut         bool // an element was cut short, which explains an array that is not closed
}

// lineAtHand is next for the usual row: an object that fills a line which has been read. It returns nil for any other.
func (j *jsonRows) lineAtHand() []byte {
	t := j.text
	if j.inArray || j.lastLine == t.line {
		return nil
	}
	end := bytes.IndexByte(t.unread[:min(len(t.unread), MaxRowBytes)], '\n')
	if end < 1 || t.unread[0] != '{' || !fillsLine(t.unread[:end]) {
		return nil
	}
	line := t.unread[:end]
	j.lastLine = t.line
	t.takePeekedLine(end + 1)
	return line
}

func (j *jsonRows) next() (Row, error) {
	for {
		c, err := j.text.skipSpace()
		if j.inArray && (errors.Is(err, io.EOF) || c == '[' && j.startsNextArray()) {
			j.inArray = false
			if !j.cut {
				return Row{Line: j.lastLine, Fault: errOpenArray}, nil
			}
		}
		if err != nil {
			return Row{}, err
		}
		if c == byteOrderMark[0] && !j.inArray && j.text.skipMark() {
			continue
		}
		first, sharesLine := j.lastLine == 0, j.lastLine == j.text.line
		j.lastLine = j.text.line
		switch {
		case j.inArray && (c == ',' || c == ']'):
			j.inArray, j.cut = c == ',', false
			j.text.take(1)
		case j.inArray, c == '{' && sharesLine:
			return j.scanRow()
		case c == '{':
			return j.object()
		case c == '[' && j.wholeArrays && (first || j.arrayHoldsObjects()):
			return j.scanRow()
		case c == '[' && (first || j.arrayHoldsObjects()):
			j.inArray, j.arrayColumn, j.cut = true, j.text.column, false
			j.text.take(1)
		case c == '[':
			return j.text.rejectLine(errArrayOfJunk)
		default:
			return j.text.rejectLine(errNotObject)
		}
	}
}

// startsNextArray tells the batch after one that was cut short from an element.
func (j *jsonRows) startsNextArray() bool {
	return j.text.column <= j.arrayColumn && j.arrayHoldsObjects()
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
	switch {
	case errors.Is(err, ErrTooLarge):
		line = j.text.unread
	case err != nil:
		return Row{}, err
	}
	line = trimEnd(line)
	if err != nil || !fillsLine(line) {
		j.scanner.reset(0)
		length, ending := j.scanner.scan(line)
		switch rest := bytes.TrimSpace(line[length:]); {
		case ending != closed, bytes.HasPrefix(rest, []byte{'{'}):
			return j.scanRow()
		case err != nil:
			return j.text.takeLine()
		case string(rest) == ",":
			// An element of an array whose opening was lost, or that damage closed early.
			line = line[:length]
		}
	}
	row := Row{JSON: line, Line: j.text.line}
	j.text.takePeekedLine(next)
	return row, nil
}

// scanRow reads a value that may span lines, or share its line with others.
func (j *jsonRows) scanRow() (Row, error) {
	row := Row{Line: j.text.line}
	isObject, isWholeArray := j.text.unread[0] == '{', j.wholeArrays && j.text.unread[0] == '['
	length, ending, skipped, err := j.findEnd()
	switch {
	case err != nil:
		return Row{}, err
	case skipped || length > MaxRowBytes && ending != broken:
		j.text.take(length)
		row.Fault = fmt.Errorf("%w; it ends on line %d", ErrTooLarge, j.text.line)
		return row, nil
	case isWholeArray && ending == broken:
		row.Fault = errOpenArray
	case !isObject && !isWholeArray:
		row.Fault = errNotObject
	case ending == broken:
		row.Fault = errOpenObject
	}
	if ending == broken {
		length, j.cut = j.damagedPart(length), true
	}
	row.JSON = bytes.TrimSpace(j.text.take(length))
	j.lastLine = row.Line + bytes.Count(row.JSON, []byte{'\n'})
	return row, nil
}

// findEnd returns the length of the value, or of what is left of it once a
// part has been skipped for its size.
func (j *jsonRows) findEnd() (length int, end ending, skipped bool, err error) {
	scanner := &j.scanner
	scanner.reset(j.text.column)
	length, end = scanner.scan(j.text.unread)
	for end == unfinished {
		switch err := j.text.fill(); {
		case err == nil:
			var more int
			more, end = scanner.scan(j.text.unread[length:])
			length += more
		case errors.Is(err, io.EOF), errors.Is(err, ErrTooLarge) && j.inArray && scanner.doubt > 0 && !skipped:
			end = broken
		case errors.Is(err, ErrTooLarge):
			j.text.take(length)
			length, skipped = 0, true
		default:
			return 0, end, skipped, err
		}
	}
	// One damaged row may close what another left open, with good rows between them.
	if end == closed && scanner.doubt > 0 && !skipped && !isJSON(j.text.unread[:length]) {
		end = broken
	}
	return length, end, skipped, nil
}

// isJSON reports whether text is valid, with or without the NaN that the engine also takes.
func isJSON(text []byte) bool {
	_, err := engine.NormalizeJSON(text)
	return err == nil || json.Valid(text)
}

// damagedPart returns how much of a value that did not close is not other rows.
func (j *jsonRows) damagedPart(length int) int {
	// Unless the value is indented, the lines after its first are other rows.
	if first, _, _ := bytes.Cut(j.text.unread[:length], []byte{'\n'}); len(bytes.TrimSpace(first)) > 1 {
		return len(first)
	}
	return cmp.Or(j.scanner.doubt, length)
}

// noteNearNames reports the fields that a row has only in another letter case, or with space around them.
func noteNearNames(row Row, options Options) {
	var members map[string]json.RawMessage
	if len(options.Fields) == 0 || len(row.JSON) > bufferBytes || json.Unmarshal(row.JSON, &members) != nil {
		return
	}
	names := slices.Sorted(maps.Keys(members))
	for _, field := range options.Fields {
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), field) })
		if i >= 0 && members[field] == nil && !slices.Contains(options.Fields, names[i]) {
			options.missing.Store(field, true)
			options.Note(fmt.Sprintf("line %d: the query reads %q, which is NULL, since the row spells it %q; letter case and spaces matter in field names", row.Line, field, names[i]))
		}
	}
}
