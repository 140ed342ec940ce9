package aggregate

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// Revised computes aggregates over sets of rows that can be replaced and removed.
//
// Nothing is ever subtracted from a sum, so a value that has left leaves no rounding error behind. A set is cut into
// blocks, which form a binary tree. A change folds one block again, and merges the cells on its way to the root.
// The aggregates that keep their values stay out of the tree, where they would be copied at each level.
type Revised struct {
	table  *Table
	budget *state.Budget
	// ways has one for each aggregate.
	ways    []way
	hasTree bool
	// copies counts how often a row's values are held, and sorted how many percentiles hold a number of it.
	copies, sorted int
	// read is the stored form of the row last read, without its number.
	read []byte
}

// way is how one aggregate follows the changes of a set.
type way uint8

const (
	inTree way = iota
	// counting is a plain count, and sorting a percentile. They take a value out again.
	counting
	sorting
	// tallying is a count of distinct values, which knows how many rows have each.
	tallying
	// refolding reads the whole set for each result.
	refolding
)

// Set is the rows of one group. The zero Set is empty.
type Set struct {
	// rows has, for each, its number in order of arrival and what it gives each aggregate.
	rows [][]byte
	// nodes has one for each block. The children of node i are 2i+1 and 2i+2.
	nodes []node
	// whole holds the aggregates that are not in the tree, and tallies has a map for each that is tallying.
	whole   Cell
	tallies []map[string]*int
}

// node has the rows of one block in own, and in all those of its children too.
type node struct {
	own, all Cell
	// hasChanged is set while own is out of date, and isStale while all is.
	hasChanged, isStale bool
}

const blockRows = 8

// NewRevised returns the state for some aggregates, none of which Weighs. It charges budget for each row.
func NewRevised(specs []*Spec, env *eval.Env, budget *state.Budget) *Revised {
	r := &Revised{budget: budget, copies: 1}
	specs = slices.Clone(specs)
	for i, spec := range specs {
		specs[i] = spec.exact()
		r.ways = append(r.ways, specs[i].way())
		r.hasTree = r.hasTree || r.ways[i] == inTree
		switch r.ways[i] {
		case refolding:
			r.copies++
		case sorting:
			r.sorted++
		default:
		}
	}
	r.table = NewTable(specs, env, new(state.Budget))
	return r
}

// exact returns the aggregate that a sketch estimates, since every value is held anyway.
func (s *Spec) exact() *Spec {
	if !s.sketch {
		return s
	}
	exact := *s
	exact.name, exact.distinct = "count", true
	if s.name == "approx_percentile" {
		exact.name, exact.distinct = "percentile", s.distinct
	}
	exact.definition = builtins[exact.name].keeping()
	return &exact
}

func (s *Spec) way() way {
	switch isBuiltIn := s.user.prototype == nil; {
	case isBuiltIn && s.name == "count" && s.distinct:
		return tallying
	case isBuiltIn && s.name == "count":
		return counting
	case !s.keeps:
		return inTree
	case s.reader != nil || s.distinct:
		return refolding
	}
	if _, isRanked := s.column().(*slab[ranked, *ranked]); isRanked {
		return sorting
	}
	return refolding
}

// IsLatest reports whether the aggregate is last_value, whose result needs no earlier row.
func (s *Spec) IsLatest() bool {
	return s.name == "last_value" && s.user.prototype == nil && !s.distinct
}

// SetBytes is what a set takes beside its rows.
func (r *Revised) SetBytes() int { return 3 * r.table.CellBytes() }

func (r *Revised) rowBytes(row []byte) int {
	const sliceAndNumber, sortedBytes = 40, 10
	_, given := state.NextInt(row)
	return r.copies*(sliceAndNumber+len(given)) + r.sorted*sortedBytes + 2*r.table.CellBytes()/blockRows
}

// Read evaluates the aggregates' arguments over the Env's row, for Add and Replace.
func (r *Revised) Read() {
	r.table.Read(0)
	r.read = value.Recycle(r.read)
	for i := range r.table.calls {
		c := &r.table.calls[i]
		r.read = append(r.read, byte(value.Bool(c.skip).Int()))
		if !c.skip {
			r.read = state.AppendValue(state.AppendValue(r.read, c.in.x), c.in.by)
		}
	}
}

// load gives each aggregate its part of a stored row.
func (r *Revised) load(row []byte) {
	seq, row := state.NextInt(row)
	for i := range r.table.calls {
		c := &r.table.calls[i]
		c.in.seq, c.skip, row = seq, row[0] != 0, row[1:]
		if !c.skip {
			c.in.x, row = state.NextValue(row)
			c.in.by, row = state.NextValue(row)
		}
	}
}

// Add appends the row last read to a set.
func (r *Revised) Add(s *Set) {
	r.table.seq++
	place := len(s.rows)
	s.rows = state.Grow(s.rows, 1)[:place+1]
	s.rows[place] = append(binary.AppendVarint(s.rows[place][:0], r.table.seq), r.read...)
	r.enter(s, place)
}

// Replace puts the row last read at a place of a set, and reports whether that changes anything.
func (r *Revised) Replace(s *Set, place int) bool {
	row := s.rows[place]
	_, given := state.NextInt(row)
	if bytes.Equal(given, r.read) {
		return false
	}
	r.leave(s, place)
	s.rows[place] = append(row[:len(row)-len(given)], r.read...)
	r.enter(s, place)
	return true
}

