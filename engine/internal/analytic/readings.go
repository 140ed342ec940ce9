package analytic

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// number returns an argument as a number. Any other value but NULL is counted.
func (in *input) number(index int) (value.Value, bool) {
	v := in.args[index]
	n, ok := v.Number()
	if !ok {
		in.env.MismatchAt(in.at, v)
	}
	return n, ok
}

// deadband remembers the last value that it let through.
func deadband(in *input, memory, next []byte) (value.Value, []byte) {
	x, isReading := in.number(0)
	band, hasBand := in.number(1)
	if !isReading || !hasBand {
		return value.Bool(false), append(next, memory...)
	}
	if len(memory) > 0 {
		last, _ := state.NextValue(memory)
		// In floats, 20.4 - 20.3 is just under 0.1.
		rounding := 0x1p-51 * max(math.Abs(x.Float()), math.Abs(last.Float()))
		distance := value.Subtract(x, last)
		if distance.Kind() == value.KindInt {
			rounding = 0
		}
		if math.Abs(distance.Float())+rounding < band.Float() {
			return value.Bool(false), append(next, memory...)
		}
	}
	return value.Bool(true), state.AppendValue(next, x)
}

// rate remembers a time and a value. Between two rows of one time there is no rate.
func rate(in *input, memory, next []byte) (value.Value, []byte) {
	x, ok := in.number(0)
	if !ok {
		return value.Null, append(next, memory...)
	}
	next = state.AppendValue(binary.AppendVarint(next, in.time), x)
	since, rest := state.NextInt(memory)
	if len(memory) == 0 || since == in.time {
		return value.Null, next
	}
	last, _ := state.NextValue(rest)
	seconds := value.Divide(value.Subtract(value.Int(in.time), value.Int(since)), value.Int(int64(time.Second)))
	return value.Divide(value.Subtract(x, last), seconds), next
}
