package stream

import (
	"bytes"
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rawjson"
)

// point is an element of an array that may be one of {name, value, timestamp, error} points.
type point map[string]json.RawMessage

var pointFields = []string{"name", "value", "timestamp", "error"}

func (p point) failed() bool { return !isEmpty(p["error"]) }

// unmistakable reports whether p is a point whatever else is in its array. An
// ordinary row may have a name or an error, so neither is enough.
func (p point) unmistakable() bool {
	named, valued := p["name"] != nil, p["value"] != nil
	return named && valued || p.failed() && (named || valued) && len(p.otherFields()) == 0
}

func (p point) otherFields() (fields []string) {
	for field := range p {
		if !slices.Contains(pointFields, field) {
			fields = append(fields, field)
		}
	}
	return fields
}

// pivot turns an array of points into one wide row, which is nil if every point
// has an error. ok is false for any other array.
func pivot(elements iter.Seq[engine.Row]) (row []byte, ok bool) {
	var latest json.RawMessage
	// A named element with no value is an ordinary row if it has a field that no sure point has.
	shared := map[string]bool{}
	for element := range elements {
		text, err := engine.NormalizeJSON(element.JSON)
		if err != nil {
			return nil, false
		}
		p := point{}
		for name, value := range rawjson.Members(text) {
			p[name] = value
		}
		if !p.failed() && !isName(p["name"]) {
			return nil, false
		}
		sure := p.unmistakable()
		ok = ok || sure
		if sure || !p.failed() {
			for _, field := range p.otherFields() {
				shared[field] = shared[field] || sure
			}
		}
		if p.failed() {
			continue
		}
		if p["value"] == nil {
			p["value"] = json.RawMessage("null")
		}
		row = appendMember(row, p["name"], p["value"])
		if at := p["timestamp"]; !isEmpty(at) && (latest == nil || compareTimes(at, latest) > 0) {
			latest = at
		}
	}
	for _, isShared := range shared {
		ok = ok && isShared
	}
	if !ok || row == nil {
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
