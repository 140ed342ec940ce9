package scalar

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

var timeFunctions = map[string]native{
	"now":            {Doc{"", "The time at which the row is processed"}, 0, 0, strict(now)},
	"current_date":   {Doc{"", "The date of now(), as text"}, 0, 0, strict(nowAs(time.DateOnly))},
	"current_time":   {Doc{"", "The time of day of now(), as text"}, 0, 0, strict(nowAs(time.TimeOnly))},
	"unix_timestamp": {Doc{"[t]", "Whole seconds since 1970 of a time, or of now(); a number below 1e11 is seconds already"}, 0, 1, strict(unixSeconds)},
	"to_seconds":     {Doc{"t", "Whole seconds since 1970 of a time; a number below 1e11 is seconds already"}, 1, 1, strict(unixSeconds)},
	"from_unixtime":  {Doc{"seconds", "Seconds since 1970 as text"}, 1, 1, strict(fromSeconds)},
	"convert_tz":     {Doc{"t, zone", "The same instant, shown in a zone such as 'Asia/Shanghai'"}, 2, 2, prepared(1, value.LoadZone, convertZone)},
	"date_trunc":     {Doc{"unit, t", "The start of the year, quarter, month, week, day, hour, minute or second that holds t; also FLOOR(t TO unit)"}, 2, 2, prepared(0, parseUnit, dateTrunc)},
	"date_diff":      {Doc{"a, b, unit", "Whole years, quarters, months, weeks, days, hours, minutes or seconds from b to a"}, 3, 3, prepared(2, parseUnit, dateDiff)},
	"date_add":       {Doc{"t, n, unit", "A time plus n of date_diff's units, as text; a timestamp in a zone stays one"}, 3, 3, prepared(2, parseUnit, dateShift(1))},
	"date_sub":       {Doc{"t, n, unit", "A time minus n of date_diff's units, as text; a timestamp in a zone stays one"}, 3, 3, prepared(2, parseUnit, dateShift(-1))},
	"extract":        {Doc{"part, t", "The year, quarter, month, week, day, hour, minute, second, weekday, yearday or epoch; also EXTRACT(part FROM t)"}, 2, 2, prepared(0, parsePart, extract)},
	"date_format":    {Doc{"t, layout", "A time as text, in a layout such as 'yyyy-MM-dd HH:mm:ss.SSS'"}, 2, 2, prepared(1, value.ParsePattern, dateFormat)},
	"date_parse":     {Doc{"s, layout", "Text in a layout such as 'dd/MM/yyyy', rewritten with the year first"}, 2, 2, prepared(1, parseIfLayout, dateParse)},
}

// timestamp reads a function's argument as TIMESTAMP reads a field.
func timestamp(env *eval.Env, v value.Value) (value.Value, error) {
	t, err := env.Timestamp(v, value.ByMagnitude)
	if err != nil {
		return value.Null, fmt.Errorf("%s is not a time: %w", v.Describe(), err)
	}
	return t, nil
}

func goTime(env *eval.Env, v value.Value) time.Time {
	t, err := timestamp(env, v)
	env.Fail(err)
	return t.GoTime()
}

// inZoneOf returns t in the zone that a function's argument had.
func inZoneOf(env *eval.Env, arg value.Value, t time.Time) value.Value {
	v, ok := value.GoTime(t)
	if !ok {
		return value.Null
	}
	return value.ZonedTime(v.Int(), cmp.Or(arg.Zone(), env.Zone))
}

func now(env *eval.Env, _ []value.Value) value.Value { return value.ZonedTime(env.Now, env.Zone) }

func nowAs(layout string) body {
	return func(env *eval.Env, _ []value.Value) value.Value {
		return formatted(env, now(env, nil).GoTime(), layout)
	}
}

func formatted(env *eval.Env, t time.Time, layout string) value.Value {
	mark := env.Arena.Mark()
	env.Arena.Buf = t.AppendFormat(env.Arena.Buf, layout)
	return value.Text(env.Arena.Since(mark))
}

