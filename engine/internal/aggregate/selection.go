package aggregate

import (
	"cmp"
	"slices"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// The variants of the accumulators that keep one row's value. The first two are the order that wins.
const (
	lowest        = -1
	highest       = 1
	firstToArrive = 0
)

// preference is positive when v should replace best, and zero on a tie. A number
// beats a timestamp, which beats text, so that a stray "n/a" is no sensor's maximum.
func preference(c *call, v, best value.Value) int {
	if v.IsNumber() && best.IsNumber() {
		return c.variant * value.CompareNumbers(v, best)
	}
	if v.Kind() == best.Kind() {
		if c.ranksTimes {
			return c.variant * c.env.RankTimes(v, best)
		}
		return c.variant * value.Rank(v, best)
	}
	standing := [...]int{value.KindText: 1, value.KindTime: 2, value.KindInt: 3, value.KindFloat: 3}
	return standing[v.Kind()] - standing[best.Kind()]
}

// heldBytes returns what a value.Held of v is charged beyond its fixed part.
func heldBytes(v value.Value) int {
	const sliceAndRounding = 28
	if size := v.Size(); size > 0 {
		return sliceAndRounding + size
	}
	return 0
}

// extreme is min or max.
type extreme struct{ best value.Held }

func (e *extreme) reset()                             { e.best.Set(value.Null) }
func (e *extreme) result(*call) value.Value           { return e.best.Get() }
func (e *extreme) size() int                          { return heldBytes(e.best.Get()) }
func (e *extreme) transfer(_ *call, a *state.Archive) { a.Held(&e.best) }

// improves reports whether a row's value beats a minimum or maximum. It counts a number that meets another type.
func improves(c *call, v, best value.Value) bool {
	if !best.IsNull() && best.IsNumber() != v.IsNumber() {
		c.env.At = c.at
		c.env.Mismatch(best, v)
	}
	return preference(c, v, best) > 0
}

// replaces reports whether one cell's minimum or maximum beats another's.
func replaces(c *call, v, best value.Value) bool { return best.IsNull() || preference(c, v, best) > 0 }

func (e *extreme) add(c *call, in *input) {
	if improves(c, in.x, e.best.Get()) {
		e.best.Set(in.x)
	}
}

func (e *extreme) merge(c *call, other accumulator) {
	if v := other.(*extreme).best.Get(); replaces(c, v, e.best.Get()) {
		e.best.Set(v)
	}
}

func (e *extreme) growth(c *call, in *input) int {
	if preference(c, in.x, e.best.Get()) > 0 {
		return heldBytes(in.x) - e.size()
	}
	return 0
}

// pick is one row's value, with its place in time and in order of arrival.
type pick struct {
	x         value.Held
	time, seq int64
}

func (p *pick) input() input { return input{x: p.x.Get(), time: p.time, seq: p.seq} }

func (p *pick) set(in *input) {
	p.x.Set(in.x)
	p.time, p.seq = in.time, in.seq
}

func (p *pick) order(in *input) int {
	return cmp.Or(cmp.Compare(p.time, in.time), cmp.Compare(p.seq, in.seq))
}

func (p *pick) yields(c *call, in *input) bool {
	switch {
	case in.seq == 0 || p.seq == 0:
		return in.seq != 0
	case c.variant == firstToArrive:
		return in.seq < p.seq
	default:
		return p.order(in) == -c.variant
	}
}

func (p *pick) reset()                   { p.set(&input{}) }
func (p *pick) result(*call) value.Value { return p.x.Get() }
func (p *pick) size() int                { return heldBytes(p.x.Get()) }

func (p *pick) add(c *call, in *input) {
	if p.yields(c, in) {
		p.set(in)
	}
}

func (p *pick) merge(c *call, other accumulator) {
	in := other.(*pick).input()
	p.add(c, &in)
}

func (p *pick) growth(c *call, in *input) int {
	if p.yields(c, in) {
		return heldBytes(in.x) - p.size()
	}
	return 0
}

func (p *pick) transfer(_ *call, a *state.Archive) {
	a.Held(&p.x)
	a.Int(&p.time)
	a.Int(&p.seq)
}

// argument is arg_min or arg_max.
type argument struct {
	x, by value.Held
	seq   int64
}

func (g *argument) set(in *input) {
	g.x.Set(in.x)
	g.by.Set(in.by)
	g.seq = in.seq
}

func (g *argument) yields(c *call, in *input) bool {
	return cmp.Or(preference(c, in.by, g.by.Get()), cmp.Compare(g.seq, in.seq)) > 0
}

func (g *argument) reset()                   { g.set(&input{}) }
func (g *argument) result(*call) value.Value { return g.x.Get() }
func (g *argument) size() int                { return heldBytes(g.x.Get()) + heldBytes(g.by.Get()) }

func (g *argument) add(c *call, in *input) {
	if g.yields(c, in) {
		g.set(in)
	}
}

func (g *argument) merge(c *call, other accumulator) {
	o := other.(*argument)
	g.add(c, &input{x: o.x.Get(), by: o.by.Get(), seq: o.seq})
}

func (g *argument) growth(c *call, in *input) int {
	if g.yields(c, in) {
		return heldBytes(in.x) + heldBytes(in.by) - g.size()
	}
	return 0
}

func (g *argument) transfer(_ *call, a *state.Archive) {
	a.Held(&g.x)
	a.Held(&g.by)
	a.Int(&g.seq)
}

const pickBytes = 44

// earliest is nth_value: it keeps the n earliest values, in order.
type earliest struct {
	picks []pick
	bytes int
}

func (e *earliest) reset()    { e.picks, e.bytes = recycle(e.picks), 0 }
func (e *earliest) size() int { return e.bytes }

func (e *earliest) growth(c *call, in *input) int {
	if len(e.picks) < c.n {
		return pickBytes + heldBytes(in.x)
	}
	if last := &e.picks[c.n-1]; last.order(in) > 0 {
		return heldBytes(in.x) - last.size()
	}
	return 0
}

func (e *earliest) add(c *call, in *input) {
	at, _ := slices.BinarySearchFunc(e.picks, *in, func(p pick, in input) int { return p.order(&in) })
	if at == c.n {
		return
	}
	e.bytes += e.growth(c, in)
	e.picks = slices.Insert(state.Grow(e.picks[:min(len(e.picks), c.n-1)], 1), at, pick{})
	e.picks[at].set(in)
}

func (e *earliest) merge(c *call, other accumulator) {
	for _, p := range other.(*earliest).picks {
		in := p.input()
		e.add(c, &in)
	}
}

func (e *earliest) result(c *call) value.Value {
	if len(e.picks) < c.n {
		return value.Null
	}
	return e.picks[c.n-1].x.Get()
}

func (e *earliest) transfer(c *call, a *state.Archive) {
	e.bytes = 0
	state.List(a, &e.picks, func(p *pick) {
		p.transfer(c, a)
		e.bytes += pickBytes + p.size()
	})
}
