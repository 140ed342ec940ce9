package scalar

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// These make and search arrays, under the names of eKuiper's functions.
var reshapingFunctions = map[string]native{
	"array_create":        taking("[value, …]", Doc{"x, …", "An array of the arguments that are not NULL"}, lenient(arrayOfPresent)),
	"element_at":          taking("value, value", Doc{"array, index", "An element, from 1 or from the end when negative, or the member of an object with that key, or NULL"}, strict(elementFromOne)),
	"array_cardinality":   taking("array", Doc{"array", "Number of elements that are not NULL"}, strict(countPresent)),
	"array_contains_any":  taking("array, array", Doc{"a, b", "Whether two arrays share an element"}, strict(containsAny)),
	"array_last_position": taking("array, value", Doc{"array, x", "Position of the last element that equals x, from 1, or 0"}, strict(searchBy((*eval.Env).Same, true, 1))),
	"array_flatten":       taking("array", Doc{"array", "An array with the elements of each inner array in its place"}, strict(flatten)),
	"array_shuffle":       taking("array", Doc{"array", "The elements in an order drawn from the sequence of rand()"}, strict(shuffle)),
	"array_map":           taking("text, array", Doc{"name, array", "An array of what the built-in function of that name gives for each element"}, mapElements("")),
	"array_repeat":        taking("value, integer", Doc{"x, n", "An array of n times x"}, strict(repeat)),
	"sequence":            taking("integer, integer [, integer]", Doc{"first, last [, step]", "An array of the integers from first to last"}, strict(sequence)),
}

func arrayOfPresent(env *eval.Env, args []value.Value) value.Value {
	out := append(env.Draft(), '[')
	for _, arg := range args {
		if !arg.IsNull() && len(out) <= value.MaxBytes {
			out = append(env.JSON.Append(out, arg), ',')
		}
	}
	return env.KeepArray(out)
}

func elementAt(env *eval.Env, args []value.Value) value.Value {
	index, isWhole := args[1].Whole()
	switch {
	case args[0].Kind() == value.KindArray && isWhole:
		return jsonrow.Element(args[0], index, &env.Arena)
	case args[0].Kind() == value.KindObject && args[1].Kind() == value.KindText:
		member, _ := jsonrow.Member(args[0], args[1].Text(), &env.Arena)
		return member
	default:
		return env.Failf("element_at: %s has no element at %s", args[0].Describe(), args[1].Describe())
	}
}

// elementFromOne counts as Spark's and Trino's element_at do, and as array_position does.
func elementFromOne(env *eval.Env, args []value.Value) value.Value {
	index, isWhole := args[1].Whole()
	switch {
	case args[0].Kind() != value.KindArray || !isWhole || index < 0:
		return elementAt(env, args)
	case index == 0:
		return env.Failf("element_at counts from 1: for the first element write element_at(array, 1) or array[0]")
	default:
		return jsonrow.Element(args[0], index-1, &env.Arena)
	}
}

func countPresent(env *eval.Env, args []value.Value) value.Value {
	var n int64
	for elements := jsonrow.Open(args[0], &env.Arena); elements.More(); {
		if !elements.Value().IsNull() {
			n++
		}
	}
	return value.Int(n)
}

func containsAny(env *eval.Env, args []value.Value) value.Value {
	return value.Bool(!IsEmpty(keepWhere(true)(env, args)))
}

// searchBy gives the position of the first or the last element that equals x, counting from origin. Where none does, it gives one less than origin.
func searchBy(equal func(*eval.Env, value.Value, value.Value) bool, last bool, origin int64) body {
	return func(env *eval.Env, args []value.Value) value.Value {
		found, position := origin-1, origin
		for elements := jsonrow.Open(args[0], &env.Arena); elements.More() && (last || found < origin); position++ {
			if equal(env, elements.Value(), args[1]) {
				found = position
			}
		}
		return value.Int(found)
	}
}

