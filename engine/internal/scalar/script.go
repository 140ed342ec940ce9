package scalar

import (
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// bindRowArguments binds the arguments of a function that takes * for the whole row.
func bindRowArguments(call *syntax.Call, binder eval.Binder, wholeRow func() eval.Func) (args []eval.Func) {
	for _, arg := range ArgumentsOf(call) {
		switch _, isRow := arg.(*syntax.Star); {
		case !isRow:
			args = append(args, binder.Bind(arg))
		case wholeRow == nil:
			syntax.RefuseWithHint(arg.Pos(), "write last_value(*, true) or collect(*)", "* stands for an input row, and a window's result has none")
		default:
			args = append(args, wholeRow())
		}
	}
	return args
}

// ArgumentsOf returns the arguments of a call, among which is the * of f(*).
func ArgumentsOf(call *syntax.Call) []syntax.Expr {
	if call.Star {
		return append([]syntax.Expr{&syntax.Star{Span: call.Span}}, call.Args...)
	}
	return call.Args
}

// checkScalar refuses the parts of a call that only aggregates and analytic functions take.
func checkScalar(call *syntax.Call) {
	CheckPlain(&syntax.Call{Span: call.Span, Name: call.WrittenName(), Distinct: call.Distinct, Filter: call.Filter, Over: call.Over}, 0, 0)
}

// scriptInstance is one call of a script at work in one pipeline.
type scriptInstance = func(args []any) (any, error)

// bindScript passes NULL to the script like any other value. Each place in the text has an instance of its own.
func bindScript(call *syntax.Call, binder eval.Binder, wholeRow func() eval.Func) eval.Func {
	checkScalar(call)
	script, at := call.Script, eval.SiteOf(call)
	return eval.Apply(bindRowArguments(call, binder, wholeRow), false, eval.Taped(script.Name, func(env *eval.Env, args []value.Value) value.Value {
		native := make([]any, len(args))
		for i, arg := range args {
			native[i] = jsonrow.ToGo(arg, &env.Arena)
			if script.Aggregate && arg.IsNull() {
				native[i] = []any{} // of a group with no rows
			}
		}
		var result any
		err := Guard(func() error {
			instance, err := startScript(env, script, at)
			if err != nil {
				return err
			}
			result, err = instance(native)
			return err
		})
		return Result(env, script.Name, result, err)
	}))
}

func startScript(env *eval.Env, script *syntax.Script, at eval.Site) (scriptInstance, error) {
	if instance := env.Scripts[at]; instance != nil {
		return instance, nil
	}
	instance, err := script.Start(func() float64 { return random(env, nil).Float() }, func() int64 { return env.Now })
	if err != nil {
		return nil, err
	}
	if env.Scripts == nil {
		env.Scripts = map[eval.Site]scriptInstance{}
	}
	env.Scripts[at] = instance
	return instance, nil
}
