package join

import (
	"fmt"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// Source is a table that a Go program keeps, as StreamSQL defines one.
type Source interface {
	Name() string
	Lookup(key any) (map[string]any, bool)
}

// NewLookup returns the join with a Source, whose rows it reads through shape.
func NewLookup(ctx *flow.Context, next flow.Operator, pairing *Pairing, source Source, shape *jsonrow.Shape) flow.Operator {
	t, slots := newTableJoin(ctx, next, pairing), make([]value.Value, shape.Slots())
	lookUp := func() (found bool, _ error) {
		key, data := make([]any, len(pairing.Keys[Left])), t.row.data
		for i := range key {
			var v value.Value
			v, data = state.NextValue(data)
			key[i] = jsonrow.ToGo(v, &ctx.Env.Arena)
		}
		err := scalar.Guard(func() error {
			var row map[string]any
			row, found = source.Lookup(key)
			return shape.DecodeMap(row, slots, &ctx.Env.Arena)
		})
		return found, err
	}
	taped := func() (bool, error) {
		answer, _ := ctx.Env.Tape.Ask(source.Name(), t.row.data, func(dst []byte) []byte {
			found, err := lookUp()
			dst = state.AppendValue(eval.AppendError(dst, err), value.Bool(found))
			if found && err == nil {
				dst = state.AppendValues(dst, slots)
			}
			return dst
		})
		answer, err := eval.CutError(answer)
		found, row := state.NextValue(answer)
		state.Values(slots[:0], row)
		return found.IsTrue(), err
	}
	t.find = func() *flow.Rejection {
		ask := lookUp
		if ctx.Env.Tape != nil {
			ask = taped
		}
		found, err := ask()
		if err != nil {
			return flow.Reject(flow.Lookup, fmt.Errorf("the table %s: %w", source.Name(), err))
		}
		if found {
			t.copy(Right, slots)
			t.pair()
		}
		return nil
	}
	return t
}