func unixSeconds(env *eval.Env, args []value.Value) value.Value {
	if len(args) == 0 {
		return value.Int(time.Unix(0, env.Now).Unix())
	}
	const leastMilliseconds = 1e11
	if n, ok := args[0].Number(); ok && n.Float() < leastMilliseconds {
		return trunc(env, append(args[:0], n))
	}
	return value.Int(goTime(env, args[0]).Unix())
}

func convertZone(env *eval.Env, zone value.Zone, args []value.Value) value.Value {
	if zone == 0 && env.Zone != 0 {
		zone, _ = value.LoadZone("Etc/UTC") // a timestamp with no zone would be read in TIMEZONE
	}
	return value.ZonedTime(goTime(env, args[0]).UnixNano(), zone)
}

func fromSeconds(env *eval.Env, args []value.Value) value.Value {
	n, _ := args[0].Number()
	seconds, isWhole := value.Float(math.Trunc(n.Float())).Whole()
	if n.IsNull() || !isWhole {
		return env.Failf("from_unixtime: %s is not a number of seconds", args[0].Describe())
	}
	return formatted(env, time.Unix(seconds, 0).In(env.Zone.Location()), time.DateTime)
}

// ReadsTime reports whether a function may read text as a time.
func ReadsTime(name string) bool {
	_, isOwn := timeFunctions[name]
	_, isFlinks := timestampFunctions[name]
	_, isEKuipers := calendarFunctions[name]
	if bare, isOfDialect := strings.CutPrefix(name, syntax.EKuiperPrefix); isOfDialect {
		_, isOfTimes := ekuiperTimeFunctions[bare]
		return isOfTimes || bare == "cast" || bare == "day"
	}
	return isOwn || isFlinks || isEKuipers && name != "from_days" || library[name].usage == takesTime
}

// dateArgument returns the index of the argument that a function of times places in the calendar, or -1.
func dateArgument(name string) int {
	switch name {
	case "date_trunc", "date_ceil", "extract", "date_part":
		return 1
	case "timestampadd":
		return 2
	case "to_timestamp": // whose layout may read any number
		return -1
	case "date_diff", "timestampdiff", "unix_timestamp", "to_seconds": // which also take counters of uptime
		return -1
	default:
		return 0
	}
}

// unit is a number of months or, for those shorter than a month, a fixed length.
type unit struct {
	months int
	length time.Duration
}

var units = map[string]unit{
	"year": {months: 12}, "quarter": {months: 3}, "month": {months: 1},
	"week": {length: 7 * day}, "day": {length: day}, "hour": {length: time.Hour},
	"minute": {length: time.Minute}, "second": {length: time.Second}, "millisecond": {length: time.Millisecond},
}

func parseUnit(name string) (unit, error) {
	if u, ok := units[strings.TrimSuffix(strings.ToLower(name), "s")]; ok {
		return u, nil
	}
	return unit{}, fmt.Errorf("%.40q is not a unit: use year, quarter, month, week, day, hour, minute, second or millisecond", name)
}

const day = 24 * time.Hour

func dateTrunc(env *eval.Env, u unit, args []value.Value) value.Value {
	t := goTime(env, args[1])
	year, month, date := t.Date()
	switch {
	case u.months > 0:
		month, date = month-(month-1)%time.Month(u.months), 1
	case u.length > day:
		date -= (int(t.Weekday()) + 6) % 7
	case u.length < day:
		_, offset := t.Zone()
		shift := time.Duration(offset) * time.Second
		return inZoneOf(env, args[1], t.Add(shift).Truncate(u.length).Add(-shift))
	}
	midnight, ok := value.GoTime(time.Date(year, month, date, 0, 0, 0, 0, time.UTC))
	if !ok {
		return value.Null
	}
	zone := cmp.Or(args[1].Zone(), env.Zone)
	start, _ := zone.Reach(midnight.Int()) // time.Date may give the day before, where the clocks skip midnight
	return value.ZonedTime(start, zone)
}

