package scalar

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// ekuiperFunction gives what eKuiper's function of its name gives. A call names it with syntax.EKuiperPrefix.
type ekuiperFunction struct {
	parameters Parameters
	// description is empty for one that only the dialect's translation calls.
	description string
	bind        binding
}

var ekuiperFunctions = func() map[string]ekuiperFunction {
	all := map[string]ekuiperFunction{}
	for _, group := range []map[string]ekuiperFunction{
		ekuiperNumberFunctions, ekuiperTextFunctions, ekuiperTimeFunctions, ekuiperArrayFunctions, ekuiperObjectFunctions, ekuiperValueFunctions,
	} {
		maps.Copy(all, group)
	}
	for alias, name := range map[string]string{"ceil": "ceiling", "pow": "power", "day": "day_of_month", "regexp_substring": "regexp_substr"} {
		all[alias] = all[name]
	}
	return all
}()

// ekuiperConventions read no number from text, and write any value as text in the way of Go's fmt.
var ekuiperConventions = conventions{emptyIsNull: true, converters: map[string]converter{
	"number": func(*eval.Env, value.Value) value.Value { return value.Null }, // numbers do not come here
	"integer": func(_ *eval.Env, v value.Value) value.Value {
		if !v.IsNumber() {
			return value.Null
		}
		return wholeOrNull(v)
	},
	"text":   func(env *eval.Env, v value.Value) value.Value { return value.Text(printed(env, v)) },
	"time":   ekuiperTime,
	"array":  onlyKind(value.KindArray),
	"object": withoutRepeatedKeys,
}}

// EKuiperDocs describes the scalar functions of eKuiper's that this package has, by their names there.
func EKuiperDocs() map[string]Doc {
	docs := map[string]Doc{}
	for name, function := range ekuiperFunctions {
		if function.description != "" {
			docs[name] = Doc{function.parameters.String(), function.description}
		}
	}
	return docs
}

// IsEKuipers reports whether EKuiperDocs has the name.
func IsEKuipers(name string) bool { return ekuiperFunctions[name].description != "" }

// bindEKuiper returns nil if there is no such function.
func bindEKuiper(call *syntax.Call, binder eval.Binder, wholeRow func() eval.Func) eval.Func {
	function, found := ekuiperFunctions[strings.TrimPrefix(call.Name, syntax.EKuiperPrefix)]
	if !found {
		return nil
	}
	checkScalar(call)
	function.parameters.Check(call)
	args := bindRowArguments(call, binder, wholeRow)
	starless := *call
	starless.Args = ArgumentsOf(call)
	return function.bind(&starless, ekuiperConventions.apply(call, function.parameters, args))
}

// printed returns a value as eKuiper joins, measures and hashes it: 1000000.0 is 1e+06, and an array is [1 2].
func printed(env *eval.Env, v value.Value) string {
	switch v.Kind() {
	case value.KindNull:
		return ""
	case value.KindFloat:
		return floatText(env, v.Float(), 'g', -1)
	case value.KindTime, value.KindArray, value.KindObject:
		return fmt.Sprint(jsonrow.ToGo(v, &env.Arena))
	default:
		return env.Text(v)
	}
}

func floatText(env *eval.Env, f float64, format byte, decimals int) string {
	mark := env.Arena.Mark()
	env.Arena.Buf = strconv.AppendFloat(env.Arena.Buf, f, format, decimals, 64)
	return env.Arena.Since(mark)
}

// decoding is for a function that gives a value from inside JSON, where eKuiper holds every number as a float.
func decoding(run body) body {
	return func(env *eval.Env, args []value.Value) value.Value { return env.Arena.AsFloat(run(env, args)) }
}
