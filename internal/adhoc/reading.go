package adhoc

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rowfile"
)

// Reading tells the reader of a file which of its columns matter to a query. The file holds these streams, or this table.
func Reading(layout rowfile.Options, query *engine.Query, names ...string) rowfile.Options {
	layout.Fields = []string{}
	for _, name := range names {
		for _, field := range query.FieldsOf(name) {
			if !slices.Contains(layout.Fields, field) {
				layout.Fields = append(layout.Fields, field)
			}
		}
	}
	layout.OptionalFields, layout.AllFields = query.OptionalFields(names...), query.ReadsAllFields()
	return layout
}

// ReasonOf returns the reason for which a row of a file with this fault is rejected.
func ReasonOf(fault error) engine.Reason {
	if errors.Is(fault, rowfile.ErrTooLarge) {
		return engine.ReasonTooLarge
	}
	return engine.ReasonMalformed
}

// BooleanNote explains values of the wrong type by a column of true and false that the reader has met. It is empty if there are none.
func BooleanNote(rows *rowfile.Reader, stats engine.Stats) string {
	name := rows.BooleanColumn()
	if name == "" || stats.Invalid == 0 {
		return ""
	}
	return fmt.Sprintf("in CSV, true and false are text; to test the column %q, write CAST(%[1]s AS BOOLEAN)", name)
}
