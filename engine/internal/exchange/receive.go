package exchange

import (
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/split"
	"github.com/weirsql/weir/engine/internal/value"
)

// Entry is the operator at which the rows of an exchange go on. It sets what they had beside their values.
type Entry struct {
	flow.Operator
	exchange *split.Exchange
	ctx      *flow.Context
	columns  []flow.Column
	out      flow.Row
}

// NewEntry returns the entry to next.
func NewEntry(ctx *flow.Context, next flow.Operator, x *split.Exchange) *Entry {
	for _, memos := range x.Memos {
		next = flow.NewMemos(ctx, next, memos.First, memos.End)
	}
	return &Entry{Operator: next, exchange: x, ctx: ctx, columns: x.Columns()}
}

// Row implements flow.Operator. No input row can answer for one of a later exchange, so it reports that one's rejection itself.
func (e *Entry) Row(row *flow.Row) flow.Outcome {
	env, values := &e.ctx.Env, row.Values
	if e.exchange.HasSet {
		env.GroupingSet, values = int(values[0].Int()), values[1:]
	}
	if e.exchange.HasElement {
		env.Element, values = values[0], values[1:]
	}
	if e.exchange.HasAnalytic {
		end := 1 + values[0].Int()
		env.Analytic, values = values[1:end], values[end:]
	}
	e.out = flow.Row{Time: row.Time, Values: values}
	outcome := e.Operator.Row(&e.out)
	if e.exchange.IsFirst() {
		return outcome
	}
	if outcome.Rejection != nil {
		e.ctx.RejectResult(outcome.Rejection, e.Describe())
	}
	if e.exchange.Order == split.EachAWindow {
		e.Signal(flow.Signal{Kind: flow.WindowEnd})
	}
	return flow.Use()
}

// Describe returns the row under way as JSON. It has only the values that the query reads.
func (e *Entry) Describe() []byte {
	var columns []flow.Column
	var values []value.Value
	for i, column := range e.columns[:min(len(e.columns), len(e.out.Values))] {
		if v := e.out.Values[i]; !v.IsNull() {
			columns, values = append(columns, column), append(values, v)
		}
	}
	return flow.NewLayout(columns).Append(nil, &e.ctx.Env.JSON, values)
}
