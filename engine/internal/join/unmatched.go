package join

import (
	"iter"
	"maps"
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
)

// outerTable is a RIGHT or FULL join with a table. At the end of each window it gives the table's rows that none of the window's has matched.
type outerTable struct {
	*tableJoin
	// all yields each of the table's rows, after its number.
	all iter.Seq2[int64, []byte]
	// rest holds the rows that are still to go, once isEnded is set.
	rest    state.Deque[[]byte]
	isEnded bool
}

// keepingTable returns the join itself, unless it must give the table's unmatched rows too.
func keepingTable(t *tableJoin, all iter.Seq2[int64, []byte]) flow.Operator {
	if !t.Keep[Right] {
		return t
	}
	t.matchedRows = map[int64]struct{}{}
	return &outerTable{tableJoin: t, all: all}
}

func (o *outerTable) Signal(signal flow.Signal) {
	if signal.Kind != flow.WindowEnd {
		o.Outlet.Signal(signal)
		return
	}
	for number, data := range o.all {
		if _, isMatched := o.matchedRows[number]; !isMatched {
			o.rest.Append(data)
		}
	}
	clear(o.matchedRows)
	o.isEnded = true
}

func (o *outerTable) Step() bool {
	if !o.isEnded {
		return false
	}
	if len(o.rest.All()) == 0 {
		o.isEnded = false
		o.Outlet.Signal(flow.Signal{Kind: flow.WindowEnd})
		return true
	}
	o.blank(Left)
	o.load(Right, o.rest.All()[0])
	o.rest.Remove(0)
	if !o.ctx.IsSpoiled {
		o.ctx.Env.Early = nil
		o.EmitPart(&o.out)
	}
	return true
}

func (o *outerTable) Transfer(a *state.Archive) {
	a.Section("unmatched rows", 1)
	a.Bool(&o.isEnded)
	a.Int(&o.out.Time)
	o.rest.Transfer(a, a.Bytes)
	numbers := slices.Sorted(maps.Keys(o.matchedRows))
	state.List(a, &numbers, func(number *int64) {
		a.Int(number)
		o.matchedRows[*number] = struct{}{}
	})
}
