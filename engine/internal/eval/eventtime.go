package eval

import (
	"fmt"
	"time"

	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// unitOf reports whether e is known to hold a time, and the unit in which a number counts it.
func (b Binder) unitOf(e syntax.Expr) (unit time.Duration, isTime bool) {
	if b.TimeUnit == nil {
		return value.ByMagnitude, false
	}
	return b.TimeUnit(e)
}

// IsTime reports whether e is known to hold a time, as the field that TIMESTAMP names does.
func (b Binder) IsTime(e syntax.Expr) bool {
	_, isTime := b.unitOf(e)
	return isTime
}

// Moment binds an operand that stands for a time. The TIMESTAMP field counts in TIMEUNIT, whatever its size suggests.
func (b Binder) Moment(e syntax.Expr) Func {
	x := b.Bind(e)
	unit, _ := b.unitOf(e)
	if unit == value.ByMagnitude {
		return x
	}
	return func(env *Env) value.Value {
		v := x(env)
		if t, err := env.Timestamp(v, unit); err == nil {
			return t
		}
		return v
	}
}

// Date is Moment for an operand whose place in the calendar matters. A number such as 20250301 is an error,
// and not a time in 1970, unless it is the stream's own time. With try, it is NULL instead.
func (b Binder) Date(e syntax.Expr, try bool) Func {
	x := b.Moment(e)
	if b.IsTime(e) {
		return x
	}
	return func(env *Env) value.Value {
		v := x(env)
		switch err := env.Misread(v); {
		case err == nil || env.HasStreamTime && env.StreamTime < value.MisreadBefore:
			return v
		case try:
			return value.Null
		default:
			return env.Fail(fmt.Errorf("%s is not a usable time: %w", v.Describe(), err))
		}
	}
}

// timing returns how to compare x with others if one of them is known to hold a time, and otherwise nil.
func (b Binder) timing(x syntax.Expr, others ...syntax.Expr) *timing {
	for _, e := range append([]syntax.Expr{x}, others...) {
		if unit, isTime := b.unitOf(e); isTime {
			return &timing{unit}
		}
	}
	return nil
}

// timing compares a time, such as the field that TIMESTAMP names, with a value that may spell its time in another way.
type timing struct{ unit time.Duration }

// align returns a and b as timestamps if both are times and at least one is no number, and otherwise as they are.
func (t *timing) align(env *Env, a, b value.Value) (value.Value, value.Value) {
	if t == nil || a.IsNumber() && b.IsNumber() || a.IsNull() || b.IsNull() {
		return a, b
	}
	_, isNumberA := a.Number()
	_, isNumberB := b.Number()
	if isNumberA && isNumberB {
		return a, b
	}
	x, errA := env.Instant(a, t.unit)
	y, errB := env.Instant(b, t.unit)
	if errA != nil || errB != nil {
		return a, b
	}
	return value.Time(x), value.Time(y)
}

func (t *timing) comparison(e *syntax.Comparison, x, y Func) Func {
	ordering, op, at := orderings[e.Op], e.Op, SiteOf(e)
	return func(env *Env) value.Value {
		a, b := t.align(env, x(env), y(env))
		env.At = at
		switch op {
		case "=":
			return env.Equal(a, b)
		case "!=":
			return not(env.Equal(a, b))
		case "IS DISTINCT FROM":
			return value.Bool(!env.Same(a, b))
		default:
			return ordering.apply(env, a, b)
		}
	}
}
