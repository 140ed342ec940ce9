package plan

import (
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/analytic"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// Double quotes make text, as in StreamSQL and eKuiper, where standard SQL makes a name of them.
// Such text is refused in the places where only a name can have been meant.

// checkQuotes refuses double-quoted text that stands for a name. namesColumns is false for a later branch of a union.
func (b *block) checkQuotes(namesColumns bool) {
	b.Walk(b.checkQuotedOperands)
	b.Match.Walk(b.checkQuotedOperands)
	items, keys := b.Items, slices.Clone(b.GroupBy)
	for _, key := range b.OrderBy {
		keys = append(keys, key.Expr)
	}
	if !namesColumns {
		items = nil
	}
	if b.Match != nil {
		items, keys = slices.Concat(items, b.Match.Measures), append(keys, b.Match.PartitionBy...)
		for _, key := range b.Match.OrderBy {
			keys = append(keys, key.Expr)
		}
	}
	b.refuseQuoted("so this key is the same for every row", keys...)
	isKey := map[string]bool{}
	for _, key := range b.GroupBy {
		if isName(key) {
			isKey[key.(*syntax.Path).Steps[0].Name] = true
		}
	}
	for _, it := range items {
		text, _ := syntax.Constant(it.Expr)
		switch {
		case !b.isQuoted(it.Expr):
		case it.Alias == "":
			b.refuseQuoted("so this column is the same for every row", it.Expr)
		case it.Alias == text.Text() && isKey[it.Alias]:
			b.refuseQuoted("so this key is the same for every row", it.Expr)
		}
	}
}

func (p *planner) checkQuotedOperands(e syntax.Expr) {
	const compared = "so this compares two constants"
	switch e := e.(type) {
	case *syntax.Comparison, *syntax.Is, *syntax.In, *syntax.Between, *syntax.Like:
		if isFixed(e) {
			p.refuseQuoted(compared, e)
		}
	case *syntax.Case:
		if e.Subject != nil && !slices.ContainsFunc(e.When, func(when syntax.Expr) bool { return !isFixed(when) }) {
			p.refuseQuoted(compared, e.Subject)
		}
	case *syntax.Chain:
		for _, term := range e.Terms {
			text, _ := syntax.Constant(term)
			if _, isNumber := text.Number(); !isNumber && p.isQuoted(term) && strings.ContainsAny(e.Ops[0], "*/%") {
				p.refuseQuoted("and this is no number", term)
			}
		}
	case *syntax.Call:
		p.refuseQuoted("so "+e.Name+" would read the same value from every row", rowArguments(e)...)
		if e.Over != nil {
			p.refuseQuoted("so this key is the same for every row", e.Over.PartitionBy...)
			for _, key := range e.Over.OrderBy {
				p.refuseQuoted("so this key is the same for every row", key.Expr)
			}
		}
	}
}

// rowArguments returns the arguments of an aggregate or an analytic call that it follows from row to row.
func rowArguments(call *syntax.Call) []syntax.Expr {
	first, end := 0, 1
	switch {
	case !isAggregate(call) && !isAnalytic(call):
		return nil
	case isBuiltIn(call, "arg_min"), isBuiltIn(call, "arg_max"):
		end = 2
	case isBuiltIn(call, "had_changed"), isBuiltIn(call, analytic.ChangedColumn):
		first, end = 1, len(call.Args)
	case isBuiltIn(call, analytic.ChangedColumns):
		first, end = 2, len(call.Args)
	}
	end = min(end, len(call.Args))
	return slices.DeleteFunc(slices.Clone(call.Args[min(first, end):end]), analytic.IsStar)
}

// refuseQuoted refuses the first double-quoted text in those of the expressions that read nothing of the row.
func (p *planner) refuseQuoted(consequence string, list ...syntax.Expr) {
	for _, e := range list {
		if !isFixed(e) {
			continue
		}
		syntax.Walk(e, func(e syntax.Expr) {
			if p.isQuoted(e) {
				text, _ := syntax.Constant(e)
				name := "`" + strings.ReplaceAll(text.Text(), "`", "``") + "`"
				syntax.RefuseWithHint(e.Pos(), "for the field, write "+name+" in backticks; for text, use single quotes", "double quotes make text, %s", consequence)
			}
		})
	}
}

func (p *planner) isQuoted(e syntax.Expr) bool {
	text, _ := syntax.Constant(e)
	return text.Kind() == value.KindText && p.sql[e.Pos().Start] == '"'
}

// isFixed reports whether e reads no field, and calls nothing that can differ from row to row.
func isFixed(e syntax.Expr) bool {
	if _, isPath := fieldPath(e); isPath {
		return false
	}
	if call, ok := e.(*syntax.Call); ok && (len(call.Args) == 0 || call.Script != nil || !isBuiltIn(call, call.Name) || call.Name == "expr" || isAggregate(call) || isAnalytic(call)) {
		return false
	}
	return e == nil || !slices.ContainsFunc(e.Operands(), func(operand syntax.Expr) bool { return !isFixed(operand) })
}
