package live

import (
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// latest keeps one row of a stream for each key: the first in some order, such as the newest.
type latest struct {
	*keys[ID]
	records *records
	rows    *Rows[[]byte]
}

const latestBytes = 26

// NewLatest returns the operator for a Ranking of a stream that KeepsOne.
func NewLatest(ctx *flow.Context, next flow.Operator, port *Port, spec *Ranking) flow.Operator {
	records, out := newRecords(ctx, next, spec)
	records.numbers = [Numberings]value.Value{value.Int(1), value.Int(1), value.Int(1)}
	l := &latest{records: records, rows: NewRows[[]byte](out, port)}
	l.keys = newKeys(ctx, next, spec.Idleness, spec.NewestFirst, l.release)
	return l
}

func (l *latest) release(id *ID) {
	record := l.rows.At(*id)
	l.ctx.Budget.Grow(-latestBytes - recordBytes(*record))
	*record = Store(*record, nil)
	l.rows.Remove(*id)
}

func (l *latest) Row(row *flow.Row) flow.Outcome {
	r := l.records
	l.read(row, r.spec.Partition)
	r.encode(r.arrivals + 1)
	deletes := r.spec.Deletes != nil && r.spec.Deletes(r.env)
	if rejection := l.ctx.Failed(); rejection != nil {
		return flow.Decline(rejection)
	}
	entry := l.find(row.Time)
	if deletes {
		return l.delete(entry)
	}
	growth := latestBytes + recordBytes(r.record)
	if entry != nil {
		held := *l.rows.At(entry.State)
		if r.compare(r.record, held) > 0 {
			l.Use(entry, l.key)
			return flow.Decline(nil)
		}
		growth -= latestBytes + recordBytes(held)
	}
	if rejection := l.admit(entry, row.Time, growth); rejection != nil {
		return flow.Decline(rejection)
	}
	isNew := entry == nil
	entry = l.Use(entry, l.key)
	if isNew {
		entry.State = l.rows.New()
	}
	r.arrive(l.ctx)
	held := l.rows.At(entry.State)
	*held = Store(*held, r.record)
	l.rows.Touch(entry.State)
	l.ctx.Budget.Grow(growth)
	return flow.Use()
}

func (l *latest) delete(entry *state.Entry[ID]) flow.Outcome {
	if entry == nil {
		return flow.Decline(nil)
	}
	l.release(&entry.State)
	l.Delete(entry)
	return flow.Use()
}

func (l *latest) Commit() {
	l.rows.Send(func(record *[]byte) { l.records.send(l.rows.Out, *record) })
}

func (l *latest) Transfer(a *state.Archive) {
	a.Section("latest", 1)
	l.records.transfer(a)
	l.rows.Transfer(a, func(_ ID, record *[]byte) {
		a.Bytes(record)
		if a.Restoring() {
			l.ctx.Budget.Grow(latestBytes + recordBytes(*record))
		}
	})
	l.transfer(a, func(entry *state.Entry[ID]) { TransferID(a, &entry.State) })
}

func (l *latest) Inherit(former flow.Operator, sources typed.Sources) {
	before := former.(*latest)
	rewrite := l.records.inherit(before.records, sources)
	l.inherit(before.keys)
	l.rows.Slab = before.rows.Slab
	for id, record := range l.rows.All() {
		*record = rewrite(*record)
		l.rows.Touch(id)
		l.ctx.Budget.Grow(latestBytes + recordBytes(*record))
	}
}

func (l *latest) AddIncomplete(set map[*typed.Part]bool) {
	l.records.addIncomplete(set, func(yield func([]byte) bool) {
		for _, record := range l.rows.All() {
			if !yield(*record) {
				return
			}
		}
	})
}