// Remove takes the row at a place out of a set, and moves the last one there.
func (r *Revised) Remove(s *Set, place int) {
	r.leave(s, place)
	last := len(s.rows) - 1
	s.rows[place], s.rows[last] = s.rows[last], recycle(s.rows[place])
	s.rows = s.rows[:last]
	r.noteChange(s, place)
	r.noteChange(s, last)
	if r.hasTree && last%blockRows == 0 {
		gone := s.nodes[len(s.nodes)-1]
		s.nodes = s.nodes[:len(s.nodes)-1]
		r.table.FreeCopy(gone.own)
		r.table.FreeCopy(gone.all)
	}
	if last == 0 {
		r.table.FreeCopy(s.whole)
		s.whole = Empty
	}
}

// enter follows the storing of a row.
func (r *Revised) enter(s *Set, place int) {
	if s.whole == Empty {
		s.whole = r.table.New()
	}
	if r.hasTree && place/blockRows == len(s.nodes) {
		s.nodes = append(s.nodes, node{own: r.table.New(), all: r.table.New()})
	}
	r.noteChange(s, place)
	r.budget.Grow(r.rowBytes(s.rows[place]))
	r.follow(s, s.rows[place], 1)
}

// leave comes before a row is overwritten.
func (r *Revised) leave(s *Set, place int) {
	r.budget.Grow(-r.rowBytes(s.rows[place]))
	r.follow(s, s.rows[place], -1)
}

// follow adds a row to the aggregates that can take it out again or, with a sign of -1, takes it out.
func (r *Revised) follow(s *Set, row []byte, sign int) {
	r.load(row)
	for i, way := range r.ways {
		switch c := &r.table.calls[i]; {
		case c.skip:
		case way == counting:
			c.cells.(*counts).increase(s.whole, int64(sign))
		case way == sorting && sign > 0:
			c.cells.add(c, s.whole)
		case way == sorting:
			c.cells.at(s.whole).(*ranked).remove(c.in.x)
		case way == tallying:
			r.budget.Grow(s.tally(i, c.key(c.in.x), sign))
		}
	}
}

// tally counts a value in or out, and returns by how many bytes the tally has grown.
func (s *Set) tally(aggregate int, key []byte, sign int) (growth int) {
	const entryBytes = 56
	for len(s.tallies) <= aggregate {
		s.tallies = append(s.tallies, map[string]*int{})
	}
	tally := s.tallies[aggregate]
	rows := tally[string(key)]
	if rows == nil {
		rows = new(int)
		tally[string(key)], growth = rows, entryBytes+len(key)
	}
	*rows += sign
	if *rows == 0 {
		delete(tally, string(key))
		growth = -entryBytes - len(key)
	}
	return growth
}

func (r *ranked) remove(x value.Value) {
	if x.Kind() == value.KindInt {
		r.sortedInts = sortRest(r.ints, r.sortedInts) - 1
		r.ints = without(r.ints, x.Int())
	} else {
		r.sortedFloats = sortRest(r.floats, r.sortedFloats) - 1
		r.floats = without(r.floats, x.Float())
	}
}

func (r *Revised) noteChange(s *Set, place int) {
	if !r.hasTree {
		return
	}
	i := place / blockRows
	s.nodes[i].hasChanged = true
	for ; !s.nodes[i].isStale; i = (i - 1) / 2 { // the root is its own parent
		s.nodes[i].isStale = true
	}
}

// fold makes a cell's aggregates of one way hold just these rows.
func (r *Revised) fold(cell Cell, rows [][]byte, of way) {
	calls := r.table.calls
	for i, way := range r.ways {
		if way == of {
			calls[i].cells.reset(cell)
		}
	}
	for _, row := range rows {
		r.load(row)
		for i, way := range r.ways {
			if c := &calls[i]; way == of && !c.skip {
				c.cells.add(c, cell)
			}
		}
	}
}

// refresh returns the cell with all the rows of a node and its children.
func (r *Revised) refresh(s *Set, i int) Cell {
	if i >= len(s.nodes) {
		return Empty
	}
	n := &s.nodes[i]
	if !n.isStale {
		return n.all
	}
	if n.hasChanged {
		r.fold(n.own, s.rows[i*blockRows:min((i+1)*blockRows, len(s.rows))], inTree)
	}
	left, right := r.refresh(s, 2*i+1), r.refresh(s, 2*i+2)
	for k, way := range r.ways {
		if way == inTree {
			c := &r.table.calls[k]
			c.cells.combine(c, n.all, n.own, left)
			c.cells.merge(c, n.all, right)
		}
	}
	n.hasChanged, n.isStale = false, false
	return n.all
}

// Results fills into with those of a set. They are valid until the next call.
func (r *Revised) Results(s *Set, into []value.Value) {
	if len(into) == 0 {
		return
	}
	env := r.table.calls[0].env
	invalid := env.Invalid // each row was counted when it was read
	root := r.refresh(s, 0)
	if s.whole != Empty && slices.Contains(r.ways, refolding) {
		r.fold(s.whole, s.rows, refolding)
	}
	env.Invalid = invalid
	for i, way := range r.ways {
		switch c := &r.table.calls[i]; {
		case way == inTree:
			into[i] = c.cells.result(c, root)
		case way == tallying && i < len(s.tallies):
			into[i] = value.Int(int64(len(s.tallies[i])))
		default:
			if kept, isLog := c.cells.at(s.whole).(*log); isLog && s.whole != Empty {
				kept.merged = true // its rows are not in order of arrival
			}
			into[i] = c.cells.result(c, s.whole)
		}
	}
}

// Transfer saves or restores what the sets share.
func (r *Revised) Transfer(a *state.Archive) { r.table.Transfer(a) }

// TransferSet saves or restores the rows of a set. The rest follows from them.
func (r *Revised) TransferSet(a *state.Archive, s *Set) {
	state.List(a, &s.rows, a.Bytes)
	for place := 0; a.Restoring() && !a.Failed() && place < len(s.rows); place++ {
		r.enter(s, place)
	}
}
