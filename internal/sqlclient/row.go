package sqlclient

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf8"
)

// RowJSON returns the object for the values that were scanned from each column's Selected, in that order.
// With marksFloats, a whole float is written as 21.0.
func RowJSON(columns []Column, values []any, marksFloats bool) ([]byte, error) {
	var row bytes.Buffer
	encoder := json.NewEncoder(&row)
	encoder.SetEscapeHTML(false)
	separator := byte('{')
	for i, c := range columns {
		value := c.jsonValue(values[i])
		if given, isText := value.(string); isText && !utf8.ValidString(given) {
			return nil, fmt.Errorf("the column %s is not UTF-8", c.Name)
		}
		for _, part := range []any{c.Name, value} {
			row.WriteByte(separator)
			if err := encoder.Encode(part); err != nil {
				return nil, fmt.Errorf("the column %s: %w", c.Name, err)
			}
			row.Truncate(row.Len() - len("\n"))
			separator = ':'
		}
		if marksFloats && c.isFloat(value) && isWhole(row.Bytes()) {
			row.WriteString(".0")
		}
		separator = ','
	}
	return append(row.Bytes(), '}'), nil
}

func (c Column) isFloat(value any) bool {
	switch value.(type) {
	case float64, float32:
		return true
	case json.Number:
		return c.Class == Decimal || c.Class == Single || c.Class == Double
	}
	return false
}

// isWhole reports whether the number that ends an unfinished object has neither a point nor an exponent.
func isWhole(object []byte) bool {
	return !bytes.ContainsAny(object[bytes.LastIndexByte(object, ':'):], ".eE")
}

// jsonValue turns what a driver gives into what encoding/json writes rightly. Bytes that stay bytes become base64.
func (c Column) jsonValue(value any) any {
	switch value := value.(type) {
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return nil
		}
	case string:
		if c.Class == PaddedText {
			return strings.TrimRight(value, " ")
		}
	case time.Time:
		if c.Class == Timestamp {
			value = value.UTC()
		}
		return value.Format(c.TimeLayout())
	case []byte:
		return c.fromBytes(value)
	}
	return value
}

func (c Column) fromBytes(value []byte) any {
	switch c.Class {
	case Binary, Dynamic, DynamicNumber:
		return append([]byte{}, value...)
	case Document:
		return json.RawMessage(value)
	case BitField:
		var number uint64
		for _, b := range value {
			number = number<<8 | uint64(b)
		}
		return number
	case Integer, Unsigned, Decimal, Single, Double:
		return numberOf(string(value))
	default:
		return string(value)
	}
}

// numberOf drops the zeros that ZEROFILL adds, and gives NULL for NaN and infinity.
func numberOf(digits string) any {
	for len(digits) > 1 && digits[0] == '0' && digits[1] != '.' {
		digits = digits[1:]
	}
	if !json.Valid([]byte(digits)) {
		return nil
	}
	return json.Number(digits)
}
