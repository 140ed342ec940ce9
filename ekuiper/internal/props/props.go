// Package props reads the properties of eKuiper's sources, sinks and rules, and knows which were never read.
package props

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// Reader reads properties as eKuiper does: keys match in any letter case, null is as good as absent,
// and no value changes its type. A getter gives its fallback for a value of the wrong type, and Err reports that.
// No error quotes a value, which may be a secret.
type Reader struct {
	values map[string]any
	// prefix leads to the values from the outermost object, such as "oauth.".
	prefix  string
	read    map[string]bool
	members []*Reader
	errs    []error
	notes   []string
}

// New returns a Reader of values as JSON or YAML gives them.
func New(values map[string]any) *Reader { return &Reader{values: values, read: map[string]bool{}} }

func (r *Reader) find(key string) any {
	if value, exists := r.values[key]; exists {
		return value
	}
	for _, name := range slices.Sorted(maps.Keys(r.values)) {
		if strings.EqualFold(name, key) {
			return r.values[name]
		}
	}
	return nil
}

// Has reports whether the key has a value. It does not count as reading it.
func (r *Reader) Has(key string) bool { return r.find(key) != nil }

// Value returns the value as it is, or nil.
func (r *Reader) Value(key string) any {
	r.read[strings.ToLower(key)] = true
	return r.find(key)
}

func get[T any](r *Reader, key string, fallback T, kind string, convert func(any) (T, bool)) T {
	value := r.Value(key)
	if value == nil {
		return fallback
	}
	converted, isValid := convert(value)
	if !isValid {
		r.Failf(key, "must be %s", kind)
		return fallback
	}
	return converted
}

func as[T any](value any) (T, bool) {
	converted, isValid := value.(T)
	return converted, isValid
}

// String reads text. Empty text is a value, and does not give the fallback.
func (r *Reader) String(key, fallback string) string {
	return get(r, key, fallback, "text", as[string])
}

// Bool reads true or false.
func (r *Reader) Bool(key string, fallback bool) bool {
	return get(r, key, fallback, "true or false", as[bool])
}

// Float reads a number.
func (r *Reader) Float(key string, fallback float64) float64 {
	return get(r, key, fallback, "a number", number)
}

// Int reads a number, without its fraction.
func (r *Reader) Int(key string, fallback int) int {
	return get(r, key, fallback, "a whole number", func(value any) (int, bool) {
		n, isNumber := number(value)
		return int(n), isNumber && n >= math.MinInt && n < math.MaxInt
	})
}

// Duration reads a number of milliseconds, or text such as "5s".
func (r *Reader) Duration(key string, fallback time.Duration) time.Duration {
	return get(r, key, fallback, `a number of milliseconds, or a duration such as "5s"`, func(value any) (time.Duration, bool) {
		if text, isText := value.(string); isText {
			duration, err := time.ParseDuration(text)
			return duration, err == nil
		}
		n, isNumber := number(value)
		return time.Duration(n) * time.Millisecond, isNumber && math.Abs(n) < float64(math.MaxInt64/time.Millisecond)
	})
}

func number(value any) (float64, bool) {
	switch value := value.(type) {
	case float64:
		return value, true
	case int:
		return float64(value), true
	case int64:
		return float64(value), true
	case uint64:
		return float64(value), true
	case json.Number:
		n, err := value.Float64()
		return n, err == nil
	}
	return 0, false
}

// Choice reads text that is one of the choices, in any letter case, and returns it as the choices spell it.
// Empty text gives the fallback.
func (r *Reader) Choice(key, fallback string, choices ...string) string {
	text := r.String(key, "")
	if text == "" {
		return fallback
	}
	for _, choice := range choices {
		if strings.EqualFold(choice, text) {
			return choice
		}
	}
	r.Failf(key, "is %.40q, and must be one of %s", text, strings.Join(choices, ", "))
	return fallback
}

// Required reads text that must not be empty.
func (r *Reader) Required(key string) string {
	failures := len(r.errs)
	text := r.String(key, "")
	if text == "" && len(r.errs) == failures {
		r.Failf(key, "is required")
	}
	return text
}

