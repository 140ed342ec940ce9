package javascript

import (
	_ "embed"
	"maps"
	"slices"
	"sync"

	"github.com/dop251/goja"
)

//go:embed builtins.js
var builtInsSource string

// builtIns gives the function that puts limits on a runtime's built-in functions.
var builtIns = sync.OnceValue(func() *goja.Program { return goja.MustCompile("limits", builtInsSource, true) })

func limitBuiltIns(runtime *goja.Runtime) error {
	compiled, err := runtime.RunProgram(builtIns())
	if err != nil {
		return err
	}
	limit, _ := goja.AssertFunction(compiled) // the source is one function
	_, err = limit(goja.Undefined(), runtime.ToValue(mostText), runtime.ToValue(mostValues), runtime.ToValue(mostNestedCalls), runtime.ToValue(measureJSON))
	return err
}

// measureJSON returns about how many values a text has, and how deep they nest. It need not be valid.
func measureJSON(text string) (values, deepest int) {
	depth, inText := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			inText = !inText
		case inText:
		case c == '[' || c == '{':
			values++
			depth++
			deepest = max(deepest, depth)
		case c == ']' || c == '}':
			depth--
		case c == ',':
			values++
		}
	}
	return values, deepest
}

// toScript copies an argument into the runtime. goja would wrap a slice as it is, and grow that to any index which a script sets.
func toScript(runtime *goja.Runtime, native any) goja.Value {
	switch native := native.(type) {
	case []any:
		elements := make([]any, len(native))
		for i, element := range native {
			elements[i] = toScript(runtime, element)
		}
		return runtime.NewArray(elements...)
	case map[string]any:
		object := runtime.NewObject()
		for _, name := range slices.Sorted(maps.Keys(native)) {
			_ = object.DefineDataProperty(name, toScript(runtime, native[name]), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE) // a new object takes any
		}
		return object
	default:
		return runtime.ToValue(native)
	}
}
