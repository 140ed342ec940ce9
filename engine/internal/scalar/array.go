package scalar

import (
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/value"
)

// StreamSQL's set functions take quadratic time on arrays of objects, and its searches do not compare as = does.
var arrayFunctions = map[string]native{
	"array_length":    {Doc{"array", "Number of elements"}, 1, 1, onArrays("array_length", length)},
	"array_contains":  {Doc{"array, x", "Whether an element equals x"}, 2, 2, searching("array_contains", arrayContains)},
	"array_position":  {Doc{"array, x", "Position of the first element that equals x, from 1, or 0"}, 2, 2, searching("array_position", arrayPosition)},
	"array_remove":    {Doc{"array, x", "An array without the elements that equal x"}, 2, 2, searching("array_remove", arrayRemove)},
	"array_distinct":  {Doc{"array", "An array without repeats"}, 1, 1, onArrays("array_distinct", union)},
	"array_union":     {Doc{"a, b", "The distinct elements of either array"}, 2, 2, onArrays("array_union", union)},
	"array_intersect": {Doc{"a, b", "The distinct elements of a that b has"}, 2, 2, onArrays("array_intersect", keepWhere(true))},
	"array_except":    {Doc{"a, b", "The distinct elements of a that b lacks"}, 2, 2, onArrays("array_except", keepWhere(false))},
}

func onArrays(name string, run body) binding { return withArrays(name, 2, run) }

func searching(name string, run body) binding { return withArrays(name, 1, run) }

func withArrays(name string, most int, run body) binding { return strict(arrays(name, most, run)) }

// arrays checks that the arguments, up to the first most, are arrays before it calls run.
func arrays(name string, most int, run body) body {
	return func(env *eval.Env, args []value.Value) value.Value {
		for _, arg := range args[:min(most, len(args))] {
			if arg.Kind() != value.KindArray {
				return env.Failf("%s: %s is not an array", name, arg.Describe())
			}
		}
		return run(env, args)
	}
}

func arrayPosition(env *eval.Env, args []value.Value) value.Value {
	position := int64(1)
	for elements := jsonrow.Open(args[0], &env.Arena); elements.More(); position++ {
		if env.Same(elements.Value(), args[1]) {
			return value.Int(position)
		}
	}
	return value.Int(0)
}

func arrayContains(env *eval.Env, args []value.Value) value.Value {
	return value.Bool(arrayPosition(env, args).Int() > 0)
}

func arrayRemove(env *eval.Env, args []value.Value) value.Value {
	result := []byte{'['}
	for elements := jsonrow.Open(args[0], &env.Arena); elements.More(); {
		if element := elements.Value(); !env.Same(element, args[1]) {
			result = append(env.JSON.Append(result, element), ',')
		}
	}
	return value.Array(value.View(jsonrow.CloseList(result, ']')))
}

// eachDistinct visits the first of each distinct element of the arrays, and returns the keys of all.
func eachDistinct(env *eval.Env, arrays []value.Value, visit func(element value.Value, key []byte)) map[string]bool {
	seen := map[string]bool{}
	var key []byte
	for _, array := range arrays {
		for elements := jsonrow.Open(array, &env.Arena); elements.More(); {
			element := elements.Value()
			key = env.Keyer.Append(key[:0], element)
			if !seen[string(key)] {
				seen[string(key)] = true
				visit(element, key)
			}
		}
	}
	return seen
}

func distinctWhere(env *eval.Env, arrays []value.Value, keep func(key []byte) bool) value.Value {
	result := []byte{'['}
	eachDistinct(env, arrays, func(element value.Value, key []byte) {
		if keep(key) {
			result = append(env.JSON.Append(result, element), ',')
		}
	})
	return value.Array(value.View(jsonrow.CloseList(result, ']')))
}

func union(env *eval.Env, args []value.Value) value.Value {
	return distinctWhere(env, args, func([]byte) bool { return true })
}

func keepWhere(inSecond bool) body {
	return func(env *eval.Env, args []value.Value) value.Value {
		second := eachDistinct(env, args[1:], func(value.Value, []byte) {})
		return distinctWhere(env, args[:1], func(key []byte) bool { return second[string(key)] == inSecond })
	}
}
