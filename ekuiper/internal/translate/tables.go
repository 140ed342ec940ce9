package translate

import (
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/engine/declaration"
)

// TablePrefix starts the id of a memory table's chain.
const TablePrefix = "table--"

// MemoryTable is a lookup table in memory. It fills from its CREATE TABLE on, whether or not a rule joins it.
type MemoryTable struct{ Name, Topic, Key string }

// MemoryTableOf reports whether a statement creates one.
func MemoryTableOf(sql string) (_ MemoryTable, isOne bool) {
	s, err := declaration.Parse(sql)
	if err != nil || s.Options["KIND"] != "lookup" || catalog.SourceType(s) != "memory" {
		return MemoryTable{}, false
	}
	return MemoryTable{s.Name, s.Options["DATASOURCE"], s.Options["KEY"]}, true
}

// Chain returns one that holds the table's rows for the rules that start later, where no API does.
func (t MemoryTable) Chain() (Chain, error) {
	d := newDefinition(TablePrefix+escaped(t.Name), "Table "+t.Name)
	d.addEndpoint(EndpointID(t.Name), reader{endpoint: memoryType, settings: settings{"retainBy": t.Key}, paths: []string{t.Topic}}, "discard")
	d.addNode("discard", "x/streamToLog", settings{"discard": true})
	return d.chain()
}
