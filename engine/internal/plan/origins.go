package plan

import (
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/window"
)

// origin is a window whose results a feed's rows come from, with no other window between.
// When one of its groups is incomplete, the next window can tell from this which of its own groups are.
type origin struct {
	id, keyCount int
	// keys gives, for each column that repeats one of the window's keys, the index of that key.
	keys map[string]int
}

// keyOf returns the index of the origin's key that an expression over the block's rows repeats.
func (b *block) keyOf(o origin, e syntax.Expr) (index int, found bool) {
	path, ok := fieldPath(e)
	if !ok || path.Source != b.sourceName(b.From.Alias) {
		return 0, false
	}
	var names []string
	for _, step := range path.Steps {
		if step.Index != nil {
			return 0, false
		}
		names = append(names, step.Name)
	}
	index, found = o.keys[strings.Join(names, ".")]
	return index, found
}

// linkOrigins tells a window about those that it reads, and makes it the origin of the block's results.
func (g *groups) linkOrigins() {
	for _, o := range g.origins {
		upstream := window.Upstream{ID: o.id}
		for _, key := range g.keys {
			if index, found := g.keyOf(o, key); found {
				upstream.Keys = append(upstream.Keys, index)
			}
		}
		upstream.Known = len(upstream.Keys) == len(g.keys)
		upstream.OneToOne = len(slices.Compact(slices.Sorted(slices.Values(upstream.Keys)))) == o.keyCount
		g.spec.Upstream = append(g.spec.Upstream, upstream)
	}
	g.windowCount++
	g.spec.ID = g.windowCount
	g.origins = []origin{g.selectKeys(origin{id: g.spec.ID, keyCount: len(g.keys)}, func(it item) (int, bool) {
		index := slices.Index(g.spec.KeyNames, it.text)
		return index, index >= 0
	})}
}

// passOrigins renames the origins' keys as a block with no window selects them.
func (b *block) passOrigins() {
	origins := make([]origin, len(b.origins))
	for i, o := range b.origins {
		origins[i] = b.selectKeys(o, func(it item) (int, bool) { return b.keyOf(o, it.Expr) })
	}
	b.origins = origins
}

// selectKeys returns an origin with the block's columns for which keyOf finds a key.
func (b *block) selectKeys(o origin, keyOf func(item) (int, bool)) origin {
	o.keys = map[string]int{}
	// Under LIMIT one key's missing row lets another's through, and an element's fields may replace any column.
	if b.Limit != syntax.NoLimit || slices.ContainsFunc(b.items, func(it item) bool { return it.role == flow.Element }) {
		return o
	}
	for _, it := range b.items {
		if it.role != flow.Named {
			continue
		}
		if index, found := keyOf(it); found {
			o.keys[it.name] = index
		}
	}
	return o
}

// renameOrigins gives the origins' keys the names that a union gives the columns, by position.
func (r *rows) renameOrigins(to []logical.Column) {
	origins := slices.Clone(r.origins)
	for i, o := range origins {
		origins[i].keys = map[string]int{}
		for position, column := range r.columns {
			if index, found := o.keys[column.Name]; found {
				origins[i].keys[to[position].Name] = index
			}
		}
	}
	r.origins = origins
}
