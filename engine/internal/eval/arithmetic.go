package eval

import (
	"math"

	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

type operator func(env *Env, a, b value.Value) value.Value

var operators = map[string]operator{
	"+":  add,
	"-":  subtract,
	"*":  scaling(value.Multiply, func(a, b bool) bool { return a != b }),
	"/":  scaling(value.Divide, func(a, b bool) bool { return a && !b }),
	"%":  scaling(value.Remainder, func(a, _ bool) bool { return a }),
	"&":  bitwise(func(x, y int64) int64 { return x & y }),
	"|":  bitwise(func(x, y int64) int64 { return x | y }),
	"^":  bitwise(func(x, y int64) int64 { return x ^ y }),
	"<<": shift(func(x, n int64) int64 { return x << n }),
	">>": shift(func(x, n int64) int64 { return x >> n }),
	"||": concatenate,
}

// A longer chain computes its terms first. Text that is computed between two joins makes the second copy all that went before.
const shortChain = 16

func (b Binder) chain(e *syntax.Chain) Func {
	if e.Ops[0] == "AND" || e.Ops[0] == "OR" {
		return junction(termsOf(b.BindAll(e.Terms), e.Terms), e.Ops[0] == "OR")
	}
	bind := b.Bind
	if movesTime(e) {
		bind = b.Moment
	}
	terms := make([]Func, len(e.Terms))
	for i, term := range e.Terms {
		terms[i] = bind(term)
	}
	ops := make([]operator, len(e.Ops))
	for i, op := range e.Ops {
		ops[i] = operators[op]
	}
	at := SiteOf(e)
	if len(terms) > shortChain {
		joinsText := e.Ops[0] == "||"
		return Apply(terms, false, func(env *Env, terms []value.Value) value.Value {
			if joinsText {
				env.Spell(terms)
			}
			env.At = at
			result := terms[0]
			for i, term := range terms[1:] {
				result = ops[i](env, result, term)
			}
			return result
		})
	}
	first, links := OperandOf(terms[0]), make([]link, len(ops))
	for i, term := range terms[1:] {
		links[i] = link{symbol: e.Ops[i][0], op: ops[i], term: OperandOf(term)}
		links[i].constant, links[i].isConstant = constantOf(term)
	}
	return func(env *Env) value.Value {
		result := first.Read(env)
		for i := range links {
			l := &links[i]
			v := l.constant
			if !l.isConstant {
				v = l.term.Read(env)
			}
			env.At = at
			if f := l.onFloats(result, v); f-f == 0 {
				result = value.SpelledFloat(f, "")
			} else {
				result = l.op(env, result, v)
			}
		}
		return result
	}
}

// link is an operator of a chain, and the term after it.
type link struct {
	symbol     byte
	op         operator
	term       Operand
	constant   value.Value
	isConstant bool
}

// onFloats is + - * or / for two plain numbers of which one is a float. It returns NaN or infinity where the operator must decide.
func (l *link) onFloats(a, b value.Value) float64 {
	if !a.IsPlainNumber() || !b.IsPlainNumber() || a.Kind() == value.KindInt && b.Kind() == value.KindInt {
		return math.NaN()
	}
	switch x, y := a.Float(), b.Float(); l.symbol {
	case '+':
		return x + y
	case '-':
		return x - y
	case '*':
		return x * y
	case '/':
		return x / y
	default:
		return math.NaN()
	}
}

func (b Binder) unary(e *syntax.Unary) Func {
	x, at := b.Bind(e.X), SiteOf(e)
	if e.Op == "NOT" {
		return func(env *Env) value.Value { return not(env.Truth(at, x(env))) }
	}
	left, op := value.Int(-1), operators["*"]
	switch e.Op {
	case "+":
		left = value.Int(1)
	case "~":
		op = operators["^"]
	}
	return func(env *Env) value.Value {
		v := x(env)
		env.At = at
		return op(env, left, v)
	}
}

// Negate returns -v.
func (e *Env) Negate(v value.Value) value.Value { return operators["*"](e, value.Int(-1), v) }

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

// scaling is * / or %, whose result is a length of time when keepsSpan says so of its operands.
func scaling(compute func(a, b value.Value) value.Value, keepsSpan func(a, b bool) bool) operator {
	return func(env *Env, a, b value.Value) value.Value {
		result := env.Arithmetic(compute, a, b)
		if (a.IsSpan() || b.IsSpan()) && keepsSpan(a.IsSpan(), b.IsSpan()) {
			return value.Span(result)
		}
		return result
	}
}

func add(env *Env, a, b value.Value) value.Value {
	switch {
	case a.IsSpan() && b.IsSpan():
		return value.Span(env.Arithmetic(value.Add, a, b))
	case a.IsSpan():
		return extend(env, b, a)
	case b.IsSpan():
		return extend(env, a, b)
	case a.Kind() == value.KindText && b.Kind() == value.KindText:
		_, okA := a.Number()
		if _, okB := b.Number(); !okA || !okB {
			return env.Join(a.Text(), b.Text())
		}
	}
	return env.Arithmetic(value.Add, a, b)
}

func subtract(env *Env, a, b value.Value) value.Value {
	switch {
	case b.IsSpan():
		return add(env, a, value.Span(value.Subtract(value.Int(0), b)))
	case a.IsSpan() && isCount(b):
		return value.Span(env.Arithmetic(value.Subtract, a, b))
	case a.IsSpan() || a.Kind() == value.KindTime && isCount(b) || b.Kind() == value.KindTime && isCount(a):
		return env.Mismatch(a, b)
	case a.Kind() == value.KindTime || b.Kind() == value.KindTime:
		return elapsed(env, a, b)
	default:
		return env.Arithmetic(value.Subtract, a, b)
	}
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
