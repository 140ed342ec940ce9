package aggregate

import (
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

	replay   reader // for a log
	replayed input
	scratch  []byte
}

// Cell names the accumulators of one group: one of each aggregate.
type Cell int32

// Empty is a cell that never holds a row.
const Empty Cell = 0

// firstBytes is what a cell is charged for its place in Table.first.
const firstBytes = 10

// Table holds the cells of one operator. Freed cells are reused.
type Table struct {
	calls     []call
	budget    *state.Budget
	first     []int64 // per cell, the seq of its first row
	free      []Cell
	seq       int64
	keeps     bool
	cellBytes int
	// sized stays false while no accumulator has ever had a size, which spares numeric queries the sums.
	sized bool

	packed      []slots // by class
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
		c := call{Spec: spec, weighing: &t.weighing, env: env}
		if spec.weighs {
			t.weighted, t.sized = append(t.weighted, i), true
		}
		switch {
		case spec.reader != nil:
			c.cells, c.replay = columnOf[log](), spec.reader()
		case spec.distinct:
			one := spec.column()
			one.extend()
			c.cells, c.replay = columnOf[log](), one.at(0)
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
	for i := range t.calls {
		c := &t.calls[i]
		c.in.time, c.in.seq = time, t.seq+1
		c.skip = c.filter != nil && !c.filter(c.env)
		if c.skip || c.x == nil {
			continue
		}
		c.in.x = c.x(c.env)
		if c.in.x.IsNumber() && c.by == nil && c.accepts != booleans {
			continue
		}
		c.in.x = c.admit(c.in.x, c.accepts)
		if c.by != nil {
			c.in.by = c.admit(c.by(c.env), ordered)
		}
		if c.in.x.Size()+c.in.by.Size() > 0 {
			t.sized = true
		}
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
			bytes += c.cells.at(cell).growth(c, &c.in)
		}
	}
	return bytes
}

// Add adds the row last read to cell, and charges its growth, as Growth gave it for that cell.
func (t *Table) Add(cell Cell, growth int) {
	t.seq++
	if t.first[cell] == 0 {
		t.first[cell] = t.seq
	}
	for i := range t.calls {
		if c := &t.calls[i]; !c.skip {
			c.cells.add(c, cell)
		}
	}
	t.budget.Grow(growth)
}

// First returns the position in order of arrival of the cell's first row, or 0 if it has none.
func (t *Table) First(cell Cell) int64 {
	if !cell.IsPacked() {
		return t.first[cell]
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
		bytes += t.calls[i].cells.at(cell).size()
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
	t.first = append(t.first, 0)
	return Cell(len(t.first) - 1)
}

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
	t.first[cell] = 0
	for i := range t.calls {
		t.calls[i].cells.reset(cell)
	}
}

// Merge adds a copy of the rows of from to into, without charging them.
func (t *Table) Merge(into, from Cell) {
	from = t.readable(from)
	if t.first[from] == 0 {
		return
	}
	if t.first[into] == 0 || t.first[from] < t.first[into] {
		t.first[into] = t.first[from]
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
	if t.first[a] == 0 || t.first[b] == 0 {
		t.Clear(into)
		t.Merge(into, a)
		t.Merge(into, b)
		return
	}
	t.first[into] = min(t.first[a], t.first[b])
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
		into[i] = c.cells.at(cell).result(c)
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
	a.Int(&t.first[unpacked])
	for i := range t.calls {
		c := &t.calls[i]
		accumulator := c.cells.at(unpacked)
		accumulator.transfer(c, a)
		if a.Restoring() && accumulator.size() > 0 {
			t.budget.Grow(accumulator.size())
			t.sized = true
		}
	}
}
