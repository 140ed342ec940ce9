package trial

import (
	"maps"
	"slices"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/javascript"
)

// Function is one in JavaScript, as a node's configuration has it.
type Function struct {
	Script    string `json:"script"`
	Aggregate bool   `json:"aggregate"`
}

// withFunctions asks the guard before each step of a script, since one step may take a second.
func withFunctions(byName map[string]Function, guard *Guard) engine.Option {
	var functions []engine.ScriptFunction
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		functions = append(functions, engine.ScriptFunction{Name: name, Source: byName[name].Script, Aggregate: byName[name].Aggregate})
	}
	compile := func(function engine.ScriptFunction) (engine.Script, error) {
		guard.check(0)
		script, err := javascript.Compile(function)
		return guardedScript{script, guard}, err
	}
	return engine.WithFunctions(compile, functions...)
}

type guardedScript struct {
	script engine.Script
	guard  *Guard
}

func (s guardedScript) Start(host engine.ScriptHost) (func(args []any) (any, error), error) {
	s.guard.check(0)
	call, err := s.script.Start(host)
	return func(args []any) (any, error) {
		s.guard.check(0)
		return call(args)
	}, err
}
