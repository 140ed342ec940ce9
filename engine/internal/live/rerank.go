package live

import (
	"bytes"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// rerank ranks the rows of a live table. It keeps them all, since any may move up when another leaves.
type rerank struct {
	flow.Operator
	Inbox
	ctx     *flow.Context
	ladders *ladders
	// partitions is not charged for its keys, which are no more than the rows that it reads.
	partitions *state.Keyed[ladder]
	key        []byte
}

// NewRerank returns the operator for a Ranking of a live table.
func NewRerank(ctx *flow.Context, next flow.Operator, port *Port, spec *Ranking) flow.Operator {
	r := &rerank{Operator: next, ctx: ctx, ladders: newLadders(ctx, next, port, spec), partitions: state.NewKeyed[ladder](new(state.Budget))}
	r.ladders.keepsRest, r.Withdraw = true, r.withdraw
	return r
}

func (r *rerank) Row(row *flow.Row) flow.Outcome {
	l := r.ladders
	r.ctx.Env.Row = row.Values
	r.key = appendKey(value.Recycle(r.key), l.env, l.spec.Partition)
	// A row that is replaced keeps its place among those that it ties with.
	id, arrival := r.Former(), l.arrivals+1
	if id != 0 {
		arrival, _ = l.split(l.recordOf(id))
	}
	l.encode(arrival)
	rejection := r.ctx.Failed()
	if id != 0 && (rejection != nil || !bytes.Equal(l.rows.At(id).ladder.Key(), r.key)) {
		r.withdraw(id)
		id = 0
	}
	switch {
	case rejection != nil:
		return flow.Decline(rejection)
	case id == 0:
		l.arrivals++
		id = l.add(r.partition())
		r.ctx.Budget.Grow(InboxBytes)
	case !bytes.Equal(l.recordOf(id), l.record):
		r.replace(id)
	}
	r.Keep(id)
	return flow.Use()
}

// partition returns that of the key last read.
func (r *rerank) partition() *state.Entry[ladder] {
	if entry := r.partitions.Find(r.key); entry != nil {
		return entry
	}
	r.ctx.Budget.Grow(r.partitions.KeyBytes(len(r.key)))
	return r.partitions.Add(r.key, 0)
}

// replace gives a row the record last read.
func (r *rerank) replace(id ID) {
	l := r.ladders
	row := l.rows.At(id)
	moves := !l.ties(row.record, l.record)
	if moves {
		l.unplace(id)
	} else if row.restPlace == 0 {
		l.rows.Touch(id)
	}
	r.ctx.Budget.Grow(recordBytes(l.record) - recordBytes(row.record))
	row.record = Store(row.record, l.record)
	if moves {
		l.place(id)
	}
}

func (r *rerank) withdraw(id ID) {
	entry := r.ladders.rows.At(id).ladder
	r.ladders.unplace(id)
	r.ladders.discard(id)
	r.ctx.Budget.Grow(-InboxBytes)
	if p := &entry.State; len(p.top)+len(p.rest) == 0 {
		p.staleFrom = 0
		r.ctx.Budget.Grow(-r.partitions.KeyBytes(len(entry.Key())))
		r.partitions.Delete(entry)
	}
}

func (r *rerank) Commit() { r.ladders.Commit() }

func (r *rerank) Transfer(a *state.Archive) {
	a.Section("rerank", 1)
	r.Inbox.Transfer(a)
	r.ladders.transferRows(a)
	r.partitions.Transfer(a, func(entry *state.Entry[ladder]) {
		r.ladders.transferLadder(a, entry)
		if a.Restoring() {
			r.ctx.Budget.Grow(r.partitions.KeyBytes(len(entry.Key())) + InboxBytes*(len(entry.State.top)+len(entry.State.rest)))
		}
	})
}
