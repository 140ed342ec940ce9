package bus

import (
	"bytes"
	"encoding/json"

	"github.com/weirsql/weir/internal/rawjson"
)

// keyedRow is a row of a message, as a [Keeper] sees it.
type keyedRow struct {
	// data is not shared with anything that may change it.
	data []byte
	key  string
	// deletes is set if the row says that its key is gone.
	deletes bool
}

// rowsBy leaves out the rows that lack the field, since nothing can look those up.
func (m *Message) rowsBy(field string) (rows []keyedRow) {
	if !json.Valid(m.Data) {
		return nil
	}
	add := func(data []byte) {
		row := keyedRow{data: data, deletes: m.Metadata["rowkind"] == "delete"}
		for name, value := range rawjson.Members(data) {
			if name == field {
				row.key = string(rawjson.Unmarked(value))
			}
			row.deletes = row.deletes || name == m.Metadata["opField"] && string(value) == `"delete"`
		}
		if row.key != "" {
			rows = append(rows, row)
		}
	}
	add(m.Data)
	for element := range rawjson.Elements(m.Data) {
		add(bytes.Clone(element))
	}
	return rows
}
