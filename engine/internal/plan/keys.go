package plan

import (
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/syntax"
)

// key is some expressions in which no two rows agree. An empty one says that there is one row at most.
type key []term

// term is an expression of one SELECT, in a form that is the same however it was spelled.
type term struct {
	// source and path are for a field, and text for anything else.
	source, path, text string
	// isWindow stands for any column that tells windows apart. With isTable, it is all that is selected of a source.
	isWindow, isTable bool
}

// mostKeys bounds those of a join, which would otherwise multiply.
const mostKeys = 8

// keysOf accepts nil. Keys are worked out last, since a later WHERE may limit a ranking to one row.
func keysOf(keys func() []key) []key {
	if keys == nil {
		return nil
	}
	return keys()
}

func (b *block) term(e syntax.Expr) term {
	path, ok := fieldPath(e)
	if !ok || len(leadingNames(path)) < max(1, len(path.Steps)) {
		return term{text: syntax.Format(e)}
	}
	if a := b.aliasOf(path); a != nil && isName(path) {
		return b.term(a.Expr)
	}
	return b.fieldTerm(path)
}

func (r *relation) fieldTerm(path *syntax.Path) term {
	t := term{source: path.Source, path: strings.Join(leadingNames(path), ".")}
	if sources := r.candidates(path); path.AnySource && len(sources) == 1 {
		t.source = sources[0].alias
	}
	return t
}

func (b *block) terms(list []syntax.Expr) key {
	terms := key{}
	for _, e := range list {
		if _, isConstant := syntax.Constant(e); !isConstant {
			terms = append(terms, b.term(e))
		}
	}
	return terms
}

// withDistinctKey adds the key of all the selected columns.
func (b *block) withDistinctKey(others func() []key) func() []key {
	var all []syntax.Expr
	for _, it := range b.items {
		if it.role != flow.Named {
			return others
		}
		all = append(all, it.Expr)
	}
	terms := b.terms(all)
	return func() []key { return append(keysOf(others), terms) }
}

// keyNames returns the keys of the block's results, each as the names of its columns.
func (b *block) keyNames() (all [][]string) {
	if slices.ContainsFunc(b.items, func(it item) bool { return it.role == flow.Element }) {
		return nil
	}
	selected := map[term]string{}
	for _, it := range slices.Backward(b.items) {
		if it.role == flow.Named {
			selected[b.term(it.Expr)] = it.name
		}
	}
	for _, terms := range keysOf(b.keys) {
		names, isSelected := []string{}, true
		for _, t := range terms {
			columns, found := b.columnsOf(t, selected)
			isSelected = isSelected && found
			for _, name := range columns {
				if !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
		if isSelected {
			all = append(all, names)
		}
	}
	return all
}

// columnsOf returns the columns that give a term.
func (b *block) columnsOf(t term, selected map[term]string) (names []string, found bool) {
	if name, isSelected := selected[t]; isSelected {
		return []string{name}, true
	}
	_, isTaken := b.byName[t.path]
	for _, it := range b.items {
		switch {
		case t.isWindow && b.tellsWindow(it.Expr):
			return []string{it.name}, true
		case t.isTable && readsSource(it.Expr, t.source):
			if it.role != flow.Named {
				return nil, false
			}
			names = append(names, it.name)
		case t.path != "" && !isTaken && !strings.Contains(t.path, ".") && it.copies(t.path) && readsSource(it.Expr, t.source):
			return []string{t.path}, true
		}
	}
	return names, t.isTable
}

func (b *block) tellsWindow(e syntax.Expr) bool {
	t, isBound := b.bound(e)
	return isBound && t.tellsWindow
}

// readsSource reports whether e may read a field of the source with this alias.
func readsSource(e syntax.Expr, alias string) (reads bool) {
	syntax.Walk(e, func(e syntax.Expr) {
		path, ok := fieldPath(e)
		reads = reads || ok && (path.Source == alias || path.AnySource)
	})
	return reads
}

// keysAs returns the keys of a subquery's results, for the query that calls them by an alias.
func (r *rows) keysAs(alias string) func() []key {
	return func() (keys []key) {
		for _, names := range r.keyNames() {
			terms := key{}
			for _, name := range names {
				terms = append(terms, term{source: alias, path: name})
			}
			keys = append(keys, terms)
		}
		return keys
	}
}

// shortest returns the first of the keys with the fewest columns, or nil.
func shortest(keys [][]string) []string {
	if len(keys) == 0 {
		return nil
	}
	return slices.MinFunc(keys, func(a, b []string) int { return len(a) - len(b) })
}

// withTable returns the keys of rows that have been joined with a table, which may have several rows for each.
func withTable(keys func() []key, alias string) func() []key {
	return func() (joined []key) {
		for _, terms := range keysOf(keys) {
			joined = append(joined, append(slices.Clone(terms), term{source: alias, isTable: true}))
		}
		return joined
	}
}

// joinedKeys returns those of a join's results. equal has each side of its equalities, and keep says which sides are outer.
func joinedKeys(sides [2][]key, equal [2]key, keep [2]bool) (keys []key) {
	if keep[0] && keep[1] { // an unmatched row of each side, with NULL for its key, would agree in all of them
		return nil
	}
	for side, own := range sides {
		other := 1 - side
		isCovered := func(k key) bool {
			return !slices.ContainsFunc(k, func(t term) bool { return !slices.Contains(equal[other], t) })
		}
		// Each row has one partner at most, and every result has a row of this side.
		if !keep[other] && slices.ContainsFunc(sides[other], isCovered) {
			keys = append(keys, own...)
		}
	}
	for _, left := range sides[0] {
		for _, right := range sides[1] {
			keys = append(keys, slices.Concat(key{}, left, right))
		}
	}
	keys = keys[:min(len(keys), mostKeys)]
	for side := range sides {
		if !keep[1-side] { // so where the other side has a row, this one has an equal value
			keys = append(keys, substituted(keys, equal[1-side], equal[side])...)
		}
	}
	return keys[:min(len(keys), 2*mostKeys)]
}

// substituted returns those of the keys that have a term of from, with the one of to in its place.
func substituted(keys []key, from, to key) (others []key) {
	for _, k := range keys {
		other := slices.Clone(k)
		for i, t := range k {
			if at := slices.Index(from, t); at >= 0 {
				other[i] = to[at]
			}
		}
		if !slices.Equal(other, k) {
			others = append(others, other)
		}
	}
	return others
}
