package eval

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// The strict operators convert nothing. Operands of the wrong type are an error, and a test of NULL is false.

var errDivisionByZero = errors.New("division by zero")

// strict binds an expression for which syntax.IsStrict holds.
func (b Binder) strict(e syntax.Expr, negated bool) Func {
	switch e := e.(type) {
	case *syntax.Unary:
		return b.strict(e.X, true)
	case *syntax.Chain:
		return b.strictChain(e)
	case *syntax.Comparison:
		if e.Op == syntax.InArray {
			return b.strictInArray(e, negated)
		}
		return b.strictComparison(e)
	case *syntax.In:
		return b.strictIn(e, negated)
	case *syntax.Between:
		return b.strictBetween(e, negated)
	case *syntax.Like:
		return b.strictLike(e, negated)
	default:
		return b.strictCases(e.(*syntax.Case))
	}
}

// refuseOperands is kept out of line, so that it does not slow the operators that call it.
//
//go:noinline
func (e *Env) refuseOperands(op string, a, b value.Value) value.Value {
	return e.Failf("%s cannot take %s and %s", op, a.Describe(), b.Describe())
}

// besideNull returns what an operator gives where an operand is NULL. An array or an object on its left is still an error.
func (e *Env) besideNull(op string, a, b, result value.Value) value.Value {
	if a.IsCompound() {
		return e.refuseOperands(op, a, b)
	}
	return result
}

// strictOrder orders two values that are not NULL, or fails. Booleans can only be equal or not, so they need forEquality.
func (e *Env) strictOrder(op string, a, b value.Value, forEquality bool) (order int, ok bool) {
	switch {
	case a.Kind() == value.KindInt && b.Kind() == value.KindInt:
		return cmp.Compare(a.Int(), b.Int()), true
	case a.IsNumber() && b.IsNumber():
		return cmp.Compare(a.Float(), b.Float()), true
	case a.Kind() == value.KindText && b.Kind() == value.KindText:
		return strings.Compare(a.Text(), b.Text()), true
	case a.Kind() == value.KindBool && b.Kind() == value.KindBool && forEquality:
		return cmp.Compare(a.Int(), b.Int()), true
	case a.Kind() == value.KindTime:
		if instant, err := e.Instant(b, time.Millisecond); err == nil {
			return cmp.Compare(a.Int(), instant), true
		}
	}
	e.refuseOperands(op, a, b)
	return 0, false
}

// strictlyEqual is false for NULL, and after an error.
func (e *Env) strictlyEqual(op string, a, b value.Value) bool {
	if a.IsNull() || b.IsNull() {
		return false
	}
	order, ok := e.strictOrder(op, a, b, true)
	return ok && order == 0
}

var equalities = map[string]outcomes{"=": {false, true, false}, "!=": {true, false, true}}

func (b Binder) strictComparison(e *syntax.Comparison) Func {
	x, y, op := b.Bind(e.X), b.Bind(e.Y), e.Op
	results, forEquality := equalities[op]
	if !forEquality {
		results = orderings[op]
	}
	return withShortcut(op, x, y, func(env *Env) value.Value {
		left, right := x(env), y(env)
		switch {
		case left.Kind() == value.KindFloat && right.IsNumber():
			return value.Bool(results[cmp.Compare(left.Float(), right.Float())+1])
		case forEquality && left.Kind() == value.KindText && right.Kind() == value.KindText:
			return value.Bool((left.Text() == right.Text()) == results[1])
		case left.IsNull() || right.IsNull():
			return env.besideNull(op, left, right, value.Bool(false))
		}
		order, ok := env.strictOrder(op, left, right, forEquality)
		return value.Bool(ok && results[order+1])
	})
}

