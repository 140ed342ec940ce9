package aggregate

import (
	"math"

	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// ekuiperAggregates give what eKuiper's of the same names give. A call names one with syntax.EKuiperPrefix.
// A value of the wrong type is not skipped: it rejects the result of its group.
var ekuiperAggregates = map[string]definition{
	"sum":     define("number", "Sum", onlyNumbers, newPlainSums, total).counting(),
	"avg":     define("number", "Mean; that of integers is an integer", onlyNumbers, newPlainSums, mean).counting(),
	"min":     define("number", "Smallest of numbers, or of text", anything, newLikeExtremes, lowest),
	"max":     define("number", "Largest of numbers, or of text", anything, newLikeExtremes, highest),
	"var":     define("number", "Variance of the population", onlyNumbers, columnOf[powerSums], 0).counting(),
	"vars":    define("number", "Variance of a sample", onlyNumbers, columnOf[powerSums], ofSample).counting(),
	"stddev":  define("number", "Standard deviation of the population", onlyNumbers, columnOf[powerSums], rooted).counting(),
	"stddevs": define("number", "Standard deviation of a sample", onlyNumbers, columnOf[powerSums], ofSample|rooted).counting(),

	"median":          define("number", "Middle value, or the mean of the two in the middle", onlyNumbers, columnOf[ranked], middle).keeping(),
	"percentile_cont": define("number, number", "The value at rank p × n, or the mean of the two around it", onlyNumbers, columnOf[ranked], betweenRanks).keeping().with(bindFraction),
	"percentile":      define("number, number", "As percentile_cont", onlyNumbers, columnOf[ranked], betweenRanks).keeping().with(bindFraction),
	"percentile_disc": define("number, number", "The value at rank p × n, rounded up", onlyNumbers, columnOf[ranked], rankInPercent).keeping().with(bindFraction),

	"collect":     replayed("Array of the values, NULL included, or of the rows", newList, asArray).withNull().named("value"),
	"last_value":  define("value, boolean", "The last value, or with true the last that is not NULL", anything, columnOf[pick], highest).counting().with(bindIgnoreNull),
	"merge_agg":   mergedObjects.named("value"),
	"deduplicate": replayed("The first row with each value, or with false the last row if its value is new", newList, asArray).with(bindRowsByKey).named("value, boolean"),
}

// EKuiperDocs describes the aggregates of eKuiper's that this package has, by their names there.
// Each Doc's Arguments are scalar.Parameters.
func EKuiperDocs() map[string]scalar.Doc {
	docs := map[string]scalar.Doc{}
	for name, d := range ekuiperAggregates {
		docs[name] = d.Doc
	}
	return docs
}

func (d definition) named(arguments string) definition {
	d.Arguments = arguments
	return d
}

// notANumber stands for any value but a number in the domain onlyNumbers. Like any NaN, it spreads to what is computed from it.
var notANumber = value.SpelledFloat(math.NaN(), "")

func (c *call) failForType() value.Value {
	return c.env.Failf("%s: the group has a value that is not a number", c.name)
}

// plainSum adds floats in the order in which they come, and so has eKuiper's rounding errors.
// While all its values are integers, so are the sum and the mean.
type plainSum struct {
	fixed
	n, whole, floats int64
	float            float64
}

func (s *plainSum) reset() { *s = plainSum{} }

func (s *plainSum) add(_ *call, in *input) {
	s.n++
	if in.x.Kind() == value.KindInt {
		s.addWhole(in.x.Int())
		return
	}
	s.floats++
	s.float += in.x.Float()
}

func (s *plainSum) addWhole(i int64) {
	if whole, fits := value.AddExact(s.whole, i); fits {
		s.whole = whole
		return
	}
	s.floats++
	s.float += float64(i)
}

func (s *plainSum) merge(_ *call, other accumulator) { s.absorb(other.(*plainSum)) }

func (s *plainSum) absorb(o *plainSum) {
	s.n, s.floats, s.float = s.n+o.n, s.floats+o.floats, s.float+o.float
	s.addWhole(o.whole)
}

func (s *plainSum) result(c *call) value.Value {
	divisor := int64(1)
	if c.variant == mean {
		divisor = s.n
	}
	switch {
	case s.n == 0:
		return value.Null
	case math.IsNaN(s.float):
		return c.failForType()
	case s.floats == 0:
		return value.Int(s.whole / divisor)
	default:
		return value.Float((s.float + float64(s.whole)) / float64(divisor))
	}
}

func (s *plainSum) transfer(_ *call, a *state.Archive) {
	a.Int(&s.n)
	a.Int(&s.whole)
	a.Int(&s.floats)
	a.Float(&s.float)
}

func (*plainSum) usualBytes() int { return 12 }

func (s *plainSum) pack(dst []byte) []byte {
	return appendFloats(appendCount(appendCount(appendCount(dst, s.n), s.floats), s.whole), s.float, 0)
}

func (s *plainSum) unpack(src []byte) []byte {
	s.n, src = nextCount(src)
	s.floats, src = nextCount(src)
	s.whole, src = nextCount(src)
	s.float, _, src = nextFloats(src)
	return src
}

type plainSums struct{ slab[plainSum, *plainSum] }

func newPlainSums() column { return new(plainSums) }

func (s *plainSums) reset(cell Cell)                     { s.get(cell).reset() }
func (s *plainSums) add(c *call, cell Cell)              { s.get(cell).add(c, &c.in) }
func (s *plainSums) merge(_ *call, into, from Cell)      { s.get(into).absorb(s.get(from)) }
func (s *plainSums) pack(cell Cell, dst []byte) []byte   { return s.get(cell).pack(dst) }
func (s *plainSums) unpack(cell Cell, src []byte) []byte { return s.get(cell).unpack(src) }

func (s *plainSums) combine(_ *call, into, a, b Cell) {
	both := s.get(into)
	*both = *s.get(a)
	both.absorb(s.get(b))
}

// powerSums has the fields of moments, in which mean is the sum of the distances from the first value, and squares the sum of their squares.
// Those are exact for small whole numbers. So the result is then the nearest float, which is nearly always what eKuiper's two passes give.
type powerSums struct{ moments }

func (p *powerSums) add(_ *call, in *input) { p.absorb(&moments{n: 1, origin: in.x.Float()}) }

func (p *powerSums) merge(_ *call, other accumulator) { p.absorb(&other.(*powerSums).moments) }

func (p *powerSums) absorb(o *moments) {
	if p.n == 0 {
		p.moments = *o
	} else if o.n > 0 {
		shift := o.origin - p.origin
		p.squares += o.squares + shift*(2*o.mean+shift*float64(o.n))
		p.mean += o.mean + shift*float64(o.n)
		p.n += o.n
	}
}

func (p *powerSums) result(c *call) value.Value {
	if math.IsNaN(p.origin + p.mean) {
		return c.failForType()
	}
	n, divisor := float64(p.n), float64(p.n)
	if c.variant&ofSample != 0 {
		divisor--
	}
	variance := max(0, n*p.squares-p.mean*p.mean) / (n * divisor) // which is NaN, and so NULL, of too few values
	if c.variant&rooted != 0 {
		return value.Float(math.Sqrt(variance))
	}
	return value.Float(variance)
}

// likeExtreme is min or max of values that are all numbers or all text. Once they are not, it holds unlike.
type likeExtreme struct{ extreme }

var unlike = value.Bool(true)

// next returns what the accumulator holds once it has taken x, and whether that is a change.
func (e *likeExtreme) next(c *call, x value.Value) (_ value.Value, changes bool) {
	switch best := e.best.Get(); {
	case x.Kind() == value.KindFloat && best.Kind() == value.KindFloat:
		return x, c.variant == highest && x.Float() > best.Float() || c.variant == lowest && x.Float() < best.Float()
	case x.IsNull():
		return best, false
	case best.IsNull() && scalar.AreAlike(x, x):
		return x, true
	case !scalar.AreAlike(x, best):
		return unlike, true
	default:
		return x, value.Rank(x, best) == c.variant
	}
}

func (e *likeExtreme) take(c *call, x value.Value) {
	if v, changes := e.next(c, x); changes {
		e.best.Set(v)
	}
}

func (e *likeExtreme) add(c *call, in *input)           { e.take(c, in.x) }
func (e *likeExtreme) merge(c *call, other accumulator) { e.take(c, other.(*likeExtreme).best.Get()) }

func (e *likeExtreme) growth(c *call, in *input) int {
	if v, changes := e.next(c, in.x); changes {
		return heldBytes(v) - e.size()
	}
	return 0
}

func (e *likeExtreme) result(c *call) value.Value {
	if e.best.Get().Kind() == unlike.Kind() {
		return c.env.Failf("%s: the values of the group are not all numbers or all text", c.name)
	}
	return e.best.Get()
}

type likeExtremes struct {
	slab[likeExtreme, *likeExtreme]
}

func newLikeExtremes() column { return new(likeExtremes) }

func (e *likeExtremes) reset(cell Cell)                     { e.get(cell).reset() }
func (e *likeExtremes) add(c *call, cell Cell)              { e.get(cell).take(c, c.in.x) }
func (e *likeExtremes) merge(c *call, into, from Cell)      { e.get(into).take(c, e.get(from).best.Get()) }
func (e *likeExtremes) pack(cell Cell, dst []byte) []byte   { return e.get(cell).pack(dst) }
func (e *likeExtremes) unpack(cell Cell, src []byte) []byte { return e.get(cell).unpack(src) }

func (e *likeExtremes) combine(c *call, into, a, b Cell) {
	first := e.get(a)
	best, changes := first.next(c, e.get(b).best.Get())
	if !changes {
		best = first.best.Get()
	}
	e.get(into).best.Set(best)
}

// ekuiperResult gives the variants of ranked that are eKuiper's, which work out a rank from a percentage. The n values are in order.
func (r *ranked) ekuiperResult(c *call, n int) value.Value {
	if len(r.floats) > 0 && math.IsNaN(r.floats[0]) {
		return c.failForType()
	}
	atRank := func(rank float64) float64 { return r.at(max(1, min(n, int(rank))) - 1).Float() }
	percent := float64(c.fraction * 100) // the conversion keeps the compiler from fusing it with what follows
	switch rank := percent / 100 * float64(n); {
	case c.variant == middle && n%2 == 1:
		return r.at(n / 2)
	case c.variant == middle:
		return value.Float((atRank(rank) + atRank(rank+1)) / 2)
	case c.variant == rankInPercent:
		return value.Float(atRank(math.Ceil(float64(n) * percent / 100)))
	default:
		return value.Float((atRank(math.Floor(rank)) + atRank(math.Ceil(rank))) / 2)
	}
}
