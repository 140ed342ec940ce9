package sqlnode

import (
	"bytes"
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/weirsql/weir/engine"
)

// pivot turns an array of {name, value, timestamp, error} points into one wide
// row, which is nil if every point has an error. ok is false for any other array.
func pivot(elements iter.Seq[engine.Row]) (row []byte, ok bool) {
	var latest json.RawMessage
	for element := range elements {
		var point map[string]json.RawMessage
		if json.Unmarshal(element.JSON, &point) != nil || !isName(point["name"]) {
			return nil, false
		}
		if ok = true; !isEmpty(point["error"]) {
			continue
		}
		if point["value"] == nil {
			return nil, false
		}
		row = appendMember(row, point["name"], point["value"])
		if at := point["timestamp"]; !isEmpty(at) && (latest == nil || compareTimes(at, latest) > 0) {
			latest = at
		}
	}
	if row == nil {
		return nil, ok
	}
	if latest != nil {
		row = appendMember(row, []byte(`"timestamp"`), latest)
	}
	row[0] = '{'
	return append(row, '}'), true
}

func appendMember(row, name, value []byte) []byte {
	return append(append(append(append(row, ','), name...), ':'), value...)
}

func isName(raw json.RawMessage) bool { return len(raw) > 2 && raw[0] == '"' }

func isEmpty(raw json.RawMessage) bool {
	return slices.Contains([]string{"", "null", `""`, "false", "0", "{}", "[]"}, string(raw))
}

// compareTimes orders two timestamps that one device spelt the same way.
func compareTimes(a, b json.RawMessage) int {
	x, y := string(bytes.Trim(a, `"`)), string(bytes.Trim(b, `"`))
	if order, ok := compareAs(x, y, func(s string) (int64, error) { return strconv.ParseInt(s, 10, 64) }); ok {
		return order
	}
	if order, ok := compareAs(x, y, func(s string) (float64, error) { return strconv.ParseFloat(s, 64) }); ok {
		return order
	}
	if order, ok := compareAs(x, y, func(s string) (int64, error) {
		t, err := time.Parse(time.RFC3339, s)
		return t.UnixNano(), err
	}); ok {
		return order
	}
	return cmp.Compare(x, y) // text with the year first
}

func compareAs[T cmp.Ordered](a, b string, parse func(string) (T, error)) (order int, ok bool) {
	x, errA := parse(a)
	y, errB := parse(b)
	return cmp.Compare(x, y), errA == nil && errB == nil
}
