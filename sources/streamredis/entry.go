package streamredis

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/sources/internal/source"
)

// entry is one of a stream's.
type entry struct {
	id     entryID
	idText string
	// fields are its names and values in turn. There are none if it was deleted while it was pending.
	fields []any
}

// entryOf reads an [id, fields] pair of a reply.
func entryOf(element any) entry {
	pair := element.([]any)
	e := entry{idText: pair[0].(string)}
	e.id, _ = parseID(e.idText) // Redis has no other kind
	e.fields, _ = pair[1].([]any)
	return e
}

func (e entry) size() (bytes int) {
	for _, text := range e.fields {
		bytes += len(text.(string))
	}
	return bytes
}

// entryFormat is how an entry becomes a message: the bytes of one field, or else a row.
type entryFormat struct{ field, idColumn string }

// read takes an entry's names and values in turn. One that is rejected is given as a list of those.
func (f entryFormat) read(id string, fields []any) ([]byte, *engine.Rejection) {
	data, err := f.payload(id, fields)
	if err == nil {
		return data, nil
	}
	data, _ = json.Marshal(append([]any{}, fields...)) // text cannot fail
	return data, source.Malformed(fmt.Errorf("the entry %s: %w", id, err))
}

func (f entryFormat) payload(id string, fields []any) ([]byte, error) {
	if len(fields) == 0 {
		return nil, errors.New("it was trimmed or deleted before it was acknowledged")
	}
	if f.field == "" {
		return f.row(id, fields)
	}
	for i := 0; i < len(fields); i += 2 {
		if fields[i] == f.field {
			return []byte(fields[i+1].(string)), nil
		}
	}
	return nil, fmt.Errorf("it has no field %s", f.field)
}

func (f entryFormat) row(id string, fields []any) ([]byte, error) {
	row := []byte{'{'}
	for i := 0; i < len(fields); i += 2 {
		name, value, err := column(fields[i].(string), fields[i+1].(string))
		if err != nil {
			return nil, fmt.Errorf("the field %.100q %w", fields[i], err)
		}
		if name == f.idColumn && name != "" {
			return nil, fmt.Errorf("it has a field with the name of idColumn, %s", name)
		}
		row = appendMember(row, name, value)
	}
	if f.idColumn != "" {
		row = appendMember(row, f.idColumn, quoted(id))
	}
	row[len(row)-1] = '}'
	return row, nil
}

func appendMember(row []byte, name string, value []byte) []byte {
	return append(append(append(append(row, quoted(name)...), ':'), value...), ',')
}

// column reads a field as x/streamInto and RediSQL write them. One with no type is read as a cell of CSV is.
func column(field, text string) (name string, value []byte, err error) {
	kind, name, isTyped := strings.Cut(field, ":")
	switch {
	case !utf8.ValidString(field):
		return "", nil, errors.New("has a name that is not UTF-8")
	case isTyped && kind == "blob":
		return name, quoted(base64.StdEncoding.EncodeToString([]byte(text))), nil
	case !utf8.ValidString(text):
		return "", nil, errors.New("is not UTF-8; to pass bytes on, name it in field")
	case isTyped && kind == "text":
		return name, quoted(text), nil
	case isTyped && kind == "null":
		return name, []byte("null"), nil
	case isTyped && (kind == "int" || kind == "real"):
		if !spellsNumber(text) {
			return "", nil, fmt.Errorf("holds %.100q, which is no number", text)
		}
		return name, []byte(text), nil
	case text == "(null)":
		return field, []byte("null"), nil
	case spellsNumber(text):
		return field, []byte(text), nil
	}
	return field, quoted(text), nil
}

func spellsNumber(text string) bool {
	return strings.Trim(text, "+-.0123456789eE") == "" && json.Valid([]byte(text))
}

func quoted(text string) []byte {
	value, _ := json.Marshal(text) // text cannot fail
	return value
}
