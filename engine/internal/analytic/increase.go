package analytic

import (
	"math"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// counter is what increase remembers: the high mark, and then one byte if the numbers since have all been zero.
// Format 1 held the last number alone, which reads as a mark.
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
	rise := value.Subtract(x, mark)
	wraps := c.modulus.Float() > 0 && mark.Float() < c.modulus.Float()
	c.afterZero = false
	switch size := math.Abs(mark.Float()); {
	case x.Float() == 0 && mark.Float() > 0 && (!wraps || 10*mark.Float() < 9*c.modulus.Float()):
		// Only the next number can tell a stray zero from a restart.
		c.afterZero = true
		return value.Int(0)
	case rise.Float() >= 0 && (!afterZero || 10*rise.Float() <= size || wraps):
		c.mark = x
		return rise
	case rise.Float() < 0 && -10*rise.Float() < size && (!afterZero || -100*rise.Float() < size):
		return value.Int(0)
	case wraps:
		c.mark = x
		return value.Add(rise, c.modulus)
	default:
		c.mark = x
		return x
	}
}
