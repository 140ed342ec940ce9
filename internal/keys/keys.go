// Package keys finds the keys of a configuration that nothing reads.
package keys

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/suggest"
)

// Of returns the keys that the struct T is decoded from.
func Of[T any]() []string { return keysOf(reflect.TypeFor[T]()) }

func keysOf(fields reflect.Type) (keys []string) {
	for i := range fields.NumField() {
		if field := fields.Field(i); field.Anonymous { // whose tag squashes its keys among the others
			keys = append(keys, keysOf(field.Type)...)
		} else {
			keys = append(keys, field.Tag.Get("json"))
		}
	}
	return keys
}

// Unknown describes each key of given that is neither known nor tolerated. RuleGo matches keys in any letter case.
func Unknown(given map[string]any, known []string, tolerated ...string) (warnings []string) {
	accepted := slices.Concat(known, tolerated)
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if !slices.ContainsFunc(accepted, func(k string) bool { return strings.EqualFold(k, key) }) {
			warnings = append(warnings, fmt.Sprintf("unknown configuration key %q is ignored; %s", key, Advice(key, "keys", known)))
		}
	}
	return warnings
}

// UnknownToNode is Unknown for a node's configuration, to which RuleGo adds keys of its own.
func UnknownToNode(configuration types.Configuration, known []string, tolerated ...string) []string {
	tolerated = append(slices.Clip(tolerated), types.Vars, types.Secrets)
	for key := range configuration {
		if strings.HasPrefix(key, "$") {
			tolerated = append(tolerated, key)
		}
	}
	return Unknown(configuration, known, tolerated...)
}

// Advice names the choice that was probably meant by word, or else all the choices.
func Advice(word, plural string, choices []string) string {
	if nearest := suggest.Nearest(word, choices); nearest != "" {
		return "did you mean " + nearest + "?"
	}
	return "the " + plural + " are " + strings.Join(choices, ", ")
}
