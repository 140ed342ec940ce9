// Package typing converts the fields of rows to declared types, and validates the rows with StreamSQL's schema package.
package typing

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	rulemaps "github.com/rulego/rulego/utils/maps"
	"github.com/rulego/streamsql/schema"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
	"github.com/weirsql/weir/internal/form"
	"github.com/weirsql/weir/internal/keys"
)

// typesByName has StreamSQL's names, then eKuiper's.
var typesByName = map[string]schema.DataType{
	"int": schema.TypeInt64, "int64": schema.TypeInt64, "float": schema.TypeFloat, "bool": schema.TypeBool, "string": schema.TypeString,
	"time": schema.TypeTime, "array": schema.TypeArray, "map": schema.TypeMap, "any": schema.TypeAny,

	"bigint": schema.TypeInt64, "boolean": schema.TypeBool, "datetime": schema.TypeTime, "struct": schema.TypeMap,
}

// declaration is an entry of the configuration's list.
type declaration struct {
	Name     string `json:"name" label:"Name" required:"true" desc:"A field at the top level of the row"`
	Type     string `json:"type" label:"Type" required:"true" desc:"What its value is converted to"`
	Required bool   `json:"required" label:"Required" desc:"Rejects a row that lacks the field"`
	Default  any    `json:"default" label:"Default" desc:"The value for a row that lacks the field"`
}

// Form returns the fields of one entry of the list.
func Form() []form.Field {
	fields := form.Fields(declaration{})
	for i, field := range fields {
		switch field.Name {
		case "type":
			fields[i] = form.Choice(field, "int", "float", "bool", "string", "time", "array", "map", "any")
		case "default":
			fields[i].Type = "any"
		}
	}
	return fields
}

type field struct {
	schema.FieldDef
	typeName string
	fallback payload.Value
}

// Schema is safe for concurrent use.
type Schema struct {
	fields    []field
	validator schema.Schema
}

// Declare reads a list of fields. The name is for errors. With strict, a row may have no other field.
func Declare(name string, entries []map[string]any, strict bool, warn func(string)) (*Schema, error) {
	s := &Schema{validator: schema.Schema{Name: name, Strict: strict}}
	for i, entry := range entries {
		f, err := declareField(entry)
		if err == nil && slices.ContainsFunc(s.fields, func(earlier field) bool { return earlier.Name == f.Name }) {
			err = fmt.Errorf("%q is declared twice", f.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("schema, entry %d: %w", i+1, err)
		}
		for _, warning := range keys.Unknown(entry, keys.Of[declaration]()) {
			warn(fmt.Sprintf("schema, field %q: %s", f.Name, warning))
		}
		if strings.Contains(f.Name, ".") {
			warn(fmt.Sprintf("schema, field %q: this is a top-level field with a dot in its name; fields inside an object are not converted or checked", f.Name))
		}
		s.fields, s.validator.Fields = append(s.fields, f), append(s.validator.Fields, f.FieldDef)
	}
	return s, nil
}

func declareField(entry map[string]any) (field, error) {
	var d declaration
	if err := rulemaps.Map2Struct(entry, &d); err != nil {
		return field{}, err
	}
	dataType, known := typesByName[strings.ToLower(d.Type)]
	switch {
	case d.Name == "", d.Type == "":
		return field{}, errors.New(`it needs a name and a type, as in [{"name": "celsius", "type": "float"}]`)
	case !known:
		return field{}, fmt.Errorf("%q has the unknown type %q; %s", d.Name, d.Type, keys.Advice(d.Type, "types", slices.Sorted(maps.Keys(typesByName))))
	}
	f := field{FieldDef: schema.FieldDef{Name: d.Name, Type: dataType, Required: d.Required}, typeName: d.Type}
	if d.Default == nil {
		return f, nil
	}
	given, err := json.Marshal(d.Default)
	if err != nil {
		return field{}, err
	}
	f.fallback, f.Default = convert(given, dataType)
	if f.fallback == nil {
		return field{}, fmt.Errorf("the default of %q is not of type %s", d.Name, d.Type)
	}
	return f, nil
}
