package eval

import (
	"slices"
	"time"

	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// Binder binds the operators of the language. What names mean depends on the clause, so it asks for those.
type Binder struct {
	// Resolve sees every expression first. It must bind calls and paths
	// without a Base, and returns nil for whatever it leaves to the Binder.
	Resolve func(syntax.Expr) Func
	// TimeUnit, if set, reports whether an expression is known to hold a time, as the field that dates
	// its rows and a window's bound do, and returns the unit in which a number counts it.
	TimeUnit func(syntax.Expr) (unit time.Duration, isTime bool)
}

// Bind returns the Func for e, or refuses it.
func (b Binder) Bind(e syntax.Expr) Func {
	if resolved := b.Resolve(e); resolved != nil {
		return resolved
	}
	if syntax.IsStrict(e) {
		return b.strict(e, false)
	}
	switch e := e.(type) {
	case *syntax.Shared:
		return Once(e.Memo, b.Bind(e.X))
	case *syntax.Literal:
		return constant(e.Value)
	case *syntax.Interval:
		return constant(spanOf(value.Int(int64(e.Length))))
	case *syntax.Path:
		return b.Steps(b.Bind(e.Base), e.Steps)
	case *syntax.Array:
		return Apply(b.BindAll(e.Elements), false, array)
	case *syntax.Edit:
		return b.edit(e)
	case *syntax.Unary:
		return b.unary(e)
	case *syntax.Chain:
		return b.chain(e)
	case *syntax.Comparison:
		return b.comparison(e)
	case *syntax.Is:
		return b.is(e)
	case *syntax.In:
		return b.in(e)
	case *syntax.Between:
		return b.between(e)
	case *syntax.Like:
		return b.like(e)
	case *syntax.Case:
		return b.cases(e)
	case *syntax.Cast:
		return b.cast(e)
	default:
		syntax.Refuse(e.Pos(), "this expression cannot be used here")
		return nil
	}
}

// BindAll binds each expression of a list.
func (b Binder) BindAll(list []syntax.Expr) []Func {
	bound := make([]Func, len(list))
	for i, e := range list {
		bound[i] = b.Bind(e)
	}
	return bound
}

// Condition binds a clause that selects rows. It refuses one that can never be true or false.
func (b Binder) Condition(e syntax.Expr) func(*Env) bool {
	if neverBoolean(e) {
		hint := "compare it with something, as in (flags & 4) != 0"
		if chain, ok := e.(*syntax.Chain); ok && chain.Ops[0] == "||" {
			hint = "|| joins text: write OR"
		}
		syntax.RefuseWithHint(e.Pos(), hint, "this is not a condition: it is never true or false")
	}
	condition, at := b.Bind(e), SiteOf(e)
	return func(env *Env) bool {
		v := condition(env)
		if v.Kind() != value.KindBool {
			env.MismatchAt(at, v)
		}
		return v.IsTrue()
	}
}

func neverBoolean(e syntax.Expr) bool {
	switch e := e.(type) {
	case *syntax.Literal:
		return e.Value.Kind() > value.KindBool
	case *syntax.Unary:
		return e.Op != "NOT"
	case *syntax.Chain:
		takesBooleans := e.Strict && !slices.ContainsFunc(e.Ops, func(op string) bool { return op != "&" && op != "|" && op != "^" })
		return e.Ops[0] != "AND" && e.Ops[0] != "OR" && !takesBooleans
	default:
		return false
	}
}

func array(env *Env, elements []value.Value) value.Value {
	mark, out := env.Arena.Mark(), append(env.Arena.Buf, '[')
	for _, v := range elements {
		out = append(env.JSON.Append(out, v), ',')
		if len(out)-mark > value.MaxBytes {
			return env.Fail(ErrTooLong)
		}
	}
	env.Arena.Buf = jsonrow.CloseList(out, ']')
	return value.Array(env.Arena.Since(mark))
}

func (b Binder) cases(e *syntax.Case) Func {
	subject, otherwise := Func(nil), constant(value.Null)
	if e.Subject != nil {
		subject = b.Bind(e.Subject)
	}
	whens, thens := b.BindAll(e.When), b.BindAll(e.Then)
	if e.Else != nil {
		otherwise = b.Bind(e.Else)
	}
	if subject == nil {
		return firstTrue(termsOf(whens, e.When), thens, otherwise)
	}
	at := SiteOf(e)
	return func(env *Env) value.Value {
		s := subject(env)
		for i, when := range whens {
			mark := env.Arena.Mark()
			v := when(env)
			env.At = at
			v = env.Equal(s, v)
			env.Arena.Release(mark)
			if v.IsTrue() {
				return thens[i](env)
			}
		}
		return otherwise(env)
	}
}

// firstTrue is a CASE without a subject.
func firstTrue(whens []term, thens []Func, otherwise Func) Func {
	return func(env *Env) value.Value {
		for i := range whens {
			truth := whens[i].glance(env)
			if truth == undecided {
				truth = whens[i].evaluate(env)
			}
			if truth == isTrue {
				return thens[i](env)
			}
		}
		return otherwise(env)
	}
}
