package analytic

import (
	"math"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// counter is what increase remembers: the high mark, and then one byte if the numbers since have all been zero.
// Version 1 held the last number alone, which reads as a mark.
type counter struct {
	mark      value.Value
	afterZero bool
	// modulus is NULL unless the counter wraps.
	modulus value.Value
}

func bindIncrease(f *Function, call *syntax.Call, names Names) {
	if len(call.Args) > 1 {
		modulus, isConstant := syntax.Constant(call.Args[1])
		if n, _ := modulus.Number(); isConstant && n.Float() <= 0 {
			syntax.RefuseWithHint(call.Args[1].Pos(), "for a counter of 16 bits, write 65536", "the modulus must be a number above 0")
		}
	}
	ordered(increase)(f, call, names)
	f.version = 2
}

func increase(in *input, memory, next []byte) (value.Value, []byte) {
	x, ok := in.number(0)
	if !ok {
		return value.Null, append(next, memory...)
	}
	if len(memory) == 0 {
		return value.Null, state.AppendValue(next, x)
	}
	mark, rest := state.NextValue(memory)
	c := counter{mark: mark, afterZero: len(rest) > 0}
	if len(in.args) > 1 {
		c.modulus, _ = in.number(1)
	}
	step := c.advance(x)
	next = state.AppendValue(next, c.mark)
	if c.afterZero {
		next = append(next, 1)
	}
	return step, next
}

// advance takes the next number, and returns how much the counter has grown.
func (c *counter) advance(x value.Value) value.Value {
	mark, afterZero := c.mark, c.afterZero
	wraps := c.modulus.Float() > 0 && mark.Float() < c.modulus.Float()
	// A zero this near the modulus is so likely a wrap that the rest of the way counts at once.
	wrapsAtZero := wraps && 100*mark.Float() >= 99*c.modulus.Float()
	// Only the next number can tell a stray zero, or an error code such as -1, from a restart.
	c.afterZero = mark.Float() > 0 && (x.Float() == 0 || x.Float() < 0 && !wraps)
	switch {
	case c.afterZero && wrapsAtZero && !afterZero:
		return value.Subtract(c.modulus, mark)
	case c.afterZero:
		return value.Int(0)
	}
	rise, size := value.Subtract(x, mark), math.Abs(mark.Float())
	if rise.Float() < 0 && -10*rise.Float() < size && (!afterZero || -100*rise.Float() < size) {
		return value.Int(0)
	}
	c.mark = x
	switch {
	case rise.Float() >= 0 && afterZero && wrapsAtZero:
		return value.Int(0)
	case rise.Float() >= 0 && (!afterZero || 10*rise.Float() <= size || wraps):
		return rise
	case wraps && (!afterZero || !wrapsAtZero):
		return value.Add(rise, c.modulus)
	default:
		return x
	}
}
