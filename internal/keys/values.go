package keys

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"time"

	"github.com/rulego/rulego/api/types"
	rulemaps "github.com/rulego/rulego/utils/maps"

	"github.com/weirsql/weir/internal/verbatim"
)

// Decode fills a struct that holds the defaults. An editor saves a cleared field as empty text, which RuleGo would read as false or 0.
// Each ${$} becomes a dollar sign, except in the fields that are tagged template:"true".
func Decode[T any](configuration types.Configuration, into *T) error {
	given := Restored[T](configuration)
	maps.DeleteFunc(given, func(_ string, value any) bool {
		text, isText := value.(string)
		return isText && strings.TrimSpace(text) == ""
	})
	return rulemaps.Map2Struct(given, into)
}

// Restored returns a copy of a configuration with a dollar sign for each ${$}, except in the keys of T that are tagged template:"true".
func Restored[T any](configuration types.Configuration) types.Configuration {
	var templates []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if field.Tag.Get("template") == "true" {
			templates = append(templates, field.Tag.Get("json"))
		}
	}
	return verbatim.RestoreAll(configuration, templates...)
}

// Duration reads the value of a key that is a positive duration, or fallback if it is empty.
func Duration(key, text, fallback string) (time.Duration, error) {
	duration, err := time.ParseDuration(cmp.Or(text, fallback))
	if err != nil || duration <= 0 {
		return 0, fmt.Errorf("%s is %q, and must be a positive duration such as %s", key, text, fallback)
	}
	return duration, nil
}
