package scalar

import (
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

var ekuiperObjectFunctions = map[string]ekuiperFunction{
	"keys":                {"object+", "Array of the keys", strict(objectKeys)},
	"values":              {"object+", "Array of the values", strict(objectValues)},
	"items":               {"object+", "Array of a [key, value] for each member", strict(items)},
	"obj_to_kvpair_array": {"object+", "Array of an object with a key and a value for each member", strict(namedPairs)},
	"object_size":         {"object", "Number of members; 0 for NULL", orElse(value.Int(0), strict(length))},

	"object":              {"array+, array+", "An object of an array of keys and an array of as many values", strict(objectOfLists)},
	"zip":                 {"array+", "An object of an array of [key, value]", strict(objectOfItems)},
	"kvpair_array_to_obj": {"array+", "An object of an array of objects that each have a key and a value", strict(objectOfNamedPairs)},
	"object_construct":    {"[value, …]", "An object of pairs of a key and a value", constructWithTextKeys},
	"object_concat":       {"object, object, …", "An object with the members of each; of those with one key, the last", lenient(concatPresentObjects)},
	"erase":               {"object+, value+", "An object without the member of a key, or those of an array of keys", strict(eraseKeys)},
	"object_pick":         {"object, value, …", "An object with only the members of those keys, or of an array of keys; a.b reaches inside", lenient(unlessFirstIsNull(pickPaths))},
}

// constructWithTextKeys leaves out a pair whose key is NULL, and keeps one whose value is.
func constructWithTextKeys(call *syntax.Call, args []eval.Func) eval.Func {
	Parameters(strings.Repeat("text, value, ", (len(args)+1)/2)).Check(call)
	return eval.Apply(args, false, func(env *eval.Env, args []value.Value) value.Value {
		out := append(env.Draft(), '{')
		for pair := range slices.Chunk(args, 2) {
			switch key := pair[0]; {
			case key.Kind() == value.KindText && len(out) <= value.MaxBytes:
				out = putMember(env, out, key.Text(), pair[1])
			case key.Kind() == value.KindText:
				env.Fail(eval.ErrTooLong)
			case !key.IsNull():
				env.Failf("object_construct: %s cannot be a key", key.Describe())
			}
		}
		return env.KeepObject(out)
	})
}

func concatPresentObjects(env *eval.Env, args []value.Value) value.Value {
	return objectConcat(env, slices.DeleteFunc(args, value.Value.IsNull))
}

var eraseMembers, pickMembers = selectMembers(false), selectMembers(true)

func eraseKeys(env *eval.Env, args []value.Value) value.Value {
	if kind := args[1].Kind(); kind != value.KindText && kind != value.KindArray {
		return env.Failf("erase: %s is neither a key nor an array of keys", args[1].Describe())
	}
	return eraseMembers(env, args)
}

// pickPaths passes over the keys that are not text.
func pickPaths(env *eval.Env, args []value.Value) value.Value {
	keys := args[1:]
	switch args[1].Kind() {
	case value.KindArray:
		keys = listElements(env, nil, args[1])
	case value.KindText:
	default:
		keys = nil
	}
	if !slices.ContainsFunc(keys, func(key value.Value) bool { return key.Kind() != value.KindText || strings.Contains(key.Text(), ".") }) {
		return pickMembers(env, append(args[:1], keys...))
	}
	object, picked := jsonrow.ToGo(args[0], &env.Arena).(map[string]any), map[string]any{}
	for _, key := range keys {
		if key.Kind() == value.KindText {
			copyPath(picked, object, key.Text())
		}
	}
	return Result(env, "object_pick", picked, nil)
}

// copyPath copies what a path such as a.b leads to, with the objects around it. It reports whether there is such a value.
func copyPath(into, from map[string]any, path string) bool {
	name, rest, goesOn := strings.Cut(path, ".")
	member, found := from[name]
	if goesOn {
		inner, _ := member.(map[string]any)
		target, isBegun := into[name].(map[string]any)
		if !isBegun {
			target = map[string]any{}
		}
		member, found = target, inner != nil && copyPath(target, inner, rest)
	}
	if found {
		into[name] = member
	}
	return found
}
