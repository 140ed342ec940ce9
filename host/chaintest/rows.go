package chaintest

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// windowColumns are those that an aggregator adds to a window's rows.
var windowColumns = []string{"window_id", "timestamp"}

// sameRow compares JSON by its meaning, and anything else by its bytes.
// The columns that were added to a window's row count only if want has them.
func sameRow(want, got []byte) bool {
	if !isJSON(want) || !isJSON(got) {
		return bytes.Equal(want, got)
	}
	wanted, actual := decode(want), decode(got)
	wantedFields, _ := wanted.(map[string]any)
	if fields, _ := actual.(map[string]any); fields[windowColumns[0]] != nil {
		for _, column := range windowColumns {
			if _, isWanted := wantedFields[column]; !isWanted {
				delete(fields, column)
			}
		}
	}
	return sameValue(wanted, actual)
}

func isJSON(text []byte) bool { return utf8.Valid(text) && json.Valid(text) }

// decode reads valid JSON, and keeps its numbers as they are written.
func decode(text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

func sameValue(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, isObject := b.(map[string]any)
		return isObject && maps.EqualFunc(a, b, sameValue)
	case []any:
		b, isArray := b.([]any)
		return isArray && slices.EqualFunc(a, b, sameValue)
	case json.Number:
		b, isNumber := b.(json.Number)
		return isNumber && sameNumber(a, b)
	}
	return a == b
}

// sameNumber takes 75 and 75.0 for the same, but tells integers apart that a float64 cannot.
func sameNumber(a, b json.Number) bool {
	if !strings.ContainsAny(string(a+b), ".eE") {
		return a == b
	}
	x, errA := a.Float64()
	y, errB := b.Float64()
	return a == b || errA == nil && errB == nil && x == y
}

// withoutWindowColumns returns a compact row as one would write it, if it ends in the added columns.
func withoutWindowColumns(row string) string {
	return addedColumns.ReplaceAllString(row, "}")
}

var addedColumns = regexp.MustCompile(`,"window_id":"[-\d_]+","timestamp":-?\d+}$`)
