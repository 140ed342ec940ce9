package scalar

import (
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// orFail rejects the row if the first argument is NULL.
func orFail(bind binding) binding {
	return func(call *syntax.Call, args []eval.Func) eval.Func {
		first, name := args[0], call.WrittenName()
		args[0] = func(env *eval.Env) value.Value {
			if v := first(env); !v.IsNull() {
				return v
			}
			return env.Failf("%s: its first argument is NULL", name)
		}
		return bind(call, args)
	}
}

// findAtPath rejects the row if a path of names and indexes leads nowhere.
func findAtPath(env *eval.Env, path *jsonPath, args []value.Value) value.Value {
	if !args[0].IsCompound() && args[0].Kind() != value.KindText {
		return env.Failf("a JSON path reads an array, an object or JSON text, and not %s", args[0].Describe())
	}
	found := jsonPathQuery(env, path, args)
	if found.IsNull() {
		w := newWalk(env, path, args[0])
		if isAbsent := w.follow(path.segments, w.root, func(value.Value) bool { return false }); isAbsent {
			return env.Failf("there is nothing at the JSON path %s", args[1].Describe())
		}
	}
	return env.Arena.AsFloat(found)
}

func findFirstAtPath(env *eval.Env, path *jsonPath, args []value.Value) value.Value {
	found := findAtPath(env, path, args)
	if found.Kind() != value.KindArray || IsEmpty(found) {
		return env.Failf("json_path_query_first: the JSON path %s gives no array with a first element", args[1].Describe())
	}
	return env.Arena.AsFloat(jsonrow.Element(found, 0, &env.Arena))
}

// existsAtPath is false for a document that is not JSON.
func existsAtPath(env *eval.Env, path *jsonPath, args []value.Value) value.Value {
	if args[0].Kind() == value.KindText {
		args[0], _ = jsonrow.Parse(args[0].Text(), &env.Arena)
	}
	if !args[0].IsCompound() {
		return value.Bool(false)
	}
	return jsonPathExists(env, path, args)
}
