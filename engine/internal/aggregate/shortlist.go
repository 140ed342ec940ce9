package aggregate

import (
	"cmp"
	"sort"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// criterion is what a shortlist chooses its values by.
type criterion uint8

const (
	byTime criterion = iota
	byValue
	byDistinctValue
)

// shortlisted defines an aggregate that keeps n values. The variant says which end of their order wins.
func shortlisted(arguments, description string, by criterion, variant int) definition {
	d := define(arguments, description, ordered, columnOf[shortlist], variant).counting().with(bindLength)
	d.criterion = by
	if by == byTime {
		d.accepts = anything
	}
	return d
}

func bindLength(s *Spec, e syntax.Expr, _ eval.Binder) {
	const most = 10_000 // a row may move them all
	s.setN(e, most)
	if s.distinct && s.criterion != byTime { // which needs no log of every value
		s.distinct, s.criterion = false, byDistinctValue
	}
}

// shortlist keeps the n best values, the best first.
type shortlist struct {
	// picks keeps the buffers of those beyond its length, for the next values.
	picks []pick
	bytes int
}

func (s *shortlist) size() int { return s.bytes }

func (s *shortlist) reset() {
	if cap(s.picks) > fewEnoughToCopy { // a freed cell is not charged, so it may keep little
		s.picks = nil
	}
	for i := range s.picks {
		s.picks[i].reset()
	}
	s.picks, s.bytes = s.picks[:0], 0
}

// beats reports whether a row comes before a pick. Of equal values, the first to arrive does.
func beats(c *call, in *input, p *pick) bool {
	if c.criterion == byTime {
		return p.order(in) == -c.variant
	}
	return cmp.Or(preference(c, in.x, p.x.Get()), cmp.Compare(p.seq, in.seq)) > 0
}

// place returns the index at which a row belongs. ok is false if the list has no use for it.
func (s *shortlist) place(c *call, in *input) (at int, ok bool) {
	if len(s.picks) == c.n && !beats(c, in, &s.picks[c.n-1]) {
		return 0, false
	}
	at = sort.Search(len(s.picks), func(i int) bool { return beats(c, in, &s.picks[i]) })
	if c.criterion == byDistinctValue {
		for i := max(0, at-1); i <= at && i < len(s.picks); i++ {
			if preference(c, in.x, s.picks[i].x.Get()) == 0 {
				return 0, false
			}
		}
	}
	return at, true
}

func (s *shortlist) growth(c *call, in *input) int {
	if _, ok := s.place(c, in); !ok {
		return 0
	}
	return s.costOf(c, in)
}

// costOf is growth for a row that has a place.
func (s *shortlist) costOf(c *call, in *input) int {
	if len(s.picks) == c.n {
		return heldBytes(in.x) - s.picks[c.n-1].size()
	}
	return pickBytes + heldBytes(in.x)
}

func (s *shortlist) add(c *call, in *input) {
	at, ok := s.place(c, in)
	if !ok {
		return
	}
	s.bytes += s.costOf(c, in)
	if len(s.picks) < c.n {
		s.extend(c.n)
	}
	spare := s.picks[len(s.picks)-1]
	copy(s.picks[at+1:], s.picks[at:])
	s.picks[at] = spare
	s.picks[at].set(in)
}

// extend makes the list one longer, with room for no more than most.
func (s *shortlist) extend(most int) {
	length := len(s.picks)
	if length == cap(s.picks) {
		s.picks = append(make([]pick, 0, min(most, length+1+length/4)), s.picks...)
	}
	s.picks = s.picks[:length+1]
}

func (s *shortlist) merge(c *call, other accumulator) {
	for _, p := range other.(*shortlist).picks {
		in := p.input()
		s.add(c, &in)
	}
}

func (s *shortlist) result(c *call) value.Value { return s.array(c, -1) }

func (s *shortlist) preview(c *call) value.Value {
	at, ok := s.place(c, &c.in)
	if !ok {
		return s.result(c)
	}
	return s.array(c, at)
}

// array returns the values as one, with that of the row last read at an index, unless that is negative.
func (s *shortlist) array(c *call, at int) value.Value {
	length := len(s.picks)
	if at >= 0 {
		length = min(length+1, c.n)
	}
	if length == 0 {
		return value.Null
	}
	out := append(value.Recycle(c.scratch), '[')
	for i := range length {
		if c.criterion == byTime && c.variant == highest { // the latest values are given in order of time too
			i = length - 1 - i
		}
		out = append(c.env.JSON.Append(out, s.valueAt(c, i, at)), ',')
		if len(out) > value.MaxBytes {
			return c.env.Failf("%s: %w", c.name, eval.ErrTooLong)
		}
	}
	c.scratch = jsonrow.CloseList(out, ']')
	return value.Array(value.View(c.scratch))
}

// valueAt returns value i of those that array gives.
func (s *shortlist) valueAt(c *call, i, at int) value.Value {
	switch {
	case at < 0 || i < at:
		return s.picks[i].x.Get()
	case i == at:
		return c.in.x
	default:
		return s.picks[i-1].x.Get()
	}
}

func (s *shortlist) transfer(c *call, a *state.Archive) {
	s.bytes = 0
	state.List(a, &s.picks, func(p *pick) {
		p.transfer(c, a)
		s.bytes += pickBytes + p.size()
	})
}
