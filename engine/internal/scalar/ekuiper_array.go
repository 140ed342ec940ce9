package scalar

import (
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

var ekuiperArrayFunctions = map[string]ekuiperFunction{
	"array_create":      {"[value, …]", "An array of the arguments that are not NULL", lenient(nothingIfEmpty(arrayOfPresent))},
	"repeat":            {"value+, integer", "An array of so many times the value", strict(repeat)},
	"sequence":          {"integer, integer [, integer]", "An array of the integers from the first to the second, by a step", strict(sequence)},
	"element_at":        {"value+, value", "An element, from 0 or from the end when negative, or the member of an object", strict(decoding(elementOrFail))},
	"cardinality":       {"value", "Number of elements; 0 for anything but an array", lenient(cardinality)},
	"array_cardinality": {"array", "Number of elements that are not NULL", orElse(value.Int(0), strict(countPresent))},

	"array_position":      {"array, value", "Position of the first element that equals the value, from 0, or -1", ofArray(value.Int(-1), firstIdentical)},
	"array_last_position": {"array, value", "Position of the last element that equals the value, from 0, or -1", ofArray(value.Int(-1), searchBy(identical, true, 0))},
	"array_contains":      {"array, value", "Whether an element equals the value", ofArray(value.Bool(false), containsIdentical)},
	"array_contains_any":  {"array, array", "Whether two arrays share an element", ofArray(value.Bool(false), sharesElement)},
	"array_remove":        {"array, value", "An array without the elements that equal the value", ofArray(value.Null, removeIdentical)},

	"array_distinct":  {"array+", "An array without repeats of numbers, text, booleans and NULL", strict(distinctScalars)},
	"array_intersect": {"array+, array+", "The distinct elements of the second array that the first has", strict(intersectInSecondOrder)},
	"array_union":     {"array, array", "The distinct elements of either array", lenient(emptyForNull(union))},
	"array_except":    {"array, array", "The distinct elements of the first array that the second lacks", ofArray(value.Null, emptyForNull(keepWhere(false)))},
	"array_concat":    {"array, …", "The elements of each array in turn", lenient(nothingIfEmpty(emptyForNull(arrayConcat)))},

	"array_min":     {"array+", "The smallest of an array of numbers or of text", strict(decoding(extremeOfOneKind(-1)))},
	"array_max":     {"array+", "The largest of an array of numbers or of text", strict(decoding(extremeOfOneKind(1)))},
	"array_flatten": {"array+", "An array with the elements of each inner array in its place", strict(nothingIfEmpty(flatten))},
	"array_sort":    {"array+", "The elements in the order of their text, so that 10 comes before 9", strict(sortAsText)},
	"array_shuffle": {"array+", "The elements in a pseudo-random order", strict(shuffle)},
	"array_join":    {"array+, text [, text]", "The elements as text, with a separator. NULL is left out, or written as the last argument", strict(joinAsStrings)},
	"array_map":     {"text, array+", "An array of what the function of that name gives for each element", mapElements(syntax.EKuiperPrefix)},
}

// ofArray gives a value of its own where the array is NULL. The other argument may be NULL.
func ofArray(forNull value.Value, run body) binding {
	return orElse(forNull, lenient(unlessFirstIsNull(run)))
}

func emptyForNull(run body) body {
	return func(env *eval.Env, args []value.Value) value.Value {
		for i, arg := range args {
			if arg.IsNull() {
				args[i] = value.Array("[]")
			}
		}
		return run(env, args)
	}
}

func nothingIfEmpty(run body) body {
	return func(env *eval.Env, args []value.Value) value.Value {
		if v := run(env, args); !IsEmpty(v) {
			return v
		}
		return value.Null
	}
}

func elementOrFail(env *eval.Env, args []value.Value) value.Value {
	if args[0].Kind() == value.KindArray {
		size := float64(jsonrow.Length(args[0], &env.Arena))
		if index := args[1]; !index.IsNumber() || index.Float() >= size || index.Float() < -size {
			return env.Failf("element_at: the array has no element at %s", index.Describe())
		}
	}
	return elementAt(env, args)
}

func cardinality(env *eval.Env, args []value.Value) value.Value {
	if args[0].Kind() != value.KindArray {
		return value.Int(0)
	}
	return length(env, args)
}

// identical reads no number from text, and takes NULL to equal NULL.
func identical(env *eval.Env, a, b value.Value) bool {
	if a.IsCompound() && b.IsCompound() {
		return env.Same(a, b)
	}
	return value.Rank(a, b) == 0
}

var firstIdentical = searchBy(identical, false, 0)

func containsIdentical(env *eval.Env, args []value.Value) value.Value {
	return value.Bool(firstIdentical(env, args).Int() >= 0)
}

func sharesElement(env *eval.Env, args []value.Value) value.Value {
	if args[1].IsNull() {
		return env.Failf("array_contains_any: NULL is not an array")
	}
	return containsAny(env, args)
}

func elementsWhere(env *eval.Env, array value.Value, keep func(value.Value) bool) value.Value {
	out := []byte{'['}
	for elements := jsonrow.Open(array, &env.Arena); elements.More(); {
		if element := elements.Value(); keep(element) {
			out = append(env.JSON.Append(out, element), ',')
		}
	}
	return value.Array(value.View(jsonrow.CloseList(out, ']')))
}

func removeIdentical(env *eval.Env, args []value.Value) value.Value {
	return elementsWhere(env, args[0], func(element value.Value) bool { return !identical(env, element, args[1]) })
}

func distinctScalars(env *eval.Env, args []value.Value) value.Value {
	seen := map[string]bool{}
	return elementsWhere(env, args[0], func(element value.Value) bool {
		if element.IsCompound() {
			return true
		}
		key := string(env.Keyer.Append(nil, element))
		isNew := !seen[key]
		seen[key] = true
		return isNew
	})
}

func intersectInSecondOrder(env *eval.Env, args []value.Value) value.Value {
	slices.Reverse(args)
	return keepWhere(true)(env, args)
}

// AreAlike reports whether two values are both numbers or both text, which is what eKuiper's min and max compare.
func AreAlike(a, b value.Value) bool {
	return a.IsNumber() && b.IsNumber() || a.Kind() == value.KindText && b.Kind() == value.KindText
}

func extremeOfOneKind(direction int) body {
	return func(env *eval.Env, args []value.Value) (best value.Value) {
		for elements := jsonrow.Open(args[0], &env.Arena); elements.More(); {
			element := elements.Value()
			if best.IsNull() {
				best = element
			}
			switch {
			case element.IsNull():
			case !AreAlike(element, best):
				return env.Failf("the elements must be all numbers or all text, and one is %s", element.Describe())
			case value.Rank(element, best) == direction:
				best = element
			}
		}
		return best
	}
}

func sortAsText(env *eval.Env, args []value.Value) value.Value {
	type keyed struct {
		text    string
		element value.Value
	}
	return rearranged(env, args[0], func(list []value.Value) {
		all := make([]keyed, len(list))
		for i, element := range list {
			all[i] = keyed{"<nil>", element}
			if !element.IsNull() {
				all[i].text = printed(env, env.Arena.AsFloat(element))
			}
		}
		slices.SortStableFunc(all, func(a, b keyed) int { return strings.Compare(a.text, b.text) })
		for i := range list {
			list[i] = all[i].element
		}
	})
}

func joinAsStrings(env *eval.Env, args []value.Value) value.Value {
	if len(args) == 3 && args[2].Text() == "" {
		args = args[:2]
	}
	return joinElements(env, args, func(env *eval.Env, element value.Value) string { return toString(env, element).Text() })
}
