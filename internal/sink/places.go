package sink

import (
	"fmt"
	"slices"

	"github.com/weirsql/weir/internal/stream"
)

// HasPlaceForEachRow reports whether templates, such as a topic's, read every column of a table's key.
func HasPlaceForEachRow(table *stream.LiveTable, templates ...*Template) bool {
	isUnread := func(column string) bool {
		return !slices.ContainsFunc(templates, func(t *Template) bool { return t.reads(column) })
	}
	return table.HasKey && !slices.ContainsFunc(table.Key, isUnread)
}

// CheckPlaceIsSteady refuses templates that read anything but a table's key. An upsert does not
// say what the row was before, so a row whose place changed could not be removed from its former one.
func CheckPlaceIsSteady(table *stream.LiveTable, templates ...*Template) error {
	for _, t := range templates {
		for _, field := range t.Fields {
			if !slices.ContainsFunc(table.Key, field.isColumn) {
				return fmt.Errorf("%s has ${%s}, which is not in the table's key %q, so a row would be left behind when that changes; "+
					"make it a part of the query's key, or set followChanges to always if it never changes", t.key, field.Name, table.Key)
			}
		}
	}
	return nil
}

func (t *Template) reads(column string) bool {
	return slices.ContainsFunc(t.Fields, func(f Field) bool { return f.isColumn(column) })
}

func (f Field) isColumn(name string) bool { return f.Name == "msg."+name }
