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

var conversions = map[string]conversion{
	"int": toInt, "integer": toInt, "bigint": toInt, "int64": toInt, "int32": toInt32,
	"float": toFloat, "float64": toFloat, "double": toFloat, "real": toFloat,
	"string": toText, "text": toText, "varchar": toText,
	"bool": toBool, "boolean": toBool,
	"timestamp": toTimestamp, "datetime": toTimestamp,
}

func (b Binder) cast(e *syntax.Cast) Func {
	prepared := Prepare(e.Type, func(name string) (conversion, error) {
		if convert := conversions[strings.ToLower(name)]; convert != nil {
			return convert, nil
		}
		return nil, fmt.Errorf("%.40q is not a type: use INT, FLOAT, STRING, BOOLEAN or TIMESTAMP", name)
	})
	bind := b.Bind
	if name, _ := syntax.Constant(e.Type); isTimestamp(name.Text()) {
		bind = func(x syntax.Expr) Func { return b.Date(x, e.Try) }
	}
	return Apply([]Func{bind(e.Operands()[0]), b.Bind(e.Type)}, true, func(env *Env, args []value.Value) value.Value {
		convert, ok := prepared(env, args[1])
		if !ok {
			return value.Null
		}
		converted := convert(env, args[0])
		if converted.IsNull() && !e.Try {
			problem := fmt.Errorf("cannot cast %s to %s", args[0].Describe(), strings.ToUpper(args[1].Text()))
			if _, err := env.Timestamp(args[0], value.ByMagnitude); isTimestamp(args[1].Text()) {
				problem = fmt.Errorf("%w: %w", problem, err)
			}
			env.Fail(problem)
		}
		return converted
	})
}

// CastTo returns CAST(x AS name), for a type other than TIMESTAMP.
func CastTo(name string, x Func) Func {
	convert := conversions[name]
	return Apply([]Func{x}, true, func(env *Env, args []value.Value) value.Value {
		converted := convert(env, args[0])
		if converted.IsNull() {
			env.Failf("cannot cast %s to %s", args[0].Describe(), strings.ToUpper(name))
		}
		return converted
	})
}

func isTimestamp(name string) bool {
	return strings.EqualFold(name, "timestamp") || strings.EqualFold(name, "datetime")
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

func toInt32(env *Env, v value.Value) value.Value {
	if n := toInt(env, v); n.Int() == int64(int32(n.Int())) {
		return n
	}
	return value.Null
}

func toFloat(_ *Env, v value.Value) value.Value {
	n := toNumber(v)
	if n.Kind() == value.KindInt {
		return value.Float(n.Float())
	}
	return n
}

func toText(env *Env, v value.Value) value.Value { return value.Text(env.Text(v)) }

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
