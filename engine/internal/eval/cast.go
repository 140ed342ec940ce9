package eval

import (
	"fmt"
	"math"
	"strings"

	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// conversion returns NULL for a value that it cannot convert.
type conversion func(*Env, value.Value) value.Value

// target is a type with the conversion to it.
type target struct {
	syntax.Type
	convert conversion
}

func parseTarget(name string) (target, error) {
	t, err := syntax.ParseType(name)
	return target{t, conversionTo(t)}, err
}

func conversionTo(t syntax.Type) conversion {
	switch isSized := t.Size != syntax.Unsized; {
	case t.Family == syntax.IntegerFamily:
		return toBits(t.Size)
	case t.Family == syntax.FloatFamily:
		return toFloat
	case t.Family == syntax.DecimalFamily && isSized:
		return toDecimal(t.Size, t.Scale)
	case t.Family == syntax.DecimalFamily:
		return func(_ *Env, v value.Value) value.Value { return toNumber(v) }
	case t.Family == syntax.BooleanFamily:
		return toBool
	case t.Family == syntax.TimestampFamily && isSized:
		return toFraction(t.Size)
	case t.Family == syntax.TimestampFamily:
		return toTimestamp
	case isSized:
		return toCharacters(t.Size, t.Family == syntax.PaddedFamily)
	default:
		return toText
	}
}

func (b Binder) cast(e *syntax.Cast) Func {
	prepared := Prepare(e.Type, parseTarget)
	bind := b.Bind
	if e.Family() == syntax.TimestampFamily {
		bind = func(x syntax.Expr) Func { return b.Date(x, e.Try) }
	}
	return Apply([]Func{bind(e.Operands()[0]), b.Bind(e.Type)}, true, func(env *Env, args []value.Value) value.Value {
		to, ok := prepared(env, args[1])
		if !ok {
			return value.Null
		}
		converted := to.convert(env, args[0])
		if converted.IsNull() && !e.Try {
			problem := fmt.Errorf("cannot cast %s to %s", args[0].Describe(), strings.ToUpper(args[1].Text()))
			if to.Family == syntax.TimestampFamily {
				_, err := env.Timestamp(args[0], value.ByMagnitude)
				problem = fmt.Errorf("%w: %w", problem, err)
			}
			env.Fail(problem)
		}
		return converted
	})
}

// CastTo returns CAST(x AS name), for a type other than TIMESTAMP.
func CastTo(name string, x Func) Func {
	to, _ := parseTarget(name)
	return Apply([]Func{x}, true, func(env *Env, args []value.Value) value.Value {
		converted := to.convert(env, args[0])
		if converted.IsNull() {
			env.Failf("cannot cast %s to %s", args[0].Describe(), strings.ToUpper(name))
		}
		return converted
	})
}

func toNumber(v value.Value) value.Value {
	if v.Kind() == value.KindBool {
		return value.Int(v.Int())
	}
	n, _ := v.Number()
	return n.Plain()
}

func toInt(_ *Env, v value.Value) value.Value {
	n := toNumber(v)
	if n.Kind() == value.KindFloat {
		n = value.Float(math.Trunc(n.Float()))
	}
	if whole, ok := n.Whole(); ok {
		return value.Int(whole)
	}
	return value.Null
}

// toBits converts to an integer that fits in so many bits, with its sign.
func toBits(bits int) conversion {
	unused := 64 - bits
	return func(env *Env, v value.Value) value.Value {
		if n := toInt(env, v); n.Int() == n.Int()<<unused>>unused {
			return n
		}
		return value.Null
	}
}

// toDecimal rounds to scale decimals, and takes a number that then has no more digits than that.
func toDecimal(digits, scale int) conversion {
	limit := value.Float(math.Pow10(digits - scale))
	return func(_ *Env, v value.Value) value.Value {
		n := toNumber(v)
		if n.IsNull() {
			return n
		}
		n = Round(n, scale)
		if value.CompareNumbers(n, limit) >= 0 || value.CompareNumbers(n, value.Float(-limit.Float())) <= 0 {
			return value.Null
		}
		return n
	}
}

// Round rounds a number to 0 or more decimals, with halves away from zero.
func Round(x value.Value, decimals int) value.Value {
	scale := math.Pow10(decimals)
	if x.Kind() == value.KindInt || math.Abs(x.Float()*scale) >= 1<<52 {
		return x
	}
	// Comparing with the half itself rounds 1.005 as it was typed; scaled, it is 100.49999999999999.
	size := math.Abs(x.Float())
	whole := math.Floor(size * scale)
	if size >= (whole+0.5)/scale {
		whole++
	}
	return value.Float(math.Copysign(whole/scale, x.Float()))
}

func toFloat(_ *Env, v value.Value) value.Value {
	n := toNumber(v)
	if n.Kind() == value.KindInt {
		return value.Float(n.Float())
	}
	return n
}

func toText(env *Env, v value.Value) value.Value { return value.Text(env.Text(v)) }

// toCharacters cuts text to a length and, if it pads, fills shorter text with spaces.
func toCharacters(length int, pads bool) conversion {
	return func(env *Env, v value.Value) value.Value {
		s, missing := env.Text(v), length
		for i := range s {
			if missing == 0 {
				return value.Text(s[:i])
			}
			missing--
		}
		if !pads {
			return value.Text(s)
		}
		out := append(env.Draft(), s...)
		for range missing {
			out = append(out, ' ')
		}
		return env.KeepText(out)
	}
}

var booleanWords = map[string]bool{"true": true, "t": true, "on": true, "false": false, "f": false, "off": false}

func toBool(_ *Env, v value.Value) value.Value {
	if n := toNumber(v); !n.IsNull() {
		return value.Bool(n.Float() != 0)
	}
	text := strings.TrimSpace(v.Text())
	for word, b := range booleanWords {
		if strings.EqualFold(text, word) {
			return value.Bool(b)
		}
	}
	return value.Null
}

func toTimestamp(env *Env, v value.Value) value.Value {
	t, _ := env.Timestamp(v, value.ByMagnitude)
	return t
}

// toFraction converts to a timestamp, and cuts its fraction of a second to so many digits.
func toFraction(digits int) conversion {
	unit := int64(math.Pow10(9 - digits))
	return func(env *Env, v value.Value) value.Value {
		t := toTimestamp(env, v)
		if t.IsNull() {
			return t
		}
		return value.ZonedTime(t.Int()-(t.Int()%unit+unit)%unit, t.Zone())
	}
}
