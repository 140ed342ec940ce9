package flow

import (
	"fmt"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// The operators here embed the next one, which passes signals straight on.

// HeedsTime is false if a watermark means nothing to an operator, nor to any after it.
func HeedsTime(op Operator) bool {
	switch op := op.(type) {
	case *filter:
		return HeedsTime(op.Operator)
	case *project:
		return HeedsTime(op.Operator)
	case *memos:
		return HeedsTime(op.Operator)
	case *output:
		return false
	default:
		return true
	}
}

type filter struct {
	Operator
	ctx       *Context
	condition func(*eval.Env) bool
}

// NewFilter passes the rows for which condition holds.
func NewFilter(ctx *Context, next Operator, condition func(*eval.Env) bool) Operator {
	return &filter{next, ctx, condition}
}

func (f *filter) Row(row *Row) Outcome {
	f.ctx.Env.Row = row.Values
	passes := f.condition(&f.ctx.Env)
	if rejection := f.ctx.Failed(); rejection != nil || !passes {
		return Decline(rejection)
	}
	return f.Operator.Row(row)
}

type project struct {
	Operator
	ctx *Context
	// copied are the columns that are a slot of the row, and columns the others.
	copied  []copiedColumn
	columns []column
	// fallbacks are the copied columns that must be computed after all where their slot is missing.
	fallbacks []column
	computed  []*typed.Expr
	out       Row
}

type copiedColumn struct{ from, to int }

type column struct {
	compute eval.Func
	to      int
}

// NewProject replaces each row by the values of columns. Each of the first of them is NULL if its expression in computed reads an unknown value.
func NewProject(ctx *Context, next Operator, columns []eval.Func, computed []*typed.Expr) Operator {
	p := &project{Operator: next, ctx: ctx, computed: computed, out: Row{Values: make([]value.Value, len(columns))}}
	for i, compute := range columns {
		if slot := eval.OperandOf(compute).Slot; slot >= 0 {
			p.copied = append(p.copied, copiedColumn{slot, i})
		} else if slot := eval.FirstChoiceOf(compute); slot >= 0 {
			p.copied, p.fallbacks = append(p.copied, copiedColumn{slot, i}), append(p.fallbacks, column{compute, i})
		} else {
			p.columns = append(p.columns, column{compute, i})
		}
	}
	return p
}

func (p *project) Row(row *Row) Outcome {
	in, out, size := row.Values, p.out.Values, 0
	for _, c := range p.copied {
		v := in[c.from]
		out[c.to], size = v, size+v.Size()
	}
	p.ctx.Env.Row, p.out.Time = in, row.Time
	for i := range p.fallbacks {
		if c := &p.fallbacks[i]; out[c.to].IsMissing() {
			out[c.to] = c.compute(&p.ctx.Env)
			size += out[c.to].Size()
		}
	}
	for i := 0; i < len(p.columns) && size <= 2*value.MaxBytes; i++ {
		v := p.columns[i].compute(&p.ctx.Env)
		p.out.Values[p.columns[i].to], size = v, size+v.Size()
	}
	if size > 2*value.MaxBytes {
		_ = p.ctx.Env.TakeErr() // one cause is enough
		return Decline(Reject(TooLarge, fmt.Errorf("the result's columns are larger than the limit of %d MiB", 2*value.MaxBytes>>20)))
	}
	if rejection := p.ctx.Failed(); rejection != nil {
		return Decline(rejection)
	}
	if p.ctx.HasUnknown() {
		p.ctx.BlankUnknown(p.out.Values, p.computed)
	}
	return p.Operator.Row(&p.out)
}

type unnest struct {
	Fanout
	column int
}

// NewUnnest passes a row on once for each element of the array in one column.
func NewUnnest(next Outlet, column int) Operator { return &unnest{Fanout{Outlet: next}, column} }

func (u *unnest) Row(row *Row) Outcome {
	array := row.Values[u.column]
	row.Values[u.column] = value.Null
	return u.Each(array, row, func(element value.Value, _ int64) { row.Values[u.column] = element })
}

type repeat struct {
	Fanout
	sets int
}

// NewRepeat passes a row on once for each grouping set, with its number in Env.GroupingSet.
func NewRepeat(ctx *Context, next Operator, sets int) Operator {
	return &repeat{Fanout{Outlet: Outlet{Operator: next, Ctx: ctx, Layout: NewLayout(nil)}}, sets}
}

func (r *repeat) Row(row *Row) Outcome {
	analytic := r.Ctx.Env.Analytic
	for set := range r.sets {
		r.Ctx.Env.GroupingSet, r.Ctx.Env.Analytic = set, analytic
		r.Send(row)
	}
	return r.Finish()
}

type whole struct{ Operator }

// NewWhole makes all the rows up to a flush one window, as those of a batch are.
func NewWhole(next Operator) Operator { return whole{next} }

func (w whole) Signal(signal Signal) {
	if signal.Kind == Flush {
		w.Operator.Signal(Signal{Kind: WindowEnd})
	}
	if signal.Kind != WindowEnd {
		w.Operator.Signal(signal)
	}
}

type limit struct {
	Operator
	most, passed int64
	perWindow    bool
}

// NewLimit passes the first rows of the stream or, with perWindow, of each window.
func NewLimit(next Operator, most int64, perWindow bool) Operator {
	return &limit{Operator: next, most: most, perWindow: perWindow}
}

func (l *limit) exhausted() bool { return l.passed >= l.most }

func (l *limit) Row(row *Row) Outcome {
	if l.exhausted() {
		return Decline(nil)
	}
	outcome := l.Operator.Row(row)
	// A window's result keeps its rank even if the next operator has no room for it.
	if !outcome.IsTakenBack() || l.perWindow && outcome.LacksRoom() {
		l.passed++
	}
	return outcome
}

func (l *limit) Signal(signal Signal) {
	if signal.Kind == WindowEnd && l.perWindow {
		l.passed = 0
	}
	l.Operator.Signal(signal)
}

func (l *limit) Transfer(a *state.Archive) {
	a.Section("limit", 1)
	a.Int(&l.passed)
}

func (l *limit) Inherit(former Operator, _ typed.Sources) { l.passed = former.(*limit).passed }
