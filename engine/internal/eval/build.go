package eval

import (
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/value"
)

// Reading an array or an object may write to the arena, so a function that reads
// one while it builds another builds it apart: in a Draft, which it then keeps.

// Draft returns an empty buffer. It is valid until another expression is evaluated.
func (e *Env) Draft() []byte { return value.Recycle(e.scratch) }

// KeepText copies a draft to the arena as text. One that is too long is an error.
func (e *Env) KeepText(draft []byte) value.Value { return e.keep(draft, value.Text) }

// KeepArray is KeepText for a draft that holds [ and elements, each followed by a comma.
func (e *Env) KeepArray(draft []byte) value.Value {
	return e.keep(jsonrow.CloseList(draft, ']'), value.Array)
}

// KeepObject is KeepText for a draft that holds { and members, each followed by a comma or put there by Env.JSON.
func (e *Env) KeepObject(draft []byte) value.Value { return e.keep(e.JSON.Close(draft), value.Object) }

func (e *Env) keep(draft []byte, as func(string) value.Value) value.Value {
	e.scratch = value.Recycle(draft)
	if e.IsTooLong(int64(len(draft))) {
		return e.Fail(ErrTooLong)
	}
	return e.Arena.Keep(as(value.View(draft)))
}

// WithList lends use an empty list, and takes back what it returns for the next call.
func (e *Env) WithList(use func([]value.Value) []value.Value) {
	list := use(e.list)
	clear(list)
	e.list = value.Recycle(list)
}