// move returns the time n units after t. It follows the calendar: a day keeps the
// time of day, and a month ends at its last day, where StreamSQL runs over into the next.
func (u unit) move(t time.Time, n float64) (moved time.Time, ok bool) {
	switch whole := n == math.Trunc(n); {
	case u.months > 0 && !whole || math.Abs(n)*(float64(u.length)+float64(u.months)*31*float64(day)) >= math.MaxInt64:
		return t, false
	case u.months > 0:
		first := t.AddDate(0, int(n)*u.months, 1-t.Day())
		return first.AddDate(0, 0, min(t.Day(), first.AddDate(0, 1, -1).Day())-1), true
	case u.length >= day && whole:
		return t.AddDate(0, 0, int(n)*int(u.length/day)), true
	default:
		return t.Add(time.Duration(math.Trunc(n))*u.length + time.Duration(math.Round((n-math.Trunc(n))*float64(u.length)))), true
	}
}

func dateShift(direction float64) func(*eval.Env, unit, []value.Value) value.Value {
	return func(env *eval.Env, u unit, args []value.Value) value.Value {
		count, isNumber := args[1].Number()
		t, fits := u.move(goTime(env, args[0]), direction*count.Float())
		if !isNumber || !fits {
			return env.Failf("a time cannot be moved by %s %s", args[1].Describe(), args[2].Text())
		}
		if args[0].Zone() != 0 {
			return inZoneOf(env, args[0], t) // text would lose the zone
		}
		return formatted(env, t, time.DateTime+".999999999")
	}
}

var parts = map[string]func(time.Time) int64{
	"year":    func(t time.Time) int64 { return int64(t.Year()) },
	"quarter": func(t time.Time) int64 { return int64(t.Month()+2) / 3 },
	"month":   func(t time.Time) int64 { return int64(t.Month()) },
	"week":    func(t time.Time) int64 { _, week := t.ISOWeek(); return int64(week) },
	"day":     func(t time.Time) int64 { return int64(t.Day()) },
	"hour":    func(t time.Time) int64 { return int64(t.Hour()) },
	"minute":  func(t time.Time) int64 { return int64(t.Minute()) },
	"second":  func(t time.Time) int64 { return int64(t.Second()) },
	"weekday": func(t time.Time) int64 { return int64(t.Weekday()) },
	"yearday": func(t time.Time) int64 { return int64(t.YearDay()) },
	"epoch":   time.Time.Unix,
}

func parsePart(name string) (func(time.Time) int64, error) {
	if part := parts[strings.ToLower(name)]; part != nil {
		return part, nil
	}
	return nil, fmt.Errorf("%.40q is not a part of a time: use %s", name, strings.Join(slices.Sorted(maps.Keys(parts)), ", "))
}

func extract(env *eval.Env, part func(time.Time) int64, args []value.Value) value.Value {
	return value.Int(part(goTime(env, args[1])))
}

func dateDiff(env *eval.Env, u unit, args []value.Value) value.Value {
	to, from := goTime(env, args[0]), goTime(env, args[1])
	return value.Int(u.between(from, to))
}

// between returns the whole units from one time to another. It counts calendar months, where StreamSQL takes each as 30 days.
func (u unit) between(from, to time.Time) int64 {
	direction := int64(1)
	if to.Before(from) {
		to, from, direction = from, to, -1
	}
	if u.months == 0 {
		return direction * int64(uint64(to.UnixNano()-from.UnixNano())/uint64(u.length))
	}
	to = to.In(from.Location())
	months := (to.Year()-from.Year())*12 + int(to.Month()-from.Month())
	if from.AddDate(0, months, 1-from.Day()).After(to.AddDate(0, 0, 1-from.Day())) {
		months--
	}
	return direction * int64(months/u.months)
}
