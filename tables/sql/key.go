package sql

import (
	"encoding/base64"
	"math"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weirsql/weir/internal/sqlclient"
)

// tuplesOf returns what the key columns could hold for = to find them equal to the values. A value that a column
// cannot hold gives none: sent as it is, it would fail the statement for every other key, or be cut to fit.
func tuplesOf(key []sqlclient.Column, values []any) [][]any {
	tuples := [][]any{nil}
	for i, c := range key {
		var longer [][]any
		for _, form := range forms(c, values[i]) {
			for _, tuple := range tuples {
				longer = append(longer, append(slices.Clip(tuple), form))
			}
		}
		tuples = longer
	}
	return tuples
}

var (
	uuidText = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	timeText = regexp.MustCompile(`^-?\d{2,3}:[0-5]\d:[0-5]\d(\.\d{1,6})?$`)
)

func forms(c sqlclient.Column, value any) []any {
	given, _ := value.(string)
	switch c.Class {
	case sqlclient.Text, sqlclient.PaddedText:
		if c.TypeName == "TIME" && !timeText.MatchString(given) {
			return nil
		}
		return asText(value)
	case sqlclient.Dynamic, sqlclient.DynamicNumber:
		return slices.Concat(asText(value), asNumber(value), asBytes(given))
	case sqlclient.Unsigned:
		if large, err := strconv.ParseUint(given, 10, 64); err == nil {
			return []any{large}
		}
		fallthrough
	case sqlclient.Integer, sqlclient.BitField:
		return only[int64](asNumber(value))
	case sqlclient.Decimal:
		if plainNumber.MatchString(given) { // which may have more digits than a float
			return []any{given}
		}
		return each(asNumber(value), asText)
	case sqlclient.Single, sqlclient.Double:
		return each(asNumber(value), func(number any) []any { return asFloat(c, number) })
	case sqlclient.Boolean:
		return only[bool]([]any{value})
	case sqlclient.UUID:
		if uuidText.MatchString(given) {
			return []any{given}
		}
	case sqlclient.Date, sqlclient.Timestamp:
		return asTime(c, value)
	case sqlclient.Binary:
		return asBytes(given)
	case sqlclient.Document:
	}
	return nil
}

func only[T any](values []any) []any {
	return slices.DeleteFunc(values, func(value any) bool { _, is := value.(T); return !is })
}

func each(values []any, convert func(any) []any) (converted []any) {
	for _, value := range values {
		converted = append(converted, convert(value)...)
	}
	return converted
}

// asBytes reads the base64 that a row has for them.
func asBytes(text string) []any {
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && text != "" {
		return []any{decoded}
	}
	return nil
}

func asText(value any) []any {
	switch value := value.(type) {
	case string:
		if utf8.ValidString(value) {
			return []any{value}
		}
	case int64:
		return []any{strconv.FormatInt(value, 10)}
	case float64:
		return []any{strconv.FormatFloat(value, 'f', -1, 64)}
	}
	return nil
}

var (
	plainNumber = regexp.MustCompile(`^-?\d{1,65}(\.\d{1,38})?$`)
	anyNumber   = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)
)

// asNumber gives an int64 for any whole number that fits one.
func asNumber(value any) []any {
	switch value := value.(type) {
	case int64:
		return []any{value}
	case float64:
		if value == math.Trunc(value) && value >= -0x1p63 && value < 0x1p63 {
			return []any{int64(value)}
		}
		return []any{value}
	case string:
		value = strings.TrimSpace(value)
		if !anyNumber.MatchString(value) {
			return nil
		}
		if whole, err := strconv.ParseInt(value, 10, 64); err == nil {
			return []any{whole}
		}
		if number, err := strconv.ParseFloat(value, 64); err == nil {
			return asNumber(number)
		}
	}
	return nil
}

func asFloat(c sqlclient.Column, number any) []any {
	f, _ := number.(float64)
	if whole, isWhole := number.(int64); isWhole {
		f = float64(whole)
	}
	if c.Class == sqlclient.Double {
		return []any{f}
	}
	if math.Abs(f) > math.MaxFloat32 {
		return nil
	}
	return []any{float64(float32(f))}
}

// asTime reads text in the layout that the column's own values are given in, for no other text equals them.
func asTime(c sqlclient.Column, value any) []any {
	t, isTime := value.(time.Time)
	if given, isText := value.(string); isText {
		var err error
		t, err = time.Parse(c.TimeLayout(), given)
		isTime = err == nil
	}
	const lastYear = 9999
	t = t.UTC()
	if !isTime || t.Year() < 1 || t.Year() > lastYear {
		return nil
	}
	if c.Class != sqlclient.Date {
		return []any{t}
	}
	days := []any{t.Format(time.DateOnly)}
	// The query's time zone decides which day starts at t.
	if next := t.AddDate(0, 0, 1); next.Year() <= lastYear {
		days = append(days, next.Format(time.DateOnly))
	}
	return days
}

// placeholders returns the key's columns, and a list of tuples for them. It repeats the last tuple
// up to a power of two, so that few statements are ever prepared.
func placeholders(key []sqlclient.Column, tuples [][]any) (columns, list string, args []any) {
	var names []string
	for _, c := range key {
		names = append(names, c.SQL)
	}
	count := 1 << bits.Len(uint(len(tuples)-1))
	for i := range count {
		args = append(args, tuples[min(i, len(tuples)-1)]...)
	}
	tuple := "(" + strings.Repeat(",?", len(key))[1:] + ")"
	return "(" + strings.Join(names, ", ") + ")", strings.Repeat(","+tuple, count)[1:], args
}

// tuplesWithin returns the largest power of two of tuples that has no more than so many parameters.
func tuplesWithin(parameters, columns int) int {
	return 1 << max(bits.Len(uint(parameters/columns))-1, 0)
}
