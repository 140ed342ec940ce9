package value

import (
	"math"
	"math/bits"
)

// The functions here take two numbers. Integers stay exact until they
// overflow, and then continue as floats. What has no finite result is NULL.

// Add returns a + b.
func Add(a, b Value) Value {
	if a.kind == KindInt && b.kind == KindInt {
		if sum, ok := AddExact(a.Int(), b.Int()); ok {
			return Int(sum)
		}
	}
	return Float(a.Float() + b.Float())
}

// Subtract returns a - b.
func Subtract(a, b Value) Value {
	if a.kind == KindInt && b.kind == KindInt {
		x, y := a.Int(), b.Int()
		if d := x - y; (d < x) == (y > 0) {
			return Int(d)
		}
	}
	return Float(a.Float() - b.Float())
}

// Multiply returns a × b.
func Multiply(a, b Value) Value {
	if a.kind == KindInt && b.kind == KindInt {
		if product, ok := MultiplyExact(a.Int(), b.Int()); ok {
			return Int(product)
		}
	}
	return Float(a.Float() * b.Float())
}

// Divide returns the real quotient, as an integer when it is one.
func Divide(a, b Value) Value {
	if a.kind == KindInt && b.kind == KindInt {
		if x, y := a.Int(), b.Int(); y != 0 && x%y == 0 && (x != math.MinInt64 || y != -1) {
			return Int(x / y)
		}
	}
	return Float(a.Float() / b.Float())
}

// Remainder returns a % b, with the sign of a.
func Remainder(a, b Value) Value {
	if a.kind == KindInt && b.kind == KindInt && b.Int() != 0 {
		return Int(a.Int() % b.Int())
	}
	return Float(math.Mod(a.Float(), b.Float()))
}

// AddExact returns x + y and whether that fits.
func AddExact(x, y int64) (int64, bool) {
	sum := x + y
	return sum, (sum > x) == (y > 0)
}

// MultiplyExact returns x × y and whether that fits.
func MultiplyExact(x, y int64) (int64, bool) {
	high, low := bits.Mul64(uint64(x), uint64(y))
	signedHigh := int64(high) - (x>>63)&y - (y>>63)&x
	return int64(low), signedHigh == int64(low)>>63
}

// AddClamped returns x + y, stopping at the ends of int64.
func AddClamped(x, y int64) int64 {
	switch sum, ok := AddExact(x, y); {
	case ok:
		return sum
	case y > 0:
		return math.MaxInt64
	default:
		return math.MinInt64
	}
}

// Earlier is AddClamped(t, -by) for a by that is not negative, and is cheaper.
func Earlier(t, by int64) int64 { return max(t, math.MinInt64+by) - by }

// FloorTo returns the greatest multiple of step that is at most x.
func FloorTo(x, step int64) int64 {
	rest := x % step
	if rest < 0 {
		rest += step
	}
	return x - rest
}
