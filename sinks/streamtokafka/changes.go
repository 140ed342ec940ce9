package streamtokafka

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/stream"
)

// Follows implements [sink.Follower]. Under a key of the user's that rows share, a tombstone
// would delete them all, so the changes then go out as they are, for a consumer to apply.
func (w *writer) Follows(table *stream.LiveTable) (bool, error) {
	l := &w.layout
	switch {
	case table.OnlyGrows:
		return false, nil
	case l.hasOwnKey() && !sink.HasPlaceForEachRow(table, l.topic, l.key):
		return false, nil
	case !table.HasKey:
		return false, errors.New("it has no key, so its changes would lose their order among the partitions; " +
			"select the columns that tell its rows apart, or set key to write each change with its _op")
	}
	return true, sink.CheckPlaceIsSteady(table, l.topic, l.key)
}

// keyAsJSON returns an object of these columns of a row. Unlike bare text, that tells 1 from "1", and can hold NULL.
func keyAsJSON(row *sink.Row, columns []string) (string, error) {
	key := []byte{'{'}
	for i, column := range columns {
		value := row.Field(column)
		switch {
		case value == nil:
			value = []byte("null")
		case value[0] == '{' || value[0] == '[': // equal ones can have their members in another order
			return "", fmt.Errorf("the row has an array or an object for %q, which is in the table's key", column)
		}
		if i > 0 {
			key = append(key, ',')
		}
		name, _ := json.Marshal(column) // which cannot fail for text
		key = fmt.Appendf(key, "%s:%s", name, value)
	}
	return string(key) + "}", nil
}
