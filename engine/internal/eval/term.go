package eval

import (
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// truth is the value of a condition.
type truth uint8

const (
	isFalse truth = iota
	isTrue
	isUnknown
	// undecided is the answer of a shortcut that does not apply to the row.
	undecided
)

func truthOf(b bool) truth {
	if b {
		return isTrue
	}
	return isFalse
}

// shortcut is a comparison of a slot with a constant. It decides the rows that have the constant's type there.
type shortcut struct {
	// kind is that of the constant, with KindFloat for any number. It is KindNull if there is no shortcut.
	kind value.Kind
	// These are the results for a value that is less, equal and greater. Text that differs counts as less.
	less, equal, greater truth
	slot                 int
	number               float64
	text                 string
}

func (s *shortcut) glance(env *Env) truth {
	switch s.kind {
	case value.KindFloat:
		v := &env.Row[s.slot]
		if !v.IsNumber() {
			return undecided
		}
		const exact = 1 << 53 // from there on, integers that differ can be one float
		switch f := v.Float(); {
		case f < s.number:
			return s.less
		case f > s.number:
			return s.greater
		case f < exact && f > -exact:
			return s.equal
		}
	case value.KindText:
		v := &env.Row[s.slot]
		if v.Kind() != value.KindText {
			return undecided
		}
		if v.Text() == s.text {
			return s.equal
		}
		return s.less
	default:
	}
	return undecided
}

// withShortcut returns a Func that does what the comparison x op y does, and calls it only if it must.
func withShortcut(op string, x, y, comparison Func) Func {
	results, isOrdering := orderings[op]
	if op == "=" || op == "!=" {
		results = outcomes{op != "=", op == "=", op != "="}
	} else if !isOrdering {
		return comparison
	}
	s := shortcut{less: truthOf(results[0]), equal: truthOf(results[1]), greater: truthOf(results[2]), slot: OperandOf(x).Slot}
	switch bound, _ := constantOf(y); {
	case s.slot >= 0 && bound.IsNumber():
		s.kind, s.number = value.KindFloat, bound.Float()
	case s.slot >= 0 && bound.Kind() == value.KindText && !isOrdering:
		s.kind, s.text = value.KindText, bound.Text()
	default:
		return comparison
	}
	return s.before(comparison)
}

// before is not inlined, so that termsOf knows its Funcs by their code, as OperandOf does those of Slot.
//
//go:noinline
func (s *shortcut) before(comparison Func) Func {
	return func(env *Env) value.Value {
		if env.asked != nil {
			*env.asked = *s
			return value.Null
		}
		if truth := s.glance(env); truth != undecided {
			return value.Bool(truth == isTrue)
		}
		return comparison(env)
	}
}

var shortcutCode = codeOf(new(shortcut).before(nil))

// term is one condition among several, as in AND, OR and CASE.
type term struct {
	shortcut
	condition Func
	at        Site
}

func termsOf(conditions []Func, written []syntax.Expr) []term {
	terms := make([]term, len(conditions))
	for i, condition := range conditions {
		terms[i] = term{condition: condition, at: SiteOf(written[i])}
		if codeOf(condition) == shortcutCode {
			condition(&Env{asked: &terms[i].shortcut})
		}
	}
	return terms
}

// evaluate counts a value that is no boolean, and lets go of the text that the condition has computed.
func (t *term) evaluate(env *Env) truth {
	mark := env.Arena.Mark()
	v := t.condition(env)
	result := truthOf(v.IsTrue())
	if v.Kind() != value.KindBool {
		env.MismatchAt(t.at, v)
		result = isUnknown
	}
	env.Arena.Release(mark)
	return result
}
