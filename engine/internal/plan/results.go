package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// results is what happens to a row once it is known to be wanted. The values
// are the selected columns, then the added ones, then those needed only for sorting.
type results struct {
	values  []eval.Func
	columns []flow.Column
	unnest  int // the column that unnest expands, or -1
	// array gives what unnest expands, where that comes before the columns are computed.
	array eval.Func
	order []flow.SortKey
}

func (b *block) selectList(binder eval.Binder) *results {
	r := &results{unnest: -1}
	for i, it := range b.items {
		e := it.Expr
		if it.role == flow.Element {
			call := e.(*syntax.Call)
			if r.unnest >= 0 {
				syntax.Refuse(call.Span, "a query can have only one unnest")
			}
			scalar.CheckPlain(call, 1, 1)
			r.unnest, e = i, call.Args[0]
		}
		bound := binder.Bind(e)
		if it.role == flow.Element && b.expands {
			r.array, bound = bound, func(env *eval.Env) value.Value { return env.Element }
		}
		r.add(flow.Column{Name: it.name, Role: it.role}, b.shared(it, bound))
	}
	return r
}

func (r *results) add(column flow.Column, value eval.Func) {
	r.columns, r.values = append(r.columns, column), append(r.values, value)
}

func (b *block) sortBy(r *results, binder eval.Binder) {
	for _, key := range b.OrderBy {
		column, isItem := b.itemAt(key.Expr), false
		if path, isPath := fieldPath(key.Expr); isPath {
			column, isItem = b.itemNamed(path)
		} else {
			isItem = column >= 0
		}
		if !isItem {
			column, r.values = len(r.values), append(r.values, binder.Bind(key.Expr))
		}
		r.order = append(r.order, flow.SortKey{Column: column, Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
}

func (b *block) addResults(r *results) {
	layout, limit, perWindow := flow.NewLayout(r.columns), b.Limit, b.windowed || b.Batch
	if b.windowed {
		b.openMemos(false)
	}
	if r.array != nil {
		b.addElements(r)
	}
	b.then("select", b.describeColumns(r), func(ctx *flow.Context, next flow.Operator) flow.Operator {
		return flow.NewProject(ctx, next, r.values)
	})
	selected := flow.NewLayout(r.columns[:len(b.items)])
	if slices.ContainsFunc(b.items, item.isChange) {
		b.then("", "", func(ctx *flow.Context, next flow.Operator) flow.Operator {
			return flow.NewFilter(ctx, next, func(env *eval.Env) bool { return !selected.IsEmpty(env.Row) })
		})
	}
	if r.unnest >= 0 && r.array == nil {
		b.Unnests = true
		b.then("unnest", "a row for each element", func(ctx *flow.Context, next flow.Operator) flow.Operator {
			return flow.NewUnnest(flow.Outlet{Operator: next, Ctx: ctx, Layout: layout}, r.unnest)
		})
	}
	scope := "of the stream"
	if b.Batch {
		scope = "of the batch"
	} else if b.windowed {
		scope = "of each window"
	}
	if b.Distinct {
		b.addDistinct(selected, perWindow, scope)
	}
	if len(r.order) > 0 {
		b.then("sort", "rows "+scope+" by "+syntax.FormatOrder(b.OrderBy), func(ctx *flow.Context, next flow.Operator) flow.Operator {
			return flow.NewSort(flow.Outlet{Operator: next, Ctx: ctx, Layout: layout}, r.order, limit, b.budget(ctx))
		})
	}
	if limit != syntax.NoLimit {
		b.then("limit", fmt.Sprintf("the first %d %s", limit, scope), func(_ *flow.Context, next flow.Operator) flow.Operator {
			return flow.NewLimit(next, limit, perWindow)
		})
		if !perWindow {
			b.keeps("one counter")
		}
	}
}

// addElements unnests ahead of the columns, since WHERE or another column reads the element.
func (b *block) addElements(r *results) {
	name, array := r.columns[r.unnest].Name, r.array
	b.Unnests = true
	b.then("unnest", "a row for each element", func(ctx *flow.Context, next flow.Operator) flow.Operator {
		return flow.NewEachElement(ctx, next, name, array)
	})
	if b.filterElements != nil {
		b.filterElements()
	}
}

// budget is what DISTINCT and ORDER BY are charged to. A window's results stand
// in for groups that were charged, and a full budget must not stop it from firing.
func (b *block) budget(ctx *flow.Context) *state.Budget {
	if b.windowed {
		return new(state.Budget)
	}
	return &ctx.Budget
}

func (b *block) addDistinct(selected *flow.Layout, perWindow bool, scope string) {
	ttl, inputs := b.options.heed(optionTTL), b.inputs
	if !perWindow {
		b.spell("distinct for %d", ttl)
		b.keeps("one entry for each distinct row, " + describeForgetting(ttl))
		if ttl > 0 && b.keysHaveOwnTime() {
			syntax.RefuseWithHint(b.options[optionTTL].Span, "remove repeats with had_changed, or in a node of their own",
				"DISTINCT forgets rows by one watermark, so with WATERMARK='per_key' a key that is ahead would make it forget the others'")
		}
		if ttl > 0 {
			b.await(&b.feed, b.Span, true)
		}
	}
	b.then("distinct", "rows "+scope, func(ctx *flow.Context, next flow.Operator) flow.Operator {
		return flow.NewDistinct(ctx, next, selected, perWindow, idleness(inputs, ttl), b.budget(ctx))
	})
}

func (b *block) describeColumns(r *results) string {
	var parts []string
	for _, it := range b.items {
		if name := syntax.FormatName(it.name); it.Alias != "" && name != it.text && it.role != flow.Star {
			it.text += " AS " + name
		}
		parts = append(parts, it.text)
	}
	for _, column := range r.columns[len(b.items):] {
		parts = append(parts, column.Name)
	}
	return strings.Join(parts, ", ")
}
