package trial

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rawjson"
)

// Source is SQL, with all that changes what it means.
type Source struct {
	SQL         string `json:"sql"`
	StreamField string `json:"streamField"`
	// Tables has an array of rows for each name.
	Tables    map[string]json.RawMessage `json:"tables"`
	Functions map[string]Function        `json:"functions"`
	Dialect   engine.Dialect             `json:"dialect"`
	Batch     bool                       `json:"batch"`
}

// Compile takes the SQL as it is written. Variables such as ${global.x} are not filled in, since they may hold secrets.
func (s Source) Compile(guard *Guard) (*engine.Query, error) {
	if len(s.SQL) > mostSQLBytes {
		return nil, tooLarge("the SQL is over a trial's limit of %d KiB", mostSQLBytes>>10)
	}
	options := []engine.Option{engine.WithWatchdog(guard.check), engine.WithStreamField(s.StreamField), engine.WithDialect(s.Dialect)}
	if len(s.Functions) > 0 {
		options = append(options, withFunctions(s.Functions, guard))
	}
	if s.Batch {
		options = append(options, engine.WithBatch())
	}
	room := mostRows
	for _, name := range slices.Sorted(maps.Keys(s.Tables)) {
		guard.check(0)
		rows, err := tableRows(s.Tables[name], room)
		if err != nil {
			return nil, fmt.Errorf("the table %.40q: %w", name, err)
		}
		room -= len(rows)
		table := engine.NewTable(name)
		var rejection engine.Rejection
		if errors.As(table.Replace(slices.Values(rows)), &rejection) {
			return nil, fmt.Errorf("the table %.40q: row %d: %w", name, rejection.Index, rejection.Err)
		}
		options = append(options, engine.WithTable(table))
	}
	return engine.Compile(s.SQL, options...)
}

func tableRows(array json.RawMessage, most int) (rows []engine.Row, _ error) {
	if array[0] != '[' {
		return nil, errors.New("it must be an array of rows")
	}
	for row := range rawjson.Elements(array) {
		if len(rows) == most {
			return nil, tooLarge("the tables are over a trial's limit of %d rows", mostRows)
		}
		rows = append(rows, engine.Row{JSON: row})
	}
	return rows, nil
}
