package translate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/ekuiper/internal/action"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
)

func (b *builder) addActions() error {
	for index, entry := range b.rule.Actions {
		for _, sinkType := range slices.Sorted(maps.Keys(entry)) {
			a := Action{Type: sinkType, Index: index}
			translated, err := action.Translate(sinkType, entry[sinkType], action.Place{
				Catalog: b.catalog, Data: b.place.Data, Rule: b.rule.ID, Index: index,
				PushAddress: b.place.PushAddress, AllowHosts: b.place.AllowHosts, Environment: b.place.Environment, SendsErrors: b.options.sendError,
				RowsApart: b.sendsRowsApart(), MarksFloats: b.feedsMemory(), Integers: b.integers(),
			})
			if err != nil {
				return fmt.Errorf("%s: %w", a, err)
			}
			b.addNotes(a.String(), translated.Notes)
			a.Properties = translated.Properties
			b.addAction(a, translated.Node)
		}
	}
	if b.options.sendError && len(b.Actions) > 0 {
		b.addErrors()
	}
	return nil
}

// feedsMemory reports whether another rule may read the results. In eKuiper it gets their values, and no JSON, so an integer stays one.
func (b *builder) feedsMemory() bool {
	return slices.ContainsFunc(b.rule.Actions, func(entry map[string]catalog.Props) bool { return entry["memory"] != nil })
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

func (b *builder) addAction(a Action, sink action.Node) {
	// It is counted among those of its type, so that it keeps its backlog when an action of another type comes or goes.
	number := 0
	for _, earlier := range b.Actions {
		if earlier.Type == a.Type {
			number++
		}
	}
	a.Node = fmt.Sprintf("sink_%s_%d", a.Type, number)
	b.chain.addProtected(a.Node, sink.Type, sink.Configuration)
	b.chain.connect(queryID, b.results, a.Node)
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
		b.chain.connect(backlog, types.Success, a.Node)
	}
}
