package aggregate

import (
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// input is what one row gives one aggregate. seq numbers the rows in order of arrival, from 1.
type input struct {
	x, by     value.Value
	time, seq int64
}

// reader takes values and gives a result.
type reader interface {
	reset()
	add(c *call, in *input)
	// result may borrow from the reader and from the arena.
	result(c *call) value.Value
}

// accumulator is the state of one aggregate for one group. Its zero value is empty.
type accumulator interface {
	reader
	// merge adds the rows of another accumulator of the same type.
	merge(c *call, other accumulator)
	// size is the state's bytes beyond the fixed part, and growth what add would change it by.
	size() int
	growth(c *call, in *input) int
	transfer(c *call, a *state.Archive)
}

// fixed is embedded by accumulators that never grow.
type fixed struct{}

func (fixed) size() int                { return 0 }
func (fixed) growth(*call, *input) int { return 0 }

// column holds one aggregate's accumulators side by side, without a pointer for each.
type column interface {
	// at returns nil in a column that holds its accumulators in another form.
	at(Cell) accumulator
	// newReader returns an accumulator that is not in the column.
	newReader() reader
	extend()
	// cellBytes is what the fixed part of an accumulator is charged.
	cellBytes() int
	// usualBytes is that of packable, or 0 if the accumulators cannot be packed.
	usualBytes() int

	// These are the accumulators' methods, by cell. combine makes into the merge of a and then b.
	reset(Cell)
	add(c *call, cell Cell)
	merge(c *call, into, from Cell)
	combine(c *call, into, a, b Cell)
	result(c *call, cell Cell) value.Value
	size(Cell) int
	growth(c *call, cell Cell) int
	transfer(c *call, cell Cell, a *state.Archive)
	pack(cell Cell, dst []byte) []byte
	unpack(cell Cell, src []byte) (rest []byte)
}

type accumulatorOf[T any] interface {
	*T
	accumulator
}

// slab is a column of accumulators as they are.
type slab[T any, P accumulatorOf[T]] struct{ pages[T] }

func (*slab[T, P]) newReader() reader { return P(new(T)) }

func (s *slab[T, P]) at(cell Cell) accumulator { return P(s.get(cell)) }

func (s *slab[T, P]) reset(cell Cell) { P(s.get(cell)).reset() }

func (s *slab[T, P]) add(c *call, cell Cell) { P(s.get(cell)).add(c, &c.in) }

func (s *slab[T, P]) merge(c *call, into, from Cell) { P(s.get(into)).merge(c, P(s.get(from))) }

func (s *slab[T, P]) combine(c *call, into, a, b Cell) {
	both := P(s.get(into))
	both.reset()
	both.merge(c, P(s.get(a)))
	both.merge(c, P(s.get(b)))
}

func (s *slab[T, P]) result(c *call, cell Cell) value.Value { return P(s.get(cell)).result(c) }

func (s *slab[T, P]) size(cell Cell) int { return P(s.get(cell)).size() }

func (s *slab[T, P]) growth(c *call, cell Cell) int { return P(s.get(cell)).growth(c, &c.in) }

func (s *slab[T, P]) transfer(c *call, cell Cell, a *state.Archive) { P(s.get(cell)).transfer(c, a) }

func (s *slab[T, P]) pack(cell Cell, dst []byte) []byte { return s.at(cell).(packable).pack(dst) }

func (s *slab[T, P]) unpack(cell Cell, src []byte) []byte { return s.at(cell).(packable).unpack(src) }

func (*slab[T, P]) cellBytes() int { return state.SizeOf[T]() }

func (s *slab[T, P]) usualBytes() int {
	if p, ok := s.at(Empty).(packable); ok {
		return p.usualBytes()
	}
	return 0
}

func columnOf[T any, P accumulatorOf[T]]() column { return new(slab[T, P]) }
