package eval

import (
	"bytes"
	"slices"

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
func junction(terms []term, decisive bool) Func {
	stop := truthOf(decisive)
	return func(env *Env) value.Value {
		hasUnknown := false
		for i := range terms {
			truth := terms[i].glance(env)
			if truth == undecided {
				truth = terms[i].evaluate(env)
			}
			if truth == stop {
				return value.Bool(decisive)
			}
			hasUnknown = hasUnknown || truth == isUnknown
		}
		if hasUnknown {
			return value.Null
		}
		return value.Bool(!decisive)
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
	order, ok := e.Compare(a, b)
	switch {
	case ok:
		return order == 0, true
	case a.Kind() == value.KindText:
		return equalsText(b, a)
	case b.Kind() == value.KindText:
		return equalsText(a, b)
	default:
		return false, false
	}
}

// equalsText compares a value with text that has no order beside it.
// A boolean equals the text that spells it, and text that spells no number is unequal to every number.
func equalsText(v, text value.Value) (equal, ok bool) {
	if v.Kind() != value.KindBool {
		return false, v.IsNumber()
	}
	spelled, ok := text.SpelledBool()
	return ok && spelled.IsTrue() == v.IsTrue(), ok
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
	if order, ok := env.Compare(a, b); ok {
		return value.Bool(o[order+1])
	}
	return env.Mismatch(a, b)
}

func (b Binder) comparison(e *syntax.Comparison) Func {
	x, y := b.compared(e.X, e.Y), b.compared(e.Y, e.X)
	if times := b.timing(e.X, e.Y); times != nil && e.Op != "CONTAINS" && e.Op != "MATCHES" {
		return times.comparison(e, x, y)
	}
	return withShortcut(e.Op, x, y, compare(e, x, y))
}

func compare(e *syntax.Comparison, x, y Func) Func {
	at := SiteOf(e)
	switch e.Op {
	case "=":
		return func(env *Env) value.Value {
			left, right := x(env), y(env)
			env.At = at
			return env.Equal(left, right)
		}
	case "!=":
		return func(env *Env) value.Value {
			left, right := x(env), y(env)
			env.At = at
			return not(env.Equal(left, right))
		}
	case "IS DISTINCT FROM":
		return func(env *Env) value.Value { return value.Bool(!env.Same(x(env), y(env))) }
	case "CONTAINS":
		return func(env *Env) value.Value {
			whole, part := x(env), y(env)
			env.At = at
			return contains(env, whole, part)
		}
	case "MATCHES":
		return matching(at, x, y, Prepare(e.Y, compileMatches))
	default:
		ordering := orderings[e.Op]
		return func(env *Env) value.Value {
			left, right := x(env), y(env)
			if left.IsNumber() && right.IsNumber() {
				return value.Bool(ordering[value.CompareNumbers(left, right)+1])
			}
			env.At = at
			return ordering.apply(env, left, right)
		}
	}
}

func (b Binder) is(e *syntax.Is) Func {
	x, at := b.Bind(e.X), SiteOf(e)
	if e.Want.IsNull() {
		return func(env *Env) value.Value { return value.Bool(x(env).IsNull()) }
	}
	return func(env *Env) value.Value {
		truth := env.Truth(at, x(env))
		return value.Bool(!truth.IsNull() && truth.IsTrue() == e.Want.IsTrue())
	}
}

func (b Binder) in(e *syntax.In) Func {
	x, list := b.Bind(e.X), b.BindAll(e.List)
	times, at := b.timing(e.X), SiteOf(e)
	search := func(env *Env, v value.Value) value.Value {
		result := value.Bool(false)
		for _, item := range list {
			listed := item(env)
			env.At = at
			if equal := env.Equal(times.align(env, v, listed)); equal.IsTrue() {
				return equal
			} else if equal.IsNull() {
				result = equal
			}
		}
		return result
	}
	set := literalSet(e.List)
	if times != nil && set != nil && len(set.texts) > 0 {
		set = nil // its texts may be times
	}
	return func(env *Env) value.Value {
		v := x(env)
		if set != nil && (v.Kind() == value.KindText || v.IsNumber()) {
			return value.Bool(set.has(v))
		}
		return search(env, v)
	}
}

// set spares a long list of device ids a comparison for each.
type set struct {
	texts map[string]bool
	// Both are sorted. Text that spells a number equals that number, but no other text that spells it.
	numbers, spelled []value.Value
}

// literalSet returns nil unless the list is all literal texts and numbers.
func literalSet(list []syntax.Expr) *set {
	s := &set{texts: map[string]bool{}}
	for _, item := range list {
		v, _ := syntax.Constant(item)
		switch n, isNumeric := v.Number(); {
		case v.IsNumber():
			s.numbers = append(s.numbers, v)
		case v.Kind() != value.KindText:
			return nil
		case isNumeric:
			s.spelled = append(s.spelled, n)
			fallthrough
		default:
			s.texts[v.Text()] = true
		}
	}
	slices.SortFunc(s.numbers, value.CompareNumbers)
	slices.SortFunc(s.spelled, value.CompareNumbers)
	return s
}

func (s *set) has(v value.Value) bool {
	among := func(sorted []value.Value) bool {
		if len(sorted) == 0 {
			return false
		}
		n, isNumeric := v.Number()
		_, found := slices.BinarySearchFunc(sorted, n, value.CompareNumbers)
		return isNumeric && found
	}
	if v.IsNumber() {
		return among(s.numbers) || among(s.spelled)
	}
	return s.texts[v.Text()] || among(s.numbers)
}

func (b Binder) between(e *syntax.Between) Func {
	x, low, high := b.compared(e.X, e.Low, e.High), b.compared(e.Low, e.X, e.High), b.compared(e.High, e.X, e.Low)
	atLeast, atMost, times := orderings[">="], orderings["<="], b.timing(e.X, e.Low, e.High)
	at := SiteOf(e)
	test := func(env *Env, ordering outcomes, v, bound value.Value) value.Value {
		env.At = at
		if times != nil {
			v, bound = times.align(env, v, bound)
		}
		return ordering.apply(env, v, bound)
	}
	return func(env *Env) value.Value {
		v := x(env)
		above, below := test(env, atLeast, v, low(env)), test(env, atMost, v, high(env))
		if above.IsTrue() || above.IsNull() && not(below).IsTrue() {
			return below
		}
		return above
	}
}
