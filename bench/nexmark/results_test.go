package nexmark

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// results is what a reader of a query holds: its rows, with the changes applied if it emits changes.
type results struct {
	t     *testing.T
	query *engine.Query
	// rows has the rows of each key, as JSON arrays. Where there is no key, a row is its own, and may repeat.
	rows map[string][]string
}

func newResults(t *testing.T, query *engine.Query) *results {
	t.Helper()
	return &results{t: t, query: query, rows: map[string][]string{}}
}

func (r *results) apply(result engine.Result) {
	names, fields := r.decode(result.JSON)
	op := ""
	if r.query.Kind() == engine.KindLive {
		op = string(fields["_op"])
		require.Contains(r.t, []string{`"upsert"`, `"delete"`}, op)
		names = slices.DeleteFunc(names, func(name string) bool { return name == "_op" })
	}
	row := r.pick(fields, names)
	key := row
	keyNames, hasKey := r.query.Key()
	if hasKey {
		key = r.pick(fields, keyNames)
	}
	switch {
	case op == `"delete"`:
		require.Contains(r.t, r.rows[key], row, "a delete gives the row as it last was")
		r.rows[key] = r.rows[key][1:]
	case hasKey:
		require.NotContains(r.t, r.rows[key], row, "an upsert changes its row")
		r.rows[key] = []string{row}
	default:
		r.rows[key] = append(r.rows[key], row)
	}
}

// decode returns the names of an object's fields, in order, and their values.
func (r *results) decode(object []byte) (names []string, fields map[string]json.RawMessage) {
	fields = map[string]json.RawMessage{}
	decoder := json.NewDecoder(bytes.NewReader(object))
	_, err := decoder.Token()
	require.NoError(r.t, err)
	for decoder.More() {
		name, err := decoder.Token()
		require.NoError(r.t, err)
		var field json.RawMessage
		require.NoError(r.t, decoder.Decode(&field))
		names = append(names, name.(string))
		fields[name.(string)] = field
	}
	return names, fields
}

func (r *results) pick(fields map[string]json.RawMessage, names []string) string {
	var columns []any
	for _, name := range names {
		columns = append(columns, fields[name])
	}
	return encode(r.t, columns)
}

func (r *results) sorted() (all []string) {
	for _, rows := range r.rows {
		all = append(all, rows...)
	}
	slices.Sort(all)
	return all
}
