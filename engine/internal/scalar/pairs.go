package scalar

import (
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/value"
)

// These turn an object into a list of its keys and values, and back, under the names of eKuiper's functions.
var pairFunctions = map[string]native{
	"object_size":         taking("object", Doc{"object", "Number of members"}, strict(length)),
	"object":              taking("array, array", Doc{"keys, values", "An object of an array of keys and an array of as many values"}, strict(objectOfLists)),
	"items":               taking("object", Doc{"object", "Array of a [key, value] for each member"}, strict(items)),
	"zip":                 taking("array", Doc{"pairs", "An object of an array of [key, value]"}, strict(objectOfItems)),
	"obj_to_kvpair_array": taking("object", Doc{"object", "Array of an object with a key and a value for each member"}, strict(namedPairs)),
	"kvpair_array_to_obj": taking("array", Doc{"pairs", "An object of an array of objects that each have a key and a value"}, strict(objectOfNamedPairs)),
}

var (
	items      = listPairs(`[`, `,`, `],`)
	namedPairs = listPairs(`{"key":`, `,"value":`, `},`)
)

func listPairs(before, between, after string) body {
	return func(env *eval.Env, args []value.Value) value.Value {
		out := append(env.Draft(), '[')
		for members := jsonrow.Open(args[0], &env.Arena); members.More() && len(out) <= value.MaxBytes; {
			out = append(jsonrow.AppendText(append(out, before...), members.Name()), between...)
			out = append(append(out, members.Raw()...), after...)
		}
		return env.KeepArray(out)
	}
}

// objectOfPairs makes a member of each element of an array. split reports whether the element is a pair.
// An element that it gives no key for is left out.
func objectOfPairs(env *eval.Env, array value.Value, problem string, split func(element value.Value) (key, v value.Value, ok bool)) value.Value {
	out := append(env.Draft(), '{')
	for elements := jsonrow.Open(array, &env.Arena); elements.More(); {
		element := elements.Value()
		key, v, ok := split(element)
		if !ok {
			env.Failf(problem, element.Describe())
			break
		}
		if !key.IsNull() {
			out = putMember(env, out, key.Text(), v)
		}
	}
	return env.KeepObject(out)
}

func objectOfLists(env *eval.Env, args []value.Value) value.Value {
	if keys, values := jsonrow.Length(args[0], &env.Arena), jsonrow.Length(args[1], &env.Arena); keys != values {
		return env.Failf("object: there are %d keys and %d values", keys, values)
	}
	values := jsonrow.Open(args[1], &env.Arena)
	return objectOfPairs(env, args[0], "object: %s cannot be a key", func(key value.Value) (_, _ value.Value, ok bool) {
		values.More()
		return key, values.Value(), key.Kind() == value.KindText
	})
}

func objectOfItems(env *eval.Env, args []value.Value) value.Value {
	return objectOfPairs(env, args[0], "zip: %s is not a pair of a key, which is text, and a value", func(item value.Value) (key, v value.Value, ok bool) {
		key, v = jsonrow.Element(item, 0, &env.Arena), jsonrow.Element(item, 1, &env.Arena)
		return key, v, item.IsNull() || key.Kind() == value.KindText && jsonrow.Length(item, &env.Arena) == 2
	})
}

func objectOfNamedPairs(env *eval.Env, args []value.Value) value.Value {
	const problem = "kvpair_array_to_obj: %s does not have just a key, which is text, and a value"
	return objectOfPairs(env, args[0], problem, func(pair value.Value) (key, v value.Value, ok bool) {
		key, _ = jsonrow.Member(pair, "key", &env.Arena)
		v, ok = jsonrow.Member(pair, "value", &env.Arena)
		return key, v, ok && key.Kind() == value.KindText && jsonrow.Length(pair, &env.Arena) == 2
	})
}
