package plan

import (
	"fmt"
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/syntax"
)

// item is an entry of SELECT with its column's name and its canonical text.
type item struct {
	syntax.Item
	name, text string
}

func (p *planner) nameItems() {
	taken := map[string]bool{}
	for _, parsed := range p.query.Items {
		it := item{Item: parsed, name: parsed.Alias, text: syntax.Format(parsed.Expr)}
		switch {
		case parsed.Qualifier != "" && parsed.Qualifier != p.query.Source:
			syntax.RefuseWithHint(parsed.Span, "the stream is called "+p.query.Source, "%s is not a stream of this query", parsed.Qualifier)
		case parsed.Expr == nil && taken[""]:
			syntax.Refuse(parsed.Span, "* appears twice")
		case parsed.Expr == nil:
			it.text = "*"
		case it.name == "":
			it.name = p.columnName(parsed.Expr, parsed.Span)
		}
		if taken[it.name] {
			syntax.RefuseWithHint(parsed.Span, "give one of them another name with AS", "two columns are named %s", it.name)
		}
		taken[it.name] = true
		p.items = append(p.items, it)
	}
}

// columnName names a path by its steps, without quotes, and anything else by its text as typed.
func (p *planner) columnName(e syntax.Expr, at syntax.Span) string {
	path, ok := fieldPath(e)
	if !ok {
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

// results is what happens to a row once it is known to be wanted. The values
// are the selected columns, then the added ones, then those needed only for sorting.
type results struct {
	values   []eval.Func
	columns  []flow.Column
	selected int
	unnest   int // the column that unnest expands, or -1
	order    []flow.SortKey
}

func (p *planner) selectList(binder eval.Binder, wholeRow func() eval.Func) *results {
	r := &results{selected: len(p.items), unnest: -1}
	for i, it := range p.items {
		switch call, isCall := it.Expr.(*syntax.Call); {
		case it.Expr == nil:
			r.add(flow.Column{Role: flow.Star}, wholeRow())
		case isCall && isBuiltIn(call, "unnest"):
			if r.unnest >= 0 {
				syntax.Refuse(call.Span, "a query can have only one unnest")
			}
			scalar.CheckCall(call, 1, 1)
			r.unnest = i
			r.add(flow.Column{Name: it.name, Role: flow.Element}, binder.Bind(call.Args[0]))
		default:
			r.add(flow.Column{Name: it.name, Role: flow.Named}, binder.Bind(it.Expr))
		}
	}
	return r
}

func (r *results) add(column flow.Column, value eval.Func) {
	r.columns, r.values = append(r.columns, column), append(r.values, value)
}

func (p *planner) addResults(r *results) {
	q, layout := p.query, flow.NewLayout(r.columns)
	p.add("select", p.describeColumns(r), func(ctx *flow.Context, next flow.Operator) flow.Operator {
		return flow.NewProject(ctx, next, r.values)
	})
	if p.Unnests = r.unnest >= 0; p.Unnests {
		p.add("unnest", "a row for each element", func(ctx *flow.Context, next flow.Operator) flow.Operator {
			return flow.NewUnnest(ctx, next, r.unnest)
		})
	}
	scope := "of the stream"
	if p.Windowed {
		scope = "of each window"
	}
	if q.Distinct {
		selected, perWindow, idleness := flow.NewLayout(r.columns[:r.selected]), p.Windowed, p.idleness()
		p.add("distinct", "rows "+scope, func(ctx *flow.Context, next flow.Operator) flow.Operator {
			return flow.NewDistinct(ctx, next, selected, perWindow, idleness)
		})
	}
	limit := q.Limit
	if len(r.order) > 0 {
		p.add("sort", "rows "+scope+" by "+describeOrder(q.OrderBy), func(_ *flow.Context, next flow.Operator) flow.Operator {
			return flow.NewSort(next, r.order, limit)
		})
	}
	if limit != syntax.NoLimit {
		p.add("limit", fmt.Sprintf("the first %d %s", limit, scope), func(_ *flow.Context, next flow.Operator) flow.Operator {
			return flow.NewLimit(next, limit)
		})
	}
	p.add("", "", func(ctx *flow.Context, _ flow.Operator) flow.Operator { return flow.NewOutput(ctx, layout) })
	if !layout.Spreads() {
		for _, column := range r.columns {
			p.Columns = append(p.Columns, column.Name)
		}
	}
}

func (p *planner) describeColumns(r *results) string {
	var parts []string
	for _, it := range p.items {
		if name := syntax.FormatName(it.name); it.Alias != "" && name != it.text {
			it.text += " AS " + name
		}
		parts = append(parts, it.text)
	}
	for _, column := range r.columns[r.selected:] {
		parts = append(parts, column.Name)
	}
	return strings.Join(parts, ", ")
}

func describeOrder(keys []syntax.SortKey) string {
	parts := make([]string, len(keys))
	for i, key := range keys {
		if parts[i] = syntax.Format(key.Expr); key.Descending {
			parts[i] += " DESC"
		}
		if key.NullsFirst && key.Descending {
			parts[i] += " NULLS FIRST"
		} else if !key.NullsFirst && !key.Descending {
			parts[i] += " NULLS LAST"
		}
	}
	return strings.Join(parts, ", ")
}
