package aggregate

import (
	"math"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

type count struct {
	fixed
	n int64
}

func (k *count) reset()                             { k.n = 0 }
func (k *count) add(*call, *input)                  { k.n++ }
func (k *count) merge(_ *call, other accumulator)   { k.n += other.(*count).n }
func (k *count) result(*call) value.Value           { return value.Int(k.n) }
func (k *count) transfer(_ *call, a *state.Archive) { a.Int(&k.n) }

// The variants of sum.
const (
	total = iota
	mean
)

// sum keeps integers exact, and carries the rounding error of floats (Neumaier's summation).
type sum struct {
	fixed
	n, whole    int64
	float, lost float64
}

func (s *sum) reset() { *s = sum{} }

func (s *sum) add(_ *call, in *input) {
	s.n++
	if in.x.Kind() == value.KindInt {
		s.addWhole(in.x.Int())
	} else {
		s.addFloat(in.x.Float())
	}
}

func (s *sum) addWhole(i int64) {
	if whole, fits := value.AddExact(s.whole, i); fits {
		s.whole = whole
		return
	}
	s.spill()
	s.whole = i
}

// spill moves the integers over to the floats, in two parts that each convert exactly.
func (s *sum) spill() {
	low := s.whole % (1 << 32)
	s.addFloat(float64(s.whole - low))
	s.addFloat(float64(low))
	s.whole = 0
}

func (s *sum) addFloat(f float64) { s.float, s.lost = addCompensated(s.float, s.lost, f) }

// addCompensated adds f to total, and the rounding error to lost. It finds that by Knuth's two-sum, which needs no branch.
func addCompensated(total, lost, f float64) (newTotal, newLost float64) {
	next := total + f
	taken := next - total
	return next, lost + ((total - (next - taken)) + (f - taken))
}

func (s *sum) merge(_ *call, other accumulator) { s.absorb(other.(*sum)) }

func (s *sum) absorb(o *sum) {
	if s.n == 0 {
		*s = *o
		return
	}
	s.n += o.n
	s.addWhole(o.whole)
	s.addFloat(o.float)
	s.lost += o.lost
}

func (s *sum) result(c *call) value.Value {
	result := value.Int(s.whole)
	if s.float != 0 || s.lost != 0 {
		all := *s
		if all.whole != 0 {
			all.spill()
		}
		result = value.Float(all.float + all.lost)
	}
	switch {
	case s.n == 0 || result.IsNull():
		return value.Null
	case c.variant == mean:
		return value.Divide(result, value.Int(s.n))
	default:
		return result
	}
}

func (s *sum) transfer(_ *call, a *state.Archive) {
	a.Int(&s.n)
	a.Int(&s.whole)
	a.Float(&s.float)
	a.Float(&s.lost)
}

// The variants of moments, which combine.
const (
	ofSample = 1 << iota
	rooted
)

// moments uses Welford's update and Chan's merge, on distances from the first
// value: a sum of squares would cancel on large readings with a small spread.
type moments struct {
	fixed
	n                     int64
	origin, mean, squares float64
}

func (m *moments) reset() { *m = moments{} }

func (m *moments) add(_ *call, in *input) { m.combine(moments{n: 1, origin: in.x.Float()}) }

func (m *moments) merge(_ *call, other accumulator) { m.combine(*other.(*moments)) }

func (m *moments) combine(o moments) {
	if m.n == 0 {
		*m = o
	} else if o.n > 0 {
		distance, share := (o.origin-m.origin)+o.mean-m.mean, float64(o.n)/float64(m.n+o.n)
		m.squares += o.squares + distance*distance*float64(m.n)*share
		m.mean += distance * share
		m.n += o.n
	}
}

func (m *moments) result(c *call) value.Value {
	n := m.n
	if c.variant&ofSample != 0 {
		n--
	}
	if n < 1 {
		return value.Null
	}
	variance := m.squares / float64(n)
	if c.variant&rooted != 0 {
		return value.Float(math.Sqrt(variance))
	}
	return value.Float(variance)
}

func (m *moments) transfer(_ *call, a *state.Archive) {
	a.Int(&m.n)
	a.Float(&m.origin)
	a.Float(&m.mean)
	a.Float(&m.squares)
}

// The variants of verdict.
const (
	every = iota
	some
)

type verdict struct {
	fixed
	anyTrue, anyFalse bool
}

func (v *verdict) reset() { *v = verdict{} }

func (v *verdict) add(_ *call, in *input) {
	v.anyTrue, v.anyFalse = v.anyTrue || in.x.IsTrue(), v.anyFalse || !in.x.IsTrue()
}

func (v *verdict) merge(_ *call, other accumulator) {
	o := other.(*verdict)
	v.anyTrue, v.anyFalse = v.anyTrue || o.anyTrue, v.anyFalse || o.anyFalse
}

func (v *verdict) result(c *call) value.Value {
	switch {
	case !v.anyTrue && !v.anyFalse:
		return value.Null
	case c.variant == every:
		return value.Bool(!v.anyFalse)
	default:
		return value.Bool(v.anyTrue)
	}
}

func (v *verdict) transfer(_ *call, a *state.Archive) {
	a.Bool(&v.anyTrue)
	a.Bool(&v.anyFalse)
}
