package eval

import "github.com/weirsql/weir/engine/internal/value"

// Memo holds the value of one alias for the row under way, so that each use of it is the same, and costs nothing.
type Memo struct {
	state memoState
	value value.Held
}

type memoState uint8

const (
	closed memoState = iota // no row is under way, so nothing is remembered
	empty
	known
)

// IsOpen reports whether a row is under way.
func (m *Memo) IsOpen() bool { return m.state != closed }

// Open starts a row.
func (m *Memo) Open() { m.state = empty }

// Close ends the row, and lets go of a large value.
func (m *Memo) Close() {
	m.state = closed
	m.value.Set(value.Null)
}

// Once returns the Func that computes f at most once while Env.Memos[index] is open.
func Once(index int, f Func) Func {
	return func(env *Env) value.Value {
		if index >= len(env.Memos) {
			return f(env)
		}
		memo := &env.Memos[index]
		if memo.state == known {
			return memo.value.Get()
		}
		v := f(env)
		if memo.state == empty && env.err == nil {
			memo.state = known
			memo.value.Set(v)
		}
		return v
	}
}
