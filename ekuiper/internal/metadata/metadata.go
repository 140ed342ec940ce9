// Package metadata describes the sources, sinks and functions that Weir has, in the shapes from which eKuiper's editors build their forms.
package metadata

import (
	"maps"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine"
)

// Kind is what a catalogue lists.
type Kind string

// The kinds. The first three are named as in the routes.
const (
	Sources     Kind = "sources"
	Sinks       Kind = "sinks"
	Connections Kind = "connections"
	Lookups     Kind = "lookups"
)

type object = map[string]any

const home = "https://github.com/weirsql/weir"

// Texts are in English for either language. eKuiper spells the languages in two ways.
func short(text string) object { return object{"en": text, "zh": text} }
func long(text string) object  { return object{"en_US": text, "zh_CN": text} }

func about(description string, languages func(string) object) object {
	return object{
		"trial": false, "installed": true, "description": languages(description), "helpUrl": languages(home + "/blob/main/docs/from-ekuiper.md"),
		"author": object{"name": "Weir", "email": "", "company": "", "website": home},
	}
}

func connectorsOf(kind Kind) map[string]connector {
	if kind == Sinks {
		return sinks
	}
	return sources
}

// Has reports whether there is a connector of that name.
func Has(kind Kind, name string) bool {
	_, exists := connectorsOf(kind)[name]
	return exists
}

// Names returns those of a catalogue's connectors, in order.
func Names(kind Kind) []string {
	all := connectorsOf(kind)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool {
		return kind == Lookups && !all[name].isLookup || kind == Sources && name == lookupOnly
	})
}

// List returns a catalogue.
func List(kind Kind) (list []object) {
	for _, name := range Names(kind) {
		list = append(list, object{"name": name, "about": about(connectorsOf(kind)[name].description, short), "type": "internal"})
	}
	return list
}

// Form describes the properties of one connector, which must exist.
func Form(kind Kind, name string) object {
	c, fields := connectorsOf(kind)[name], []object{}
	for _, k := range c.connection {
		fields = append(fields, k.field(true))
	}
	for _, k := range c.own {
		if kind != Connections {
			fields = append(fields, k.field(false))
		}
	}
	node := object{"category": "sink", "icon": "iconPath", "label": short(c.label)}
	form := object{"about": about(c.description, short), "libs": []string{}, "properties": fields, "node": node, "type": "internal"}
	if kind != Sinks {
		node["category"], node["label"], form["properties"] = "source", long(c.label), object{"default": fields}
	}
	if kind != Sinks && c.dataSource != "" {
		form["dataSource"] = object{"default": "", "hint": long(c.dataSource), "label": long("Data source")}
	}
	return form
}

func (k key) field(isOfConnection bool) object {
	valueType, control := "string", "text"
	switch k.fallback.(type) {
	case bool:
		valueType, control = "bool", "radio"
	case int:
		valueType = "int"
	case []string:
		valueType, control = "list_string", "list"
	case []any:
		valueType, control = "list_object", "list"
	case map[string]any:
		valueType, control = "object", "list"
	}
	if k.choices != nil {
		control = "select"
	}
	return object{
		"exist": false, "name": k.name, "default": k.fallback, "type": valueType, "control": control, "connection_related": isOfConnection,
		"optional": !k.isRequired, "values": k.choices, "hint": short(k.hint), "label": short(k.name),
	}
}

// Functions returns the catalogue of the functions of eKuiper's SQL.
func Functions() []object {
	var functions []object
	for _, f := range engine.DialectFunctions(engine.DialectEKuiper) {
		if f.Kind == "window" || f.Kind == "pattern" {
			continue
		}
		functions = append(functions, object{
			"name": f.Name, "example": f.Usage, "aggregate": f.Kind == "aggregate", "hint": long(f.Description), "args": argumentsOf(f.Usage),
			"return": object{"type": "any", "hint": long("The result")},
			"node":   object{"category": "function", "icon": "iconPath", "label": long(f.Name)},
		})
	}
	return []object{{"about": about("The built-in functions of eKuiper's SQL.", long), "functions": functions}}
}

// argumentsOf reads a call such as round(x [, decimals]).
func argumentsOf(usage string) []object {
	_, list, _ := strings.Cut(usage, "(")
	list, _, _ = strings.Cut(list, ")")
	arguments, isOptional := []object{}, false
	for argument := range strings.SplitSeq(list, ",") {
		argument = strings.TrimSpace(argument)
		isOptional = isOptional || strings.HasPrefix(argument, "[")
		if name := strings.Trim(argument, "[].… "); name != "" {
			arguments = append(arguments, object{"name": name, "optional": isOptional, "control": "field", "type": "any", "hint": long(name), "label": long(name)})
		}
		isOptional = isOptional || strings.Contains(argument, "[")
	}
	return arguments
}
