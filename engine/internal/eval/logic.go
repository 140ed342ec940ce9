package eval

import (
	"bytes"

	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

func not(truth value.Value) value.Value {
	if truth.IsNull() {
		return truth
	}
	return value.Bool(!truth.IsTrue())
}

// junction is OR when decisive is true, and AND when it is false. It stops at the first decisive term.
func junction(terms []Func, decisive bool) Func {
	return func(env *Env) value.Value {
		result := value.Bool(!decisive)
		for _, term := range terms {
			if truth := env.Truth(term(env)); truth.IsNull() {
				result = truth
			} else if truth.IsTrue() == decisive {
				return truth
			}
		}
		return result
	}
}

// equal reports whether a = b; ok is false for NULL and for types that do not compare.
func (e *Env) equal(a, b value.Value) (equal, ok bool) {
	switch {
	case a.Kind() == value.KindText && b.Kind() == value.KindText:
		return a.Text() == b.Text(), true
	case a.IsCompound() && a.Kind() == b.Kind():
		start := e.Arena.Mark()
		left := e.JSON.AppendCanonical(e.Arena.Buf, a)
		both := e.JSON.AppendCanonical(left, b)
		e.Arena.Buf = both[:start]
		return bytes.Equal(both[start:len(left)], both[len(left):]), true
	}
	order, ok := value.Compare(a, b)
	if !ok {
		// Text that spells no number is unequal to every number.
		return false, a.Kind() == value.KindText && b.IsNumber() || a.IsNumber() && b.Kind() == value.KindText
	}
	return order == 0, true
}

// Equal returns a = b.
func (e *Env) Equal(a, b value.Value) value.Value {
	if equal, ok := e.equal(a, b); ok {
		return value.Bool(equal)
	}
	return e.Mismatch(a, b)
}

// Same reports whether a IS NOT DISTINCT FROM b.
func (e *Env) Same(a, b value.Value) bool {
	equal, _ := e.equal(a, b)
	return equal || a.IsNull() && b.IsNull()
}

// outcomes holds an ordering's result for a left side that is less, equal and greater.
type outcomes [3]bool

var orderings = map[string]outcomes{
	"<": {true, false, false}, "<=": {true, true, false}, ">": {false, false, true}, ">=": {false, true, true},
}

func (o outcomes) apply(env *Env, a, b value.Value) value.Value {
	if order, ok := value.Compare(a, b); ok {
		return value.Bool(o[order+1])
	}
	return env.Mismatch(a, b)
}

func (b Binder) comparison(e *syntax.Comparison) Func {
	x, y := b.Bind(e.X), b.Bind(e.Y)
	switch e.Op {
	case "=":
		return func(env *Env) value.Value { return env.Equal(x(env), y(env)) }
	case "!=":
		return func(env *Env) value.Value { return not(env.Equal(x(env), y(env))) }
	case "IS DISTINCT FROM":
		return func(env *Env) value.Value { return value.Bool(!env.Same(x(env), y(env))) }
	case "CONTAINS":
		return func(env *Env) value.Value { return contains(env, x(env), y(env)) }
	case "MATCHES":
		return matching(x, y, Prepare(e.Y, compileMatches))
	default:
		ordering := orderings[e.Op]
		return func(env *Env) value.Value { return ordering.apply(env, x(env), y(env)) }
	}
}

func (b Binder) is(e *syntax.Is) Func {
	x := b.Bind(e.X)
	if e.Want.IsNull() {
		return func(env *Env) value.Value { return value.Bool(x(env).IsNull()) }
	}
	return func(env *Env) value.Value {
		truth := env.Truth(x(env))
		return value.Bool(!truth.IsNull() && truth.IsTrue() == e.Want.IsTrue())
	}
}

func (b Binder) in(e *syntax.In) Func {
	x, list := b.Bind(e.X), b.BindAll(e.List)
	search := func(env *Env, v value.Value) value.Value {
		result := value.Bool(false)
		for _, item := range list {
			if equal := env.Equal(v, item(env)); equal.IsTrue() {
				return equal
			} else if equal.IsNull() {
				result = equal
			}
		}
		return result
	}
	// A long list of device ids is common, and should not cost a comparison each.
	texts := literalTexts(e.List)
	return func(env *Env) value.Value {
		v := x(env)
		if texts != nil && v.Kind() == value.KindText {
			return value.Bool(texts[v.Text()])
		}
		return search(env, v)
	}
}

// literalTexts returns the list as a set, or nil unless it is all text literals.
func literalTexts(list []syntax.Expr) map[string]bool {
	texts := map[string]bool{}
	for _, item := range list {
		v, _ := syntax.Constant(item)
		if v.Kind() != value.KindText {
			return nil
		}
		texts[v.Text()] = true
	}
	return texts
}

func (b Binder) between(e *syntax.Between) Func {
	x, low, high := b.Bind(e.X), b.Bind(e.Low), b.Bind(e.High)
	atLeast, atMost := orderings[">="], orderings["<="]
	return func(env *Env) value.Value {
		v := x(env)
		above, below := atLeast.apply(env, v, low(env)), atMost.apply(env, v, high(env))
		if above.IsTrue() || above.IsNull() && not(below).IsTrue() {
			return below
		}
		return above
	}
}
