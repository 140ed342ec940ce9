// Package javascript runs the functions that a query defines in JavaScript. A script has the language's own
// objects and nothing else: no modules, files, network or timers.
package javascript

import (
	"cmp"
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
	timeLimit = time.Second
	// watchInterval is how often a call that lasts is looked at.
	watchInterval   = 2 * time.Millisecond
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
	*script
	host engine.ScriptHost
	// function is nil until the runtime has been set up, and again once that has taken too much memory.
	runtime  *goja.Runtime
	function goja.Callable
	args     []goja.Value
	scale    scale
	// alarm starts a watch over a call that lasts. A send to ended ends that, once it has done with the runtime.
	alarm *time.Timer
	ended chan struct{}
}

// Start runs the statements outside the function.
func (s *script) Start(host engine.ScriptHost) (func(args []any) (any, error), error) {
	in := &instance{script: s, host: host, ended: make(chan struct{})}
	return in.call, in.reset()
}

func (in *instance) reset() error {
	in.runtime, in.scale = goja.New(), scale{}
	in.runtime.SetParserOptions(parser.WithDisableSourceMaps) // for eval
	in.runtime.SetMaxCallStackSize(mostNestedCalls)
	in.runtime.SetTimeSource(in.host.Now)
	in.runtime.SetRandSource(in.host.Random)
	return in.limited(func() error {
		if err := limitBuiltIns(in.runtime); err != nil {
			return err
		}
		if _, err := in.runtime.RunProgram(in.program); err != nil {
			return err
		}
		function, isFunction := goja.AssertFunction(in.runtime.Get(in.name))
		if !isFunction {
			return fmt.Errorf("its script defines no function %.40q", in.name)
		}
		in.function = function
		return nil
	})
}

func (in *instance) call(args []any) (result any, _ error) {
	if in.function == nil {
		if err := in.reset(); err != nil {
			return nil, err
		}
	}
	err := in.limited(func() error {
		for _, arg := range args {
			in.args = append(in.args, toScript(in.runtime, arg))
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
	if errors.Is(err, errGrows) || in.scale.isOver(in.runtime) {
		in.runtime, in.function = nil, nil
		return nil, cmp.Or(err, errKeeps)
	}
	if f, isFloat := result.(float64); isFloat && (math.IsNaN(f) || math.IsInf(f, 0)) {
		return nil, fmt.Errorf("its result is %v", f)
	}
	return result, err
}

// limited runs work under the limits of one call. Outside a call, as in a getter, goja throws by panicking.
func (in *instance) limited(work func() error) (err error) {
	if in.alarm == nil {
		in.alarm = time.AfterFunc(watchInterval, in.watch)
	} else {
		in.alarm.Reset(watchInterval)
	}
	defer func() {
		if !in.alarm.Stop() {
			in.ended <- struct{}{}
			in.runtime.ClearInterrupt()
		}
	}()
	defer func() {
		if cause := recover(); cause != nil {
			err = explain(cause)
		}
	}()
	if err := work(); err != nil {
		return explain(err)
	}
	return nil
}

// watch interrupts a call that takes too much time or memory.
func (in *instance) watch() {
	deadline, ceiling, ticker := time.Now().Add(timeLimit), heapCeiling(), time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-in.ended:
			return
		case now := <-ticker.C:
			if liveHeap() > ceiling {
				in.runtime.Interrupt(errGrows)
			} else if now.After(deadline) {
				in.runtime.Interrupt(errTooSlow)
			}
		}
	}
}

// explain may run the toString of what a script has thrown. fmt recovers if that throws too.
func explain(thrown any) error {
	switch thrown := thrown.(type) {
	case *goja.InterruptedError:
		return thrown.Value().(error)
	case *goja.StackOverflowError:
		return fmt.Errorf("its calls nest deeper than the limit of %d", mostNestedCalls)
	default:
		return fmt.Errorf("%.300v", thrown)
	}
}
