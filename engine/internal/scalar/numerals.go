package scalar

import (
	"fmt"
	"math"
	"math/cmplx"
	"strconv"
	"strings"

	"github.com/rulego/streamsql/functions"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/number"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

var numeralFunctions = map[string]native{
	"cot":           taking("number", Doc{"x", "Cotangent of radians"}, strict(cotangent)),
	"log":           {Doc{"[base, ] x", "Logarithm to base 10, or to that base"}, 1, 2, bindLogarithm},
	"conv":          taking("text, integer, integer", Doc{"n, from, to", "A whole number in one base, from 2 to 36, as text in another. A negative base has a sign"}, strict(convertBase)),
	"format_number": taking("number, integer [, text]", Doc{"x, decimals [, locale]", "A number as text, with the separators of a locale such as 'de_DE' if one is given"}, formatNumber),
}

func cotangent(env *eval.Env, args []value.Value) value.Value {
	result := real(cmplx.Cot(complex(args[0].Float(), 0)))
	if math.IsInf(result, 0) {
		return env.Failf("cot: %s has no cotangent", args[0].Describe())
	}
	return value.Float(result)
}

func bindLogarithm(call *syntax.Call, args []eval.Func) eval.Func {
	if len(args) == 1 {
		return eval.Apply(args, true, adapter{name: call.Name, function: functions.NewLogFunction()}.run)
	}
	return numeric("log", logarithm)(call, args)
}

// convertBase is MySQL's CONV. It reads the digits at the start of the text, and works in 64 bits.
func convertBase(env *eval.Env, args []value.Value) value.Value {
	from, to := args[1].Int(), args[2].Int()
	fromBase, toBase := max(from, -from), max(to, -to)
	if min(fromBase, toBase) < 2 || max(fromBase, toBase) > 36 {
		return value.Null
	}
	digits, isNegative := strings.CutPrefix(strings.TrimPrefix(strings.TrimSpace(args[0].Text()), "+"), "-")
	const allDigits = "0123456789abcdefghijklmnopqrstuvwxyz"
	digits = strings.ToLower(digits)
	digits = digits[:len(digits)-len(strings.TrimLeft(digits, allDigits[:fromBase]))]
	n, err := strconv.ParseUint("0"+digits, int(fromBase), 64)
	switch {
	case err != nil:
		return env.Failf("conv: %s does not fit in 64 bits", args[0].Describe())
	case from < 0 && isNegative:
		n = -min(n, 1<<63)
	case from < 0:
		n = min(n, math.MaxInt64)
	case isNegative:
		n = -n
	}
	if to < 0 {
		return value.Text(strings.ToUpper(strconv.FormatInt(int64(n), int(toBase))))
	}
	return value.Text(strings.ToUpper(strconv.FormatUint(n, int(toBase))))
}

func formatNumber(call *syntax.Call, args []eval.Func) eval.Func {
	if len(args) == 3 {
		return prepared(2, parseLocale, writeNumber)(call, args)
	}
	return eval.Apply(args, true, func(env *eval.Env, args []value.Value) value.Value { return writeNumber(env, nil, args) })
}

func parseLocale(name string) (*language.Tag, error) {
	tag, err := language.Parse(name)
	if _, _, region := tag.Raw(); err != nil || !region.IsCountry() {
		return nil, fmt.Errorf("%.40q is not a locale: name a language and a country, as in en_US", name)
	}
	return &tag, nil
}

func writeNumber(env *eval.Env, locale *language.Tag, args []value.Value) value.Value {
	const mostDecimals = 255
	x, places := args[0].Float(), args[1].Int()
	switch {
	case places < 0 || places > mostDecimals:
		return env.Failf("a number is written with 0 to %d decimals, not %d", mostDecimals, places)
	case locale == nil:
		return value.Text(floatText(env, x, 'f', int(places)))
	default:
		return value.Text(message.NewPrinter(*locale).Sprint(number.Decimal(x, number.Scale(int(places)))))
	}
}
