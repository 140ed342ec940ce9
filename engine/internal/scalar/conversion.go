package scalar

import (
	"math"
	"strconv"
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

var conversionFunctions = map[string]native{
	"string":  {Doc{"x", "As CAST(x AS STRING)"}, 1, 1, castTo("string")},
	"int":     {Doc{"x", "As CAST(x AS INT)"}, 1, 1, castTo("int")},
	"float":   {Doc{"x", "As CAST(x AS FLOAT)"}, 1, 1, castTo("float")},
	"hex2dec": {Doc{"s", "The integer that hexadecimal text spells, with or without 0x"}, 1, 1, hexToDecimal},
}

func castTo(name string) binding {
	return func(_ *syntax.Call, args []eval.Func) eval.Func { return eval.CastTo(name, args[0]) }
}

// hexToDecimal is not strict: a cell such as 12E345 is too large a number, and so NULL, but still has its digits.
func hexToDecimal(_ *syntax.Call, args []eval.Func) eval.Func {
	return eval.Apply(args, false, func(env *eval.Env, args []value.Value) value.Value {
		if n, ok := args[0].WrittenHex(); ok {
			if n > math.MaxInt64 {
				return env.Failf("hex2dec: %X is too large for an integer", n)
			}
			return value.Int(int64(n))
		}
		if args[0].IsNull() {
			return value.Null
		}
		n, ok := parseHex(env.Text(args[0]))
		if !ok {
			return env.Failf("hex2dec: %s is not a hexadecimal integer", args[0].Describe())
		}
		return value.Int(n)
	})
}

func parseHex(text string) (int64, bool) {
	text = strings.TrimSpace(text)
	base := 16
	if digits := strings.TrimLeft(text, "+-"); strings.HasPrefix(digits, "0x") || strings.HasPrefix(digits, "0X") {
		base = 0 // which reads the prefix
	}
	n, err := strconv.ParseInt(text, base, 64)
	return n, err == nil
}
