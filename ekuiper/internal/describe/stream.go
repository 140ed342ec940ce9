// Package describe gives streams and tables in the shapes of eKuiper's answers.
package describe

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/weirsql/weir/engine/declaration"
)

// Stream is the answer to a GET of a stream or a table.
type Stream struct {
	Name         string
	StreamFields []field
	Options      map[string]any
	// StreamType is 0 for a stream and 1 for a table.
	StreamType int
	// Statement is always null.
	Statement *struct{}
}

type field struct {
	// FieldType is a type's name, or a compound.
	FieldType     any
	Name          string
	DefaultClause *string `json:",omitempty"`
}

type compound struct {
	Type        string
	ElementType any     `json:",omitempty"`
	Fields      []field `json:",omitempty"`
}

// optionNames has those that are not simply in lower case.
var optionNames = map[string]string{
	"CONF_KEY": "confKey", "STRICT_VALIDATION": "strictValidation", "TIMESTAMP_FORMAT": "timestampFormat", "RETAIN_SIZE": "retainSize",
}

// AsJSON describes a CREATE statement.
func AsJSON(s *declaration.Statement) Stream {
	described := Stream{Name: s.Name, StreamFields: fieldsOf(s.Fields), Options: map[string]any{}}
	if s.Kind == declaration.Table {
		described.StreamType = 1
	}
	for name := range s.Options {
		if value, isSet := option(s, name); isSet {
			described.Options[cmp.Or(optionNames[name], strings.ToLower(name))] = value
		}
	}
	return described
}

// option returns a value with its type, and false if that is the type's zero.
func option(s *declaration.Statement, name string) (value any, isSet bool) {
	text := s.Options[name]
	switch name {
	case "SHARED", "TEMP", "STRICT_VALIDATION":
		return true, text == "true"
	case "RETAIN_SIZE":
		size, _ := strconv.Atoi(text) // the parser has checked it
		return size, size != 0
	}
	return text, text != ""
}

func fieldsOf(declared []declaration.Field) (fields []field) {
	for _, f := range declared {
		fields = append(fields, field{typeOf(f.Type), f.Name, defaultOf(f)})
	}
	return fields
}

func typeOf(t declaration.Type) any {
	switch {
	case t.Element != nil:
		return compound{Type: t.Name, ElementType: typeOf(*t.Element)}
	case t.Name == "struct":
		return compound{Type: t.Name, Fields: fieldsOf(t.Fields)}
	}
	return t.Name
}

func defaultOf(f declaration.Field) *string {
	if f.Default == nil {
		return nil
	}
	text := fmt.Sprint(f.Default)
	return &text
}

var printedOptions = []string{
	"CONF_KEY", "DATASOURCE", "FORMAT", "SCHEMAID", "KEY", "RETAIN_SIZE", "SHARED", "STRICT_VALIDATION", "TIMESTAMP", "TIMESTAMP_FORMAT", "TYPE", "EXTRA", "VERSION",
}

// AsText is the answer to DESCRIBE.
func AsText(s *declaration.Statement) string {
	var text strings.Builder
	text.WriteString("Fields\n" + strings.Repeat("-", 80) + "\n")
	for _, f := range s.Fields {
		text.WriteString(f.Name + "\t" + spell(f.Type))
		if fallback := defaultOf(f); fallback != nil {
			text.WriteString("\tDEFAULT\t" + *fallback)
		}
		text.WriteString("\n")
	}
	text.WriteString("\n")
	for _, name := range printedOptions {
		if value, isSet := option(s, name); isSet {
			fmt.Fprintf(&text, "%s: %v\n", name, value)
		}
	}
	return text.String()
}

func spell(t declaration.Type) string {
	var parts []string
	if t.Element != nil {
		parts = append(parts, spell(*t.Element))
	}
	for _, f := range t.Fields {
		parts = append(parts, f.Name+" "+spell(f.Type))
	}
	if parts == nil {
		return t.Name
	}
	return t.Name + "(" + strings.Join(parts, ", ") + ")"
}

// Property is a field of a stream, or a column of a rule, in the manner of JSON Schema.
type Property struct {
	Type       string               `json:"type,omitempty"`
	Default    *string              `json:"default,omitempty"`
	Items      *Property            `json:"items,omitempty"`
	Properties map[string]*Property `json:"properties,omitempty"`
	HasIndex   bool                 `json:"hasIndex,omitempty"`
	Index      int                  `json:"index"`
}

// Schema returns nil for no fields.
func Schema(fields []declaration.Field) map[string]*Property {
	if len(fields) == 0 {
		return nil
	}
	schema := map[string]*Property{}
	for _, f := range fields {
		schema[f.Name] = propertyOf(f.Type)
		schema[f.Name].Default = defaultOf(f)
	}
	return schema
}

func propertyOf(t declaration.Type) *Property {
	p := &Property{Type: t.Name, Properties: Schema(t.Fields)}
	if t.Element != nil {
		p.Items = propertyOf(*t.Element)
	}
	return p
}
