package plan

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// starColumn is a column that * gives of a pattern's result.
type starColumn struct {
	flow.Column
	read eval.Func
	// path is where it comes from in the input. It is nil for a measure.
	path *syntax.Path
}

// wholeResult gives what * does: the row as SELECT * has it, if the result holds one, and then the named columns.
// ALL ROWS PER MATCH has the standard's order instead: the keys of PARTITION BY and ORDER BY, the measures, and the rest of the row.
func (m *matching) wholeResult() eval.Func {
	var row, named []starColumn
	for _, it := range m.itemsOfRow() {
		path := it.Expr.(*syntax.Path)
		row = append(row, starColumn{flow.Column{Name: it.name, Role: it.role}, m.pass(path), path})
	}
	for i, column := range m.output {
		if column.Role == flow.Named {
			named = append(named, starColumn{Column: column, read: eval.Slot(i)})
		}
	}
	all := slices.Concat(row, named)
	if m.AllRows {
		keys, rest := m.splitKeys(row)
		all = slices.Concat(keys, named, rest)
	}
	columns, values := make([]flow.Column, len(all)), make([]eval.Func, len(all))
	for i, column := range all {
		columns[i], values[i] = column.Column, column.read
	}
	return eval.Apply(values, false, flow.NewLayout(columns).Object)
}

// splitKeys takes out of a row's columns those that PARTITION BY and ORDER BY name, in that order.
func (m *matching) splitKeys(row []starColumn) (keys, rest []starColumn) {
	clauses := slices.Clone(m.PartitionBy)
	for _, key := range m.OrderBy {
		clauses = append(clauses, key.Expr)
	}
	taken := map[string]bool{}
	for _, name := range m.names() {
		taken[name] = true
	}
	rest = row
	for _, e := range clauses {
		key, isField := fieldPath(e)
		if !isField || len(key.Steps) != 1 || taken[key.Steps[0].Name] {
			continue
		}
		name := key.Steps[0].Name
		own := slices.IndexFunc(rest, func(c starColumn) bool { return c.Role == flow.Named && c.Name == name })
		spread := slices.IndexFunc(rest, func(c starColumn) bool { return c.Role == flow.Star && c.path.Source == key.Source })
		switch {
		case own >= 0:
			keys = append(keys, rest[own])
			rest = slices.Delete(rest, own, own+1)
		case spread >= 0: // an Optional column displaces the field of its name
			keys = append(keys, starColumn{Column: flow.Column{Name: name, Role: flow.Optional}, read: fieldOrAbsent(rest[spread].read, name)})
		default:
			continue
		}
		taken[name] = true
	}
	return keys, rest
}

// fieldOrAbsent reads a field from the row that is kept anyway. A column of its own would change what a snapshot holds.
func fieldOrAbsent(row eval.Func, name string) eval.Func {
	return func(env *eval.Env) value.Value {
		if v, found := jsonrow.Member(row(env), name, &env.Arena); found {
			return v
		}
		return value.Absent
	}
}
