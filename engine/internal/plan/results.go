package plan

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// results is what happens to a row once it is known to be wanted. The values
// are the selected columns, then the added ones, then those needed only for sorting.
type results struct {
	values  []eval.Func
	columns []logical.Column
	unnest  int // the column that unnest expands, or -1
	// array gives what unnest expands, where that comes before the columns are computed.
	array eval.Func
	order []flow.SortKey
	// orderBy has the expression of each key of order.
	orderBy []*typed.Expr
}

func (b *block) selectList(binder eval.Binder, check func(syntax.Expr) *typed.Expr) *results {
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
		if b.ranking.reads(e) { // it is bound once all else is
			r.add(logical.Column{Column: it.column(), Text: it.describe()}, nil)
			continue
		}
		bound := binder.Bind(e)
		if it.role == flow.Element && b.expands {
			r.array, bound = bound, func(env *eval.Env) value.Value { return env.Element }
		}
		r.add(logical.Column{Column: it.column(), Text: it.describe()}, b.shared(it, bound))
	}
	for i, it := range b.items { // a column can read an aggregate that a later one has bound
		if !b.ranking.reads(it.Expr) {
			r.columns[i].Value = check(it.Expr)
		}
	}
	return r
}

func (r *results) add(column logical.Column, value eval.Func) {
	r.columns, r.values = append(r.columns, column), append(r.values, value)
}

func (b *block) sortBy(r *results, binder eval.Binder, c checker) {
	for _, key := range b.OrderBy {
		column, isItem := b.itemAt(key.Expr), false
		if path, isPath := fieldPath(key.Expr); isPath {
			column, isItem = b.itemNamed(path)
		} else {
			isItem = column >= 0
		}
		if isItem {
			r.orderBy = append(r.orderBy, r.columns[column].Value)
		} else {
			column, r.values = len(r.values), append(r.values, binder.Bind(key.Expr))
			r.orderBy = append(r.orderBy, c.check(key.Expr))
		}
		r.order = append(r.order, flow.SortKey{Column: column, Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
}

func (b *block) addResults(r *results) {
	if b.windowed {
		b.openMemos(false)
	}
	b.ranking.addOperators()
	if r.array != nil { // WHERE or another column reads the element
		b.addUnnest(r)
	}
	if b.filterElements != nil {
		b.filterElements()
	}
	b.then(&logical.Project{Columns: r.columns, Values: r.values})
	selected := r.columns[:len(b.items)]
	if slices.ContainsFunc(b.items, item.isChange) && !b.IsTranslated {
		layout := logical.LayoutOf(selected)
		b.then(&logical.Filter{Holds: func(env *eval.Env) bool { return !layout.IsEmpty(env.Row) }})
	}
	if r.unnest >= 0 && r.array == nil {
		b.addUnnest(r)
	}
	if b.givesLiveTable() {
		b.addLiveClauses(r)
		return
	}
	if b.Distinct {
		b.addDistinct(selected)
	}
	if len(r.order) > 0 || b.needsGate() {
		b.then(&logical.Sort{
			Scope: b.scope(), Columns: r.columns, Keys: r.order, By: r.orderBy, Text: syntax.FormatOrder(b.OrderBy), Limit: b.Limit,
			FollowsGroups: b.windowed, IsLast: b.around.givesResults,
			IsAllOrNothing: b.needsGate(), FollowsRows: b.needsGate() && b.first.holder != nil,
		})
	}
	if b.revised != nil && (b.Distinct || b.Limit != syntax.NoLimit) {
		b.keys = nil
	}
	if b.Limit != syntax.NoLimit {
		b.then(&logical.Limit{Scope: b.scope(), Most: b.Limit})
	}
}

func (b *block) scope() logical.Scope {
	switch {
	case b.WindowFirst && b.Window == nil:
		return logical.OfMessage
	case b.Batch:
		return logical.OfBatch
	case b.windowed || b.WindowFirst:
		return logical.OfWindow
	default:
		return logical.OfStream
	}
}

func (b *block) addUnnest(r *results) {
	b.Unnests = true
	b.then(&logical.Unnest{Columns: r.columns, Column: r.unnest, Array: r.columns[r.unnest].Value.Args[0], Read: r.array})
}

func (b *block) addDistinct(selected []logical.Column) {
	op := &logical.Distinct{Scope: b.scope(), Columns: selected, FollowsGroups: b.windowed}
	for _, column := range selected {
		op.Parts = append(op.Parts, &typed.Part{Name: column.Text, Holds: column.Value})
	}
	ttl := b.options.heed(optionTTL)
	if op.Scope == logical.OfStream {
		b.setIdleness(&op.Idleness, b.inputs, ttl)
		b.spell("distinct for %d", ttl)
		if ttl > 0 && b.keysHaveOwnTime() {
			syntax.RefuseWithHint(b.options[optionTTL].Span, "remove repeats with had_changed, or in a node of their own",
				"DISTINCT forgets rows by one watermark, so with WATERMARK='per_key' a key that is ahead would make it forget the others'")
		}
		if ttl > 0 {
			b.await(&b.feed, b.Span, true)
		}
	}
	if op.Scope == logical.OfStream {
		b.keys = b.withDistinctKey(b.keys)
	}
	b.then(op)
}

func (it item) describe() string {
	if name := syntax.FormatName(it.name); (it.Alias != "" || it.Name != "") && name != it.text && it.role != flow.Star {
		return it.text + " AS " + name
	}
	return it.text
}
