package eval

import (
	"cmp"

	"github.com/weirsql/weir/engine/internal/value"
)

// Frame is what the rows of one window, or of one message, can read of the whole.
type Frame struct {
	Start, End int64
	IsFinal    bool
	// Totals are aggregates over all the rows.
	Totals []value.Value
	// Number is the row's place among them, from 1.
	Number int64
	// IsChosen is what ByFirstRow has found for them.
	IsChosen bool
}

// PostponeErr puts the recorded error aside, so that the row goes on, and reports whether there was one.
func (e *Env) PostponeErr() bool {
	err := e.TakeErr()
	if err != nil && e.postponed == nil {
		e.postponed = err
	}
	return err != nil
}

// HasPostponed reports whether an error has been put aside.
func (e *Env) HasPostponed() bool { return e.postponed != nil }

// Failure returns the text of the postponed or recorded error, and clears both. It is NULL if there is none.
func Failure(env *Env) value.Value {
	if env.err == nil && env.postponed == nil {
		return value.Null
	}
	err := cmp.Or(env.postponed, env.TakeErr())
	env.postponed = nil
	return value.Text(err.Error())
}

// Postponing returns f with its errors put aside for Failure.
func Postponing(f Func) Func {
	return func(env *Env) value.Value {
		v := f(env)
		env.PostponeErr()
		return v
	}
}

// ByFirstRow returns a condition that gives every row of a window what it gave the first.
func ByFirstRow(condition func(*Env) bool) Func {
	return func(env *Env) value.Value {
		if env.Frame.Number == 1 {
			env.Frame.IsChosen = condition(env)
		}
		return value.Bool(env.Frame.IsChosen)
	}
}
