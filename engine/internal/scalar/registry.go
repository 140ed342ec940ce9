// Package scalar binds calls of scalar functions: Weir's own, StreamSQL's, and those that users registered with StreamSQL.
package scalar

import (
	"fmt"
	"maps"
	"reflect"
	"strings"

	"github.com/rulego/streamsql/functions"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// Variadic is the most arguments of a function that takes any number, as StreamSQL spells it.
const Variadic = -1

// native is a function that Weir implements itself, because StreamSQL lacks it,
// gets it wrong, reads the clock in it, or is slow at it on every row.
type native struct {
	Doc
	least, most int
	bind        binding
}

// Doc describes a function for people.
type Doc struct {
	Arguments   string
	Description string
}

type (
	binding func(call *syntax.Call, args []eval.Func) eval.Func
	body    func(env *eval.Env, args []value.Value) value.Value
)

// strict binds a function that gives NULL for any NULL argument.
func strict(run body) binding {
	return func(_ *syntax.Call, args []eval.Func) eval.Func { return eval.Apply(args, true, run) }
}

// counting is strict for a function that may count a value of the wrong type.
func counting(run body) binding {
	return func(call *syntax.Call, args []eval.Func) eval.Func {
		at := eval.SiteOf(call)
		return eval.Apply(args, true, func(env *eval.Env, args []value.Value) value.Value {
			env.At = at
			return run(env, args)
		})
	}
}

// prepared is strict for a function whose argument at index is compiled ahead of the rows.
func prepared[T any](index int, compile func(string) (T, error), run func(*eval.Env, T, []value.Value) value.Value) binding {
	return func(call *syntax.Call, args []eval.Func) eval.Func {
		lookup := eval.Prepare(call.Args[index], compile)
		return eval.Apply(args, true, func(env *eval.Env, args []value.Value) value.Value {
			if compiled, ok := lookup(env, args[index]); ok {
				return run(env, compiled, args)
			}
			return value.Null
		})
	}
}

// Synonyms gives our name for each function that Flink, PostgreSQL or DuckDB has under another.
var Synonyms = map[string]string{
	"array_to_string":   "array_join",
	"character_length":  "char_length",
	"json_build_object": "json_object",
	"locate":            "position",
	"map_keys":          "object_keys",
	"map_values":        "object_values",
	"proctime":          "now",
	"strpos":            "instr",
	"truncate":          "trunc",
}

var natives = func() map[string]native {
	all := map[string]native{}
	for _, group := range []map[string]native{
		numberFunctions, textFunctions, textPartFunctions, timeFunctions, timestampFunctions, choiceFunctions,
		arrayFunctions, elementFunctions, objectFunctions, jsonPathFunctions, conversionFunctions, binaryFunctions,
		numeralFunctions, digestFunctions, compressionFunctions, calendarFunctions, reshapingFunctions, pairFunctions,
	} {
		maps.Copy(all, group)
	}
	for alias, name := range map[string]string{
		"ceil": "ceiling", "len": "length", "if_null": "ifnull", "null_if": "nullif", "current_timestamp": "now",
	} {
		all[alias] = all[name]
	}
	for alias, name := range Synonyms {
		function := all[name]
		function.Description = "Another name for " + name
		all[alias] = function
	}
	return all
}()

// Registered returns the function that a user registered under name. It takes the place of any other.
func Registered(name string) (functions.Function, bool) {
	function, found := functions.Get(name)
	if !found {
		return nil, false
	}
	_, isCustom := function.(*functions.CustomFunction)
	implementation := reflect.Indirect(reflect.ValueOf(function)).Type()
	return function, isCustom || implementation.PkgPath() != reflect.TypeFor[functions.CustomFunction]().PkgPath()
}

// IsSame reports whether two of a user's functions are one and the same.
func IsSame(a, b any) bool { return reflect.ValueOf(a).Comparable() && a == b }

// IsUsers reports whether a call of name runs a function that a user registered.
func IsUsers(name string) bool {
	_, byName := Registered(name)
	_, byAlias := Registered(ekuiperNames[name])
	return byName || byAlias
}

// Bind returns the Func for a call, or nil if no scalar function has its name.
// wholeRow binds the input row for the functions that StreamSQL hands it to; it is nil where there is none.
func Bind(call *syntax.Call, binder eval.Binder, wholeRow func() eval.Func) eval.Func {
	if call.Script != nil {
		return bindScript(call, binder, wholeRow)
	}
	if strings.HasPrefix(call.Name, syntax.EKuiperPrefix) {
		return bindEKuiper(call, binder, wholeRow)
	}
	name := call.Name
	if _, isUsers := Registered(name); !isUsers && ekuiperNames[name] != "" {
		name = ekuiperNames[name]
	}
	function, isUsers := Registered(name)
	own, isNative := natives[name]
	bindArguments := func() (args []eval.Func) {
		if isUsers || !ReadsTime(name) || name == "from_unixtime" || name == "date_parse" || name == "to_timestamp_ltz" {
			return binder.BindAll(call.Args)
		}
		for i, arg := range call.Args {
			if i == dateArgument(name) {
				args = append(args, binder.Date(arg, false))
			} else {
				args = append(args, binder.Moment(arg))
			}
		}
		return args
	}
	switch {
	case isNative && !isUsers:
		CheckPlain(call, own.least, own.most)
		if call.Name == "format_time" {
			checkSharedLayout(call.Args[1])
		}
		return own.bind(call, bindArguments())
	case function == nil:
		return nil
	}
	CheckPlain(call, function.GetMinArgs(), function.GetMaxArgs())
	adapter := adapter{name: call.Name, function: function, isUsers: isUsers}
	if !isUsers {
		adapter.usage = library[name].usage
		adapter.check(call)
	}
	if isUsers || adapter.usage == readsRow {
		if wholeRow != nil {
			adapter.row = wholeRow()
		} else if !isUsers {
			syntax.RefuseWithHint(call.Span, "write the expression in SQL", "%s reads an input row, and a window's result has none", call.Name)
		}
	}
	run := adapter.run
	if isUsers {
		run = eval.Taped(name, run)
	}
	return eval.Apply(bindArguments(), adapter.usage != takesNull, run)
}

// CheckCall refuses a call that has the wrong number of arguments, or a part that only aggregates take.
func CheckCall(call *syntax.Call, least, most int) {
	if call.Star || call.Distinct || call.Filter != nil {
		syntax.Refuse(call.Span, "%s is not an aggregate, so it takes no *, DISTINCT or FILTER", call.Name)
	}
	CheckArity(call, least, most, arityHints[call.Name])
}

// CheckPlain is CheckCall for a function of one row.
func CheckPlain(call *syntax.Call, least, most int) {
	if call.Over != nil {
		syntax.RefuseWithHint(call.Over.Span, "put OVER directly after the call that it belongs to", "%s is not an analytic function or an aggregate, so it takes no OVER", call.Name)
	}
	CheckCall(call, least, most)
}

// CheckArity refuses a call with too few or too many arguments.
func CheckArity(call *syntax.Call, least, most int, hint string) {
	given := len(call.Args)
	if given >= least && (given <= most || most == Variadic) {
		return
	}
	wanted := fmt.Sprintf("%d to %d arguments", least, most)
	switch {
	case most == Variadic:
		wanted = fmt.Sprintf("%d or more arguments", least)
	case least == 1 && most == 1:
		wanted = "1 argument"
	case least == most:
		wanted = fmt.Sprintf("%d arguments", least)
	}
	syntax.RefuseWithHint(call.Span, hint, "%s takes %s, not %d", call.Name, wanted, given)
}

// Docs describes the built-in functions by name.
func Docs() map[string]Doc {
	docs := map[string]Doc{}
	for name, function := range library {
		if _, registered := functions.Get(name); registered {
			docs[name] = function.Doc
		}
	}
	for name, function := range natives {
		docs[name] = function.Doc
	}
	for alias, name := range ekuiperNames {
		if doc, ok := docs[name]; ok {
			docs[alias] = Doc{doc.Arguments, "eKuiper's name for " + name}
		}
	}
	delete(docs, syntax.StandardSubstring)
	return docs
}
