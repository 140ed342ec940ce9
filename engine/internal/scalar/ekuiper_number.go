package scalar

import (
	"math"
	"strconv"
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/value"
)

// These give floats, also of integers, except for abs, sign and those of bits.
var ekuiperNumberFunctions = map[string]ekuiperFunction{
	"abs":     {"number", "Absolute value", strict(abs)},
	"sign":    {"number", "-1, 0 or 1", strict(sign)},
	"ceiling": {"number", "Nearest whole number at or above it", ofFloat(math.Ceil)},
	"floor":   {"number", "Nearest whole number at or below it", ofFloat(math.Floor)},
	"round":   {"number [, number]", "The number rounded to so many decimals", strict(roundScaled)},
	"trunc":   {"number, integer", "The number rounded to so many decimals", strict(roundScaled)},
	"mod":     {"number, number", "Remainder", ofFloats(math.Mod)},
	"power":   {"number, number", "The first to the power of the second", ofFloats(math.Pow)},
	"exp":     {"number", "e to that power", ofFloat(math.Exp)},
	"sqrt":    {"number", "Square root", strict(ofPositive("sqrt", math.Sqrt))},
	"ln":      {"number", "Natural logarithm", strict(ofPositive("ln", math.Log))},
	"log":     {"number [, number]", "Logarithm to base 10, or that of the second to the base of the first", strict(logarithm)},
	"pi":      {"", "The number π", strict(pi)},
	"rand":    {"", "Pseudo-random number from 0 up to 1", strict(random)},

	"sin":     {"number", "Sine of radians", ofFloat(math.Sin)},
	"cos":     {"number", "Cosine of radians", ofFloat(math.Cos)},
	"tan":     {"number", "Tangent of radians", ofFloat(math.Tan)},
	"cot":     {"number", "Cotangent of radians", strict(cotangent)},
	"asin":    {"number", "Arcsine, in radians", ofFloat(math.Asin)},
	"acos":    {"number", "Arccosine, in radians", ofFloat(math.Acos)},
	"atan":    {"number", "Arctangent, in radians", ofFloat(math.Atan)},
	"atan2":   {"number, number", "Angle of the point (second, first), in radians", ofFloats(math.Atan2)},
	"sinh":    {"number", "Hyperbolic sine", ofFloat(math.Sinh)},
	"cosh":    {"number", "Hyperbolic cosine", ofFloat(math.Cosh)},
	"tanh":    {"number", "Hyperbolic tangent", ofFloat(math.Tanh)},
	"radians": {"number", "Degrees as radians", strict(radians)},
	"degrees": {"number", "Radians as degrees", ofFloat(func(x float64) float64 { return x * (180 / math.Pi) })},

	"bitand":  {"integer, integer", "Bitwise AND", ofIntegers(func(a, b int64) int64 { return a & b })},
	"bitor":   {"integer, integer", "Bitwise OR", ofIntegers(func(a, b int64) int64 { return a | b })},
	"bitxor":  {"integer, integer", "Bitwise exclusive OR", ofIntegers(func(a, b int64) int64 { return a ^ b })},
	"bitnot":  {"integer", "Bitwise NOT", ofIntegers(func(a, _ int64) int64 { return ^a })},
	"conv":    {"value+, integer, integer", "A whole number in one base, as text in another", strict(convertPrinted)},
	"hex2dec": {"value+", "The integer that hexadecimal text spells, with or without 0x", strict(ekuiperHexToDecimal)},
	"dec2hex": {"integer", "An integer as hexadecimal text, after 0x", strict(decimalToHex)},
}

func ofFloat(f func(float64) float64) binding {
	return strict(func(_ *eval.Env, args []value.Value) value.Value { return value.Float(f(args[0].Float())) })
}

func ofFloats(f func(a, b float64) float64) binding {
	return strict(func(_ *eval.Env, args []value.Value) value.Value {
		return value.Float(f(args[0].Float(), args[1].Float()))
	})
}

func ofIntegers(f func(first, last int64) int64) binding {
	return strict(func(_ *eval.Env, args []value.Value) value.Value {
		return value.Int(f(args[0].Int(), args[len(args)-1].Int()))
	})
}

func ofPositive(name string, f func(float64) float64) body {
	return func(env *eval.Env, args []value.Value) value.Value {
		if args[0].Float() < 0 {
			return env.Failf("%s: %s is negative", name, args[0].Describe())
		}
		return value.Float(f(args[0].Float()))
	}
}

var decimalLogarithm = ofPositive("log", math.Log10)

func logarithm(env *eval.Env, args []value.Value) value.Value {
	if len(args) == 1 {
		return decimalLogarithm(env, args)
	}
	result := math.Log(args[1].Float()) / math.Log(args[0].Float())
	if math.IsNaN(result) {
		return env.Failf("log: %s has no logarithm to base %s", args[1].Describe(), args[0].Describe())
	}
	return value.Float(result)
}

// roundScaled rounds the scaled float, so 1.005 gives 1 where our round gives 1.01.
func roundScaled(_ *eval.Env, args []value.Value) value.Value {
	x, places := args[0].Float(), decimals(args)
	scale := math.Pow10(places)
	if math.IsInf(x*scale, 0) {
		return value.Float(x)
	}
	return value.Float(math.Round(x*scale) / scale)
}

func convertPrinted(env *eval.Env, args []value.Value) value.Value {
	if args[0].Kind() == value.KindFloat { // with an exponent, its digits would end at the point
		args[0] = value.Text(floatText(env, args[0].Float(), 'f', -1))
	}
	args[0] = value.Text(printed(env, args[0]))
	return convertBase(env, args)
}

func ekuiperHexToDecimal(env *eval.Env, args []value.Value) value.Value {
	n, err := strconv.ParseInt(strings.TrimPrefix(args[0].Text(), "0x"), 16, 64)
	if args[0].Kind() != value.KindText || err != nil {
		return env.Failf("hex2dec: %s is not hexadecimal text", args[0].Describe())
	}
	return value.Int(n)
}

func decimalToHex(env *eval.Env, args []value.Value) value.Value {
	return env.KeepText(strconv.AppendInt(append(env.Draft(), "0x"...), args[0].Int(), 16))
}
