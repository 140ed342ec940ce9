package plan

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/syntax"
)

// whereParts holds the conditions of a pattern query's WHERE, by the rows that they filter.
type whereParts struct {
	// results read what a match gives, and input read a column that it lacks.
	results, input []syntax.Expr
	// aliased read an alias of SELECT, and so filter the results. They count as
	// part of input in the canonical text, since snapshots of format 1 have them there.
	aliased []syntax.Expr
}

func (m *matching) splitWhere(outer *syntax.Select) (parts whereParts) {
	if outer.Where == nil {
		return parts
	}
	if m.givesRows() {
		return whereParts{results: []syntax.Expr{outer.Where}}
	}
	aliases := m.resultAliases(outer.Items)
	for _, condition := range conjuncts(outer.Where) {
		var lacking, measure, aliased *syntax.Path
		syntax.Walk(condition, func(e syntax.Expr) {
			path, ok := fieldPath(e)
			if !ok {
				return
			}
			switch index, isOwn := m.resultColumn(path); {
			case isOwn || index >= len(m.PartitionBy):
				measure = path
			case index < 0 && aliases[path.Steps[0].Name] && !path.Qualified:
				aliased = path
			case index < 0:
				lacking = path
			}
		})
		switch {
		case lacking != nil && measure != nil:
			syntax.RefuseWithHint(lacking.Span, "add it to MEASURES", "the results have no column %s, and the input has no %s", syntax.Format(lacking), syntax.Format(measure))
		case measure != nil || lacking == nil && aliased == nil:
			parts.results = append(parts.results, condition)
		case lacking == nil && !m.holdsAnalytic(condition):
			parts.aliased = append(parts.aliased, condition)
			fallthrough
		default:
			parts.input = append(parts.input, condition)
		}
	}
	return parts
}

// resultColumn returns the place of a path in the results, or -1. isOwn is set if the path starts with the results' alias.
func (m *matching) resultColumn(path *syntax.Path) (index int, isOwn bool) {
	names := leadingNames(path)
	if len(names) > 1 && names[0] == m.Alias && m.Alias != "" {
		return -1, true
	}
	if len(names) > 1 && names[0] == m.From.Alias && m.Alias == "" {
		names = names[1:]
	}
	index, _ = m.outputColumn(names)
	return index, false
}

// resultAliases returns the aliases of SELECT, less the names that the pattern itself reads from its input.
func (m *matching) resultAliases(items []syntax.Item) map[string]bool {
	aliases := map[string]bool{}
	for _, it := range items {
		aliases[it.Alias] = it.Alias != ""
	}
	m.Walk(func(e syntax.Expr) {
		if path, ok := fieldPath(e); ok {
			for _, step := range path.Steps {
				delete(aliases, step.Name)
			}
		}
	})
	return aliases
}

// filterInput plans the part of WHERE that comes before the pattern.
func (m *matching) filterInput(parts whereParts) {
	spelled := conjunction(parts.input)
	syntax.Walk(spelled, m.qualify)
	if parts.aliased != nil && !m.holdsAnalytic(spelled) {
		m.optionally(func() { m.binder.Condition(spelled) }) // so that a join stores the columns of format 1
	}
	m.Where = conjunction(slices.DeleteFunc(slices.Clone(parts.input), func(e syntax.Expr) bool { return slices.Contains(parts.aliased, e) }))
	m.planWhere().finish()
	m.spelledWhere = spelled
}

// resultsWhere returns the part of WHERE that comes after the pattern.
func (m *matching) resultsWhere(parts whereParts) syntax.Expr {
	conditions := slices.Clone(parts.results)
	for _, e := range parts.aliased { // afresh, since qualifying a path changes it
		conditions = append(conditions, syntax.ParseExpression(m.sql[:e.Pos().End], e.Pos().Start))
	}
	return conjunction(conditions)
}

func conjunction(conditions []syntax.Expr) syntax.Expr {
	switch len(conditions) {
	case 0:
		return nil
	case 1:
		return conditions[0]
	}
	at := conditions[0].Pos()
	for _, e := range conditions {
		at = syntax.Span{Start: min(at.Start, e.Pos().Start), End: max(at.End, e.Pos().End)}
	}
	return &syntax.Chain{Span: at, Terms: conditions, Ops: slices.Repeat([]string{"AND"}, len(conditions)-1)}
}
