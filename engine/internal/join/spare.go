package join

import (
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// spare is a column that a bare name reads only where an earlier source lacks the field.
//
// A side's spare columns are stored after its others, each with its name, and only if the row has
// them. So queries that differ only in which names are bare, and format 1, share their stored rows.
// In the joined row, the two slots after the columns hold those bytes, one for each side.
type spare struct {
	*typed.Part
	read eval.Func
}

// CarrySpare is Carry for a spare column. It returns the Func that reads it from the joined row.
func (p *Pairing) CarrySpare(side int, read eval.Func, column *typed.Part) eval.Func {
	p.spares[side] = append(p.spares[side], spare{column, read})
	return func(env *eval.Env) value.Value {
		slot := len(p.columns) + side
		if slot >= len(env.Row) { // in a joined row that was stored without them
			return value.Null
		}
		return spareIn(value.Bytes(env.Row[slot].Text()), column.Name)
	}
}

// spareIn returns one of the columns that appendSpares wrote, which is missing if the row lacked it.
func spareIn(stored []byte, name string) value.Value {
	for len(stored) > 0 {
		var found []byte
		var v value.Value
		found, stored = state.NextBytes(stored)
		v, stored = state.NextValue(stored)
		if string(found) == name {
			return v
		}
	}
	return value.Null
}

func (p *Pairing) spareParts(side int) (parts []*typed.Part) {
	for _, column := range p.spares[side] {
		parts = append(parts, column.Part)
	}
	return parts
}

// width is the number of slots in the joined row.
func (p *Pairing) width() int {
	if p.spares[Left] == nil && p.spares[Right] == nil {
		return len(p.columns)
	}
	return len(p.columns) + len(p.spares)
}

// appendSpares appends the spare columns of the row in env.
func (p *Pairing) appendSpares(dst []byte, side int, env *eval.Env) []byte {
	for _, column := range p.spares[side] {
		dst = column.append(dst, column.read(env))
	}
	return dst
}

func (s spare) append(dst []byte, v value.Value) []byte {
	if v.IsMissing() {
		return dst
	}
	return state.AppendValue(state.AppendBytes(dst, value.Bytes(s.Name)), v)
}

// setSpares puts what appendSpares wrote into the joined row.
func (j *joined) setSpares(side int, stored []byte) {
	if slot := len(j.columns) + side; slot < len(j.out.Values) && len(stored)+len(j.out.Values[slot].Text()) > 0 {
		j.out.Values[slot] = value.Text(value.View(stored))
	}
}
