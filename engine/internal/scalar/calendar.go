package scalar

import (
	"fmt"
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/value"
)

// These have the names and the arguments of eKuiper's functions of times.
var calendarFunctions = map[string]native{
	"day_name":    taking("time", Doc{"t", "English name of the day of the week"}, strict(dayName)),
	"month_name":  taking("time", Doc{"t", "English name of the month"}, strict(monthName)),
	"microsecond": taking("time", Doc{"t", "Microseconds since the whole second"}, strict(microsecond)),
	"last_day":    taking("time", Doc{"t", "The date of the last day of the month, as text"}, strict(lastDay)),
	"date_calc":   taking("time, text", Doc{"t, duration", "The timestamp a duration such as '1h30m' or '-90s' after t"}, prepared(1, parseDuration, moveByDuration)),
	"from_days":   taking("integer", Doc{"n", "The date of day n as MySQL counts, where 1970-01-01 is day 719528, as text; NULL outside the years 1 to 9999"}, strict(fromDaysOfEra)),
	"tstamp":      {Doc{"", "now() in milliseconds since 1970"}, 0, 0, strict(nowInMilliseconds)},
}

func dayName(_ *eval.Env, args []value.Value) value.Value {
	return value.Text(args[0].GoTime().Weekday().String())
}

func monthName(_ *eval.Env, args []value.Value) value.Value {
	return value.Text(args[0].GoTime().Month().String())
}

func microsecond(_ *eval.Env, args []value.Value) value.Value {
	return value.Int(int64(args[0].GoTime().Nanosecond()) / int64(time.Microsecond))
}

func lastDay(env *eval.Env, args []value.Value) value.Value {
	year, month, _ := args[0].GoTime().Date()
	return formatted(env, time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC), time.DateOnly)
}

func parseDuration(text string) (time.Duration, error) {
	duration, err := time.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a duration such as '1h30m', in h, m, s, ms, us or ns", text)
	}
	return duration, nil
}

func moveByDuration(env *eval.Env, duration time.Duration, args []value.Value) value.Value {
	return inZoneOf(env, args[0], args[0].GoTime().Add(duration))
}

func fromDays(env *eval.Env, args []value.Value) value.Value {
	return formatted(env, time.Unix(0, 0).UTC().AddDate(0, 0, int(integer(env, args, 0, 0))-1), time.DateOnly)
}

func fromDaysOfEra(env *eval.Env, args []value.Value) value.Value {
	const first, epoch, last = 366, 719528, 3652424
	day := integer(env, args, 0, 0)
	if day < first || day > last {
		return value.Null
	}
	return formatted(env, time.Unix(0, 0).UTC().AddDate(0, 0, int(day-epoch)), time.DateOnly)
}

func nowInMilliseconds(env *eval.Env, _ []value.Value) value.Value {
	return value.Int(time.Unix(0, env.Now).UnixMilli())
}
