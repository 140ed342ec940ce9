package flow

import (
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/value"
)

type memos struct {
	Operator
	ctx        *Context
	first, end int
}

// NewMemos keeps some of Env.Memos open while each row passes the operators after it.
func NewMemos(ctx *Context, next Operator, first, end int) Operator {
	for len(ctx.Env.Memos) < end {
		ctx.Env.Memos = append(ctx.Env.Memos, eval.Memo{})
	}
	return &memos{next, ctx, first, end}
}

func (m *memos) Row(row *Row) Outcome {
	own := m.ctx.Env.Memos[m.first:m.end]
	if own[0].IsOpen() { // by an earlier operator, for this same row
		return m.Operator.Row(row)
	}
	for i := range own {
		own[i].Open()
	}
	outcome := m.Operator.Row(row)
	for i := range own {
		own[i].Close()
	}
	return outcome
}

type eachElement struct {
	Fanout
	array eval.Func
	next  *resend
	// part is the element, then the values that are repeated with it.
	part Row
}

// resend passes on one row, whichever it is given.
type resend struct {
	Operator
	row *Row
}

func (r *resend) Row(*Row) Outcome { return r.Operator.Row(r.row) }

// NewEachElement passes a row on once for each element of an array, with that element in Env.Element.
// It takes the place of NewUnnest where WHERE or another column reads the element, which has this name.
func NewEachElement(ctx *Context, next Operator, name string, array eval.Func) Operator {
	e := &eachElement{array: array, next: &resend{Operator: next}}
	e.Outlet = Outlet{Operator: e.next, Ctx: ctx, Layout: NewLayout([]Column{{Name: name, Role: Named}})}
	return e
}

func (e *eachElement) Row(row *Row) Outcome {
	env := &e.Ctx.Env
	env.Row = row.Values
	array := e.array(env)
	if rejection := e.Ctx.Failed(); rejection != nil {
		return Decline(rejection)
	}
	e.next.row, e.part.Time = row, row.Time
	e.part.Values = append(e.part.Values[:0], value.Null)
	for _, v := range row.Values {
		if v != array {
			e.part.Values = append(e.part.Values, v)
		}
	}
	return e.Each(array, &e.part, func(element value.Value, _ int64) { env.Element, e.part.Values[0] = element, element })
}