func (b Binder) strictIn(e *syntax.In, negated bool) Func {
	x, list, set := b.Bind(e.X), b.BindAll(e.List), literalSet(e.List)
	// The set serves a list of one type, and a value of that type.
	allTexts, allNumbers := set != nil && len(set.numbers) == 0, set != nil && len(set.texts) == 0
	return func(env *Env) value.Value {
		v := x(env)
		switch {
		case v.IsNull():
			return value.Bool(false)
		case v.IsCompound():
			return env.Failf("IN cannot look for %s", v.Describe())
		case allTexts && v.Kind() == value.KindText, allNumbers && v.IsNumber() && v.Text() == "":
			return value.Bool(set.has(v) != negated)
		}
		for _, item := range list {
			if env.strictlyEqual("IN", v, item(env)) {
				return value.Bool(!negated)
			}
		}
		return value.Bool(negated)
	}
}

func (b Binder) strictInArray(e *syntax.Comparison, negated bool) Func {
	x, y := b.Bind(e.X), b.Bind(e.Y)
	return func(env *Env) value.Value {
		v, array := x(env), y(env)
		switch {
		case v.IsCompound():
			return env.Failf("IN cannot look for %s", v.Describe())
		case array.IsNull():
			return value.Bool(negated)
		case v.IsNull():
			return value.Bool(false)
		case array.Kind() != value.KindArray:
			return env.Failf("IN needs an array, and this is %s", array.Describe())
		}
		for c := jsonrow.Open(array, &env.Arena); c.More() && env.err == nil; {
			if env.strictlyEqual("IN", v, c.Value()) {
				return value.Bool(!negated)
			}
		}
		return value.Bool(negated)
	}
}

func (b Binder) strictBetween(e *syntax.Between, negated bool) Func {
	x, low, high := b.Bind(e.X), b.Bind(e.Low), b.Bind(e.High)
	return func(env *Env) value.Value {
		v, least, most := x(env), low(env), high(env)
		if v.IsNull() || least.IsNull() || most.IsNull() {
			return env.besideNull("BETWEEN", v, value.Null, value.Bool(false))
		}
		above, _ := env.strictOrder("BETWEEN", v, least, false)
		below, _ := env.strictOrder("BETWEEN", v, most, false)
		return value.Bool((above >= 0 && below <= 0) != negated)
	}
}

func (b Binder) strictLike(e *syntax.Like, negated bool) Func {
	x, pattern, prepared := b.Bind(e.X), b.Bind(e.Pattern), Prepare(e.Pattern, compileStrictLike)
	return func(env *Env) value.Value {
		v, p := x(env), pattern(env)
		if v.Kind() != value.KindText || p.Kind() != value.KindText {
			return env.refuseOperands("LIKE", v, p)
		}
		matches, ok := prepared(env, p)
		return value.Bool(ok && matches(v.Text()) != negated)
	}
}

