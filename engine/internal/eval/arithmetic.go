package eval

import (
	"math"
	"slices"
	"time"

	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

type operator func(env *Env, a, b value.Value) value.Value

var operators = map[string]operator{
	"+":  add,
	"-":  subtract,
	"*":  numeric(value.Multiply),
	"/":  numeric(value.Divide),
	"%":  numeric(value.Remainder),
	"&":  bitwise(func(x, y int64) int64 { return x & y }),
	"|":  bitwise(func(x, y int64) int64 { return x | y }),
	"^":  bitwise(func(x, y int64) int64 { return x ^ y }),
	"<<": shift(func(x, n int64) int64 { return x << n }),
	">>": shift(func(x, n int64) int64 { return x >> n }),
	"||": concatenate,
}

func (b Binder) chain(e *syntax.Chain) Func {
	terms := b.BindAll(e.Terms)
	if e.Ops[0] == "AND" || e.Ops[0] == "OR" {
		return junction(terms, e.Ops[0] == "OR")
	}
	first, rest, ops := terms[0], terms[1:], make([]operator, len(e.Ops))
	leftIsSpan := isSpan(e.Terms[0])
	for i, op := range e.Ops {
		ops[i] = operators[op]
		if op == "+" || op == "-" {
			rightIsSpan := isSpan(e.Terms[i+1])
			ops[i] = additive(op, leftIsSpan, rightIsSpan, e.Terms[i+1].Pos())
			leftIsSpan = leftIsSpan && rightIsSpan
		}
	}
	return func(env *Env) value.Value {
		result := first(env)
		for i, term := range rest {
			result = ops[i](env, result, term(env))
		}
		return result
	}
}

func (b Binder) unary(e *syntax.Unary) Func {
	x := b.Bind(e.X)
	if e.Op == "NOT" {
		return func(env *Env) value.Value { return not(env.Truth(x(env))) }
	}
	left, op := value.Int(-1), operators["*"]
	switch e.Op {
	case "+":
		left = value.Int(1)
	case "~":
		op = operators["^"]
	}
	return func(env *Env) value.Value { return op(env, left, x(env)) }
}

// Arithmetic applies compute to a and b, read as numbers. It counts what gives no number.
func (e *Env) Arithmetic(compute func(a, b value.Value) value.Value, a, b value.Value) value.Value {
	x, y, okA, okB := a, b, true, true
	if !a.IsNumber() || !b.IsNumber() {
		x, okA = a.Number()
		y, okB = b.Number()
	}
	if okA && okB {
		if result := compute(x, y); !result.IsNull() {
			return result
		}
	}
	return e.Mismatch(a, b)
}

func numeric(compute func(a, b value.Value) value.Value) operator {
	return func(env *Env, a, b value.Value) value.Value { return env.Arithmetic(compute, a, b) }
}

func add(env *Env, a, b value.Value) value.Value {
	if a.Kind() == value.KindText && b.Kind() == value.KindText {
		_, okA := a.Number()
		if _, okB := b.Number(); !okA || !okB {
			return env.Join(a.Text(), b.Text())
		}
	}
	return env.Arithmetic(value.Add, a, b)
}

func subtract(env *Env, a, b value.Value) value.Value {
	if a.Kind() != value.KindTime && b.Kind() != value.KindTime {
		return env.Arithmetic(value.Subtract, a, b)
	}
	later, errA := value.Instant(a, value.ByMagnitude)
	earlier, errB := value.Instant(b, value.ByMagnitude)
	if errA != nil || errB != nil {
		return env.Mismatch(a, b)
	}
	return value.Divide(value.Subtract(value.Int(later), value.Int(earlier)), value.Int(int64(time.Second)))
}

func bitwise(compute func(x, y int64) int64) operator {
	return func(env *Env, a, b value.Value) value.Value {
		x, okA := a.Whole()
		y, okB := b.Whole()
		if !okA || !okB {
			return env.Mismatch(a, b)
		}
		return value.Int(compute(x, y))
	}
}

func shift(compute func(x, n int64) int64) operator {
	apply := bitwise(compute)
	return func(env *Env, a, b value.Value) value.Value {
		if n, _ := b.Whole(); n < 0 {
			return env.Mismatch(a, b)
		}
		return apply(env, a, b)
	}
}

func concatenate(env *Env, a, b value.Value) value.Value {
	if a.IsNull() || b.IsNull() || a.IsCompound() || b.IsCompound() {
		return env.Mismatch(a, b)
	}
	return env.Join(env.Text(a), env.Text(b))
}

// isSpan reports whether e is a length of time. Its value is a number of
// seconds, so only the tree can tell that adding it moves a time.
func isSpan(e syntax.Expr) bool {
	switch e := e.(type) {
	case *syntax.Interval:
		return true
	case *syntax.Unary:
		return isSpan(e.X)
	case *syntax.Chain:
		switch e.Ops[0] {
		case "+", "-":
			return !slices.ContainsFunc(e.Terms, func(term syntax.Expr) bool { return !isSpan(term) })
		case "*", "/", "%":
			power := 0 // a span divided by a span is a plain number
			for i, term := range e.Terms {
				switch {
				case !isSpan(term) || i > 0 && e.Ops[i-1] == "%":
				case i > 0 && e.Ops[i-1] == "/":
					power--
				default:
					power++
				}
			}
			return power == 1
		}
	}
	return false
}

func additive(op string, leftIsSpan, rightIsSpan bool, right syntax.Span) operator {
	switch {
	case leftIsSpan == rightIsSpan:
		return operators[op]
	case rightIsSpan && op == "+":
		return func(env *Env, a, b value.Value) value.Value { return move(env, a, b, 1) }
	case rightIsSpan:
		return func(env *Env, a, b value.Value) value.Value { return move(env, a, b, -1) }
	case op == "-":
		syntax.Refuse(right, "only an interval can be subtracted from an interval")
	}
	return func(env *Env, a, b value.Value) value.Value { return move(env, b, a, 1) }
}

// move returns the timestamp that lies span seconds after from or, with direction -1, before it.
func move(env *Env, from, span value.Value, direction int64) value.Value {
	start, err := value.Instant(from, value.ByMagnitude)
	if err != nil || !span.IsNumber() {
		return env.Mismatch(from, span)
	}
	nanos := value.Multiply(span, value.Int(direction*int64(time.Second)))
	if nanos.Kind() == value.KindFloat {
		nanos = value.Float(math.Round(nanos.Float()))
	}
	step, isWhole := nanos.Whole()
	end, fits := value.AddExact(start, step)
	if !isWhole || !fits {
		return env.Mismatch(from, span)
	}
	return value.ZonedTime(end, from.Zone())
}
