package join

import (
	"fmt"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// fetch looks a row's key up as it arrives, and leaves the table's rows in one of its values, for a join after the row's window.
type fetch struct {
	flow.Operator
	ctx    *flow.Context
	remote *Remote
	slot   int
	row    reader
}

// NewFetch returns that operator. The join reads the value through Remote.Fetched.
func NewFetch(ctx *flow.Context, next flow.Operator, remote *Remote, slot int) flow.Operator {
	return &fetch{Operator: next, ctx: ctx, remote: remote, slot: slot}
}

func (f *fetch) Row(row *flow.Row) flow.Outcome {
	env := &f.ctx.Env
	env.Row = row.Values
	key, asks := f.remote.key(env)
	if rejection := f.ctx.Failed(); rejection != nil {
		return flow.Decline(rejection)
	}
	if !asks {
		return f.Operator.Row(row)
	}
	answer := f.remote.answerTo(f.ctx, key)
	if answer.Err != nil {
		return flow.Decline(f.remote.failure(answer))
	}
	rows := value.View(answer.Rows)
	if answer.ByHash != nil {
		f.row.readKeys(f.remote.Asks, Left, env)
		mark := env.Arena.Mark()
		for _, data := range answer.ByHash[state.Hash(f.row.key)] {
			env.Arena.Buf = state.AppendBytes(env.Arena.Buf, data)
		}
		rows = env.Arena.Since(mark)
	}
	row.Values[f.slot] = value.Text(rows)
	return f.Operator.Row(row)
}

func (r *Remote) failure(answer *flow.Answer) *flow.Rejection {
	return flow.Reject(flow.Lookup, fmt.Errorf("the table %s: %w", r.Name, answer.Err))
}
