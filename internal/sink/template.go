package sink

import (
	"fmt"
	"strings"

	"github.com/weirsql/weir/internal/gotemplate"
	"github.com/weirsql/weir/internal/verbatim"
)

// Template is a topic, a path or a URL with ${msg.field} and ${metadata.key} in it, or with the actions of a Go template.
type Template struct {
	key string
	// Literals has the text before each of Fields, and after the last.
	Literals []string
	Fields   []Field
	// program is nil unless it is a Go template with actions.
	program *gotemplate.Template
	// own has the fields that it reads besides the row's, or is nil.
	own map[string]any
}

// Field is one ${…} of a template.
type Field struct {
	// Name is what stands between the braces.
	Name string
	// path leads into the row. It is nil for a value of the metadata.
	path     []string
	metadata string
}

// ParseTemplate reads the value of a key.
func ParseTemplate(key, text string) (*Template, error) {
	t := &Template{key: key, Literals: []string{""}}
	for {
		literal, rest, hasField := strings.Cut(text, "${")
		t.Literals[len(t.Fields)] += literal
		if !hasField {
			return t, nil
		}
		if after, isDollar := strings.CutPrefix(text[len(literal):], verbatim.Dollar); isDollar {
			t.Literals[len(t.Fields)] += "$"
			text = after
			continue
		}
		name, after, isClosed := strings.Cut(rest, "}")
		field, isValid := parseField(strings.TrimSpace(name))
		if !isClosed || !isValid {
			return nil, fmt.Errorf("%s has ${%.40s}, and can only have ${msg.field} and ${metadata.key}", key, name)
		}
		t.Fields, t.Literals, text = append(t.Fields, field), append(t.Literals, ""), after
	}
}

func parseField(name string) (_ Field, isValid bool) {
	scope, rest, _ := strings.Cut(name, ".")
	switch {
	case rest == "":
		return Field{}, false
	case scope == "msg":
		return Field{Name: name, path: strings.Split(rest, ".")}, true
	default:
		return Field{Name: name, metadata: rest}, scope == "metadata"
	}
}

// Values appends the text of each field. It fails for a row that has none, or an empty one.
func (t *Template) Values(values []string, row *Row) ([]string, error) {
	for _, field := range t.Fields {
		text := field.read(row)
		if text == "" {
			return nil, fmt.Errorf("the row has no text, number or boolean for ${%s} in %s", field.Name, t.key)
		}
		values = append(values, text)
	}
	return values, nil
}

func (f *Field) read(row *Row) string {
	if f.path == nil {
		text, _ := row.Message.Meta(f.metadata)
		return text
	}
	if row.Item != nil { // shaping may have dropped the field
		row = &Row{JSON: row.original}
	}
	value := row.Field(f.path...)
	if value == nil && len(f.path) > 1 {
		value = row.Field(strings.Join(f.path, "."))
	}
	if value == nil || value[0] == '{' || value[0] == '[' {
		return ""
	}
	return Text(value)
}

// Expand fills the template from a row. escape makes the text of the field at an index safe for its place.
func (t *Template) Expand(row *Row, escape func(index int, text string) string) (string, error) {
	if len(t.Fields) == 0 {
		return t.Literals[0], nil
	}
	if t.IsGo() {
		return t.Run(row, func(_ []byte, text string) string { return escape(0, text) })
	}
	values, err := t.Values(make([]string, 0, 4), row)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for i, value := range values {
		text.WriteString(t.Literals[i])
		text.WriteString(escape(i, value))
	}
	text.WriteString(t.Literals[len(values)])
	return text.String(), nil
}

// PercentEncode writes control characters, % and the bytes of special as %XX. So it does a first byte that is one of leading.
func PercentEncode(text, special, leading string) string {
	var encoded strings.Builder
	done := 0
	for i := range len(text) {
		b := text[i]
		if b < ' ' || b == 0x7F || b == '%' || strings.IndexByte(special, b) >= 0 || i == 0 && strings.IndexByte(leading, b) >= 0 {
			fmt.Fprintf(&encoded, "%s%%%02X", text[done:i], b)
			done = i + 1
		}
	}
	return encoded.String() + text[done:]
}
