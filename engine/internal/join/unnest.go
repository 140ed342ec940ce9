package join

import (
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/value"
)

type unnest struct {
	flow.Fanout
	joined
	array   eval.Func
	element [2]value.Value
}

// NewUnnest returns CROSS JOIN UNNEST. Its right side has two slots: the element, and its position from 1.
func NewUnnest(ctx *flow.Context, next flow.Operator, pairing *Pairing, array eval.Func) flow.Operator {
	u := &unnest{array: array}
	u.joined, u.Outlet = newJoined(ctx, next, pairing)
	return u
}

func (u *unnest) Row(row *flow.Row) flow.Outcome {
	u.out.Time = row.Time
	u.copy(Left, row.Values)
	u.blank(Right)
	array := u.array(&u.ctx.Env)
	if rejection := u.ctx.Failed(); rejection != nil {
		return flow.Decline(rejection)
	}
	return u.Each(array, &u.out, func(element value.Value, position int64) {
		u.element = [2]value.Value{element, value.Int(position)}
		u.copy(Right, u.element[:])
	})
}
