package translate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/ekuiper/internal/action"
)

func (b *builder) addActions() error {
	for index, entry := range b.rule.Actions {
		for _, sinkType := range slices.Sorted(maps.Keys(entry)) {
			owner := fmt.Sprintf("action %d (%.40s)", index+1, sinkType)
			translated, err := action.Nodes(sinkType, entry[sinkType], action.Place{
				Catalog: b.catalog, Data: b.place.Data, Rule: b.rule.ID, Index: index,
				PushAddress: b.place.PushAddress, AllowHosts: b.place.AllowHosts, Environment: b.place.Environment, SendsErrors: b.options.sendError,
				RowsApart: b.sendsRowsApart(), Integers: b.integers(),
			})
			if err != nil {
				return fmt.Errorf("%s: %w", owner, err)
			}
			b.addNotes(owner, translated.Notes)
			b.addAction(Action{Type: sinkType, Index: index}, translated.Nodes)
		}
	}
	if b.options.sendError && len(b.Actions) > 0 {
		b.addErrors()
	}
	return nil
}

// sendsRowsApart reports whether eKuiper makes a result of each row. It sends a window's rows together, and a row's matches in a table.
func (b *builder) sendsRowsApart() bool {
	mayMatchSeveral := func(name string) bool {
		return !slices.ContainsFunc(b.tables, func(t settings) bool { return t["name"] == name && t["source"] == "redis" && t["type"] == "string" })
	}
	return !b.Compiled.Windowed() && (b.Compiled.Unnests() || !slices.ContainsFunc(b.Compiled.MultiplyingTables(), mayMatchSeveral))
}

// integers returns the columns that are known to be so.
func (b *builder) integers() (names []string) {
	columns := b.Compiled.Columns()
	for i, kind := range b.Compiled.ColumnTypes() {
		if kind == "integer" {
			names = append(names, columns[i])
		}
	}
	return names
}

func (b *builder) addAction(a Action, nodes []action.Node) {
	// It is counted among those of its type, so that it keeps its backlog when an action of another type comes or goes.
	number := 0
	for _, earlier := range b.Actions {
		if earlier.Type == a.Type {
			number++
		}
	}
	from, relation := queryID, b.results
	for i, n := range nodes {
		id := fmt.Sprintf("sink_%s_%d", a.Type, number)
		if i < len(nodes)-1 {
			id += fmt.Sprintf("_step%d", i+1)
		}
		b.chain.addProtected(id, n.Type, n.Configuration)
		b.chain.connect(from, relation, id)
		a.Nodes = append(a.Nodes, id)
		from, relation = id, types.Success
	}
	b.Actions = append(b.Actions, a)
}

// addErrors sends {"error": cause} to every action for each message that is rejected. To eKuiper, a late row is no error.
func (b *builder) addErrors() {
	const filter, row, backlog = "error_filter", "error_row", "errors"
	b.chain.addProtected(filter, "exprFilter", settings{"expr": `metadata.reason != "late"`})
	b.chain.addProtected(row, "exprTransform", settings{"mapping": settings{"error": "metadata.errorMsg"}})
	b.chain.addProtected(backlog, "x/streamTransform", settings{"sql": "SELECT error FROM stream"})
	for _, from := range append(b.decoders, queryID) {
		b.chain.connect(from, types.Failure, filter)
	}
	b.chain.connect(filter, types.True, row)
	b.chain.connect(row, types.Success, backlog)
	for _, a := range b.Actions {
		b.chain.connect(backlog, types.Success, a.Nodes[0])
	}
}
