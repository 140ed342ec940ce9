// Package declaration reads eKuiper's statements about streams and tables, such as CREATE STREAM.
package declaration

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// Verb is the first word of a statement.
type Verb string

// The verbs.
const (
	Create   Verb = "CREATE"
	Show     Verb = "SHOW"
	Describe Verb = "DESCRIBE"
	Explain  Verb = "EXPLAIN"
	Drop     Verb = "DROP"
)

// Kind is what a statement is about.
type Kind string

// The kinds.
const (
	Stream Kind = "stream"
	Table  Kind = "table"
)

// Statement is one statement. Only CREATE has fields and options, and SHOW has no name.
type Statement struct {
	Verb Verb
	Kind Kind
	Name string
	// Fields is empty for a stream that is schemaless.
	Fields []Field
	// Options holds those that are set, by their names in upper case. The values of SHARED, TEMP,
	// STRICT_VALIDATION, KIND and VERSION are in lower case, and all others as they were written.
	Options map[string]string
}

// Field is a field of a stream, a table or a struct.
type Field struct {
	Name string
	Type Type
	// Default is nil, or by the field's type an int64, a float64, a string or a bool.
	Default any
}

// Type is the type of a field.
type Type struct {
	// Name is bigint, float, string, boolean, datetime, bytea, array or struct.
	Name string
	// Element is that of an array, and Fields are those of a struct.
	Element *Type
	Fields  []Field
}

// Parse reads one CREATE, SHOW, DESCRIBE, EXPLAIN or DROP statement.
func Parse(sql string) (*Statement, error) {
	var d *syntax.Declaration
	if err := catch(sql, func() { d = syntax.ParseDeclaration(sql) }); err != nil {
		return nil, err
	}
	s := &Statement{Verb: Verb(d.Verb), Kind: Stream, Name: d.Name, Fields: fieldsOf(d.Fields), Options: map[string]string{}}
	if d.IsTable {
		s.Kind = Table
	}
	for _, option := range d.Options {
		s.Options[option.Name] = option.Value
	}
	return s, nil
}

// Sources returns the names that a SELECT in eKuiper's dialect reads, each once, and that after FROM first.
// It checks only the query's grammar.
func Sources(sql string) (names []string, err error) {
	err = catch(sql, func() {
		query := syntax.Parse(sql, syntax.EKuiper).Branches[0]
		names = []string{query.From.Name}
		for _, join := range query.Joins {
			if !slices.Contains(names, join.Source.Name) {
				names = append(names, join.Source.Name)
			}
		}
	})
	return names, err
}

func catch(sql string, parse func()) error {
	refusal := syntax.Catch(parse)
	if refusal == nil {
		return nil
	}
	before := sql[:refusal.Start]
	line, column := 1+strings.Count(before, "\n"), 1+utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
	if refusal.Hint != "" {
		return fmt.Errorf("line %d, column %d: %.500s; %s", line, column, refusal.Message, refusal.Hint)
	}
	return fmt.Errorf("line %d, column %d: %.500s", line, column, refusal.Message)
}

func fieldsOf(declared []syntax.DeclaredField) (fields []Field) {
	for _, field := range declared {
		fields = append(fields, Field{Name: field.Name, Type: typeOf(field.Type), Default: defaultOf(field)})
	}
	return fields
}

func typeOf(declared syntax.DeclaredType) Type {
	t := Type{Name: declared.Name, Fields: fieldsOf(declared.Fields)}
	if declared.Element != nil {
		element := typeOf(*declared.Element)
		t.Element = &element
	}
	return t
}

func defaultOf(field syntax.DeclaredField) any {
	switch v := field.Default; {
	case v.IsNull():
		return nil
	case v.Kind() == value.KindText:
		return v.Text()
	case v.Kind() == value.KindBool:
		return v.IsTrue()
	case field.Type.Name == "bigint":
		return v.Int()
	default:
		return v.Float()
	}
}
