package scalar

import (
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// Parameters names the type of each argument of a function, as in "text, integer [, integer]" or "object, text, …".
// The types are number, integer, text, boolean, time, array, object and value, which is any. Brackets hold those that
// can be left out, and … repeats the last. A + after a type, as in array+, makes an empty array or object count as NULL.
type Parameters string

// types returns the type of each parameter, and how few and how many arguments a call may have.
func (p Parameters) types() (types []string, least, most int) {
	split := func(list string) []string {
		return strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune("[], …", r) })
	}
	required, _, _ := strings.Cut(string(p), "[")
	types = split(string(p))
	if strings.Contains(string(p), "…") {
		return types, len(split(required)), Variadic
	}
	return types, len(split(required)), len(types)
}

// String returns the parameters as people read them.
func (p Parameters) String() string { return strings.ReplaceAll(string(p), "+", "") }

// literalKinds has, for the types that are checked at load, the kinds of constant that each takes.
var literalKinds = map[string][]value.Kind{
	"number":  {value.KindInt, value.KindFloat},
	"integer": {value.KindInt},
	"text":    {value.KindText},
	"boolean": {value.KindBool},
	"time":    {value.KindInt, value.KindFloat, value.KindText},
}

// Check refuses a call with too few or too many arguments, or with a constant of the wrong type, as eKuiper does.
func (p Parameters) Check(call *syntax.Call) {
	types, least, most := p.types()
	name, args := call.WrittenName(), ArgumentsOf(call)
	usage := "write " + name + "(" + p.String() + ")"
	CheckArity(&syntax.Call{Span: call.Span, Name: name, Args: args}, least, most, usage)
	for i, arg := range args {
		wanted := types[min(i, len(types)-1)]
		v, isConstant := syntax.Constant(arg)
		if kinds := literalKinds[wanted]; isConstant && kinds != nil && !v.IsNull() && !slices.Contains(kinds, v.Kind()) {
			syntax.RefuseWithHint(arg.Pos(), usage, "argument %d of %s is %s, which is not %s", i+1, name, v.Describe(), typeNames[wanted])
		}
	}
}

var typeNames = map[string]string{
	"number": "a number", "integer": "a whole number", "text": "text", "boolean": "true or false",
	"time": "a time", "array": "an array", "object": "an object",
}

// converter returns an argument that is not NULL as its parameter's type, or NULL if it cannot be that.
type converter func(*eval.Env, value.Value) value.Value

// conventions say how the arguments of each type are read.
type conventions struct {
	// converters has none for a type that takes any value.
	converters map[string]converter
	// emptyIsNull makes an empty array or object count as NULL where a number, text or a time is wanted.
	emptyIsNull bool
}

var ourConventions = conventions{converters: map[string]converter{
	"number":  func(_ *eval.Env, v value.Value) value.Value { return asNumber(v) },
	"integer": func(_ *eval.Env, v value.Value) value.Value { return wholeOrNull(v) },
	"text":    func(env *eval.Env, v value.Value) value.Value { return value.Text(env.Text(v)) },
	"array":   onlyKind(value.KindArray),
	"object":  withoutRepeatedKeys,
	"time": func(env *eval.Env, v value.Value) value.Value {
		t, err := timestamp(env, v)
		env.Fail(err)
		return t
	},
}}

func wholeOrNull(v value.Value) value.Value {
	if n, isWhole := v.Whole(); isWhole {
		return value.Int(n)
	}
	return value.Null
}

func onlyKind(kind value.Kind) converter {
	return func(_ *eval.Env, v value.Value) value.Value {
		if v.Kind() != kind {
			return value.Null
		}
		return v
	}
}

func withoutRepeatedKeys(env *eval.Env, v value.Value) value.Value {
	if v.Kind() != value.KindObject {
		return value.Null
	}
	return value.Object(env.Text(v))
}

// taking defines one of our functions, whose binding gets each argument as NULL or as the type of its parameter.
func taking(parameters Parameters, doc Doc, bind binding) native {
	_, least, most := parameters.types()
	return native{doc, least, most, func(call *syntax.Call, args []eval.Func) eval.Func {
		return bind(call, ourConventions.apply(call, parameters, args))
	}}
}

// apply returns the arguments, each converted to the type of its parameter. One that cannot be rejects the row.
func (c conventions) apply(call *syntax.Call, parameters Parameters, args []eval.Func) []eval.Func {
	types, _, _ := parameters.types()
	converted := make([]eval.Func, len(args))
	for i, arg := range args {
		wanted, emptyIsNull := strings.CutSuffix(types[min(i, len(types)-1)], "+")
		if emptyIsNull {
			arg = nullIfEmpty(arg)
		}
		converted[i] = arg
		if convert := c.converters[wanted]; convert != nil {
			converted[i] = c.converting(arg, convert, call.WrittenName(), wanted)
		}
	}
	return converted
}

func (c conventions) converting(arg eval.Func, convert converter, function, wanted string) eval.Func {
	takesNumbers, typeName := wanted == "number", typeNames[wanted]
	emptyIsNull := c.emptyIsNull && wanted != "array" && wanted != "object"
	return func(env *eval.Env) value.Value {
		v := arg(env)
		if takesNumbers && v.IsNumber() || v.IsNull() {
			return v
		}
		if emptyIsNull && IsEmpty(v) {
			return value.Null
		}
		if converted := convert(env, v); !converted.IsNull() {
			return converted
		}
		return env.Failf("%s: %s is not %s", function, v.Describe(), typeName)
	}
}

func nullIfEmpty(arg eval.Func) eval.Func {
	return func(env *eval.Env) value.Value {
		v := arg(env)
		if IsEmpty(v) {
			return value.Null
		}
		return v
	}
}

// IsEmpty reports whether v is an array or an object with nothing in it.
func IsEmpty(v value.Value) bool {
	if !v.IsCompound() {
		return false
	}
	entries := jsonrow.Open(v, nil)
	return !entries.More()
}

// lenient binds a function that sees its NULL arguments.
func lenient(run body) binding {
	return func(_ *syntax.Call, args []eval.Func) eval.Func { return eval.Apply(args, false, run) }
}

// orElse gives a value of its own where a binding gives NULL.
func orElse(otherwise value.Value, bind binding) binding {
	return func(call *syntax.Call, args []eval.Func) eval.Func {
		bound := bind(call, args)
		return func(env *eval.Env) value.Value {
			if v := bound(env); !v.IsNull() {
				return v
			}
			return otherwise
		}
	}
}
