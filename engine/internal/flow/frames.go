package flow

import (
	"encoding/binary"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// Verdicts follows a window that must give all its results or none.
type Verdicts struct {
	// IsGiving holds from its first result until they have all been gathered. IsSpoiled is set once one has failed.
	IsGiving, IsSpoiled bool
}

// NoteRejection is told of each result that is rejected.
func (v *Verdicts) NoteRejection(rejection *Rejection) {
	if rejection.Reason != StateFull {
		v.Spoil()
	}
}

// Spoil leaves the window that is giving its results, if there is one, with none.
func (v *Verdicts) Spoil() { v.IsSpoiled = v.IsGiving }

func (v *Verdicts) endWindow() (isSpoiled bool) {
	isSpoiled = v.IsSpoiled
	*v = Verdicts{}
	return isSpoiled
}

// transferFrame saves or restores what the operators share while one window passes through them.
func (c *Context) transferFrame(a *state.Archive) {
	a.Bool(&c.IsGiving)
	a.Bool(&c.IsSpoiled)
	a.Int(&c.Env.Frame.Start)
	a.Int(&c.Env.Frame.End)
	a.Bool(&c.Env.Frame.IsFinal)
}

// EmitPart is Emit for a row without which its window has no result.
func (o Outlet) EmitPart(row *Row) {
	mark := o.Ctx.Env.Arena.Mark()
	o.Ctx.Env.StreamTime = row.Time
	if rejection := o.Row(row).Rejection; rejection != nil {
		o.Ctx.Spoil()
		o.Report(row, rejection)
	}
	o.Ctx.Env.Arena.Release(mark)
}

// AppendHeld appends the stored form of the row in env, with its time and the results of its early calls.
func AppendHeld(dst []byte, env *eval.Env, time int64) []byte {
	dst = binary.AppendUvarint(binary.AppendVarint(dst, time), uint64(len(env.Row)))
	return state.AppendValues(state.AppendValues(dst, env.Row), env.Early)
}

// HeldRow is a row that AppendHeld wrote. Its values borrow from those bytes.
type HeldRow struct {
	Row
	Early []value.Value
}

// Load replaces the row.
func (h *HeldRow) Load(stored []byte) {
	h.Time, stored = state.NextInt(stored)
	width, length := binary.Uvarint(stored)
	all := state.Values(h.Values[:0], stored[length:])
	h.Values, h.Early = all[:width], all[width:]
}

type eachMessage struct{ Operator }

// NewEachMessage makes a window of all that one row becomes.
func NewEachMessage(next Operator) Operator { return eachMessage{next} }

func (m eachMessage) Row(row *Row) Outcome {
	outcome := m.Operator.Row(row)
	m.Signal(Signal{Kind: WindowEnd})
	return outcome
}

type early struct {
	Operator
	env *eval.Env
}

// NewEarly follows analytic calls, and moves their results to Env.Early, where later calls leave them alone.
func NewEarly(ctx *Context, next Operator) Operator { return early{next, &ctx.Env} }

func (e early) Row(row *Row) Outcome {
	e.env.Early = e.env.Analytic
	return e.Operator.Row(row)
}

type numbering struct {
	Operator
	env  *eval.Env
	rows int64
}

// NewNumbering counts the rows of each window in Env.Frame.
func NewNumbering(ctx *Context, next Operator) Operator {
	return &numbering{Operator: next, env: &ctx.Env}
}

func (n *numbering) Row(row *Row) Outcome {
	n.rows++
	n.env.Frame.Number = n.rows
	return n.Operator.Row(row)
}

func (n *numbering) Signal(signal Signal) {
	if signal.Kind == WindowEnd {
		n.rows = 0
	}
	n.Operator.Signal(signal)
}

func (n *numbering) Transfer(a *state.Archive) {
	a.Section("numbering", 1)
	a.Int(&n.rows)
	a.Bool(&n.env.Frame.IsChosen)
}