func flatten(env *eval.Env, args []value.Value) value.Value {
	out := append(env.Draft(), '[')
	for elements := jsonrow.Open(args[0], &env.Arena); elements.More(); {
		if element := elements.Value(); element.Kind() == value.KindArray {
			out = appendElements(env, out, element)
		} else {
			out = append(env.JSON.Append(out, element), ',')
		}
	}
	return env.KeepArray(out)
}

// rearranged returns an array with its elements in the order in which arrange leaves them.
func rearranged(env *eval.Env, array value.Value, arrange func([]value.Value)) (result value.Value) {
	env.WithList(func(list []value.Value) []value.Value {
		list = listElements(env, list, array)
		arrange(list)
		out := append(env.Draft(), '[')
		for _, element := range list {
			out = append(env.JSON.Append(out, element), ',')
		}
		result = env.KeepArray(out)
		return list
	})
	return result
}

func shuffle(env *eval.Env, args []value.Value) value.Value {
	return rearranged(env, args[0], func(list []value.Value) {
		rand.New(&env.Random).Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	})
}

func repeat(env *eval.Env, args []value.Value) value.Value {
	element, n := env.JSON.Append(nil, args[0]), integer(env, args, 1, 0)
	switch {
	case n < 0:
		return env.Failf("an array cannot have %d elements", n)
	case env.IsTooLong(n * int64(len(element)+1)):
		return env.Fail(eval.ErrTooLong)
	}
	out := append(env.Draft(), '[')
	for range n {
		out = append(append(out, element...), ',')
	}
	return env.KeepArray(out)
}

func sequence(env *eval.Env, args []value.Value) value.Value {
	first, last, step := args[0].Int(), args[1].Int(), int64(1)
	if len(args) == 3 {
		step = args[2].Int()
	} else if first > last {
		step = -1
	}
	if step == 0 {
		return env.Failf("sequence: the step is 0")
	}
	out := append(env.Draft(), '[')
	for n, fits := first, true; fits && (n == last || n < last == (step > 0)) && len(out) <= value.MaxBytes; n, fits = value.AddExact(n, step) {
		out = append(value.Int(n).AppendScalar(out), ',')
	}
	return env.KeepArray(out)
}

// bindBuiltIn is Bind for Weir's own functions. The tables of those, which Bind reads, can reach it only through a variable.
var bindBuiltIn func(*syntax.Call, eval.Binder) eval.Func

func init() {
	bindBuiltIn = func(call *syntax.Call, binder eval.Binder) eval.Func {
		if _, isListed := Docs()[call.Name]; isListed && !IsUsers(call.Name) || call.Name != call.WrittenName() && IsEKuipers(call.WrittenName()) {
			return Bind(call, binder, nil)
		}
		return nil
	}
}

// mapElements calls the function that is named by prefix and the first argument, with each element in Env.Element.
func mapElements(prefix string) binding {
	compile := func(name string) (f eval.Func, _ error) {
		call := &syntax.Call{Name: prefix + strings.ToLower(name), Args: []syntax.Expr{new(syntax.Path)}}
		element := func(env *eval.Env) value.Value { return env.Element }
		refusal := syntax.Catch(func() {
			f = bindBuiltIn(call, eval.Binder{Resolve: func(syntax.Expr) eval.Func { return element }})
		})
		if refusal != nil || f == nil {
			return nil, fmt.Errorf("%.40q is not a built-in function of one value", name)
		}
		return f, nil
	}
	return prepared(0, compile, func(env *eval.Env, f eval.Func, args []value.Value) value.Value {
		outer, out := env.Element, []byte{'['}
		for elements := jsonrow.Open(args[1], &env.Arena); elements.More() && !env.IsTooLong(int64(len(out))); {
			mark := env.Arena.Mark()
			env.Element = elements.Value()
			if prefix == syntax.EKuiperPrefix {
				env.Element = env.Arena.AsFloat(env.Element)
			}
			out = append(env.JSON.Append(out, f(env)), ',')
			env.Arena.Release(mark)
		}
		env.Element = outer
		return env.KeepArray(out)
	})
}
