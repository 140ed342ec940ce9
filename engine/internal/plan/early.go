package plan

import (
	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// earlyCalls are the analytic calls that read the rows before their window does. A nil one has none.
type earlyCalls struct {
	*analytics
	// rows are those that they read.
	rows *relation
	// plain has a copy of each call, and of those inside it, as an ordinary analytic call.
	plain map[*syntax.Call]*syntax.Call
}

// addEarlyCalls adds their operator, if the block has any.
func (b *block) addEarlyCalls(defaultPartition []syntax.Expr) {
	if !b.hasCall(func(call *syntax.Call) bool { return call.IsEarly }) {
		return
	}
	a, rows := newAnalytics(b, b.binder, b.wholeRow), b.relation
	a.defaultPartition = defaultPartition
	a.partOf = func(call *syntax.Call) *typed.Part { return rows.calls.part(b.checker(rows), call, defaultPartition) }
	a.addOperator()
	b.then(new(logical.Early))
	b.early = &earlyCalls{analytics: a, rows: rows, plain: map[*syntax.Call]*syntax.Call{}}
}

func (b *block) hasCall(is func(*syntax.Call) bool) (found bool) {
	b.Walk(func(e syntax.Expr) {
		call, isCall := e.(*syntax.Call)
		found = found || isCall && is(call)
	})
	return found
}

// markEarly sets IsEarly in every analytic call of e.
func markEarly(e syntax.Expr) {
	syntax.Walk(e, func(e syntax.Expr) {
		if call, isCall := e.(*syntax.Call); isCall && isAnalytic(call) {
			call.IsEarly = true
		}
	})
}

func (c *earlyCalls) plainForm(call *syntax.Call) *syntax.Call {
	if c == nil {
		syntax.Refuse(call.Span, "%s is an analytic function, and this place comes before those", call.Name)
	}
	if c.plain[call] == nil {
		c.plain[call] = syntax.Clone(call).(*syntax.Call)
		syntax.Walk(c.plain[call], func(e syntax.Expr) {
			if inner, isCall := e.(*syntax.Call); isCall {
				inner.IsEarly = false
			}
		})
	}
	return c.plain[call]
}

// bind returns what reads a call's result, anywhere after its operator and before the rows are grouped.
func (c *earlyCalls) bind(call *syntax.Call) eval.Func {
	plain := c.plainForm(call)
	c.result(plain)
	index := c.results[syntax.Format(plain)]
	return func(env *eval.Env) value.Value {
		if index >= len(env.Early) { // in the unmatched row of a table
			return value.Null
		}
		return env.Early[index]
	}
}

func (c *earlyCalls) check(call *syntax.Call) *typed.Expr { return c.partOf(c.plainForm(call)).Value() }

// values returns the results of all the calls, once they are bound.
func (c *earlyCalls) values() (values []*typed.Expr) {
	for i := 0; c != nil && i < len(c.op.Calls); i++ {
		values = append(values, c.op.Calls[i].Value())
	}
	return values
}

func (c *earlyCalls) finish() {
	if c != nil {
		c.analytics.finish()
	}
}

// isOfRow reports whether a call is like a field: each row has its own value, which a group's result cannot compute.
func isOfRow(call *syntax.Call) bool { return call.IsEarly || call.Name == syntax.RowMillis }

// ofFirstRow binds a field, or such a call, in the results of a group.
func (g *groups) ofFirstRow(e syntax.Expr) eval.Func {
	return g.aggregate(firstRowOf(syntax.Format(e)), func() (*aggregate.Spec, *typed.Expr) {
		first := aggregate.FirstRow
		if g.WindowFirst && g.spec.Kind <= syntax.Sliding && g.onEventTime() { // which spares it a sort
			first = aggregate.EarliestRow
		}
		spec, field := first(g.binder.Bind(e)), g.checker(g.relation).check(e)
		return spec, &typed.Expr{Op: firstRowOf("?"), Type: field.Type, Args: []*typed.Expr{field}}
	})
}
