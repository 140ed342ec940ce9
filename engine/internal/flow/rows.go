package flow

import (
	"fmt"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// The operators here embed the next one, which passes signals straight on.

type filter struct {
	Operator
	ctx       *Context
	condition func(*eval.Env) bool
}

// NewFilter passes the rows for which condition holds.
func NewFilter(ctx *Context, next Operator, condition func(*eval.Env) bool) Operator {
	return &filter{next, ctx, condition}
}

func (f *filter) Row(row *Row) (bool, *Rejection) {
	f.ctx.Env.Row = row.Values
	passes := f.condition(&f.ctx.Env)
	if rejection := f.ctx.Failed(); rejection != nil || !passes {
		return false, rejection
	}
	return f.Operator.Row(row)
}

type project struct {
	Operator
	ctx     *Context
	columns []eval.Func
	out     Row
}

// NewProject replaces each row by the values of columns.
func NewProject(ctx *Context, next Operator, columns []eval.Func) Operator {
	return &project{next, ctx, columns, Row{Values: make([]value.Value, len(columns))}}
}

func (p *project) Row(row *Row) (bool, *Rejection) {
	p.ctx.Env.Row, p.out.Time = row.Values, row.Time
	size := 0
	for i, column := range p.columns {
		v := column(&p.ctx.Env)
		if p.out.Values[i], size = v, size+v.Size(); size > 2*value.MaxBytes {
			_ = p.ctx.Env.TakeErr() // one cause is enough
			return false, Reject(TooLarge, fmt.Errorf("the result's columns are larger than the limit of %d MiB", 2*value.MaxBytes>>20))
		}
	}
	if rejection := p.ctx.Failed(); rejection != nil {
		return false, rejection
	}
	return p.Operator.Row(&p.out)
}

type unnest struct {
	Operator
	ctx    *Context
	column int
}

// NewUnnest passes a row on once for each element of the array in one column.
func NewUnnest(ctx *Context, next Operator, column int) Operator { return &unnest{next, ctx, column} }

func (u *unnest) Row(row *Row) (used bool, _ *Rejection) {
	array := row.Values[u.column]
	if array.IsNull() {
		return false, nil
	}
	if array.Kind() != value.KindArray {
		return false, Reject(Function, fmt.Errorf("unnest: %s is not an array", array.Describe()))
	}
	if u.tooLarge(row) {
		return false, Reject(TooLarge, fmt.Errorf("unnest would repeat the other columns past the limit of %d MiB", mostRepeatedBytes>>20))
	}
	for elements := jsonrow.Open(array, &u.ctx.Env.Arena); elements.More(); {
		row.Values[u.column] = elements.Value()
		passed, rejection := u.Operator.Row(row)
		if rejection != nil {
			return false, rejection
		}
		used = used || passed
	}
	return used, nil
}

// mostRepeatedBytes stops SELECT *, unnest(a) from turning one message into terabytes.
const mostRepeatedBytes = 16 * value.MaxBytes

func (u *unnest) tooLarge(row *Row) bool {
	array := row.Values[u.column]
	others := -int64(array.Size())
	for _, v := range row.Values {
		others += int64(v.Size())
	}
	return others*int64(array.Size()) > mostRepeatedBytes && others*int64(jsonrow.Length(array, &u.ctx.Env.Arena)) > mostRepeatedBytes
}

type limit struct {
	Operator
	most, passed int64
}

// NewLimit passes the first rows of each window or, without windows, of the stream.
func NewLimit(next Operator, most int64) Operator { return &limit{Operator: next, most: most} }

func (l *limit) exhausted() bool { return l.passed >= l.most }

func (l *limit) Row(row *Row) (bool, *Rejection) {
	if l.exhausted() {
		return false, nil
	}
	l.passed++
	return l.Operator.Row(row)
}

func (l *limit) Signal(signal Signal) {
	if signal.Kind == WindowEnd {
		l.passed = 0
	}
	l.Operator.Signal(signal)
}

func (l *limit) Transfer(a *state.Archive) { a.Int(&l.passed) }
