package streaminto

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rawjson"
)

// mostColumns keeps one XADD within the 8,000 values that Redis's Lua can pass to a call.
const mostColumns = 3900

// entries are a message's rows as the script takes them: for each, the number of its fields, then their names and values.
type entries struct {
	count int
	args  []any
}

func readEntries(message []byte, typed bool) (e entries, rejection *engine.Rejection) {
	if normal, err := engine.NormalizeJSON(message); err == nil { // its faults are named below
		message = normal
	}
	rows, err := engine.SplitArray(message)
	switch {
	case err != nil:
		rejection = new(engine.Rejection)
		errors.As(err, rejection) // SplitArray has no other error
		return e, rejection
	case len(message) > engine.MaxMessageBytes:
		return e, &engine.Rejection{Reason: engine.ReasonTooLarge, Err: fmt.Errorf("the message is larger than the limit of %d MiB", engine.MaxMessageBytes>>20)}
	case !utf8.Valid(message) || rows == nil && !json.Valid(message):
		return e, &engine.Rejection{Reason: engine.ReasonMalformed, Err: errors.New("the message is not JSON in UTF-8")}
	case rows == nil:
		rows = slices.Values([]engine.Row{{JSON: message}})
	}
	for row := range rows {
		e.count++
		switch columns := e.add(row.JSON, typed); {
		case columns == 0:
			return e, &engine.Rejection{Reason: engine.ReasonMalformed, Err: fmt.Errorf("row %d is not an object with at least one column, which an entry needs", e.count)}
		case columns > mostColumns:
			return e, &engine.Rejection{Reason: engine.ReasonTooLarge, Err: fmt.Errorf("row %d has more than the limit of %d columns", e.count, mostColumns)}
		}
	}
	return e, nil
}

// add appends the entry for a row of valid JSON. A row that is not an object has no columns.
func (e *entries) add(row []byte, typed bool) (columns int) {
	header := len(e.args)
	e.args = append(e.args, nil)
	for name, value := range rawjson.Members(row) {
		columns++
		kind, text := describe(value)
		if typed {
			name = kind + ":" + name
		}
		e.args = append(e.args, name, text)
	}
	e.args[header] = columns
	return columns
}

// describe gives a value RediSQL's type and text. Those are SQLite's types, in which a boolean is an integer.
func describe(value []byte) (kind, text string) {
	switch value[0] {
	case 'n':
		return "null", "(null)"
	case 't':
		return "int", "1"
	case 'f':
		return "int", "0"
	case '"':
		return "text", rawjson.Unquote(value)
	case '{', '[':
		return "text", string(value)
	}
	if _, err := strconv.ParseInt(string(value), 10, 64); err == nil {
		return "int", string(value)
	}
	return "real", string(value)
}