// literalBackslashes doubles each backslash that does not come before a wildcard, and so escapes nothing.
var literalBackslashes = strings.NewReplacer(`\%`, `\%`, `\_`, `\_`, `\`, `\\`)

func compileStrictLike(pattern string) (matcher, error) {
	if plain := plainLike(pattern); plain != nil && !strings.Contains(pattern, `\`) {
		return plain, nil
	}
	return compileLike(literalBackslashes.Replace(pattern), `\`, false)
}

// strictCases binds a CASE that has a subject.
func (b Binder) strictCases(e *syntax.Case) Func {
	subject, whens, thens, otherwise := b.Bind(e.Subject), b.BindAll(e.When), b.BindAll(e.Then), constant(value.Null)
	if e.Else != nil {
		otherwise = b.Bind(e.Else)
	}
	return func(env *Env) value.Value {
		s := subject(env)
		for i, when := range whens {
			mark := env.Arena.Mark()
			isEqual := env.strictlyEqual("CASE", s, when(env))
			env.Arena.Release(mark)
			if isEqual {
				return thens[i](env)
			}
		}
		return otherwise(env)
	}
}

func (b Binder) strictChain(e *syntax.Chain) Func {
	if e.Ops[0] == "AND" || e.Ops[0] == "OR" {
		return strictJunction(termsOf(b.BindAll(e.Terms), e.Terms), e.Ops[0])
	}
	first, rest := b.Bind(e.Terms[0]), b.BindAll(e.Terms[1:])
	ops := make([]operator, len(e.Ops))
	for i, op := range e.Ops {
		ops[i] = strictOperators[op]
	}
	return func(env *Env) value.Value {
		result := first(env)
		for i, term := range rest {
			result = ops[i](env, result, term(env))
		}
		return result
	}
}

// strictJunction goes from left to right, so NULL OR TRUE is false, and NULL OR FALSE OR TRUE is true.
func strictJunction(terms []term, op string) Func {
	decisive := op == "OR"
	stop := truthOf(decisive)
	return func(env *Env) value.Value {
		for i := range terms {
			switch truth := terms[i].glance(env); {
			case truth == stop:
				return value.Bool(decisive)
			case truth == undecided && i == 0:
				return env.joinStrictly(op, decisive, terms[0].condition(env), terms[1:])
			case truth == undecided:
				return env.joinStrictly(op, decisive, value.Bool(!decisive), terms[i:])
			}
		}
		return value.Bool(!decisive)
	}
}

// joinStrictly goes on from the result of the terms before these.
func (e *Env) joinStrictly(op string, decisive bool, result value.Value, terms []term) value.Value {
	mark := e.Arena.Mark()
	for i := range terms {
		if result.Kind() == value.KindBool && result.IsTrue() == decisive {
			break
		}
		switch next := terms[i].condition(e); {
		case result.Kind() == value.KindBool && next.Kind() == value.KindBool:
			result = next
		case result.IsNull() || next.IsNull():
			result = e.besideNull(op, result, next, value.Bool(false))
		default:
			return e.refuseOperands(op, result, next)
		}
		e.Arena.Release(mark)
	}
	return result
}

var strictOperators = map[string]operator{
	"+": strictArithmetic("+", value.Add),
	"-": strictArithmetic("-", value.Subtract),
	"*": strictArithmetic("*", value.Multiply),
	"/": strictArithmetic("/", divideWhole),
	"%": strictArithmetic("%", value.Remainder),
	"&": strictBitwise("&", func(x, y int64) int64 { return x & y }),
	"|": strictBitwise("|", func(x, y int64) int64 { return x | y }),
	"^": strictBitwise("^", func(x, y int64) int64 { return x ^ y }),
}

// divideWhole drops the fraction of a quotient of two integers.
func divideWhole(a, b value.Value) value.Value {
	if a.Kind() == value.KindInt && b.Kind() == value.KindInt && b.Int() != 0 && b.Int() != -1 {
		return value.Int(a.Int() / b.Int())
	}
	return value.Divide(a, b)
}

func strictArithmetic(op string, compute func(a, b value.Value) value.Value) operator {
	return func(env *Env, a, b value.Value) value.Value {
		if a.IsNumber() && b.IsNumber() {
			result := compute(a, b)
			switch {
			case !result.IsNull():
				return result
			case b.Float() == 0:
				return env.Fail(errDivisionByZero)
			default:
				return env.Failf("%s %s %s is too large for a number", a.Describe(), op, b.Describe())
			}
		}
		if a.IsNull() || b.IsNull() {
			return env.besideNull(op, a, b, value.Null)
		}
		return env.refuseOperands(op, a, b)
	}
}

// strictBitwise takes two integers, or two booleans.
func strictBitwise(op string, compute func(x, y int64) int64) operator {
	return func(env *Env, a, b value.Value) value.Value {
		switch {
		case a.IsNull() || b.IsNull():
			return env.besideNull(op, a, b, value.Bool(false))
		case a.Kind() == value.KindInt && b.Kind() == value.KindInt:
			return value.Int(compute(a.Int(), b.Int()))
		case a.Kind() == value.KindBool && b.Kind() == value.KindBool:
			return value.Bool(compute(a.Int(), b.Int()) != 0)
		case a.IsNumber() && b.IsNumber():
			return env.Failf("%s needs integers, and one of %s and %s is a float: declare the field as BIGINT, or cast it", op, a.Describe(), b.Describe())
		default:
			return env.refuseOperands(op, a, b)
		}
	}
}