// Strings reads a list of texts.
func (r *Reader) Strings(key string) []string {
	return get(r, key, nil, "a list of texts", func(value any) ([]string, bool) {
		list, isList := value.([]any)
		if !isList {
			return as[[]string](value)
		}
		texts := make([]string, len(list))
		for i, element := range list {
			text, isText := element.(string)
			if !isText {
				return nil, false
			}
			texts[i] = text
		}
		return texts, true
	})
}

// List reads a list of any values.
func (r *Reader) List(key string) []any { return get(r, key, nil, "a list", as[[]any]) }

// Map reads an object whose keys are the user's own.
func (r *Reader) Map(key string) map[string]any {
	return get(r, key, nil, "an object", as[map[string]any])
}

// StringMap reads an object of texts.
func (r *Reader) StringMap(key string) map[string]string {
	return get(r, key, nil, "an object of texts", func(value any) (map[string]string, bool) {
		members, isObject := value.(map[string]any)
		if !isObject {
			return as[map[string]string](value)
		}
		texts := make(map[string]string, len(members))
		for name, member := range members {
			text, isText := member.(string)
			if !isText {
				return nil, false
			}
			texts[name] = text
		}
		return texts, true
	})
}

// Object returns a Reader of a nested object, which is empty if there is none. Its errors, notes and unread keys are r's too.
func (r *Reader) Object(key string) *Reader {
	member := New(r.Map(key))
	member.prefix = r.prefix + key + "."
	r.members = append(r.members, member)
	return member
}

// Objects is Object for a list of them.
func (r *Reader) Objects(key string) (members []*Reader) {
	for i, element := range r.List(key) {
		values, isObject := element.(map[string]any)
		if !isObject {
			r.Failf(key, "must be a list of objects")
			return nil
		}
		member := New(values)
		member.prefix = fmt.Sprintf("%s%s[%d].", r.prefix, key, i)
		members = append(members, member)
	}
	r.members = append(r.members, members...)
	return members
}

// Accept marks keys as read that need no effect, such as those of a cache that our backlog replaces.
func (r *Reader) Accept(keys ...string) {
	for _, key := range keys {
		r.Value(key)
	}
}

// Refuse fails if the key has a value other than false, 0 or an empty one. The cause says why, and what to use instead.
func (r *Reader) Refuse(key, cause string) {
	if !isZero(r.Value(key)) {
		r.Failf(key, "cannot be carried over: %s", cause)
	}
}

func isZero(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	case string:
		return value == ""
	case bool:
		return !value
	}
	n, isNumber := number(value)
	return value == nil || isNumber && n == 0
}

// Failf records an error that starts with the key.
func (r *Reader) Failf(key, format string, args ...any) {
	r.errs = append(r.errs, fmt.Errorf("%s%s %w", r.prefix, key, fmt.Errorf(format, args...)))
}

// Notef records a note that starts with the key, about something that works otherwise than in eKuiper.
func (r *Reader) Notef(key, format string, args ...any) {
	r.notes = append(r.notes, r.prefix+key+" "+fmt.Sprintf(format, args...))
}

// Err returns all that has failed.
func (r *Reader) Err() error {
	errs := slices.Clone(r.errs)
	for _, member := range r.members {
		errs = append(errs, member.Err())
	}
	return errors.Join(errs...)
}

// Notes returns what Notef has recorded, and a note for each key that has a value and was never read.
func (r *Reader) Notes() []string {
	notes := slices.Clone(r.notes)
	for _, key := range slices.Sorted(maps.Keys(r.values)) {
		if !r.read[strings.ToLower(key)] && !isZero(r.values[key]) {
			notes = append(notes, fmt.Sprintf("%s%.60s is no key that eKuiper reads here, and has no effect", r.prefix, key))
		}
	}
	for _, member := range r.members {
		notes = append(notes, member.Notes()...)
	}
	return notes
}

// Overlay returns the properties of all the layers. Of two keys that differ at most in letter case, that of the later layer stays.
func Overlay(layers ...map[string]any) map[string]any {
	merged := map[string]any{}
	for _, layer := range layers {
		names := make(map[string]bool, len(layer))
		for key := range layer {
			names[strings.ToLower(key)] = true
		}
		maps.DeleteFunc(merged, func(key string, _ any) bool { return names[strings.ToLower(key)] })
		maps.Copy(merged, layer)
	}
	return merged
}
