// Package fields lists the fields that some rows have, for an editor to complete.
package fields

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rawjson"
)

const (
	mostFields = 500
	// deepest is how many names a path can have, and longestPath how many bytes.
	deepest, longestPath = 5, 256
	// longestExample is in characters.
	longestExample = 80
)

// Field is a path that some row has had.
type Field struct {
	// Name is the path, as SQL spells it.
	Name   string   `json:"name"`
	Stream string   `json:"stream,omitempty"`
	Types  []string `json:"types"`
	// Example is the start of the JSON of its first value that was not null.
	Example string `json:"example"`
}

// List gathers fields in the order in which they first appear. Its zero value is empty.
type List struct {
	fields []Field
	places map[place]int
}

type place struct{ stream, name string }

// Fields returns those so far, and never nil.
func (l *List) Fields() []Field { return append([]Field{}, l.fields...) }

// Add takes in a row. It passes over one that is not a JSON object.
func (l *List) Add(stream string, row []byte) {
	valid, err := engine.NormalizeJSON(row)
	if err != nil {
		return
	}
	if object := bytes.TrimSpace(valid); typeOf(object) == "object" {
		l.addMembers(stream, "", object, 1)
	}
}

func (l *List) addMembers(stream, prefix string, object []byte, depth int) {
	for name, value := range rawjson.Members(object) {
		path := prefix + engine.QuoteName(name)
		field := l.field(place{stream, path})
		if field == nil {
			continue
		}
		field.note(value)
		if typeOf(value) == "object" && depth < deepest {
			l.addMembers(stream, path+".", value, depth+1)
		}
	}
}

// field returns nil for a new one that is past a limit.
func (l *List) field(at place) *Field {
	if i, isKnown := l.places[at]; isKnown {
		return &l.fields[i]
	}
	if len(l.fields) == mostFields || len(at.name) > longestPath {
		return nil
	}
	if l.places == nil {
		l.places = map[place]int{}
	}
	l.places[at] = len(l.fields)
	l.fields = append(l.fields, Field{Name: at.name, Stream: at.stream, Example: "null"})
	return &l.fields[len(l.fields)-1]
}

func (f *Field) note(value []byte) {
	if kind := typeOf(value); !slices.Contains(f.Types, kind) {
		f.Types = append(f.Types, kind)
	}
	if f.Example != "null" {
		return
	}
	f.Example = fmt.Sprintf("%.*s", longestExample, value)
	if len(f.Example) < len(value) {
		f.Example += "…"
	}
}

// typeOf takes valid JSON with no space before it.
func typeOf(value []byte) string {
	switch value[0] {
	case '{':
		return "object"
	case '[':
		return "array"
	case '"':
		return "text"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	default:
		return "number"
	}
}
