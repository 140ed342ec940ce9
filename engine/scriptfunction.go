package engine

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirsql/weir/engine/internal/syntax"
)

// ScriptFunction is a function that only one query can call, written in a language that an [Interpreter] knows.
type ScriptFunction struct {
	Name, Source string
	// Aggregate makes it a function of a group. Each argument is then an array, with the value of each row, NULL included.
	Aggregate bool
}

// Interpreter checks a function's source, and prepares it to run.
type Interpreter func(ScriptFunction) (Script, error)

// Script is a function that is ready to run. It must be safe for concurrent use.
type Script interface {
	// Start returns an instance with variables of its own, for one call in one pipeline. Those are not part of a snapshot.
	// The instance takes and gives values as encoding/json has them, and times. Its error rejects the row.
	Start(ScriptHost) (func(args []any) (any, error), error)
}

// ScriptHost is what a script must use in place of the machine's clock and random numbers, so that a replay gives the same results.
type ScriptHost struct {
	Now func() time.Time
	// Random draws a number from 0 up to 1.
	Random func() float64
}

// WithFunctions lets the query call functions of its own, in place of any others of the same names. The source of each
// that it calls is part of its fingerprint and of its snapshots. Pass the interpreter even with no functions, if
// the query may restore a snapshot of one that had some.
func WithFunctions(interpreter Interpreter, functions ...ScriptFunction) Option {
	return func(s *settings) {
		s.interpreter = interpreter
		for _, function := range functions {
			script, err := prepareScript(interpreter, function)
			if err != nil {
				s.err = fmt.Errorf("the function %.40q: %w", function.Name, err)
				return
			}
			s.Scripts = append(s.Scripts, script)
		}
	}
}

func prepareScript(interpreter Interpreter, function ScriptFunction) (*syntax.Script, error) {
	if interpreter == nil {
		return nil, errors.New("there is no interpreter for it")
	}
	script, err := interpreter(function)
	if err != nil {
		return nil, err
	}
	start := func(random func() float64, now func() int64) (func([]any) (any, error), error) {
		return script.Start(ScriptHost{Now: func() time.Time { return time.Unix(0, now()) }, Random: random})
	}
	return &syntax.Script{Name: function.Name, Source: function.Source, Aggregate: function.Aggregate, Start: start}, nil
}
