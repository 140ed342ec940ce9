package payload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"unicode/utf8"

	"github.com/weirsql/weir/engine"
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
	if _, depth := measure(text); depth > MaxDepth {
		return nil, ErrTooDeep
	}
	if json.Valid(text) {
		return text, nil
	}
	if normal, err := engine.NormalizeJSON(text); err == nil { // it has a NaN
		return normal, nil
	}
	return nil, fmt.Errorf("the payload is not JSON: %w", json.Unmarshal(text, new(json.RawMessage)))
}

// Cut parts text after what would be its first value, if it is JSON.
func Cut(text []byte) (first, rest []byte) {
	text = bytes.TrimLeft(text, space)
	length, _ := measure(text)
	return text[:length], bytes.TrimLeft(text[length:], space)
}

// measure returns the length and depth of the value that text starts with. It takes any text.
func measure(text []byte) (length, deepest int) {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
			if depth == 0 {
				return min(i+1, len(text)), 0
			}
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			depth--
			if depth <= 0 {
				return i + 1 + depth, deepest // the bracket that ends a bare value is not part of it
			}
		case ',', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return i, 0
			}
		}
	}
	return len(text), deepest
}

func (v Value) startsWith(c byte) bool { return len(v) > 0 && v[0] == c }

// IsObject and the methods after it tell a value's kind. An absent value is null.
func (v Value) IsObject() bool { return v.startsWith('{') }
func (v Value) IsArray() bool  { return v.startsWith('[') }
func (v Value) IsText() bool   { return v.startsWith('"') }
func (v Value) IsBool() bool   { return v.startsWith('t') || v.startsWith('f') }
func (v Value) IsNull() bool   { return len(v) == 0 || v[0] == 'n' }

// IsEmpty is true of null, and of an object or array with nothing in it.
func (v Value) IsEmpty() bool {
	return v.IsNull() || (v.IsObject() || v.IsArray()) && len(bytes.TrimLeft(v[1:], space)) == 1
}

// Text returns the content of a string, and the JSON of any other value.
func (v Value) Text() (text string) {
	switch {
	case !v.IsText():
		return string(v)
	case bytes.IndexByte(v, '\\') < 0:
		return string(v[1 : len(v)-1])
	}
	_ = json.Unmarshal(v, &text) // it is valid
	return text
}

// Elements yields those of an array, and nothing for any other value.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.IsArray() {
			return
		}
		for rest := bytes.TrimLeft(v[1:], space); len(rest) > 1; {
			var element []byte
			element, rest = Cut(rest)
			if !yield(element) {
				return
			}
			rest = rest[1:]
		}
	}
}

// Rows yields the elements of an array, or else the value itself.
func (v Value) Rows() iter.Seq[Value] {
	if v.IsArray() {
		return v.Elements()
	}
	return func(yield func(Value) bool) { yield(v) }
}

// Members yields those of an object, and nothing for any other value.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if !v.IsObject() {
			return
		}
		for rest := bytes.TrimLeft(v[1:], space); len(rest) > 1; {
			var name, member []byte
			name, rest = Cut(rest)
			member, rest = Cut(rest[1:])
			if !yield(Value(name).Text(), member) {
				return
			}
			rest = rest[1:]
		}
	}
}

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
