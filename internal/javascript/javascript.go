// Package javascript runs the functions that a query defines in JavaScript. A script has the language's own
// objects and nothing else: no modules, files, network or timers.
package javascript

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"github.com/weirsql/weir/engine"
)

const (
	// timeLimit is how long one call may run, and so may the statements outside the function.
	timeLimit       = time.Second
	mostSourceBytes = 256 << 10
	mostNestedCalls = 1000
)

var errTooSlow = fmt.Errorf("it ran for longer than the limit of %s", timeLimit)

// script is the source of one function, parsed.
type script struct {
	name    string
	program *goja.Program
}

// Check reports why a source does not run, or does not define the named function.
func Check(name, source string) error {
	_, err := Compile(engine.ScriptFunction{Name: name, Source: source})
	return err
}

// Compile is an [engine.Interpreter].
func Compile(function engine.ScriptFunction) (engine.Script, error) {
	if len(function.Source) > mostSourceBytes {
		return nil, fmt.Errorf("its script is longer than the limit of %d KiB", mostSourceBytes>>10)
	}
	tree, err := goja.Parse(function.Name, function.Source, parser.WithDisableSourceMaps) // a source map would be read from a file
	if err != nil {
		return nil, err
	}
	program, err := goja.CompileAST(tree, false)
	if err != nil {
		return nil, err
	}
	compiled := &script{name: function.Name, program: program}
	_, err = compiled.Start(engine.ScriptHost{Now: time.Now, Random: func() float64 { return 0.5 }})
	if err != nil {
		return nil, err
	}
	return compiled, nil
}

// instance is a script with its own global variables.
type instance struct {
	runtime  *goja.Runtime
	function goja.Callable
	args     []goja.Value
	// alarm interrupts the runtime, and then sends to interrupted.
	alarm       *time.Timer
	interrupted chan struct{}
}

// Start runs the statements outside the function.
func (s *script) Start(host engine.ScriptHost) (func(args []any) (any, error), error) {
	in := &instance{runtime: goja.New(), interrupted: make(chan struct{}, 1)}
	in.runtime.SetParserOptions(parser.WithDisableSourceMaps) // for eval
	in.runtime.SetMaxCallStackSize(mostNestedCalls)
	in.runtime.SetTimeSource(host.Now)
	in.runtime.SetRandSource(host.Random)
	err := in.limited(func() error {
		if _, err := in.runtime.RunProgram(s.program); err != nil {
			return err
		}
		function, isFunction := goja.AssertFunction(in.runtime.Get(s.name))
		if !isFunction {
			return fmt.Errorf("its script defines no function %.40q", s.name)
		}
		in.function = function
		return nil
	})
	return in.call, err
}

func (in *instance) call(args []any) (result any, _ error) {
	err := in.limited(func() error {
		for _, arg := range args {
			in.args = append(in.args, in.runtime.ToValue(arg))
		}
		returned, err := in.function(goja.Undefined(), in.args...)
		if err != nil {
			return err
		}
		result, err = export(returned)
		return err
	})
	clear(in.args)
	in.args = in.args[:0]
	if f, isFloat := result.(float64); isFloat && (math.IsNaN(f) || math.IsInf(f, 0)) {
		return nil, fmt.Errorf("its result is %v", f)
	}
	return result, err
}

// limited runs work under the time limit. Outside a call, as in a getter, goja throws by panicking.
func (in *instance) limited(work func() error) (err error) {
	if in.alarm == nil {
		in.alarm = time.AfterFunc(timeLimit, func() {
			in.runtime.Interrupt(errTooSlow)
			in.interrupted <- struct{}{}
		})
	} else {
		in.alarm.Reset(timeLimit)
	}
	defer func() {
		if !in.alarm.Stop() {
			<-in.interrupted
			in.runtime.ClearInterrupt()
		}
	}()
	defer func() {
		if cause := recover(); cause != nil {
			err = errors.New(describe(cause))
		}
	}()
	if err := work(); err != nil {
		return errors.New(describe(err))
	}
	return nil
}

// describe may run the toString of what a script has thrown. fmt recovers if that throws too.
func describe(thrown any) string {
	switch thrown.(type) {
	case *goja.InterruptedError:
		return errTooSlow.Error()
	case *goja.StackOverflowError:
		return fmt.Sprintf("its calls nest deeper than the limit of %d", mostNestedCalls)
	default:
		return fmt.Sprintf("%.300v", thrown)
	}
}
