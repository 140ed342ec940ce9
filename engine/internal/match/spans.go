package match

import (
	"encoding/binary"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// spans computes an aggregate of DEFINE that keeps its values, such as median, where the rows that it reads lie side by side.
//
// Its register then need not hold the values, which the partition's rows have. It holds the position of the first of those
// rows, and the result. At any row, the threads differ only in that position, so one pass back gives the results of them all.
type spans struct {
	*aggregate.Single
	// forward has the rows from the one numbered forwardFrom, up to the position forwardTo. It serves a lone thread from row to row.
	forward                aggregate.Cell
	forwardFrom, forwardTo int64
	// backward has the rows up to the one numbered last, and results the result over each count of them.
	backward aggregate.Cell
	last     int64
	results  []value.Value
}

// spanTag starts such a register. A packed aggregate, which older snapshots have in its place, starts with an even byte.
const spanTag = 1

// spanEnded stands for the first position once no more rows can follow, so that more threads are alike.
const spanEnded = -1

// newSpans returns nil for a term that needs the general register.
func newSpans(program *Program, term *Term, single *aggregate.Single) *spans {
	if term.Kind != Aggregation || !term.IsPure || !term.Aggregate.KeepsUnordered() || !program.isContiguous(term.Set) {
		return nil
	}
	return &spans{Single: single, forward: single.New(), backward: single.New()}
}

func isSpan(register []byte) bool { return len(register) > 0 && register[0] == spanTag }

func readSpan(register []byte) (from int64, storedResult []byte) { return state.NextInt(register[1:]) }

func appendSpanStart(dst []byte, from int64) []byte {
	return binary.AppendVarint(append(dst, spanTag), from)
}

// add appends to next what a register, which may be empty, becomes with the row under test.
func (s *spans) add(j *judge, register, next []byte) []byte {
	env := &j.ctx.Env
	s.Read(j.row(j.position).time)
	if s.Skips() || env.HasFailed() {
		return append(next, register...)
	}
	from := j.position
	if len(register) > 0 {
		from, _ = readSpan(register)
	}
	invalid := env.Invalid // the other rows were counted when they were tested
	result := s.resultFrom(j, from)
	env.Row, env.Invalid = j.current, invalid
	return state.AppendValue(appendSpanStart(next, from), result)
}

// resultFrom returns the result over the rows from a position up to the one under test.
func (s *spans) resultFrom(j *judge, from int64) value.Value {
	first, last := j.row(from).seq, j.row(j.position).seq
	goesOn := first == s.forwardFrom && s.forwardTo <= j.position+1
	if last != s.last {
		s.Clear(s.backward)
		s.last, s.results = last, value.Recycle(s.results)
		if !goesOn {
			s.Clear(s.forward)
			s.forwardFrom, s.forwardTo, goesOn = first, from, true
		}
	}
	if goesOn {
		for ; s.forwardTo <= j.position; s.forwardTo++ {
			s.take(j, s.forward, s.forwardTo)
		}
		return s.Result(s.forward)
	}
	for count := int64(len(s.results)); count <= j.position-from; count++ {
		s.take(j, s.backward, j.position-count)
		s.results = append(s.results, s.Result(s.backward))
	}
	return s.results[j.position-from]
}

func (s *spans) take(j *judge, cell aggregate.Cell, position int64) {
	env := &j.ctx.Env
	defer env.Arena.Release(env.Arena.Mark())
	j.turnTo(position, noSymbol)
	s.Read(j.row(position).time)
	s.Take(cell)
}
