package aggregate

import (
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// Single is a Table of one aggregate, whose result is wanted after each row.
type Single struct {
	*Table
	call   *call
	spare  Cell
	packer state.Packer
}

// previewer is an accumulator that is too large to copy for each row.
type previewer interface {
	// preview returns the result with the row last read, and leaves that row out again.
	preview(c *call) value.Value
}

// NewSingle is NewTable for one aggregate.
func NewSingle(spec *Spec, env *eval.Env, budget *state.Budget) *Single {
	t := NewTable([]*Spec{spec}, env, budget)
	t.kept = 0 // its rows come in order
	return &Single{Table: t, call: &t.calls[0], spare: t.New()}
}

// KeepsUnordered reports whether the aggregate keeps its values, and gives from them a number that is cheap to have
// after each and does not depend on their order. Percentiles and count(DISTINCT) do.
func (s *Spec) KeepsUnordered() bool {
	if s.user.prototype != nil || s.column == nil {
		return false
	}
	switch s.column().(type) {
	case *counts:
		return s.distinct
	case *slab[ranked, *ranked]:
		return !s.distinct
	default:
		return false
	}
}

// Skips reports whether the row last read gives the aggregate nothing.
func (s *Single) Skips() bool { return s.call.skip }

// Take adds the row last read to cell.
func (s *Single) Take(cell Cell) { s.Add(cell, s.Growth(cell)) }

// Result returns the cell's result, which is valid until the table is next used.
func (s *Single) Result(cell Cell) value.Value { return s.call.cells.result(s.call, cell) }

// Preview returns what Result would after Take, and changes nothing.
func (s *Single) Preview(cell Cell) value.Value {
	c := s.call
	if c.skip {
		return s.Result(cell)
	}
	if large, ok := c.cells.at(cell).(previewer); ok {
		return large.preview(c)
	}
	s.Clear(s.spare)
	s.Merge(s.spare, cell)
	invalid := c.env.Invalid // Take counts it
	c.cells.add(c, s.spare)
	c.env.Invalid = invalid
	return s.Result(s.spare)
}

// AddPacked appends to dst the state that packed, which is empty at first, has with the row last read.
// position counts from 1, and orders the rows in place of their arrival.
func (s *Single) AddPacked(dst, packed []byte, position int64) []byte {
	c := s.call
	if c.skip {
		return append(dst, packed...)
	}
	s.unpack(packed)
	c.in.seq = position
	c.cells.add(c, s.spare)
	c.cells.transfer(c, s.spare, s.packer.Packing(dst))
	dst, err := s.packer.Packed()
	if err != nil {
		c.env.Fail(err)
	}
	return dst
}

// ResultPacked is Result for the state that AddPacked gave.
func (s *Single) ResultPacked(packed []byte) value.Value {
	s.unpack(packed)
	return s.Result(s.spare)
}

// unpack gives the spare cell that state.
func (s *Single) unpack(packed []byte) {
	s.call.cells.reset(s.spare)
	if len(packed) > 0 {
		s.call.cells.transfer(s.call, s.spare, s.packer.Unpacking(packed))
	}
}
