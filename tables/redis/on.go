package redis

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rawjson"
)

// namesInOn returns the Redis key of each of a join's keys, for a table that is looked up by the value in ON.
func namesInOn(lookup *engine.Lookup, keys []string) ([]string, error) {
	if len(lookup.KeyFields()) != 1 {
		return nil, errors.New("ON must have exactly one equality with a column of the table, whose value is the Redis key")
	}
	names := make([]string, len(keys))
	for i, key := range keys {
		switch value := lookup.KeyValues(key)[0].(type) {
		case float64:
			names[i] = strconv.FormatFloat(value, 'f', -1, 64)
		default:
			names[i] = fmt.Sprint(value)
		}
	}
	return names, nil
}

// withKeyColumn gives rows the value that they were found by, in the column that ON names. What is no object stays as it is.
func withKeyColumn(lookup *engine.Lookup, key string, rows [][]byte) {
	column := lookup.KeyFields()[0]
	start, err := json.Marshal(map[string]any{column: lookup.KeyValues(key)[0]})
	for i, row := range rows {
		object, notObject := engine.NormalizeJSON(row)
		if err != nil || notObject != nil || object[rawjson.SkipSpace(object, 0)] != '{' {
			continue
		}
		rows[i] = start
		if rest := rawjson.Without(object, column); rest[rawjson.SkipSpace(rest, 1)] != '}' {
			rows[i] = slices.Concat(start[:len(start)-1], []byte{','}, rest[1:])
		}
	}
}
