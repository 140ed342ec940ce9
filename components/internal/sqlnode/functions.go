package sqlnode

import (
	"maps"
	"slices"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/javascript"
)

// function is one entry of a node's functions.
type function struct {
	Script    string `json:"script" label:"Script" required:"true" desc:"JavaScript that defines a function of this name" component:"{\"type\":\"codeEditor\",\"language\":\"javascript\"}"`
	Aggregate bool   `json:"aggregate,omitempty" label:"Aggregate" desc:"The function reads a group: each argument is an array of the values of its rows"`
}

func withFunctions(byName map[string]function) engine.Option {
	var functions []engine.ScriptFunction
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		functions = append(functions, engine.ScriptFunction{Name: name, Source: byName[name].Script, Aggregate: byName[name].Aggregate})
	}
	return engine.WithFunctions(javascript.Compile, functions...)
}
