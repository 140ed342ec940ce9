package host

import (
	"maps"
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"
	rulemaps "github.com/rulego/rulego/utils/maps"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rowfile"
)

// nodeQuery is the part of a Weir node's configuration that decides what its SQL means.
type nodeQuery struct {
	SQL, Dialect, Mode, InputFormat string
	Tables                          []map[string]any
}

// queryOf decodes as the node does. It is empty for another kind of node, and
// for a configuration that the node will refuse.
func queryOf(node *types.RuleNode) (query nodeQuery) {
	if !isWeirNode(node.Type) || rulemaps.Map2Struct(node.Configuration, &query) != nil {
		return nodeQuery{}
	}
	return query
}

// DescribeEntry tells the reader of a file what the chain's first node reads, if it is one of Weir's.
func (c *Chain) DescribeEntry(layout *rowfile.Options) {
	node := c.definition.Metadata.Nodes[c.definition.Metadata.FirstNodeIndex]
	entry := queryOf(node)
	options := []engine.Option{engine.WithDialect(engine.Dialect(c.expand(entry.Dialect)))}
	if c.expand(entry.Mode) == "batch" {
		options = append(options, engine.WithBatch())
	}
	for _, table := range entry.Tables {
		options = append(options, engine.WithTable(engine.NewTable(c.expand(setting(table, "name")))))
	}
	query, err := engine.Compile(c.expand(entry.SQL), options...)
	if err != nil {
		layout.AllFields = true
		return // it is reported as the chain starts
	}
	inputGoesOn := slices.ContainsFunc(c.definition.Metadata.Connections, func(to types.NodeConnection) bool {
		return to.FromId == node.Id && (to.Type == types.False || to.Type == types.Success && passesInputOn(node.Type))
	})
	layout.Fields, layout.OptionalFields = append([]string{}, query.Fields()...), query.OptionalFields(query.Streams()...)
	layout.AllFields, layout.WholeArrays = inputGoesOn || query.ReadsAllFields(), c.expand(entry.InputFormat) == "columns"
}

// offline returns the node with an empty table in place of each that it would
// fetch, so that its SQL can be checked, and the names of those tables.
func (c *Chain) offline(node *types.RuleNode) (_ *types.RuleNode, unfetched []string) {
	var tables []any
	for _, table := range queryOf(node).Tables {
		if c.expand(setting(table, "source")) == "http" {
			name := setting(table, "name")
			table, unfetched = map[string]any{"name": name, "rows": []any{}}, append(unfetched, name)
		}
		tables = append(tables, table)
	}
	if len(unfetched) == 0 {
		return node, nil
	}
	changed := *node
	changed.Configuration = maps.Clone(node.Configuration)
	maps.DeleteFunc(changed.Configuration, func(key string, _ any) bool { return strings.EqualFold(key, "tables") })
	changed.Configuration["tables"] = tables
	return &changed, unfetched
}
