package live

import (
	"bytes"
	"iter"
	"slices"
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/engine/internal/window"
)

// TableSpec describes the table that a query gives.
type TableSpec struct {
	Columns []flow.Column
	// KeyNames is nil if no columns tell the rows apart, and empty if there is one row. Key reads those columns.
	KeyNames []string
	Key      []eval.Func
	// Order is ORDER BY, which only a reading of the whole table shows.
	Order []flow.SortKey
	// Every is EMITEVERY, and Multiples its grid.
	Every     time.Duration
	Multiples window.Grid
	OnArrival bool
}

// Table is the last operator of a query. It holds each row as it was given, and gives the differences.
type Table struct {
	Inbox
	ctx      *flow.Context
	spec     *TableSpec
	renderer *Renderer
	rows     Slab[tableRow]
	current  []byte
	pending
	pace
}

type tableRow struct {
	// data is the key, the values of ORDER BY, and the JSON.
	data             []byte
	keyEnd, orderEnd int32
}

func (r *tableRow) json() []byte { return r.data[r.orderEnd:] }

func (r *tableRow) size() int { return tableRowBytes + recordBytes(r.data) }

const tableRowBytes = 34 + InboxBytes

// NewTable returns an empty one.
func NewTable(ctx *flow.Context, spec *TableSpec) *Table {
	t := &Table{ctx: ctx, spec: spec, renderer: NewRenderer(spec.Columns), pace: newPace(spec)}
	t.Withdraw = t.withdraw
	return t
}

// Row implements flow.Operator.
func (t *Table) Row(row *flow.Row) flow.Outcome {
	env := &t.ctx.Env
	env.Row = row.Values
	fresh := tableRow{data: appendKey(value.Recycle(t.current), env, t.spec.Key)}
	fresh.keyEnd = int32(len(fresh.data))
	for _, key := range t.spec.Order {
		fresh.data = state.AppendValue(fresh.data, row.Values[key.Column])
	}
	fresh.orderEnd = int32(len(fresh.data))
	t.current = t.renderer.Append(fresh.data, &env.JSON, row.Values)
	fresh.data = t.current
	id := t.Former()
	switch {
	case id == 0:
		id = t.rows.New()
		t.note(id, nil)
		t.store(id, fresh)
	case !bytes.Equal(t.rows.At(id).data, fresh.data):
		t.note(id, t.rows.At(id))
		t.ctx.Budget.Grow(-t.rows.At(id).size())
		t.store(id, fresh)
	}
	t.Keep(id)
	return flow.Use()
}

func (t *Table) store(id ID, fresh tableRow) {
	held := t.rows.At(id)
	fresh.data = Store(held.data, fresh.data)
	*held = fresh
	t.ctx.Budget.Grow(held.size())
}

func (t *Table) withdraw(id ID) {
	held := t.rows.At(id)
	t.note(id, held)
	t.ctx.Budget.Grow(-held.size())
	held.data = Store(held.data, nil)
	t.rows.Free(id)
}

// Signal implements flow.Operator.
func (t *Table) Signal(signal flow.Signal) {
	switch signal.Kind {
	case flow.Watermark:
		if t.reach(signal.Time + signal.Lead) {
			t.release()
		}
	case flow.Flush:
		t.isDue = true
	default:
	}
}

// Due implements flow.Operator. The table goes by the clock too, so it needs no wake-up for a watermark.
func (*Table) Due() int64 { return flow.Never }

// Step implements flow.Stepper. It must come after every other's, so that no change shows which the same row undoes.
func (t *Table) Step() bool {
	if t.spec.Every == 0 || t.isDue {
		t.release()
	}
	if t.sent == len(t.queue) {
		return false
	}
	change, rest := state.NextBytes(t.queue[t.sent:])
	t.sent = len(t.queue) - len(rest)
	t.ctx.Emit(change)
	if len(rest) == 0 {
		t.queue, t.sent = value.Recycle(t.queue), 0
		t.ctx.EndWindow()
	}
	return true
}

// Page calls visit with the JSON of each row after an ID, until that returns false, and returns the last ID that it looked at, or 0 at the end.
func (t *Table) Page(after ID, visit func(json []byte) (more bool)) ID {
	for id := after + 1; id <= t.rows.Last(); id++ {
		if t.rows.Has(id) && !visit(t.rows.At(id).json()) && id < t.rows.Last() {
			return id
		}
	}
	return 0
}

// InOrder yields the JSON of every row, by ORDER BY if the query has one.
func (t *Table) InOrder() iter.Seq[[]byte] {
	var rows []*tableRow
	for _, row := range t.rows.All() {
		rows = append(rows, row)
	}
	slices.SortStableFunc(rows, func(a, b *tableRow) int {
		return flow.CompareStored(t.spec.Order, a.data[a.keyEnd:], b.data[b.keyEnd:])
	})
	return func(yield func([]byte) bool) {
		for i := 0; i < len(rows) && yield(rows[i].json()); i++ {
		}
	}
}

// Transfer implements flow.Stateful.
func (t *Table) Transfer(a *state.Archive) {
	a.Section("live table", 1)
	t.Inbox.Transfer(a)
	t.rows.Transfer(a, func(_ ID, row *tableRow) {
		a.Bytes(&row.data)
		TransferID(a, &row.keyEnd)
		TransferID(a, &row.orderEnd)
		if a.Restoring() {
			t.ctx.Budget.Grow(row.size())
		}
	})
	t.transferPending(a)
	t.transfer(a)
}

// Inherit implements flow.Heir. All the former rows leave, and the operators before send theirs again, so only the differences come out.
func (t *Table) Inherit(former flow.Operator, _ typed.Sources) {
	before := former.(*Table)
	t.ctx.Budget.Grow(before.departedBytes())
	for id := range before.rows.All() {
		before.note(id, before.rows.At(id))
	}
	hasSameKey := slices.Equal(before.spec.KeyNames, t.spec.KeyNames) && (before.spec.KeyNames == nil) == (t.spec.KeyNames == nil)
	t.inheritPending(&before.pending, hasSameKey)
	t.reading, t.isDue = before.reading, true
}
