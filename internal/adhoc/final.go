// Package adhoc holds what `weir query` and the API's trials share, so that a query gives the same in both.
package adhoc

import (
	"bytes"
	"slices"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rawjson"
)

// FinalTable gives the table of a query that ends in EMIT CHANGES, in place of its changes.
type FinalTable struct {
	query *engine.Query
	give  func(row []byte)
	// Where the query holds no table, a window may still give a group again. rows then has the last of each key, and places finds it.
	rows   [][]byte
	places map[string]int
}

// NewFinalTable returns nil unless the query ends in EMIT CHANGES. give gets each row of the table.
func NewFinalTable(query *engine.Query, give func(row []byte)) *FinalTable {
	if query.Kind() != engine.KindLive {
		return nil
	}
	return &FinalTable{query: query, give: give, places: map[string]int{}}
}

// Columns returns those of a query's results or, with final, of its FinalTable.
func Columns(query *engine.Query, final bool) []string {
	if final && query.Kind() == engine.KindLive {
		return slices.DeleteFunc(query.Columns(), func(name string) bool { return name == engine.OpColumn })
	}
	return query.Columns()
}

// Take takes a change.
func (t *FinalTable) Take(change []byte) {
	if t.query.HoldsTable() {
		return
	}
	// The change is an upsert, whose last column says so.
	row := bytes.TrimSuffix(change[:bytes.LastIndex(change, []byte(`"`+engine.OpColumn+`":`))], []byte(","))
	row = slices.Concat(row, []byte("}"))
	key, hasKey := t.query.Key()
	if !hasKey {
		t.give(row)
		return
	}
	var values []byte
	for name, value := range rawjson.Members(row) {
		if slices.Contains(key, name) {
			values = append(append(values, value...), ',')
		}
	}
	if at, isKnown := t.places[string(values)]; isKnown {
		t.rows[at] = row
		return
	}
	t.places[string(values)], t.rows = len(t.rows), append(t.rows, row)
}

// Finish gives what has been held. It accepts a nil table.
func (t *FinalTable) Finish(pipeline *engine.Pipeline) {
	if t == nil {
		return
	}
	for _, row := range t.rows {
		t.give(row)
	}
	for row := range pipeline.Table() {
		t.give(row.JSON)
	}
}
