package dialect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/syntax"
)

// metaColumn holds the metadata under sendMetaToSink.
const metaColumn = "__meta"

// nameColumns moves each alias to the column's Name, and says when the column is left out. No expression reads an alias any more.
func (r *rule) nameColumns() {
	var items []syntax.Item
	for _, item := range r.Items {
		items = append(items, r.named(item))
		for _, replacement := range item.Replace { // a column hides the field of its name in a star
			items = append(items, r.named(replacement))
		}
	}
	aggregates := func(item syntax.Item) bool { return syntax.HoldsCall(item.Expr, isAggregate) }
	isGrouped := slices.ContainsFunc(items, aggregates)
	visible := slices.DeleteFunc(slices.Clone(items), func(item syntax.Item) bool { return item.Invisible })
	// One invisible column stays if without it there would be none, or the rows would not be aggregated.
	if len(visible) == 0 || isGrouped && !slices.ContainsFunc(visible, aggregates) {
		hidden := items[max(0, slices.IndexFunc(items, aggregates))]
		if !isGrouped {
			hidden = syntax.Item{Span: hidden.Span, Expr: &syntax.Literal{Span: hidden.Span}, Name: hidden.Name}
		}
		hidden.Omit = syntax.OmitAlways
		visible = append(visible, hidden)
	}
	if r.sendMetaToSink && r.Window == nil && len(r.Joins) == 0 {
		visible = append(visible, syntax.Item{Span: r.Span, Expr: syntax.Column(r.Span, "", syntax.MetaName(syntax.AllMeta)), Name: metaColumn})
	}
	r.Items = r.expandStars(visible)
}

func (r *rule) named(item syntax.Item) syntax.Item {
	path, isPath := item.Expr.(*syntax.Path)
	isOwnField := item.Alias == "" && isPath && path.Base == nil && r.namesField(path, item.Name)
	switch {
	case r.sendNilField && (isOwnField || item.Alias != ""):
	case isOwnField:
		item.Omit = syntax.OmitMissing
	default:
		item.Omit = syntax.OmitNull
	}
	if call, isCall := item.Expr.(*syntax.Call); isCall && call.Script != nil && strings.EqualFold(item.Name, call.Script.Name) {
		item.Name = call.Script.Name // which, unlike a built-in function's, keeps its letter case
	}
	item.Name, item.Alias, item.Replace = cmp.Or(item.Alias, item.Name), "", nil
	return item
}

// namesField reports whether a path is a whole field of that name.
func (r *rule) namesField(path *syntax.Path, name string) bool {
	_, steps := r.origin(path)
	return len(steps) == 1 && steps[0].Name == name
}

// expandStars gives each source at most one star. Of the sides of a join that have a field, the first gives it.
func (r *rule) expandStars(items []syntax.Item) (expanded []syntax.Item) {
	stars, names := map[*syntax.Source]syntax.Item{}, map[string]bool{}
	first := slices.IndexFunc(items, func(item syntax.Item) bool { return item.Expr == nil })
	for _, item := range items {
		switch source := r.sourceNamed(item.Qualifier); {
		case item.Expr != nil:
			expanded, names[item.Name] = append(expanded, item), true
		case item.Qualifier == "":
			for _, source := range r.sources() {
				stars[source] = item
			}
		case source == nil:
			syntax.Refuse(item.Span, "%s is not a stream of this query", item.Qualifier)
		default:
			stars[source] = item
		}
	}
	// Of the stars that have a name, the last in a result gives it.
	for _, source := range r.sourcesByPrecedence() {
		if star, found := stars[source]; found {
			star.Qualifier = source.Alias
			expanded = slices.Insert(expanded, first, r.columnsOf(star, source, names)...)
		}
	}
	return expanded
}

// columnsOf returns a star, or the declared fields that it stands for, which are quicker to read one by one.
func (r *rule) columnsOf(star syntax.Item, source *syntax.Source, taken map[string]bool) (columns []syntax.Item) {
	fields := source.Typing.Fields
	if !source.Typing.Checks || len(r.Joins) > 0 || slices.ContainsFunc(fields, func(field syntax.DeclaredField) bool { return taken[field.Name] }) {
		return []syntax.Item{star}
	}
	excepted := map[string]bool{}
	for _, name := range star.Except {
		excepted[name.Text] = true
	}
	for _, field := range fields {
		if !excepted[field.Name] {
			path := syntax.Column(star.Span, "", field.Name)
			path.IsOptional = true
			columns = append(columns, syntax.Item{Span: star.Span, Expr: path, Name: field.Name, Omit: syntax.OmitMissing})
		}
	}
	if columns == nil {
		return []syntax.Item{star}
	}
	return columns
}
