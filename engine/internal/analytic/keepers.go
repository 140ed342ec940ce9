package analytic

import (
	"sort"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// keeper is a function that keeps the state of each partition itself, in a slot.
type keeper interface {
	// read evaluates what the Env's row gives, for result and take.
	read(in *input)
	// result returns what the row would give. It is valid until the next call.
	result(s slot) value.Value
	take(s slot)
	release(s slot)
	transferShared(a *state.Archive)
	transfer(a *state.Archive, s slot)
	// inherit takes the slots of the same call before an edit, and recharge charges one of them to a budget that has been emptied.
	inherit(former keeper)
	recharge(s slot)
}

// slot numbers a partition.
type slot int32

// noSlot is that of a partition which has taken no row.
const noSlot slot = 0

// inRegisters stands in the place of the slot of a partition whose memory is in registers. Its calls have no keeper.
const inRegisters slot = -1

// slots holds a keeper's state, which is zero in a slot that is not in use.
type slots[T any] []T

func (all *slots[T]) at(s slot) *T {
	for int(s) >= len(*all) {
		*all = append(*all, *new(T))
	}
	return &(*all)[s]
}

// placeBytes is what a cell is charged for its place in a slot or a frame.
const placeBytes = 24

// cells makes and frees the cells of one aggregate, and charges for them.
type cells struct {
	*aggregate.Single
	budget *state.Budget
}

func newCells(e *environment, spec *aggregate.Spec) cells {
	return cells{aggregate.NewSingle(spec, e.env, e.budget), e.budget}
}

func (c cells) open(cell *aggregate.Cell) aggregate.Cell {
	if *cell == aggregate.Empty {
		*cell = c.New()
		c.budget.Grow(placeBytes + c.CellBytes())
	}
	return *cell
}

func (c cells) close(cell *aggregate.Cell) {
	if *cell != aggregate.Empty {
		c.Free(*cell)
		c.budget.Grow(-placeBytes - c.CellBytes())
		*cell = aggregate.Empty
	}
}

func (c cells) rechargeOpen(cell aggregate.Cell) {
	if cell != aggregate.Empty {
		c.budget.Grow(placeBytes + c.CellBytes() + c.Size(cell))
	}
}

func (c cells) transferShared(a *state.Archive) { c.Transfer(a) }

func (c cells) transferOpen(a *state.Archive, cell *aggregate.Cell) {
	isOpen := *cell != aggregate.Empty
	a.Bool(&isOpen)
	if !isOpen {
		return
	}
	c.TransferCell(a, cell)
	if a.Restoring() {
		c.budget.Grow(placeBytes + c.CellBytes())
	}
}

// running is an aggregate over every row so far. With arguments, it runs from start until reset.
type running struct {
	cells
	totals slots[aggregate.Cell] // Empty until it has started
	// fromZero gives 0 over no values, as StreamSQL's acc_sum does.
	fromZero       bool
	starts, resets bool
}

func newRunning(e *environment, spec *aggregate.Spec, fromZero bool) keeper {
	return &running{cells: newCells(e, spec), fromZero: fromZero}
}

func (r *running) read(in *input) {
	r.starts, r.resets = len(in.args) == 0 || in.args[0].IsTrue(), in.optional(1).IsTrue()
	r.Read(in.time)
}

func (r *running) counts(s slot) bool {
	return !r.resets && (r.starts || *r.totals.at(s) != aggregate.Empty)
}

func (r *running) result(s slot) (v value.Value) {
	if r.counts(s) {
		v = r.Preview(*r.totals.at(s))
	} else {
		v = r.Result(aggregate.Empty)
	}
	if r.fromZero && v.IsNull() {
		return value.Int(0)
	}
	return v
}

func (r *running) take(s slot) {
	if r.counts(s) {
		r.Take(r.open(r.totals.at(s)))
	} else {
		r.release(s)
	}
}

func (r *running) release(s slot)                    { r.close(r.totals.at(s)) }
func (r *running) transfer(a *state.Archive, s slot) { r.transferOpen(a, r.totals.at(s)) }

func (r *running) recharge(s slot) { r.rechargeOpen(*r.totals.at(s)) }

func (r *running) inherit(former keeper) {
	before := former.(*running)
	r.Inherit(before.Single)
	r.totals = before.totals
}

// frames is an aggregate over the latest rows.
//
// It costs a few merges a row, however long the frame. Each of the older rows
// holds the merge of itself and the older rows after it, and one more cell that of
// the newer rows, so a frame is two cells. When the older run out, all become older.
// Values that an aggregate keeps would be copied for every row, so those cells are merged afresh for each result.
type frames struct {
	cells
	*syntax.Frame
	all    slots[frame]
	merged aggregate.Cell
	time   int64 // of the row last read
}

type frame struct {
	rows  state.Deque[framed]
	older int64
	newer aggregate.Cell
}

type framed struct {
	time int64
	cell aggregate.Cell
}

func newFrames(e *environment, spec *aggregate.Spec, bounds *syntax.Frame) keeper {
	f := &frames{cells: newCells(e, spec), Frame: bounds}
	f.merged = f.New()
	return f
}

func (f *frames) read(in *input) {
	f.time = in.time
	f.Read(in.time)
}

// first returns the index of the first row in the frame of the row last read, which it makes sure is not inside the newer rows.
func (f *frames) first(k *frame) int {
	rows := k.rows.All()
	first := int(max(0, int64(len(rows))-f.Preceding))
	if f.Range {
		from := value.AddClamped(f.time, -f.Preceding)
		first = sort.Search(len(rows), func(i int) bool { return rows[i].time >= from })
	}
	if int64(first) > k.older && first < len(rows) && !f.Keeps() {
		for i := len(rows) - 2; i >= 0; i-- {
			f.Absorb(rows[i].cell, rows[max(i+1, int(k.older))].cell)
		}
		k.older = int64(len(rows))
		f.close(&k.newer)
	}
	return first
}

func (f *frames) result(s slot) value.Value {
	k := f.all.at(s)
	first, rows := f.first(k), k.rows.All()
	f.Clear(f.merged)
	switch {
	case f.Keeps():
		for _, row := range rows[first:] {
			f.Merge(f.merged, row.cell)
		}
	case int64(first) < k.older:
		f.Merge(f.merged, rows[first].cell)
		fallthrough
	case first < len(rows):
		f.Merge(f.merged, k.newer)
	}
	return f.Preview(f.merged)
}

func (f *frames) take(s slot) {
	k := f.all.at(s)
	f.drop(k, f.first(k))
	row := framed{time: f.time}
	f.Take(f.open(&row.cell))
	if !f.Keeps() {
		f.Absorb(f.open(&k.newer), row.cell)
	}
	k.rows.Insert(len(k.rows.All()), row)
}

func (f *frames) drop(k *frame, rows int) {
	for range rows {
		f.close(&k.rows.All()[0].cell)
		k.rows.Remove(0)
	}
	k.older = max(0, k.older-int64(rows))
	if len(k.rows.All()) == 0 {
		f.close(&k.newer)
	}
}

func (f *frames) release(s slot) {
	k := f.all.at(s)
	f.drop(k, len(k.rows.All()))
}

func (f *frames) transfer(a *state.Archive, s slot) {
	k := f.all.at(s)
	a.Int(&k.older)
	f.transferOpen(a, &k.newer)
	k.rows.Transfer(a, func(row *framed) {
		a.Int(&row.time)
		f.transferOpen(a, &row.cell)
	})
}

func (f *frames) inherit(former keeper) {
	before := former.(*frames)
	f.Inherit(before.Single)
	f.all, f.merged = before.all, before.merged
}

func (f *frames) recharge(s slot) {
	k := f.all.at(s)
	f.rechargeOpen(k.newer)
	for _, row := range k.rows.All() {
		f.rechargeOpen(row.cell)
	}
}
