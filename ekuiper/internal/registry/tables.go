package registry

import (
	"bytes"
	"encoding/json"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/logs"
	"github.com/weirsql/weir/ekuiper/internal/translate"
	"github.com/weirsql/weir/engine/declaration"
	"github.com/weirsql/weir/internal/bus"
	"github.com/weirsql/weir/internal/rawjson"
	"github.com/weirsql/weir/internal/topic"
)

// memoryTable is a lookup table in memory. It fills from its CREATE TABLE on, whether or not a rule joins it.
type memoryTable struct{ name, topic, key string }

// keepTables gives each memoryTable among some statements a keeper, and ends those of any others.
func (r *Registry) keepTables(statements map[string]string) {
	wanted := map[memoryTable]*bus.Keeper{}
	for name, sql := range statements {
		s, err := declaration.Parse(sql)
		if err != nil || s.Options["KIND"] != "lookup" || catalog.SourceType(s) != "memory" {
			continue
		}
		table := memoryTable{name, s.Options["DATASOURCE"], s.Options["KEY"]}
		wanted[table] = r.keepers[table]
		if wanted[table] == nil {
			wanted[table] = r.startKeeper(table)
		}
	}
	for table, keeper := range r.keepers {
		if wanted[table] == nil {
			keeper.Stop()
		}
	}
	r.keepers = wanted
}

func (r *Registry) startKeeper(table memoryTable) *bus.Keeper {
	keeper := &bus.Keeper{
		Pool: bus.Inner(r.Folder.Pool()), Filter: topic.Filter(table.topic), Endpoint: translate.EndpointID(table.name), Rows: table.rowsOf,
		OnFull: func() {
			r.Log.Printf(logs.Warn, "table %s has passed %d MiB, so a rule that starts from now on lacks its oldest rows", table.name, bus.MaxBytes>>20)
		},
	}
	keeper.Start()
	return keeper
}

// rowsOf leaves out what has no key, since nothing can look that up.
func (t memoryTable) rowsOf(m *bus.Message) (rows []bus.Row) {
	if !json.Valid(m.Data) {
		return nil
	}
	add := func(data []byte) {
		row := bus.Row{Data: data, Deletes: m.Metadata["rowkind"] == "delete"}
		for name, value := range rawjson.Members(data) {
			if name == t.key {
				row.Key = string(value)
			}
			row.Deletes = row.Deletes || name == m.Metadata["opField"] && string(value) == `"delete"`
		}
		if row.Key != "" {
			rows = append(rows, row)
		}
	}
	add(m.Data)
	for element := range rawjson.Elements(m.Data) {
		add(bytes.Clone(element))
	}
	return rows
}
