package join

import (
	"bytes"
	"fmt"
	"sync/atomic"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/value"
)

// Index holds the columns that one join needs of a table whose rows are replaced
// whole. Pipelines share it, and a replacement never makes them wait.
type Index struct {
	Name    string
	Shape   *jsonrow.Shape
	Pairing *Pairing
	current atomic.Pointer[indexed]
}

type indexed struct {
	rows map[string][][]byte
	// unkeyed is the error of a row whose key could not be computed. Any miss might have been that row.
	unkeyed error
}

// Replace indexes rows, which must be valid JSON objects, in place of the earlier ones.
func (x *Index) Replace(rows [][]byte) {
	next := &indexed{rows: make(map[string][][]byte, len(rows))}
	env, r := &eval.Env{Row: make([]value.Value, x.Shape.Slots())}, reader{}
	for i, row := range rows {
		env.Arena.Reset()
		env.Fail(x.Shape.Decode(row, env.Row, &env.Arena))
		r.read(x.Pairing, Right, env)
		if err := env.TakeErr(); err != nil {
			next.unkeyed = fmt.Errorf("there is no match, but row %d of the table %s has no key: %w", i+1, x.Name, err)
		} else if !r.null {
			next.rows[string(r.key)] = append(next.rows[string(r.key)], bytes.Clone(r.data))
		}
	}
	x.current.Store(next)
}

// NewIndexed returns the join with an Index, which must have been given its rows.
func NewIndexed(ctx *flow.Context, next flow.Operator, x *Index) flow.Operator {
	t := newTableJoin(ctx, next, x.Pairing)
	t.find = func() *flow.Rejection {
		table := x.current.Load()
		for _, data := range table.rows[string(t.row.key)] {
			t.offer(data)
		}
		if t.matched {
			return nil
		}
		return flow.Reject(flow.Function, table.unkeyed)
	}
	return t
}
