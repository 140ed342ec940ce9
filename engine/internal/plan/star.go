package plan

import (
	"maps"
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/syntax"
)

// expandStar spreads one source. A bare * spreads the first and those of UNNEST, and nests each other one under its alias.
func (b *block) expandStar(star syntax.Item, written map[string]bool) {
	var items []item
	add := func(s *source, name string, role flow.Role, steps ...syntax.Step) {
		b.repeat(len(name)+len(" AS , "), star.Span)
		path := &syntax.Path{Span: star.Span, Steps: steps, Source: b.sourceName(s.alias), Qualified: true, Resolved: true}
		items = append(items, item{Item: syntax.Item{Span: star.Span, Expr: path}, name: name, role: role})
	}
	chosen := b.find(star.Qualifier)
	if chosen == nil {
		var aliases []string
		for _, s := range b.sources {
			aliases = append(aliases, s.alias)
		}
		syntax.RefuseWithHint(star.Span, orList(star.Qualifier, aliases), "%s is not a stream of this query", star.Qualifier)
	}
	for i, s := range b.sources {
		if s.isHidden {
			break
		}
		switch isUnnest := i > 0 && b.Joins[i-1].Source.Unnest != nil; {
		case s != chosen && star.Qualifier != "":
		case s != chosen && !isUnnest:
			add(s, s.alias, flow.Named)
		case s.columns == nil:
			add(s, "", flow.Star)
		default:
			for _, column := range s.columns {
				if s != chosen || !b.hiddenByJoin(star, column) {
					add(s, column, flow.Named, syntax.Step{Name: column})
				}
			}
		}
	}
	for _, it := range editStar(star, items) {
		if it.role == flow.Star || !written[it.name] || it.Alias != "" {
			it.Marking = star.Marking
			b.addItem(it.Item, it.name, it.role)
		}
	}
}

// hiddenByJoin reports whether a bare * gives this name to something of a later source.
func (b *block) hiddenByJoin(star syntax.Item, column string) bool {
	return star.Qualifier == "" && slices.ContainsFunc(b.Joins, func(j syntax.Join) bool {
		return slices.Contains(j.Source.Columns, column) || j.Source.Unnest == nil && j.Source.Alias == column
	})
}

// editStar applies EXCEPT and REPLACE to the items that a star stands for. A name that none of them has is a field of the row that is spread.
func editStar(star syntax.Item, items []item) []item {
	named, spread := map[string]int{}, -1
	for i, it := range items {
		if it.role == flow.Named {
			named[it.name] = i
		} else if spread < 0 {
			spread = i
		}
	}
	find := func(name string, at syntax.Span) (int, bool) {
		i, isNamed := named[name]
		if !isNamed && spread < 0 {
			syntax.RefuseWithHint(at, orList(name, slices.Sorted(maps.Keys(named))), "this * has no column %s", name)
		}
		return i, isNamed
	}
	edit := &syntax.Edit{Span: star.Span}
	for _, name := range star.Except {
		if i, isNamed := find(name.Text, name.Span); isNamed {
			items[i].Expr = nil
		} else {
			edit.Except = append(edit.Except, name.Text)
		}
	}
	for _, replacement := range star.Replace {
		if i, isNamed := find(replacement.Alias, replacement.Span); isNamed {
			items[i].Item = replacement
		} else {
			edit.Names, edit.Values = append(edit.Names, replacement.Alias), append(edit.Values, replacement.Expr)
		}
	}
	if edit.Except != nil || edit.Names != nil {
		edit.X, items[spread].Expr = items[spread].Expr, edit
	}
	return slices.DeleteFunc(items, func(it item) bool { return it.Expr == nil })
}

// replaces reports whether a star gives the field of that name another value.
func (it item) replaces(name string) bool {
	edit, ok := it.Expr.(*syntax.Edit)
	return ok && slices.Contains(edit.Names, name)
}

// copies reports whether a star gives the field of that name as the row has it.
func (it item) copies(name string) bool {
	if edit, ok := it.Expr.(*syntax.Edit); ok {
		return !slices.Contains(edit.Except, name) && !slices.Contains(edit.Names, name)
	}
	return it.role == flow.Star && !it.isChange()
}
