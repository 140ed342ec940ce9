package scalar

import (
	"fmt"
	"regexp"

	"github.com/rulego/streamsql/functions"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// usage is what the adapter must know to call one of StreamSQL's functions rightly.
type usage uint8

const (
	plain         usage = iota
	takesNull           // it exists to handle NULL
	takesTime           // it reads few spellings of a time
	namesFormat         // its second argument can be checked at load
	takesJSON           // it would round the integers in JSON text
	takesJSONText       // it reads JSON only from text
	readsRow            // it runs text as code over FunctionContext.Data
)

// adapter calls a function of StreamSQL's registry. It holds the function
// itself, so that removing it from the registry leaves the query running.
type adapter struct {
	name     string
	function functions.Function
	isUsers  bool
	usage    usage
	row      eval.Func
}

// readsClock finds the calls in StreamSQL's expression language that would give another result on a replay.
var readsClock = regexp.MustCompile(`(?i)\b(now|rand|current_date|current_time|unix_timestamp|expr)\s*\(`)

// check refuses the arguments that are known at load not to work.
func (a adapter) check(call *syntax.Call) {
	switch a.usage {
	case namesFormat:
		if format, isConstant := syntax.Constant(call.Args[1]); isConstant && !format.IsNull() {
			if err := a.function.Validate([]any{"", jsonrow.ToGo(format, nil)}); err != nil {
				syntax.Refuse(call.Args[1].Pos(), "%v", err)
			}
		}
	case readsRow:
		// Text from a row must never run as code, and its parser has no limit on nesting.
		const longest = 4 << 10
		if code, _ := syntax.Constant(call.Args[0]); code.Kind() != value.KindText || code.Size() > longest || readsClock.MatchString(code.Text()) {
			syntax.RefuseWithHint(call.Args[0].Pos(), "write the expression in SQL", "%s takes constant text, within the limit of %d bytes, that does not read the clock", a.name, longest)
		}
	default:
	}
}

func (a adapter) run(env *eval.Env, args []value.Value) value.Value {
	native := make([]any, len(args))
	for i, arg := range args {
		converted, err := a.convert(env, i, arg)
		if err != nil {
			return env.Failf("%s: %w", a.name, err)
		}
		native[i] = jsonrow.ToGo(converted, &env.Arena)
	}
	if a.usage == takesJSON && args[1].Text() == "$" {
		return Result(env, a.name, native[0], nil) // for which it finds nothing
	}
	context := new(functions.FunctionContext)
	if a.row != nil {
		context.Data, _ = jsonrow.ToGo(a.row(env), &env.Arena).(map[string]any)
	}
	var result any
	err := Guard(func() (err error) {
		err = a.function.Validate(native)
		if err == nil {
			result, err = a.function.Execute(context, native)
		}
		return err
	})
	return Result(env, a.name, result, err)
}

func (a adapter) convert(env *eval.Env, index int, arg value.Value) (value.Value, error) {
	switch {
	case a.isUsers || a.usage == takesNull:
		return arg, nil
	case a.usage == takesTime:
		return timestamp(env, arg)
	case a.usage == takesJSON && index == 0 && arg.Kind() == value.KindText:
		return jsonrow.Parse(arg.Text(), &env.Arena)
	case a.usage == takesJSONText && arg.IsCompound(), arg.Kind() == value.KindTime:
		return value.Text(env.Text(arg)), nil
	default:
		return arg, nil
	}
}

// Guard runs code that is not Weir's, and returns a panic as an error.
func Guard(foreign func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return foreign()
}

// Result converts what the named function returned, or records its error.
func Result(env *eval.Env, name string, result any, err error) (v value.Value) {
	if err == nil {
		v, err = jsonrow.FromGo(result, &env.Arena)
	}
	if err == nil && v.Size() > value.MaxBytes {
		err = eval.ErrTooLong
	}
	if err != nil {
		return env.Failf("%s: %w", name, err)
	}
	return v
}
