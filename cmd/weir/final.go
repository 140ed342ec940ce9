package main

import (
	"bytes"
	"slices"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rawjson"
)

// finalTable prints the table of a query that ends in EMIT CHANGES, in place of its changes.
type finalTable struct {
	query *engine.Query
	print func(row []byte)
	// Where the query holds no table, a window may still give a group again. rows then has the last of each key, and places finds it.
	rows   [][]byte
	places map[string]int
}

// columnsOf returns those that are printed.
func (o *queryOptions) columnsOf(query *engine.Query) []string {
	if o.final && query.Kind() == engine.KindLive {
		return slices.DeleteFunc(query.Columns(), func(name string) bool { return name == engine.OpColumn })
	}
	return query.Columns()
}

// take takes a change.
func (t *finalTable) take(change []byte) {
	if t.query.HoldsTable() {
		return
	}
	// The change is an upsert, whose last column says so.
	row := bytes.TrimSuffix(change[:bytes.LastIndex(change, []byte(`"`+engine.OpColumn+`":`))], []byte(","))
	row = slices.Concat(row, []byte("}"))
	key, hasKey := t.query.Key()
	if !hasKey {
		t.print(row)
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

// finish prints what has been held. It accepts a nil table.
func (t *finalTable) finish(pipeline *engine.Pipeline) {
	if t == nil {
		return
	}
	for _, row := range t.rows {
		t.print(row)
	}
	for row := range pipeline.Table() {
		t.print(row.JSON)
	}
}
