package scalar

import (
	"cmp"
	"math"
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// These have the names and the arguments of Flink's functions of times.
var timestampFunctions = map[string]native{
	"timestampadd":     {Doc{"unit, n, t", "The timestamp n units after t, as in TIMESTAMPADD(MONTH, 1, t)"}, 3, 3, withUnit(timestampAdd)},
	"timestampdiff":    {Doc{"unit, a, b", "Whole units from a to b, as in TIMESTAMPDIFF(SECOND, a, b)"}, 3, 3, withUnit(timestampDiff)},
	"date_ceil":        {Doc{"unit, t", "The first start of one of date_trunc's units at or after t; also CEIL(t TO unit)"}, 2, 2, prepared(0, parseUnit, dateCeil)},
	"to_timestamp":     {Doc{"x [, layout]", "Text, or seconds since 1970, as a timestamp; NULL for what is neither"}, 1, 2, toTimestamp},
	"to_timestamp_ltz": {Doc{"n [, digits]", "A count since 1970 as a timestamp: of seconds if digits is 0, milliseconds if 3 or left out, and so on to 9"}, 1, 2, numeric("to_timestamp_ltz", fromCount)},
	"date_part":        {Doc{"part, t", "As extract"}, 2, 2, prepared(0, parsePart, extract)},
	"quarter":          {Doc{"t", "Quarter of a time, from 1"}, 1, 1, partOf("quarter")},
	"week":             {Doc{"t", "ISO week number"}, 1, 1, partOf("week")},
	"dayofmonth":       {Doc{"t", "Day of the month"}, 1, 1, partOf("day")},
}

// withUnit refuses a unit that is not constant, since a mistyped one would read as a field.
func withUnit(run func(*eval.Env, unit, []value.Value) value.Value) binding {
	return func(call *syntax.Call, args []eval.Func) eval.Func {
		if name, _ := syntax.Constant(call.Args[0]); name.Kind() != value.KindText {
			syntax.RefuseWithHint(call.Args[0].Pos(), "use YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE, SECOND or MILLISECOND", "%s takes a unit first", call.Name)
		}
		return prepared(0, parseUnit, run)(call, args)
	}
}

func partOf(name string) binding {
	part := parts[name]
	return strict(func(env *eval.Env, args []value.Value) value.Value { return value.Int(part(goTime(env, args[0]))) })
}

func timestampAdd(env *eval.Env, u unit, args []value.Value) value.Value {
	t := goTime(env, args[2])
	count, isNumber := args[1].Number()
	moved, fits := u.move(t, count.Float())
	if !isNumber || !fits {
		return env.Failf("a time cannot be moved by %s %s", args[1].Describe(), args[0].Text())
	}
	return inZoneOf(env, args[2], moved)
}

func timestampDiff(env *eval.Env, u unit, args []value.Value) value.Value {
	return value.Int(u.between(goTime(env, args[1]), goTime(env, args[2])))
}

func dateCeil(env *eval.Env, u unit, args []value.Value) value.Value {
	t, start := goTime(env, args[1]), dateTrunc(env, u, args)
	if start.IsNull() || start.Int() == t.UnixNano() {
		return start
	}
	// Days and months vary in length, so go to the middle of the next one, and back to its start.
	length := cmp.Or(u.length, time.Duration(u.months)*30*day)
	args[1] = inZoneOf(env, args[1], start.GoTime().Add(length+length/2))
	if args[1].IsNull() {
		return value.Null
	}
	return dateTrunc(env, u, args)
}

func toTimestamp(call *syntax.Call, args []eval.Func) eval.Func {
	at := eval.SiteOf(call)
	read := func(env *eval.Env, layout *value.Layout, args []value.Value) value.Value {
		calendar := env.Calendar
		calendar.Layout = cmp.Or(layout, calendar.Layout)
		t, err := calendar.Timestamp(args[0], time.Second)
		if err != nil {
			return env.MismatchAt(at, args[0])
		}
		return t
	}
	if len(args) == 2 {
		return prepared(1, value.ParseLayout, read)(call, args)
	}
	return eval.Apply(args, true, func(env *eval.Env, args []value.Value) value.Value { return read(env, nil, args) })
}

func fromCount(env *eval.Env, args []value.Value) value.Value {
	digits := integer(env, args, 1, 3)
	if digits < 0 || digits > 9 {
		return env.Failf("to_timestamp_ltz: digits is from 0 to 9, not %d", digits)
	}
	calendar := value.Calendar{Zone: env.Zone} // TIMEFORMAT has no say in what the count means
	t, err := calendar.Timestamp(args[0], time.Duration(math.Pow10(9-int(digits))))
	if err != nil {
		return env.Failf("to_timestamp_ltz: %s is not a time: %w", args[0].Describe(), err)
	}
	return t
}
