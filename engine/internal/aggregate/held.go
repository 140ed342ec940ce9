package aggregate

import (
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

const rowsName = "its rows"

// Rows returns the aggregate that holds a window's rows, which must come in order. Its result is bytes, as text,
// in which each row follows its length, in the form of [flow.AppendHeld].
func Rows() *Spec {
	return &Spec{definition: define("", "", evenNull, columnOf[heldRows], 0).keeping(), name: rowsName, x: func(env *eval.Env) value.Value {
		mark := env.Arena.Mark()
		env.Arena.Buf = flow.AppendHeld(env.Arena.Buf, env, env.StreamTime)
		return value.Text(env.Arena.Since(mark))
	}}
}

// FirstFailure returns the aggregate that gives the text of the first error in any of its group's rows, in place of
// rejecting that row. It must come after the query's own aggregates, so that it takes their errors.
func FirstFailure() *Spec {
	return &Spec{definition: define("", "", anything, columnOf[pick], firstToArrive), name: "failure", x: eval.Failure, skipsPlainRows: true}
}

type heldRows struct {
	rows []byte
	// count is charged for, since each row has a place in a list while the window gives it.
	count int64
}

const heldRowBytes = 8

func (h *heldRows) reset()                   { *h = heldRows{rows: recycle(h.rows)} }
func (h *heldRows) result(*call) value.Value { return value.Text(value.View(h.rows)) }
func (h *heldRows) size() int                { return heldSize(len(h.rows), h.count) }

func heldSize(bytes int, rows int64) int { return withSpare(bytes) + heldRowBytes*int(rows) }

func (h *heldRows) growth(_ *call, in *input) int {
	bytes := len(in.x.Text()) + 1
	for length := len(in.x.Text()); length >= 0x80; length >>= 7 {
		bytes++
	}
	return heldSize(len(h.rows)+bytes, h.count+1) - h.size()
}

func (h *heldRows) add(_ *call, in *input) {
	const longestLength = 5
	row := value.Bytes(in.x.Text())
	h.rows = state.AppendBytes(state.GrowFast(h.rows, longestLength+len(row)), row)
	h.count++
}

func (h *heldRows) merge(_ *call, other accumulator) {
	o := other.(*heldRows)
	h.rows = append(h.rows, o.rows...)
	h.count += o.count
}

func (h *heldRows) transfer(_ *call, a *state.Archive) {
	a.Bytes(&h.rows)
	a.Int(&h.count)
}
