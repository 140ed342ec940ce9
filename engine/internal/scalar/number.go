package scalar

import (
	"bytes"
	"math"
	"strconv"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/value"
)

// StreamSQL lacks these, or computes them in float64, which rounds large integers.
var numberFunctions = map[string]native{
	"abs":     {Doc{"x", "Absolute value"}, 1, 1, numeric("abs", abs)},
	"sign":    {Doc{"x", "-1, 0 or 1"}, 1, 1, numeric("sign", sign)},
	"floor":   {Doc{"x", "Nearest whole number at or below x"}, 1, 1, numeric("floor", toWhole(math.Floor))},
	"ceiling": {Doc{"x", "Nearest whole number at or above x"}, 1, 1, numeric("ceiling", toWhole(math.Ceil))},
	"round":   {Doc{"x [, decimals]", "x rounded, with halves away from zero"}, 1, 2, numeric("round", round)},
	"trunc":   {Doc{"x [, decimals]", "x cut towards zero"}, 1, 2, numeric("trunc", trunc)},
	"mod":     {Doc{"a, b", "Remainder, as a % b"}, 2, 2, counting(numbers("mod", mod))},
	"rand":    {Doc{"", "Pseudo-random number from 0 up to 1; a query always draws the same sequence"}, 0, 0, strict(random)},
	"pi":      {Doc{"", "The number π"}, 0, 0, strict(pi)},
	"degrees": {Doc{"x", "Radians as degrees"}, 1, 1, numeric("degrees", degrees)},
	"radians": {Doc{"x", "Degrees as radians"}, 1, 1, numeric("radians", radians)},
}

// numeric binds a function whose arguments are all numbers.
func numeric(name string, run body) binding { return strict(numbers(name, run)) }

// numbers reads each argument as a number before it calls run.
func numbers(name string, run body) body {
	return func(env *eval.Env, args []value.Value) value.Value {
		for i, arg := range args {
			n, ok := arg.Number()
			if !ok {
				return env.Failf("%s: %s is not a number", name, arg.Describe())
			}
			args[i] = n
		}
		return run(env, args)
	}
}

func abs(env *eval.Env, args []value.Value) value.Value {
	if args[0].Float() < 0 {
		return env.Negate(args[0])
	}
	return args[0]
}

func sign(_ *eval.Env, args []value.Value) value.Value {
	return value.Int(int64(value.CompareNumbers(args[0], value.Int(0))))
}

func toWhole(direction func(float64) float64) body {
	return func(_ *eval.Env, args []value.Value) value.Value {
		if args[0].Kind() == value.KindInt {
			return args[0]
		}
		return value.Float(direction(args[0].Float()))
	}
}

func mod(env *eval.Env, args []value.Value) value.Value {
	return env.Arithmetic(value.Remainder, args[0], args[1])
}

func random(env *eval.Env, _ []value.Value) value.Value {
	return value.Float(float64(env.Random.Uint64()>>11) / (1 << 53))
}

func pi(*eval.Env, []value.Value) value.Value { return value.Float(math.Pi) }

func degrees(_ *eval.Env, args []value.Value) value.Value {
	return value.Float(args[0].Float() / (math.Pi / 180))
}

func radians(_ *eval.Env, args []value.Value) value.Value {
	return value.Float(args[0].Float() * (math.Pi / 180))
}

// decimals returns the optional second argument, within the range where it can matter.
func decimals(args []value.Value) int {
	if len(args) == 1 {
		return 0
	}
	return int(max(-308, min(308, args[1].Float())))
}

func round(_ *eval.Env, args []value.Value) value.Value {
	x, places := args[0], decimals(args)
	if places < 0 {
		return toMultiple(x, -places, true)
	}
	return eval.Round(x, places)
}

// trunc cuts the decimal digits: scaling would turn trunc(0.29, 2) into 0.28.
func trunc(_ *eval.Env, args []value.Value) value.Value {
	x, places := args[0], decimals(args)
	if places < 0 {
		return toMultiple(x, -places, false)
	}
	if x.Kind() == value.KindInt {
		return x
	}
	var buffer [32]byte
	digits := strconv.AppendFloat(buffer[:0], x.Float(), 'f', -1, 64)
	if point := bytes.IndexByte(digits, '.'); point >= 0 {
		digits = digits[:min(len(digits), point+1+places)]
	}
	cut, _ := value.ParseNumber(value.View(digits))
	return cut
}

// toMultiple moves x to a multiple of a power of ten: the nearest, or the next towards zero.
func toMultiple(x value.Value, zeros int, nearest bool) value.Value {
	unit := value.Float(math.Pow10(zeros))
	if whole, ok := unit.Whole(); ok {
		unit = value.Int(whole)
	}
	rest := value.Remainder(x, unit)
	result := value.Subtract(x, rest)
	switch {
	case !nearest || math.Abs(rest.Float()) < unit.Float()/2:
		return result
	case rest.Float() < 0:
		return value.Subtract(result, unit)
	default:
		return value.Add(result, unit)
	}
}
