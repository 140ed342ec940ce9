package payload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"unicode/utf8"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rawjson"
)

// Value is valid JSON with no space around it. A nil Value is an absent one.
type Value []byte

const space = " \t\r\n"

// ErrNotUTF8 is the fault of a payload that should be text.
var ErrNotUTF8 = errors.New("the payload is not UTF-8 text; if it is compressed or binary, set decompress or format")

// Parse checks that text is one JSON value within the limit on depth. The result borrows from it.
func Parse(text []byte) (Value, error) {
	text = bytes.Trim(text, space)
	if !utf8.Valid(text) {
		return nil, ErrNotUTF8
	}
	if _, depth := rawjson.Skip(text, 0); depth > MaxDepth {
		return nil, ErrTooDeep
	}
	if normal, err := engine.NormalizeJSON(text); err == nil {
		return normal, nil
	}
	// The engine also refuses text for its size, which is not judged here.
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("the payload is not JSON: %w", err)
	}
	return text, nil
}

// Cut parts text after what would be its first value, if it is JSON.
func Cut(text []byte) (first, rest []byte) {
	start := rawjson.SkipSpace(text, 0)
	end, _ := rawjson.Skip(text, start)
	return text[start:end], text[rawjson.SkipSpace(text, end):]
}

func (v Value) startsWith(c byte) bool { return len(v) > 0 && v[0] == c }

// IsObject and the methods after it tell a value's kind. An absent value is null.
func (v Value) IsObject() bool { return v.startsWith('{') }
func (v Value) IsArray() bool  { return v.startsWith('[') }
func (v Value) IsText() bool   { return v.startsWith('"') }
func (v Value) IsNull() bool   { return len(v) == 0 || v[0] == 'n' }

// IsEmpty is true of null, and of an object or array with nothing in it.
func (v Value) IsEmpty() bool {
	return v.IsNull() || (v.IsObject() || v.IsArray()) && len(bytes.TrimLeft(v[1:], space)) == 1
}

// Text returns the content of a string, and the JSON of any other value.
func (v Value) Text() string {
	if v.IsText() {
		return rawjson.Unquote(v)
	}
	return string(v)
}

// Elements yields those of an array, and nothing for any other value.
func (v Value) Elements() iter.Seq[Value] { return rawjson.Elements(v) }

// Rows yields the elements of an array, or else the value itself.
func (v Value) Rows() iter.Seq[Value] {
	if v.IsArray() {
		return v.Elements()
	}
	return func(yield func(Value) bool) { yield(v) }
}

// Members yields those of an object, and nothing for any other value.
func (v Value) Members() iter.Seq2[string, Value] { return rawjson.Members(v) }

// Get follows a path of names. Of members with one name it takes the last, as the SQL nodes do.
func (v Value) Get(path ...string) Value {
	for _, step := range path {
		var found Value
		for name, member := range v.Members() {
			if name == step {
				found = member
			}
		}
		v = found
	}
	return v
}
