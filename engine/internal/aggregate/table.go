package aggregate

import (
	"math"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// call is a Spec at work in one pipeline.
type call struct {
	*Spec
	*weighing
	env   *eval.Env
	cells column
	in    input
	skip  bool // the current row gives nothing
	// numberSlot is the slot of x if a number there is all that the call needs of a row, and otherwise negative.
	numberSlot int

	replay   reader // for a log
	replayed input
	scratch  []byte
}

// Cell names the accumulators of one group: one of each aggregate.
type Cell int32

// Empty is a cell that never holds a row.
const Empty Cell = 0

// firstBytes is what a cell is charged for its place in Table.first.
const firstBytes = 4

// Table holds the cells of one operator. Freed cells are reused.
type Table struct {
	calls     []call
	plain     plainCalls
	budget    *state.Budget
	first     integers // per cell, the seq of its first row
	free      []Cell
	seq       int64
	keeps     bool
	cellBytes int
	// sized stays false while no accumulator has ever had a size, which spares numeric queries the sums.
	sized bool

	packed      []state.Slots // by class
	packedCells int
	// scratch takes a packed cell that is read, and packing one that is written.
	scratch Cell
	packing []byte
	// samePacking is set if an edit has left the packed cells as they were.
	samePacking bool

	weighing
	weighted []int // the calls that read it
}

// NewTable returns a table for specs. It charges budget for what cells grow by; their fixed part is the caller's to charge.
func NewTable(specs []*Spec, env *eval.Env, budget *state.Budget) *Table {
	t := &Table{budget: budget, calls: make([]call, 0, len(specs)), weighing: newWeighing(), cellBytes: firstBytes}
	for i, spec := range specs {
		c := call{Spec: spec, weighing: &t.weighing, env: env, numberSlot: -1}
		if spec.filter == nil && spec.by == nil && spec.accepts != booleans {
			c.numberSlot = eval.OperandOf(spec.x).Slot
		}
		if spec.weighs {
			t.weighted, t.sized = append(t.weighted, i), true
		}
		switch {
		case spec.reader != nil:
			c.cells, c.replay = columnOf[log](), spec.reader()
		case spec.distinct:
			c.cells, c.replay = columnOf[log](), spec.column().newReader()
		default:
			c.cells = spec.column()
		}
		t.cellBytes += c.cells.cellBytes()
		if spec.user.prototype != nil && c.replay == nil {
			t.cellBytes += instanceBytes
		}
		t.calls, t.keeps = append(t.calls, c), t.keeps || spec.keeps
		t.sized = t.sized || spec.keeps || spec.n > 0
	}
	t.New() // Empty
	t.sortPlainCalls()
	return t
}

// Keeps reports whether a cell's size grows with its rows.
func (t *Table) Keeps() bool { return t.keeps }

// MayGrow is false while no row, the one last read included, can make a cell grow.
func (t *Table) MayGrow() bool { return t.sized }

// CellBytes is the fixed part of a cell's size.
func (t *Table) CellBytes() int { return t.cellBytes }

// Read evaluates the aggregates' arguments over the Env's row, for Growth and Add. It changes no cell.
func (t *Table) Read(time int64) {
	calls, seq := t.calls, t.seq+1
	for i := range calls {
		c := &calls[i]
		c.in.time, c.in.seq, c.skip = time, seq, false
		switch {
		case c.numberSlot >= 0 && c.env.Row[c.numberSlot].IsNumber():
			c.in.x = c.env.Row[c.numberSlot]
		case c.x != nil || c.filter != nil:
			t.read(c)
		}
	}
}

func (t *Table) read(c *call) {
	c.skip = c.filter != nil && !c.filter(c.env)
	if c.skip || c.x == nil {
		return
	}
	c.in.x = c.admit(c.x(c.env), c.accepts)
	if c.by != nil {
		c.in.by = c.admit(c.by(c.env), ordered)
	}
	if c.in.x.Size()+c.in.by.Size() > 0 {
		t.sized = true
	}
}

func (c *call) admit(v value.Value, accepts domain) value.Value {
	switch {
	case accepts == evenNull || v.IsNumber() && accepts != booleans:
		return v
	case v.IsNull():
		c.skip = true
		return v
	case accepts == onlyNumbers:
		return notANumber
	case accepts == anything || accepts == booleans && v.Kind() == value.KindBool:
		return v
	}
	if n, ok := v.Number(); ok && accepts != booleans {
		return n
	}
	if accepts != ordered || v.Kind() != value.KindText && v.Kind() != value.KindTime {
		c.skip = true
		c.env.MismatchAt(c.at, v)
	}
	return v
}

// Growth returns the bytes that adding the row last read to cell would take.
func (t *Table) Growth(cell Cell) (bytes int) {
	if !t.sized {
		return 0
	}
	for i := range t.calls {
		if c := &t.calls[i]; !c.skip {
			bytes += c.cells.growth(c, cell)
		}
	}
	return bytes
}

// Add adds the row last read to cell, and charges its growth, as Growth gave it for that cell.
func (t *Table) Add(cell Cell, growth int) {
	t.seq++
	if t.first.isZero(cell) {
		t.first.set(cell, t.seq)
	}
	calls := t.calls
	for i := range calls {
		c := &calls[i]
		if c.skip {
			continue
		}
		// A count, and a float for the other narrow columns, are added without a call.
		switch cells := c.cells.(type) {
		case *counts:
			if n := cells.n.narrow.get(cell); uint32(*n) < math.MaxInt32 {
				*n++
				continue
			}
		case *sums:
			if sum := cells.cells.get(cell); c.in.x.Kind() == value.KindFloat && sum.hasRoom() {
				sum.addFloat(c.in.x.Float())
				continue
			}
		case *extremes:
			if c.in.x.IsPlainFloat() && cells.cells.get(cell).keepBest(float64(c.variant), c.in.x.Float()) {
				continue
			}
		}
		c.cells.add(c, cell)
	}
	t.budget.Grow(growth)
}

// First returns the position in order of arrival of the cell's first row, or 0 if it has none.
func (t *Table) First(cell Cell) int64 {
	if !cell.IsPacked() {
		return t.first.get(cell)
	}
	first, _ := nextCount(t.slotOf(cell))
	return first
}

// Size returns the bytes that a cell has grown by. For a packed one that may be negative.
func (t *Table) Size(cell Cell) (bytes int) {
	if cell.IsPacked() {
		class, _ := cell.place()
		return slotBytes(class) - t.cellBytes
	}
	if !t.sized {
		return 0
	}
	for i := range t.calls {
		bytes += t.calls[i].cells.size(cell)
	}
	return bytes
}

// New returns an empty cell.
func (t *Table) New() Cell {
	if last := len(t.free) - 1; last >= 0 {
		cell := t.free[last]
		t.free = t.free[:last]
		return cell
	}
	for i := range t.calls {
		t.calls[i].cells.extend()
	}
	t.first.narrow.extend()
	return Cell(t.cellCount() - 1)
}

// cellCount includes the free cells.
func (t *Table) cellCount() int { return t.first.narrow.len() }

// Free gives back a cell that rows were added to, and its bytes.
func (t *Table) Free(cell Cell) {
	t.budget.Grow(-t.Size(cell))
	if cell.IsPacked() {
		t.freePacked(cell)
	} else {
		t.FreeCopy(cell)
	}
}

// FreeCopy gives back a cell that was only merged into, and so never charged.
func (t *Table) FreeCopy(cell Cell) {
	t.Clear(cell)
	t.free = append(t.free, cell)
}

// Clear empties a cell that was only merged into.
func (t *Table) Clear(cell Cell) {
	t.first.set(cell, 0)
	for i := range t.calls {
		t.calls[i].cells.reset(cell)
	}
}

// Merge adds a copy of the rows of from to into, without charging them.
func (t *Table) Merge(into, from Cell) {
	from = t.readable(from)
	first := t.first.get(from)
	if first == 0 {
		return
	}
	if own := t.first.get(into); own == 0 || first < own {
		t.first.set(into, first)
	}
	for i := range t.calls {
		c := &t.calls[i]
		c.cells.merge(c, into, from)
	}
}

// Combine makes into a copy of the rows of a and then b, without charging them.
func (t *Table) Combine(into, a, b Cell) {
	if a.IsPacked() {
		t.Merge(t.unpack(into, a), b)
		return
	}
	b = t.readable(b)
	first := min(t.first.get(a), t.first.get(b))
	if first == 0 {
		t.Clear(into)
		t.Merge(into, a)
		t.Merge(into, b)
		return
	}
	t.first.set(into, first)
	for i := range t.calls {
		c := &t.calls[i]
		c.cells.combine(c, into, a, b)
	}
}

// Unite replaces two cells that rows were added to by one, and returns it.
func (t *Table) Unite(a, b Cell) Cell {
	if t.Size(a) < t.Size(b) {
		a, b = b, a // copy the smaller
	}
	t.uniting = true
	t.Absorb(a, b)
	t.uniting = false
	t.Free(b)
	return a
}

// Absorb is Merge into a cell that is charged.
func (t *Table) Absorb(into, from Cell) {
	before := t.Size(into)
	t.Merge(into, from)
	t.budget.Grow(t.Size(into) - before)
}

// Results fills into with the results of the first len(into) aggregates. They are valid until the table is next used.
func (t *Table) Results(cell Cell, into []value.Value) {
	for i := range into {
		c := &t.calls[i]
		into[i] = c.cells.result(c, cell)
	}
}

// Transfer saves or restores the table's own state. Cells go by TransferCell.
func (t *Table) Transfer(a *state.Archive) { a.Int(&t.seq) }

// TransferCell saves a cell, or restores one and sets cell to it.
func (t *Table) TransferCell(a *state.Archive, cell *Cell) {
	if a.Restoring() {
		*cell = t.New()
	}
	unpacked := t.readable(*cell)
	first := t.first.get(unpacked)
	a.Int(&first)
	t.first.set(unpacked, first)
	for i := range t.calls {
		c := &t.calls[i]
		c.cells.transfer(c, unpacked, a)
		if a.Restoring() && c.cells.size(unpacked) > 0 {
			t.budget.Grow(c.cells.size(unpacked))
			t.sized = true
		}
	}
}
