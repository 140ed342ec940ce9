package scalar

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

var objectFunctions = map[string]native{
	"json_object":      {Doc{"key, x, …", "An object of the pairs, NULL included; also JSON_OBJECT([KEY] key VALUE x, … [ABSENT ON NULL])"}, 0, Variadic, construct(true)},
	"object_construct": {Doc{"key, x, …", "An object of the pairs whose x is not NULL"}, 0, Variadic, construct(false)},
	"object_concat":    {Doc{"object, …", "An object with the members of each; of those with one key, the last"}, 1, Variadic, strict(objectConcat)},
	"erase":            {Doc{"object, key, …", "An object without those members. A key may be an array of keys"}, 2, Variadic, onObject(selectMembers(false))},
	"object_pick":      {Doc{"object, key, …", "An object with only those members. A key may be an array of keys"}, 2, Variadic, onObject(selectMembers(true))},
	"object_keys":      {Doc{"object", "Array of the keys"}, 1, 1, onObject(objectKeys)},
	"object_values":    {Doc{"object", "Array of the values"}, 1, 1, onObject(objectValues)},
}

// onObject binds a function whose first argument is an object. run gets it with no key twice.
func onObject(run body) binding {
	return func(call *syntax.Call, args []eval.Func) eval.Func {
		return eval.Apply(args, true, func(env *eval.Env, args []value.Value) value.Value {
			if args[0].Kind() != value.KindObject {
				return env.Failf("%s: %s is not an object", call.Name, args[0].Describe())
			}
			args[0] = value.Object(env.Text(args[0]))
			return run(env, args)
		})
	}
}

func construct(keepsNull bool) binding {
	return func(call *syntax.Call, args []eval.Func) eval.Func {
		if len(args)%2 == 1 {
			syntax.RefuseWithHint(call.Span, "write "+call.Name+"('a', 1, 'b', 2)", "%s takes pairs of a key and a value, and its last key has no value", call.Name)
		}
		return eval.Apply(args, false, func(env *eval.Env, args []value.Value) value.Value {
			for i := 0; i < len(args); i += 2 {
				if key := args[i]; key.IsNull() || key.IsCompound() {
					return env.Failf("%s: %s cannot be a key", call.Name, key.Describe())
				}
			}
			out := append(env.Draft(), '{')
			for i := 0; i < len(args); i += 2 {
				if len(out) > value.MaxBytes {
					env.Fail(eval.ErrTooLong)
					break
				}
				if keepsNull || !args[i+1].IsNull() {
					out = putMember(env, out, env.Text(args[i]), args[i+1])
				}
			}
			return env.KeepObject(out)
		})
	}
}

func putMember(env *eval.Env, out []byte, key string, v value.Value) []byte {
	mark := env.Arena.Mark()
	env.Arena.Buf = append(jsonrow.AppendText(env.Arena.Buf, key), ':')
	out = env.JSON.Put(out, env.Arena.Since(mark), v, 0)
	env.Arena.Release(mark)
	return out
}

func objectConcat(env *eval.Env, args []value.Value) value.Value {
	size := 0
	for _, arg := range args {
		if arg.Kind() != value.KindObject {
			return env.Failf("object_concat: %s is not an object", arg.Describe())
		}
		size += arg.Size()
		if size > 2*value.MaxBytes { // members that repeat are dropped only at the end
			return env.Fail(eval.ErrTooLong)
		}
	}
	out := append(env.Draft(), '{')
	for _, object := range args {
		out = env.JSON.Spread(out, object, 0)
	}
	return env.KeepObject(out)
}

// selectMembers keeps the members whose keys are listed, or those whose keys are not.
func selectMembers(listed bool) body {
	return func(env *eval.Env, args []value.Value) (selected value.Value) {
		env.WithList(func(keys []value.Value) []value.Value {
			keys = sortedKeys(env, keys, args[1:])
			out := append(env.Draft(), '{')
			for members := jsonrow.Open(args[0], &env.Arena); members.More(); {
				key, raw := members.Name(), members.Raw()
				if _, found := slices.BinarySearchFunc(keys, value.Text(key), value.Rank); found == listed {
					out = append(jsonrow.AppendText(out, key), ':')
					out = append(append(out, raw...), ',')
				}
			}
			selected = env.KeepObject(out)
			return keys
		})
		return selected
	}
}

// sortedKeys appends to keys, as text, each argument or the elements of one that is an array.
func sortedKeys(env *eval.Env, keys, args []value.Value) []value.Value {
	for _, arg := range args {
		if arg.Kind() == value.KindArray {
			keys = listElements(env, keys, arg)
		} else {
			keys = append(keys, arg)
		}
	}
	if i := slices.IndexFunc(keys, value.Value.IsCompound); i >= 0 {
		env.Failf("%s cannot be a key", keys[i].Describe())
	}
	env.Spell(keys)
	slices.SortFunc(keys, value.Rank)
	return keys
}

func objectKeys(env *eval.Env, args []value.Value) value.Value {
	out := append(env.Draft(), '[')
	for members := jsonrow.Open(args[0], &env.Arena); members.More(); members.Raw() {
		out = append(jsonrow.AppendText(out, members.Name()), ',')
	}
	return env.KeepArray(out)
}

func objectValues(env *eval.Env, args []value.Value) value.Value {
	out := append(env.Draft(), '[')
	for members := jsonrow.Open(args[0], &env.Arena); members.More(); {
		members.Name()
		out = append(append(out, members.Raw()...), ',')
	}
	return env.KeepArray(out)
}
