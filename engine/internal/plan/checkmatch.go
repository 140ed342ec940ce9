package plan

import (
	"fmt"
	"strings"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
)

// checkClauses completes the typed form of a pattern whose clauses are bound.
func (m *matching) checkClauses() {
	input := m.checker(m.relation)
	m.op.Spec, m.op.KeyTime, m.op.Text, m.op.Pattern = m.spec, m.keyTime, m.describe(), syntax.FormatPattern(m.Pattern)
	m.op.Rules = fmt.Sprint(m.spec.Within, m.spec.Skip, m.spec.SkipTo, m.spec.AllRows, m.spec.Unmatched, syntax.FormatDirections(m.OrderBy))
	if m.ShowsEmpty {
		m.op.Rules += " with empty matches"
	}
	for _, key := range m.PartitionBy {
		part := &typed.Part{Name: syntax.Format(key), Holds: input.check(key)}
		m.spec.Keys, m.values = append(m.spec.Keys, part), append(m.values, part.Holds)
	}
	for _, key := range m.OrderBy {
		m.op.Order = append(m.op.Order, input.check(key.Expr))
	}
	defining := m.termChecker(input.check)
	for _, definition := range m.Definitions {
		condition := defining.check(definition.Condition)
		m.op.Definitions = append(m.op.Definitions, &typed.Expr{Op: syntax.FormatName(definition.Symbol.Text) + " AS ?", Args: []*typed.Expr{condition}})
	}
	measuring := m.termChecker(func(path syntax.Expr) *typed.Expr { return m.part(path).Value() })
	for _, measure := range m.Measures {
		m.spec.MeasureValues = append(m.spec.MeasureValues, measuring.check(measure.Expr))
	}
	m.values = append(m.values, m.spec.MeasureValues...)
}

// termChecker returns the one for DEFINE or MEASURES. column checks a path into one row of the input.
func (m *matching) termChecker(column func(path syntax.Expr) *typed.Expr) checker {
	c := checker{calendar: m.sharedCalendar(), wholeRow: func() *typed.Expr { return column(&syntax.Path{}) }}
	ofSymbols := func(name string, e *typed.Expr) *typed.Expr {
		if name == "" {
			return e
		}
		return &typed.Expr{Op: fmt.Sprint("? of ", m.sets[name]), Type: e.Type, Args: []*typed.Expr{e}}
	}
	c.resolve = func(e syntax.Expr) *typed.Expr {
		if call, ok := e.(*syntax.Call); ok {
			return ofSymbols(call.StarOf, c.operation(call))
		}
		path, ok := fieldPath(e)
		if !ok {
			return nil
		}
		fixed := prefix(path, len(fixedSteps(path)))
		fixed.Symbol = ""
		return c.steps(ofSymbols(path.Symbol, column(fixed)), path.Steps[len(fixed.Steps):])
	}
	return c
}

// checkResult is the typed form of read.
func (m *matching) checkResult(names []string) *typed.Expr {
	if index, length := m.outputColumn(names); index >= 0 {
		return m.values[index].Member(names[length:])
	}
	if len(names) > 0 {
		return m.part(m.inputPath(names)).Value()
	}
	var columns []logical.Column
	for _, it := range m.itemsOfRow() {
		columns = append(columns, logical.Column{Column: flow.Column{Name: it.name}, Value: m.part(it.Expr).Value()})
	}
	for i, column := range m.output {
		if column.Role == flow.Named {
			columns = append(columns, logical.Column{Column: column, Value: m.values[i]})
		}
	}
	return logical.ObjectOf(columns)
}

// describe returns the whole clause in one canonical spelling.
func (m *matching) describe() string {
	var text strings.Builder
	text.WriteString(syntax.FormatPattern(m.Pattern))
	if m.Within != syntax.NoSpan {
		text.WriteString(" within " + syntax.FormatDuration(m.Within))
	}
	if m.PartitionBy != nil {
		text.WriteString(", by " + syntax.FormatList(m.PartitionBy))
	}
	text.WriteString(", in order of " + syntax.FormatOrder(m.OrderBy))
	text.WriteString([...]string{"", ", resuming at the next row", ", resuming at the first ", ", resuming at the last "}[m.Skip.Kind] + m.Skip.Symbol.Text)
	for _, subset := range m.Subsets {
		text.WriteString("; " + syntax.FormatName(subset.Name.Text) + " is any of")
		for _, member := range subset.Members {
			text.WriteString(" " + syntax.FormatName(member.Text))
		}
	}
	for _, definition := range m.Definitions {
		text.WriteString("; " + syntax.FormatName(definition.Symbol.Text) + " when " + syntax.Format(definition.Condition))
	}
	switch {
	case m.Unmatched:
		text.WriteString("; gives every row")
	case m.ShowsEmpty:
		text.WriteString("; gives each row of a match, and one for an empty match")
	case m.AllRows:
		text.WriteString("; gives each row of a match")
	default:
		text.WriteString("; gives a row for each match")
	}
	for i, measure := range m.Measures {
		text.WriteString(", " + syntax.Format(measure.Expr) + " AS " + syntax.FormatName(m.output[len(m.PartitionBy)+i].Name))
	}
	return text.String()
}
