// Package form builds the forms that RuleGo's editor and Weir's console show for a node or an endpoint.
// The Form schema in host/api/openapi.yaml describes them.
package form

import (
	"reflect"
	"slices"

	"github.com/rulego/rulego/api/types"
	rulereflect "github.com/rulego/rulego/utils/reflect"

	"github.com/weirsql/weir/internal/secret"
)

// Field is one input of a form.
type Field = types.ComponentFormField

// Fields returns a field for each key of a configuration struct, from its tags and with the given defaults.
func Fields[T any](defaults T) []Field {
	fields := rulereflect.GetFields(reflect.StructField{Type: reflect.TypeFor[T]()}, reflect.ValueOf(defaults))
	for i := range fields {
		complete(&fields[i])
	}
	return fields
}

// complete adds what RuleGo does not take from the tags.
func complete(field *Field) {
	field.Required = slices.ContainsFunc(field.Rules, func(rule map[string]any) bool { return rule["required"] == true })
	if flag, ok := field.DefaultValue.(*bool); ok && flag == nil {
		field.Type = "bool"
		field.DefaultValue = nil
	}
	if secret.IsName(field.Name) {
		set(field, "secret", true)
	}
	// A choice that may be left open needs an option for that.
	options, isChoice := field.Component["options"].([]any)
	isEmpty := func(option any) bool { return option.(map[string]any)["value"] == "" }
	if isChoice && !field.Required && field.DefaultValue == "" && !slices.ContainsFunc(options, isEmpty) {
		set(field, "options", slices.Insert(options, 0, any(option("default", ""))))
	}
}

// Entries gives the named field, a list or a map of objects, the fields of each of those objects.
func Entries(fields []Field, name string, entry []Field) {
	at := slices.IndexFunc(fields, func(field Field) bool { return field.Name == name })
	fields[at].Fields = entry
}

// Choice returns a field whose value is one of some words.
func Choice(field Field, words ...string) Field {
	options := make([]any, len(words))
	for i, word := range words {
		options[i] = option(word, word)
	}
	set(&field, "type", "select")
	set(&field, "options", options)
	return field
}

// Required returns a field that must be given.
func Required(field Field) Field {
	field.Required = true
	field.Rules = []map[string]any{{"required": true, "message": "This field is required"}}
	return field
}

// When returns fields that apply only while their sibling of the given name has one of the values.
func When(sibling string, values []string, fields ...Field) []Field {
	for i := range fields {
		set(&fields[i], "when", map[string]any{"field": sibling, "values": values})
	}
	return fields
}

func option(label, value string) map[string]any {
	return map[string]any{"label": label, "value": value}
}

// set writes to the field's component, which is the one part of a form where RuleGo passes on any key.
func set(field *Field, key string, value any) {
	if field.Component == nil {
		field.Component = map[string]any{}
	}
	field.Component[key] = value
}
