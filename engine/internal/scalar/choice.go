package scalar

import (
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

var choiceFunctions = map[string]native{
	"coalesce": {Doc{"x, …", "The first argument that is not NULL"}, 1, Variadic, coalesce},
	"ifnull":   {Doc{"x, otherwise", "x, unless it is NULL"}, 2, 2, coalesce},
	"if":       {Doc{"condition, x, otherwise", "x if the condition is true, and else otherwise"}, 3, 3, choose},
	"nullif":   {Doc{"x, y", "NULL if x = y, otherwise x"}, 2, 2, nullif},
	"greatest": {Doc{"x, …", "The largest argument"}, 1, Variadic, counting(extreme(1))},
	"least":    {Doc{"x, …", "The smallest argument"}, 1, Variadic, counting(extreme(-1))},

	"is_null":     {Doc{"x", "Whether x is NULL"}, 1, 1, test(value.Value.IsNull)},
	"is_not_null": {Doc{"x", "Whether x is not NULL"}, 1, 1, test(func(v value.Value) bool { return !v.IsNull() })},
	"is_numeric":  {Doc{"x", "Whether x is a number"}, 1, 1, test(value.Value.IsNumber)},
	"is_string":   {Doc{"x", "Whether x is text"}, 1, 1, testKind(value.KindText)},
	"is_bool":     {Doc{"x", "Whether x is a boolean"}, 1, 1, testKind(value.KindBool)},
	"is_array":    {Doc{"x", "Whether x is an array"}, 1, 1, testKind(value.KindArray)},
	"is_object":   {Doc{"x", "Whether x is an object"}, 1, 1, testKind(value.KindObject)},
}

func test(holds func(value.Value) bool) binding {
	return func(_ *syntax.Call, args []eval.Func) eval.Func {
		return func(env *eval.Env) value.Value { return value.Bool(holds(args[0](env))) }
	}
}

func testKind(kind value.Kind) binding {
	return test(func(v value.Value) bool { return v.Kind() == kind })
}

// coalesce stops at the first value, so a later argument cannot reject the row.
func coalesce(_ *syntax.Call, args []eval.Func) eval.Func {
	return func(env *eval.Env) value.Value {
		for _, arg := range args {
			if v := arg(env); !v.IsNull() {
				return v
			}
		}
		return value.Null
	}
}

// choose evaluates only the argument that it gives, as CASE does.
func choose(call *syntax.Call, args []eval.Func) eval.Func {
	at := eval.SiteOf(call.Args[0])
	return func(env *eval.Env) value.Value {
		if env.Truth(at, args[0](env)).IsTrue() {
			return args[1](env)
		}
		return args[2](env)
	}
}

func nullif(_ *syntax.Call, args []eval.Func) eval.Func {
	return func(env *eval.Env) value.Value {
		if v := args[0](env); !env.Same(v, args[1](env)) {
			return v
		}
		return value.Null
	}
}

func extreme(direction int) body {
	return func(env *eval.Env, args []value.Value) value.Value {
		best := args[0]
		for _, v := range args[1:] {
			best = further(env, direction, best, v)
			if best.IsNull() {
				break
			}
		}
		return best
	}
}

// further returns v if it lies in that direction from best, and else best. Values with no order give NULL, and are counted.
func further(env *eval.Env, direction int, best, v value.Value) value.Value {
	order, ok := env.Compare(asNumber(v), asNumber(best))
	if !ok {
		order, ok = env.Compare(v, best)
	}
	switch {
	case !ok:
		return env.Mismatch(v, best)
	case order == direction:
		return v
	default:
		return best
	}
}

// asNumber lets two numeric texts compare as numbers, as they do in min and max.
func asNumber(v value.Value) value.Value {
	n, _ := v.Number()
	return n
}
