// Package eval binds expression trees to closures, once, and runs them per row.
package eval

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/weirsql/weir/engine/internal/census"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// Func is a bound expression. It holds no state, so pipelines share it.
// On an error it records that in the Env and returns NULL.
type Func func(*Env) value.Value

// Env is what one pipeline's expressions read and scribble on.
type Env struct {
	Row []value.Value
	// Analytic holds the row's results of analytic calls.
	Analytic []value.Value
	// Memos hold the row's values of the aliases that other expressions read, and Element that of unnest.
	Memos   []Memo
	Element value.Value
	// Early holds the row's results of the analytic calls that come before its window.
	Early []value.Value
	// Frame describes the window whose rows are being given one by one.
	Frame Frame
	// Hits is what last_hit_count and last_hit_time give inside the condition that they follow.
	Hits Hits
	// GroupingSet is the one for which the row is being grouped.
	GroupingSet int
	// Census notes which fields the rows have had.
	Census census.Tally
	// Ask computes a term of MATCH_RECOGNIZE that reads other rows of the match.
	Ask func(term int) value.Value
	Now int64 // the clock reading of the batch
	// Calendar is that of the SELECT at work.
	value.Calendar
	Arena value.Arena
	// Invalid counts divisions by zero and values of the wrong type.
	Invalid int64
	// At is the expression whose operator is at work, to which Mismatch charges its count.
	At     Site
	Random rand.PCG
	JSON   jsonrow.Writer
	Keyer  state.Keyer
	// Scripts holds the instance of a script that each call runs.
	Scripts map[Site]func(args []any) (any, error)
	// Tape is nil unless the answers of tables and users' functions are being recorded or replayed.
	Tape *Tape
	// Watchdog is nil unless the query is being tried.
	Watchdog Watchdog

	err    error
	ownErr bool
	// postponed is an error that PostponeErr has put aside.
	postponed error
	faults    *faults
	stack     []value.Value
	scratch   []byte
	list      []value.Value
	prepared  map[preparedKey]any
	// asked is set only while binding, to ask a comparison for its shortcut.
	asked *shortcut
}

// Hits are the rows for which a condition has held: how many, and the time of the latest.
type Hits struct {
	Count  int64
	Latest value.Value
}

// ErrTooLong is the error of an expression whose result outgrows a message.
var ErrTooLong = fmt.Errorf("the result is longer than the limit of %d MiB", value.MaxBytes>>20)

const mostComputed = 2 * value.MaxBytes

var errArgumentsTooLong = fmt.Errorf("the text computed for one call passes the limit of %d MiB", mostComputed>>20)

// ForgetExpressions lets go of what belongs to those of a query that no longer runs.
func (e *Env) ForgetExpressions() {
	e.Early, e.Frame.Totals = nil, nil
	e.Memos, e.Analytic, e.Ask, e.Scripts, e.faults, e.prepared = nil, nil, nil, nil, nil, nil
}

// Fail records the row's first error.
func (e *Env) Fail(err error) value.Value {
	if e.err == nil {
		e.err = err
	}
	return value.Null
}

// Failf is Fail with a formatted message.
func (e *Env) Failf(format string, args ...any) value.Value {
	return e.Fail(fmt.Errorf(format, args...))
}

// HasFailed reports whether an error has been recorded.
func (e *Env) HasFailed() bool { return e.err != nil }

// TakeErr returns and clears the recorded error.
func (e *Env) TakeErr() (err error) {
	if e.err != nil {
		err, e.err, e.ownErr = e.err, nil, false
	}
	return err
}

// Own marks the errors of f, which reads nothing that state gave, as the row's own.
func Own(f Func) Func {
	return func(env *Env) value.Value {
		before := env.err
		v := f(env)
		if before == nil && env.err != nil {
			env.ownErr = true
		}
		return v
	}
}

// ErrIsOwn reports whether the recorded error came from within Own.
func (e *Env) ErrIsOwn() bool { return e.ownErr }

// Text returns v as text, and an array or object as JSON.
func (e *Env) Text(v value.Value) string {
	if v.Kind() == value.KindText {
		return v.Text()
	}
	mark := e.Arena.Mark()
	if v.IsCompound() {
		e.Arena.Buf = e.JSON.Append(e.Arena.Buf, v)
	} else {
		e.Arena.Buf = v.AppendScalar(e.Arena.Buf)
	}
	return e.Arena.Since(mark)
}

// Spell turns numbers, booleans and times into text, so that joining them copies each once.
func (e *Env) Spell(values []value.Value) {
	for i, v := range values {
		if !v.IsNull() && !v.IsCompound() {
			values[i] = value.Text(e.Text(v))
		}
	}
}

// Join returns left + right as text.
func (e *Env) Join(left, right string) value.Value {
	if e.IsTooLong(int64(len(left) + len(right))) {
		return e.Fail(ErrTooLong)
	}
	return value.Text(e.Arena.Join(left, right))
}

// Truth returns a condition's value: true, false, or NULL for anything but a boolean.
func (e *Env) Truth(at Site, v value.Value) value.Value {
	if v.Kind() == value.KindBool {
		return v
	}
	return e.MismatchAt(at, v)
}

// Apply returns the Func that evaluates args and passes them to run, which
// must not keep the slice. When strict, a NULL argument gives NULL without running it.
func Apply(args []Func, strict bool, run func(*Env, []value.Value) value.Value) Func {
	return func(env *Env) (result value.Value) {
		base, mark, skip := len(env.stack), env.Arena.Mark(), false
		for _, arg := range args {
			if env.Arena.Mark()-mark > mostComputed {
				env.Fail(errArgumentsTooLong)
				break
			}
			v := arg(env)
			env.stack, skip = append(env.stack, v), skip || strict && v.IsNull()
		}
		if env.Watchdog != nil {
			env.checkCall(env.stack[base:])
		}
		if !skip && env.err == nil {
			result = run(env, env.stack[base:])
		}
		clear(env.stack[base:])
		env.stack = env.stack[:base]
		return result
	}
}

type preparedKey struct {
	at   syntax.Expr
	text string
}

// Prepare returns a function that gives the compiled form of an argument such
// as a pattern. A literal compiles now, and is refused if it is bad; other text
// compiles when it is first met. ok is false for NULL and after an error.
func Prepare[T any](at syntax.Expr, compile func(string) (T, error)) func(*Env, value.Value) (compiled T, ok bool) {
	if v, isLiteral := syntax.Constant(at); isLiteral && !v.IsNull() {
		compiled, err := compile(new(Env).Text(v))
		if err != nil {
			syntax.Refuse(at.Pos(), "%v", err)
		}
		return func(*Env, value.Value) (T, bool) { return compiled, true }
	}
	return func(env *Env, v value.Value) (compiled T, ok bool) {
		if v.IsNull() {
			return compiled, false
		}
		key := preparedKey{at, env.Text(v)}
		compiled, ok = env.prepared[key].(T)
		if ok {
			return compiled, true
		}
		const mostCached, longest = 64, 4 << 10
		if len(key.text) > longest {
			env.Failf("%s is longer than the limit of %d bytes for a pattern or name that comes from a row", v.Describe(), longest)
			return compiled, false
		}
		key.text = strings.Clone(key.text)
		compiled, err := compile(key.text)
		if err != nil {
			env.Fail(err)
			return compiled, false
		}
		if env.prepared == nil || len(env.prepared) == mostCached {
			env.prepared = map[preparedKey]any{}
		}
		env.prepared[key] = compiled
		return compiled, true
	}
}
