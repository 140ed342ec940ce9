package scalar

import (
	"math"
	"slices"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// These rearrange an array's elements, or fold them into one value. They mean what Flink's of the same names do.
var elementFunctions = map[string]native{
	"array_concat":  {Doc{"array, …", "The elements of each array in turn"}, 1, Variadic, withArrays("array_concat", math.MaxInt, arrayConcat)},
	"array_append":  {Doc{"array, x", "An array with x at its end, even if x is NULL"}, 2, 2, arrayAppend},
	"array_slice":   {Doc{"array, first [, last]", "Elements first to last, both included, counting from 1, or from the end when negative"}, 2, 3, withArrays("array_slice", 1, arraySlice)},
	"array_sort":    {Doc{"array [, ascending [, nullsFirst]]", "The elements in the order of ORDER BY, where NULL is lowest"}, 1, 3, withArrays("array_sort", 1, arraySort)},
	"array_reverse": {Doc{"array", "The elements from last to first"}, 1, 1, withArrays("array_reverse", 1, arrayReverse)},
	"array_join":    {Doc{"array, separator [, forNull]", "The elements as text, with separator between them. NULL is left out, or written as forNull"}, 2, 3, withArrays("array_join", 1, arrayJoin)},
	"array_min":     {Doc{"array", "The smallest element that is not NULL, compared as by least"}, 1, 1, folding("array_min", extremeElement(-1))},
	"array_max":     {Doc{"array", "The largest element that is not NULL, compared as by greatest"}, 1, 1, folding("array_max", extremeElement(1))},
	"array_sum":     {Doc{"array", "Sum of the elements that are numbers, or NULL if none is"}, 1, 1, folding("array_sum", arraySum)},
	"array_avg":     {Doc{"array", "Mean of the elements that are numbers, or NULL if none is"}, 1, 1, folding("array_avg", arrayAverage)},
}

// folding binds a function of one array that may count an element of the wrong type.
func folding(name string, run body) binding { return counting(arrays(name, 1, run)) }

// appendElements appends the JSON of each element, and a comma. It stops once out is too long to keep.
func appendElements(env *eval.Env, out []byte, array value.Value) []byte {
	for elements := jsonrow.Open(array, &env.Arena); elements.More() && len(out) <= value.MaxBytes; {
		out = append(append(out, elements.Raw()...), ',')
	}
	return out
}

func arrayConcat(env *eval.Env, args []value.Value) value.Value {
	out := append(env.Draft(), '[')
	for _, array := range args {
		out = appendElements(env, out, array)
	}
	return env.KeepArray(out)
}

func arrayAppend(_ *syntax.Call, args []eval.Func) eval.Func {
	run := arrays("array_append", 1, func(env *eval.Env, args []value.Value) value.Value {
		out := appendElements(env, append(env.Draft(), '['), args[0])
		return env.KeepArray(env.JSON.Append(out, args[1]))
	})
	return eval.Apply(args, false, unlessFirstIsNull(run))
}

// unlessFirstIsNull is for a function that takes NULL in every argument but the first.
func unlessFirstIsNull(run body) body {
	return func(env *eval.Env, args []value.Value) value.Value {
		if args[0].IsNull() {
			return value.Null
		}
		return run(env, args)
	}
}

func arraySlice(env *eval.Env, args []value.Value) value.Value {
	position := func(n int64) int64 {
		if n < 0 {
			return n + 1 + int64(jsonrow.Length(args[0], &env.Arena))
		}
		return max(1, n)
	}
	first, last := position(integer(env, args, 1, 0)), position(integer(env, args, 2, math.MaxInt32))
	out, elements := append(env.Draft(), '['), jsonrow.Open(args[0], &env.Arena)
	for i := int64(1); i <= last && elements.More(); i++ {
		element := elements.Raw()
		if i >= first {
			out = append(append(out, element...), ',')
		}
	}
	return env.KeepArray(out)
}

// mostListed bounds the elements that a function holds at once, in 32 bytes each.
const mostListed = 1 << 18

// listElements appends the elements of an array to list, and fails the row if that makes it too long.
func listElements(env *eval.Env, list []value.Value, array value.Value) []value.Value {
	for elements := jsonrow.Open(array, &env.Arena); elements.More(); {
		if len(list) >= mostListed {
			env.Failf("the array has more than the limit of %d elements for sorting", mostListed)
			break
		}
		list = append(list, elements.Value())
	}
	return list
}

func arraySort(env *eval.Env, args []value.Value) value.Value {
	for _, flag := range args[1:] {
		if flag.Kind() != value.KindBool {
			return env.Failf("array_sort: %s is not true or false", flag.Describe())
		}
	}
	ascending := len(args) < 2 || args[1].IsTrue()
	nullsFirst := ascending
	if len(args) > 2 {
		nullsFirst = args[2].IsTrue()
	}
	return rearranged(env, args[0], func(list []value.Value) {
		slices.SortFunc(list, func(a, b value.Value) int {
			lowestFirst := ascending
			if a.IsNull() || b.IsNull() {
				lowestFirst = nullsFirst
			}
			if lowestFirst {
				return value.Rank(a, b)
			}
			return value.Rank(b, a)
		})
	})
}

// arrayReverse writes each element backwards, and then turns the whole text round.
func arrayReverse(env *eval.Env, args []value.Value) value.Value {
	out := append(env.Draft(), '[')
	for elements := jsonrow.Open(args[0], &env.Arena); elements.More(); {
		start := len(out)
		out = append(append(out, elements.Raw()...), ',')
		slices.Reverse(out[start:])
	}
	slices.Reverse(out[1:])
	return env.KeepArray(out)
}

func arrayJoin(env *eval.Env, args []value.Value) value.Value {
	return joinElements(env, args, (*eval.Env).Text)
}

func joinElements(env *eval.Env, args []value.Value, spell func(*eval.Env, value.Value) string) value.Value {
	out, separator, before := env.Draft(), env.Text(args[1]), ""
	for elements := jsonrow.Open(args[0], &env.Arena); elements.More() && !env.IsTooLong(int64(len(out))); {
		mark := env.Arena.Mark()
		element := elements.Value()
		if element.IsNull() && len(args) > 2 {
			element = args[2]
		}
		if !element.IsNull() {
			out = append(append(out, before...), spell(env, element)...)
			before = separator
		}
		env.Arena.Release(mark)
	}
	return env.KeepText(out)
}

func extremeElement(direction int) body {
	return func(env *eval.Env, args []value.Value) (best value.Value) {
		for elements := jsonrow.Open(args[0], &env.Arena); elements.More(); {
			switch element := elements.Value(); {
			case element.IsNull():
			case best.IsNull():
				best = element
			default:
				best = further(env, direction, best, element)
				if best.IsNull() {
					return best
				}
			}
		}
		return best.Plain()
	}
}

// sumElements skips the elements that are no numbers, and counts them as sum does.
func sumElements(env *eval.Env, array value.Value) (sum value.Value, n int64) {
	sum = value.Int(0)
	for elements := jsonrow.Open(array, &env.Arena); elements.More(); {
		element := elements.Value()
		number, isNumber := element.Number()
		if !isNumber {
			env.Mismatch(element, element)
			continue
		}
		sum = value.Add(sum, number)
		if sum.IsNull() { // it overflowed
			break
		}
		n++
	}
	if n == 0 {
		return value.Null, 0
	}
	return sum, n
}

func arraySum(env *eval.Env, args []value.Value) value.Value {
	sum, _ := sumElements(env, args[0])
	return sum
}

func arrayAverage(env *eval.Env, args []value.Value) value.Value {
	sum, n := sumElements(env, args[0])
	if sum.IsNull() {
		return value.Null
	}
	return value.Divide(sum, value.Int(n))
}
