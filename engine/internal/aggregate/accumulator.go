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
	at(Cell) accumulator
	extend()
	// cellBytes is what the fixed part of an accumulator is charged.
	cellBytes() int

	// These are the accumulators' methods, by cell. combine makes into the merge of a and then b.
	reset(Cell)
	add(c *call, cell Cell)
	merge(c *call, into, from Cell)
	combine(c *call, into, a, b Cell)
	pack(cell Cell, dst []byte) []byte
	unpack(cell Cell, src []byte) (rest []byte)
}

type accumulatorOf[T any] interface {
	*T
	accumulator
}

// slab grows a page at a time, so it copies nothing and has little room to spare. Its first page starts small.
type slab[T any, P accumulatorOf[T]] [][]T

const pageCells = 512

func (s *slab[T, P]) get(cell Cell) *T { return &(*s)[uint32(cell)/pageCells][uint32(cell)%pageCells] }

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

func (s *slab[T, P]) pack(cell Cell, dst []byte) []byte { return s.at(cell).(packable).pack(dst) }

func (s *slab[T, P]) unpack(cell Cell, src []byte) []byte { return s.at(cell).(packable).unpack(src) }

func (*slab[T, P]) cellBytes() int { return state.SizeOf[T]() }

func (s *slab[T, P]) extend() {
	if pages := len(*s); pages == 0 || len((*s)[pages-1]) == pageCells {
		*s = append(*s, make([]T, 0, min(pages, 1)*pageCells))
	}
	last := &(*s)[len(*s)-1]
	*last = append(*last, *new(T))
}

func columnOf[T any, P accumulatorOf[T]]() column { return new(slab[T, P]) }
