package plan

import (
	"cmp"

	"github.com/weirsql/weir/engine/internal/analytic"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// item is a column of the results, with its name and its canonical text.
type item struct {
	syntax.Item
	name, text string
	role       flow.Role
}

func (it item) column() flow.Column {
	column := flow.Column{Name: it.name, Role: it.role, Marking: it.Marking}
	if it.role == flow.Named {
		column.Omit = it.Omit
	}
	return column
}

// isChange reports whether the item gives a column only when its value has changed.
func (it item) isChange() bool {
	_, isCall := it.Expr.(*syntax.Call)
	return it.role == flow.Optional || it.role == flow.Star && isCall
}

func (b *block) nameItems() {
	b.byName, b.byText = map[string]int{}, map[string]int{}
	written, stars := map[string]bool{}, map[string]bool{}
	for _, parsed := range b.Items {
		if parsed.Expr != nil {
			written[b.itemName(parsed)] = true
		}
	}
	for _, parsed := range b.Items {
		if !b.IsTranslated {
			b.refuseSharedOver(parsed)
		}
		if call, ok := parsed.Expr.(*syntax.Call); ok && isBuiltIn(call, analytic.ChangedColumns) {
			b.expandChanges(parsed, call)
			continue
		}
		if parsed.Expr != nil {
			b.addItem(parsed, b.itemName(parsed), flow.Named)
			continue
		}
		if stars[parsed.Qualifier] || len(stars) > 0 && len(b.Joins) == 0 {
			syntax.Refuse(parsed.Span, "* appears twice")
		}
		stars[parsed.Qualifier] = true
		b.expandStar(parsed, written)
	}
	if len(b.items) == 0 {
		syntax.Refuse(b.Items[0].Span, "this leaves no column")
	}
}

func (b *block) itemName(parsed syntax.Item) string {
	if parsed.Alias != "" || b.IsTranslated {
		return cmp.Or(parsed.Alias, parsed.Name)
	}
	return b.columnName(parsed.Expr, parsed.Span)
}

func (b *block) addItem(parsed syntax.Item, name string, role flow.Role) {
	it := item{Item: parsed, name: name, text: syntax.Format(parsed.Expr), role: role}
	if call, ok := it.Expr.(*syntax.Call); ok && isBuiltIn(call, "unnest") {
		it.role = flow.Element
	} else if ok && isBuiltIn(call, analytic.ChangedColumn) {
		it.role = flow.Optional
	}
	if role != flow.Star {
		if _, taken := b.byName[name]; taken {
			syntax.RefuseWithHint(parsed.Span, "give one of them another name with AS", "two columns are named %s", name)
		}
		b.byName[name] = len(b.items)
		if _, isPath := fieldPath(it.Expr); isPath && it.Alias == "" {
			b.byText[it.text] = len(b.items)
		}
	}
	b.items = append(b.items, it)
}

// expandChanges makes an item of each column that changed_cols may give.
func (b *block) expandChanges(parsed syntax.Item, call *syntax.Call) {
	prefix, args := analytic.CheckChangedColumns(call), call.Args[2:]
	if parsed.Alias != "" || call.ArgNames != nil && parsed.Name != call.Name {
		syntax.RefuseWithHint(parsed.Span, "remove the alias", "%s names its own columns", call.Name)
	}
	uses, names := map[string]int{}, make([]string, len(args))
	for i, arg := range args {
		names[i] = b.shortName(arg)
		if call.ArgNames != nil {
			names[i] = call.ArgNames[2+i]
		}
		uses[names[i]]++
	}
	for i, arg := range args {
		one := &syntax.Call{Span: call.Span, Name: analytic.ChangedColumn, Args: []syntax.Expr{call.Args[1], arg}, Over: call.Over, ArgNames: call.ArgNames}
		name, role := names[i], flow.Named
		if analytic.IsStar(arg) {
			one.Name, one.Args, role = call.Name, []syntax.Expr{call.Args[0], call.Args[1], &syntax.Star{Span: arg.Pos()}}, flow.Star
		} else if uses[name] > 1 {
			name = b.columnName(arg, arg.Pos())
		}
		b.addItem(syntax.Item{Span: arg.Pos(), Expr: one, Alias: prefix + name, Marking: parsed.Marking}, prefix+name, role)
	}
}

// shortName is how StreamSQL names an argument of changed_cols: by a path's last name, or by a function's.
func (b *block) shortName(e syntax.Expr) string {
	if call, ok := e.(*syntax.Call); ok {
		return call.WrittenName()
	}
	if path, ok := fieldPath(e); ok && path.Steps[len(path.Steps)-1].Index == nil && !readsMeta(path) {
		return path.Steps[len(path.Steps)-1].Name
	}
	return b.columnName(e, e.Pos())
}

// columnName names a path by its steps, without quotes, and anything else by its text as typed.
func (p *planner) columnName(e syntax.Expr, at syntax.Span) string {
	path, ok := fieldPath(e)
	if !ok || readsMeta(path) {
		return p.sql[at.Start:at.End]
	}
	name := path.Steps[0].Name
	for _, step := range path.Steps[1:] {
		if step.Index == nil {
			name += "." + step.Name
		} else {
			name += p.sql[step.Start:step.End]
		}
	}
	return name
}

// itemNamed returns the item that a path in GROUP BY, HAVING or ORDER BY names.
func (b *block) itemNamed(path *syntax.Path) (int, bool) {
	if len(path.Steps) == 1 && !path.Qualified && !b.IsTranslated {
		if i, found := b.byName[path.Steps[0].Name]; found {
			return i, true
		}
	}
	i, found := b.byText[syntax.Format(path)]
	return i, found
}

// itemAt returns the index of the item that a literal in GROUP BY or ORDER BY stands for, or -1 if e is no literal.
func (b *block) itemAt(e syntax.Expr) int {
	v, isLiteral := syntax.Constant(e)
	switch {
	case !isLiteral:
		return -1
	case v.Kind() != value.KindInt:
		refuseConstant(e)
	case v.Int() < 1 || v.Int() > int64(len(b.items)) || b.items[v.Int()-1].role == flow.Star:
		syntax.Refuse(e.Pos(), "SELECT has no expression at position %d", v.Int())
	}
	return int(v.Int() - 1)
}

func refuseConstant(key syntax.Expr) {
	syntax.RefuseWithHint(key.Pos(), "quotes make text: write a name bare, or in backticks", "a constant is the same for every row")
}
