package aggregate

import (
	"math"
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// The variants of comoments.
const (
	populationCovariance = iota
	sampleCovariance
	correlation
	slope
	intercept
	determination
)

// paired defines an aggregate of y and x. They travel as an input's x and by.
func paired(description string, variant int) definition {
	d := define("y, x", description, ordered, columnOf[comoments], variant).everyRow()
	d.first = bindCoordinate
	return d.with(func(s *Spec, e syntax.Expr, binder eval.Binder) { s.by = bindCoordinate(s, e, binder) })
}

// bindCoordinate gives a number, a timestamp or NULL. It counts any other value as one of the wrong type.
func bindCoordinate(s *Spec, e syntax.Expr, binder eval.Binder) eval.Func {
	if v, _ := syntax.Constant(e); v.Kind() == value.KindText {
		syntax.RefuseWithHint(e.Pos(), "quotes make text: write a name bare, or in backticks", "%s would read the same text from every row", s.name)
	}
	read, isTime := binder.Bind(e), binder.IsTime(e)
	return func(env *eval.Env) value.Value {
		v := read(env)
		if n, isNumber := v.Number(); isNumber {
			return n
		}
		if v.Kind() == value.KindTime || isTime && !v.IsNull() {
			if t, err := env.Timestamp(v, value.ByMagnitude); err == nil {
				return t
			}
		}
		return env.MismatchAt(s.at, v)
	}
}

// axis is one coordinate of some points. Their mean is origin + mean, and squares is the sum of their squared distances from it.
type axis struct{ origin, mean, squares float64 }

// axisOf returns the axis of one value. What a float cannot hold of an integer goes in the mean, as does a timestamp's part of a second.
func axisOf(v value.Value) axis {
	switch v.Kind() {
	case value.KindTime:
		const second = int64(time.Second)
		return axis{origin: float64(v.Int() / second), mean: float64(v.Int()%second) / float64(second)}
	case value.KindInt:
		const exact = 1 << 53
		if i := v.Int(); i > exact || i < -exact {
			low := i % (1 << 11)
			return axis{origin: float64(i - low), mean: float64(low)}
		}
	default:
	}
	return axis{origin: v.Float()}
}

// combine adds the points of o, which are share of all, and returns how far their mean was from a's.
func (a *axis) combine(o axis, share, weight float64) (distance float64) {
	distance = (o.origin - a.origin) + (o.mean - a.mean)
	a.squares += o.squares + distance*distance*weight
	a.mean += distance * share
	return distance
}

// comoments is moments for two coordinates. Distances from the first point keep it precise where one is a time since 1970.
type comoments struct {
	fixed
	n        int64
	y, x     axis
	products float64
}

func (m *comoments) reset() { *m = comoments{} }

func (m *comoments) add(_ *call, in *input) {
	m.combine(&comoments{n: 1, y: axisOf(in.x), x: axisOf(in.by)})
}

func (m *comoments) merge(_ *call, other accumulator) { m.combine(other.(*comoments)) }

func (m *comoments) combine(o *comoments) {
	if m.n == 0 {
		*m = *o
	} else if o.n > 0 {
		share := float64(o.n) / float64(m.n+o.n)
		weight := float64(m.n) * share
		dy, dx := m.y.combine(o.y, share, weight), m.x.combine(o.x, share, weight)
		m.products += o.products + dy*dx*weight
		m.n += o.n
	}
}

// result divides by zero where there is no answer, which value.Float turns into NULL.
func (m *comoments) result(c *call) value.Value {
	if m.n == 0 || value.Float(m.x.squares).IsNull() || value.Float(m.y.squares).IsNull() { // or they overflowed
		return value.Null
	}
	switch c.variant {
	case populationCovariance:
		return value.Float(m.products / float64(m.n))
	case sampleCovariance:
		return value.Float(m.products / float64(m.n-1))
	case slope:
		return value.Float(m.products / m.x.squares)
	case intercept:
		rise := m.products / m.x.squares
		return value.Float((m.y.origin - rise*m.x.origin) + (m.y.mean - rise*m.x.mean))
	case correlation:
		return value.Float(math.Copysign(math.Sqrt(m.explained()), m.products))
	default:
		if m.y.squares == 0 && m.x.squares != 0 {
			return value.Int(1) // the standard's answer for a level line
		}
		return value.Float(m.explained())
	}
}

// explained returns the square of the correlation, or NaN if a coordinate never varies.
func (m *comoments) explained() float64 {
	if m.x.squares == 0 || m.y.squares == 0 {
		return math.NaN()
	}
	return min(1, (m.products/m.x.squares)*(m.products/m.y.squares))
}

func (m *comoments) transfer(_ *call, a *state.Archive) {
	a.Int(&m.n)
	for _, each := range [...]*axis{&m.y, &m.x} {
		a.Float(&each.origin)
		a.Float(&each.mean)
		a.Float(&each.squares)
	}
	a.Float(&m.products)
}

func (*comoments) usualBytes() int { return 61 }

func (m *comoments) pack(dst []byte) []byte {
	dst = appendFloats(appendCount(dst, m.n), m.y.origin, m.x.origin)
	dst = appendFloats(dst, m.y.mean, m.x.mean)
	dst = appendFloats(dst, m.y.squares, m.x.squares)
	return appendFloats(dst, m.products, 0)
}

func (m *comoments) unpack(src []byte) []byte {
	m.n, src = nextCount(src)
	m.y.origin, m.x.origin, src = nextFloats(src)
	m.y.mean, m.x.mean, src = nextFloats(src)
	m.y.squares, m.x.squares, src = nextFloats(src)
	m.products, _, src = nextFloats(src)
	return src
}
