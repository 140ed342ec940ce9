package live

import (
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
)

// Holder is an operator that holds a live table.
type Holder interface {
	// Commit sends the rows that have changed. The pipeline calls it, from upstream down, before it pauses or returns.
	Commit()
}

// Reader is an operator that reads a live table.
type Reader interface {
	// Port returns a new way in, for one Holder. It is nil if the operator's rows are only appended.
	Port() *Port
}

// Inbox knows which of a Reader's own rows it has made of each row that it reads.
type Inbox struct {
	// Withdraw removes one of the Reader's rows. It is nil if the Reader's input is only appended.
	Withdraw func(ID)

	ports []*Port
	// siblings chains the Reader's rows that come from one row, as UNNEST or a join makes them.
	siblings []ID
	// former begins the rest of the chain that is being replaced, and first and last are the ends of the new one.
	former, first, last ID
}

// InboxBytes is what a Reader's row is charged for its place in the Inbox.
const InboxBytes = 10

// Port is where the rows of one Holder enter an Inbox.
type Port struct {
	in *Inbox
	// chains has the first of the Reader's rows for each of the Holder's.
	chains []ID
}

// Port implements Reader.
func (in *Inbox) Port() *Port {
	if in.Withdraw == nil {
		return nil
	}
	in.ports = append(in.ports, &Port{in: in})
	return in.ports[len(in.ports)-1]
}

// Former returns the Reader's row that the one under way replaces, or 0. The Reader then either withdraws it, or passes it to Keep.
func (in *Inbox) Former() ID {
	id := in.former
	if id != 0 {
		in.former = in.siblings[id-1]
	}
	return id
}

// Keep notes the Reader's row that stands for the one under way.
func (in *Inbox) Keep(id ID) {
	if in.Withdraw == nil {
		return
	}
	*at(&in.siblings, id) = 0
	if in.last == 0 {
		in.first = id
	} else {
		in.siblings[in.last-1] = id
	}
	in.last = id
}

func (p *Port) begin(id ID) { p.in.former, p.in.first, p.in.last = *at(&p.chains, id), 0, 0 }

func (p *Port) end(id ID) {
	for gone := p.in.Former(); gone != 0; gone = p.in.Former() {
		p.in.Withdraw(gone)
	}
	p.chains[id-1] = p.in.first
}

// Transfer saves or restores the chains.
func (in *Inbox) Transfer(a *state.Archive) {
	TransferIDs(a, &in.siblings)
	for _, port := range in.ports {
		TransferIDs(a, &port.chains)
	}
}

// Rows is a Holder's table. It remembers which rows have changed until Send.
type Rows[T any] struct {
	Slab[T]
	// Out leads to the Reader that port belongs to.
	Out     flow.Outlet
	port    *Port
	marks   []mark
	changed []ID
}

type mark uint8

const (
	unchanged mark = iota
	replaced
	removed
)

// NewRows returns an empty table.
func NewRows[T any](out flow.Outlet, port *Port) *Rows[T] { return &Rows[T]{Out: out, port: port} }

// Add returns the ID of a new row.
func (r *Rows[T]) Add() ID {
	id := r.New()
	r.Touch(id)
	return id
}

// Touch notes that a row has changed.
func (r *Rows[T]) Touch(id ID) {
	if m := at(&r.marks, id); *m == unchanged {
		*m, r.changed = replaced, append(r.changed, id)
	}
}

// Remove takes a row out of the table.
func (r *Rows[T]) Remove(id ID) {
	r.Touch(id)
	r.marks[id-1] = removed
}

// Send replaces, in the Reader, each row that has changed. emit passes on one that is still there, or leaves it out.
func (r *Rows[T]) Send(emit func(*T)) {
	if len(r.changed) == 0 {
		return
	}
	ctx := r.Out.Ctx
	for _, id := range r.changed {
		r.port.begin(id)
		if r.marks[id-1] == removed {
			r.Free(id)
		} else {
			known := ctx.UnknownCount()
			emit(r.At(id))
			ctx.UnmarkUnknown(known)
		}
		r.port.end(id)
		r.marks[id-1] = unchanged
	}
	r.changed = r.changed[:0]
}
