package eval

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

func spanOf(nanos value.Value) value.Value {
	return value.Span(value.Divide(nanos, value.Int(int64(time.Second))))
}

// isCount reports whether v is a number too small to be a date: beside a time, it is an amount in no known unit.
func isCount(v value.Value) bool {
	n, ok := v.Number()
	return ok && math.Abs(n.Float()) < 1e9
}

// elapsed returns the length of time from b to a, each read as a time.
func elapsed(env *Env, a, b value.Value) value.Value {
	later, errA := env.Instant(a, value.ByMagnitude)
	earlier, errB := env.Instant(b, value.ByMagnitude)
	if errA != nil || errB != nil {
		return env.Mismatch(a, b)
	}
	return spanOf(value.Subtract(value.Int(later), value.Int(earlier)))
}

// extend returns the timestamp that lies a span after from, which is read as a time.
func extend(env *Env, from, span value.Value) value.Value {
	nanos := value.Multiply(span, value.Int(int64(time.Second)))
	if nanos.Kind() == value.KindFloat {
		nanos = value.Float(math.Round(nanos.Float()))
	}
	start, err := env.Instant(from, value.ByMagnitude)
	step, isWhole := nanos.Whole()
	end, fits := value.AddExact(start, step)
	if err != nil || !isWhole || !fits {
		return env.Mismatch(from, span)
	}
	return value.ZonedTime(end, cmp.Or(from.Zone(), env.Zone))
}

// compared binds one side of a comparison. Against an interval, a - b is the time
// between two fields: as numbers they would be in their own unit, and the interval in seconds.
func (b Binder) compared(e syntax.Expr, against ...syntax.Expr) Func {
	difference, ok := e.(*syntax.Chain)
	for _, other := range against {
		if ok && len(difference.Ops) == 1 && difference.Ops[0] == "-" && isInterval(other) && !isInterval(e) {
			x, y := b.Moment(difference.Terms[0]), b.Moment(difference.Terms[1])
			at := SiteOf(e)
			return func(env *Env) value.Value {
				later, earlier := x(env), y(env)
				env.At = at
				if later.IsSpan() || earlier.IsSpan() {
					return subtract(env, later, earlier)
				}
				return elapsed(env, later, earlier)
			}
		}
	}
	if slices.ContainsFunc(against, movesTime) {
		return b.Moment(e)
	}
	return b.Bind(e)
}

// movesTime reports whether e adds an interval to something else.
func movesTime(e syntax.Expr) bool {
	sum, ok := e.(*syntax.Chain)
	return ok && (sum.Ops[0] == "+" || sum.Ops[0] == "-") && slices.ContainsFunc(sum.Terms, isInterval) && !isInterval(e)
}

// isInterval reports whether e is made of intervals and constants alone.
func isInterval(e syntax.Expr) bool {
	found, constant := false, true
	syntax.Walk(e, func(e syntax.Expr) {
		switch e.(type) {
		case *syntax.Interval:
			found = true
		case *syntax.Path, *syntax.Call:
			constant = false
		}
	})
	return found && constant
}
