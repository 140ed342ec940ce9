package live

import (
	"bytes"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/engine/internal/window"
)

// regroup is GROUP BY over a live table, whose rows can leave their groups again.
type regroup struct {
	flow.Operator
	Inbox
	results
	ctx     *flow.Context
	revised *aggregate.Revised
	// groups is not charged for its keys, which are no more than the rows that it reads.
	groups  *state.Keyed[group]
	members Slab[member]
	rows    *Rows[*state.Entry[group]]
	key     []byte
}

type group struct {
	aggregate.Set
	// members has the one at each place of Set.
	members []ID
	id      ID
}

type member struct {
	group *state.Entry[group]
	place int
}

const memberBytes = 22 + InboxBytes

// NewRegroup returns the operator for a GROUP BY over a live table.
func NewRegroup(ctx *flow.Context, next flow.Operator, port *Port, spec *window.Spec) flow.Operator {
	g := &regroup{Operator: next, ctx: ctx, revised: aggregate.NewRevised(spec.Aggregates, &ctx.Env, &ctx.Budget), groups: state.NewKeyed[group](new(state.Budget))}
	var out flow.Outlet
	g.results, out = newResults(ctx, next, spec)
	g.rows, g.Withdraw = NewRows[*state.Entry[group]](out, port), g.withdraw
	return g
}

func (g *regroup) Row(row *flow.Row) flow.Outcome {
	g.ctx.Env.Row = row.Values
	g.key = appendKey(value.Recycle(g.key), &g.ctx.Env, g.spec.Keys)
	g.revised.Read()
	if rejection := g.ctx.Failed(); rejection != nil {
		return flow.Decline(rejection)
	}
	id := g.Former()
	if id == 0 || !bytes.Equal(g.members.At(id).group.Key(), g.key) {
		g.Keep(g.move(id))
		return flow.Use()
	}
	if m := g.members.At(id); g.revised.Replace(&m.group.State.Set, m.place) {
		g.rows.Touch(m.group.State.id)
	}
	g.Keep(id)
	return flow.Use()
}

// move withdraws a member, unless it is 0, and returns a new one for the row last read.
func (g *regroup) move(former ID) ID {
	if former != 0 {
		g.withdraw(former)
	}
	entry := g.groups.Find(g.key)
	if entry == nil {
		entry = g.open()
	}
	id, to := g.members.New(), &entry.State
	*g.members.At(id) = member{entry, len(to.members)}
	to.members = append(state.Grow(to.members, 1), id)
	g.revised.Add(&to.Set)
	g.rows.Touch(to.id)
	g.ctx.Budget.Grow(memberBytes)
	return id
}

func (g *regroup) groupBytes(entry *state.Entry[group]) int {
	return g.groups.KeyBytes(len(entry.Key())) + idBytes + g.revised.SetBytes()
}

// open adds the key last read.
func (g *regroup) open() *state.Entry[group] {
	entry := g.groups.Add(g.key, 0)
	entry.State.id = g.rows.Add()
	*g.rows.At(entry.State.id) = entry
	g.ctx.Budget.Grow(g.groupBytes(entry))
	return entry
}

func (g *regroup) withdraw(id ID) {
	m := *g.members.At(id)
	from := &m.group.State
	g.revised.Remove(&from.Set, m.place)
	last := len(from.members) - 1
	moved := from.members[last]
	from.members[m.place], g.members.At(moved).place = moved, m.place
	from.members = from.members[:last]
	g.members.Free(id)
	g.ctx.Budget.Grow(-memberBytes)
	if last > 0 || len(g.spec.Keys) == 0 {
		g.rows.Touch(from.id)
		return
	}
	g.rows.Remove(from.id)
	g.ctx.Budget.Grow(-g.groupBytes(m.group))
	g.groups.Delete(m.group)
}

func (g *regroup) Commit() {
	if len(g.spec.Keys) == 0 && g.groups.Len() == 0 && g.ctx.HasBegun {
		g.key = g.key[:0]
		g.open() // aggregates with no keys have a row even over no rows
	}
	g.rows.Send(g.emit)
}

func (g *regroup) emit(row **state.Entry[group]) {
	mark := g.ctx.Env.Arena.Mark()
	g.revised.Results(&(*row).State.Set, g.setKey((*row).Key()))
	g.send(g.rows.Out)
	g.ctx.Env.Arena.Release(mark)
}

func (g *regroup) Transfer(a *state.Archive) {
	a.Section("regroup", 1)
	g.Inbox.Transfer(a)
	g.revised.Transfer(a)
	g.members.Transfer(a, nil)
	g.rows.Transfer(a, nil)
	g.groups.Transfer(a, func(entry *state.Entry[group]) {
		held := &entry.State
		TransferID(a, &held.id)
		TransferIDs(a, &held.members)
		g.revised.TransferSet(a, &held.Set)
		if !a.Restoring() || a.Failed() {
			return
		}
		*g.rows.At(held.id) = entry
		for place, id := range held.members {
			*g.members.At(id) = member{entry, place}
		}
		g.ctx.Budget.Grow(g.groupBytes(entry) + memberBytes*len(held.members))
	})
}
