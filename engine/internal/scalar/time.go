package scalar

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/value"
)

var timeFunctions = map[string]native{
	"now":            {Doc{"", "The time at which the row is processed"}, 0, 0, strict(now)},
	"current_date":   {Doc{"", "The date of now(), as text in UTC"}, 0, 0, strict(nowAs(time.DateOnly))},
	"current_time":   {Doc{"", "The time of day of now(), as text in UTC"}, 0, 0, strict(nowAs(time.TimeOnly))},
	"unix_timestamp": {Doc{"[t]", "Whole seconds since 1970 of a time, or of now(); a number is taken as seconds"}, 0, 1, strict(unixSeconds)},
	"to_seconds":     {Doc{"t", "Whole seconds since 1970 of a time; a number is taken as seconds"}, 1, 1, strict(unixSeconds)},
	"convert_tz":     {Doc{"t, zone", "The same instant, shown in a zone such as 'Asia/Shanghai'"}, 2, 2, prepared(1, time.LoadLocation, convertZone)},
	"date_trunc":     {Doc{"unit, t", "The start of the year, quarter, month, week, day, hour, minute or second that holds t"}, 2, 2, prepared(0, parseUnit, dateTrunc)},
	"date_diff":      {Doc{"a, b, unit", "Whole years, quarters, months, weeks, days, hours, minutes or seconds from b to a"}, 3, 3, prepared(2, parseUnit, dateDiff)},
	"date_format":    {Doc{"t, layout", "A time as text, in a layout of YYYY, YY, MM, DD, HH, mm, ss and SSS"}, 2, 2, prepared(1, parseLayout, dateFormat)},
}

// timestamp reads a function's argument as TIMESTAMP reads a field.
func timestamp(v value.Value) (value.Value, error) {
	nanos, err := value.Instant(v, value.ByMagnitude)
	if err != nil {
		return value.Null, fmt.Errorf("%s is not a time: %w", v.Describe(), err)
	}
	return value.ZonedTime(nanos, v.Zone()), nil
}

func goTime(env *eval.Env, v value.Value) time.Time {
	t, err := timestamp(v)
	env.Fail(err)
	return t.GoTime()
}

func fromGoTime(t time.Time) value.Value {
	v, _ := value.GoTime(t)
	return v
}

func now(env *eval.Env, _ []value.Value) value.Value { return value.Time(env.Now) }

func nowAs(layout string) body {
	return func(env *eval.Env, _ []value.Value) value.Value {
		mark := env.Arena.Mark()
		env.Arena.Buf = time.Unix(0, env.Now).UTC().AppendFormat(env.Arena.Buf, layout)
		return value.Text(env.Arena.Since(mark))
	}
}

func unixSeconds(env *eval.Env, args []value.Value) value.Value {
	if len(args) == 0 {
		return value.Int(time.Unix(0, env.Now).Unix())
	}
	if n, ok := args[0].Number(); ok {
		return trunc(env, append(args[:0], n))
	}
	return value.Int(goTime(env, args[0]).Unix())
}

func convertZone(env *eval.Env, zone *time.Location, args []value.Value) value.Value {
	return fromGoTime(goTime(env, args[0]).In(zone))
}

// unit is a number of months or, for those shorter than a month, a fixed length.
type unit struct {
	months int
	length time.Duration
}

var units = map[string]unit{
	"year": {months: 12}, "quarter": {months: 3}, "month": {months: 1},
	"week": {length: 7 * 24 * time.Hour}, "day": {length: 24 * time.Hour}, "hour": {length: time.Hour},
	"minute": {length: time.Minute}, "second": {length: time.Second}, "millisecond": {length: time.Millisecond},
}

func parseUnit(name string) (unit, error) {
	if u, ok := units[strings.TrimSuffix(strings.ToLower(name), "s")]; ok {
		return u, nil
	}
	return unit{}, fmt.Errorf("%.40q is not a unit: use year, quarter, month, week, day, hour, minute, second or millisecond", name)
}

func dateTrunc(env *eval.Env, u unit, args []value.Value) value.Value {
	t := goTime(env, args[1])
	if u.months > 0 {
		month := t.Month() - (t.Month()-1)%time.Month(u.months)
		return fromGoTime(time.Date(t.Year(), month, 1, 0, 0, 0, 0, t.Location()))
	}
	// Truncate counts from a Monday at midnight UTC, so shift the local time onto UTC and back.
	shift := time.Duration(args[1].Zone()) * time.Second
	return fromGoTime(t.Add(shift).Truncate(u.length).Add(-shift))
}

// dateDiff counts calendar months, where StreamSQL takes each as 30 days.
func dateDiff(env *eval.Env, u unit, args []value.Value) value.Value {
	to, from, direction := goTime(env, args[0]), goTime(env, args[1]), int64(1)
	if to.Before(from) {
		to, from, direction = from, to, -1
	}
	if u.months == 0 {
		return value.Int(direction * int64(uint64(to.UnixNano()-from.UnixNano())/uint64(u.length)))
	}
	to = to.In(from.Location())
	months := (to.Year()-from.Year())*12 + int(to.Month()-from.Month())
	if from.AddDate(0, months, 1-from.Day()).After(to.AddDate(0, 0, 1-from.Day())) {
		months--
	}
	return value.Int(direction * int64(months/u.months))
}

// layoutPart is literal text, then a field in the notation of time.Format.
type layoutPart struct{ text, field string }

var (
	layoutFields = map[string]string{
		"YYYY": "2006", "yyyy": "2006", "YY": "06", "yy": "06", "MM": "01", "DD": "02", "dd": "02", "HH": "15", "hh": "15",
		"mm": "04", "MI": "04", "mi": "04", "SS": "05", "ss": "05", ".SSS": ".000",
	}
	layoutField = regexp.MustCompile(`\.SSS|YYYY|yyyy|YY|yy|MM|DD|dd|HH|hh|mm|MI|mi|SS|ss`)
)

// parseLayout keeps other text apart from the fields. StreamSQL hands it all to
// time.Format, which rewrites any digit. A layout with no field of ours is Go's own, as there.
func parseLayout(layout string) (parts []layoutPart, _ error) {
	end := 0
	for _, match := range layoutField.FindAllStringIndex(layout, -1) {
		parts, end = append(parts, layoutPart{layout[end:match[0]], layoutFields[layout[match[0]:match[1]]]}), match[1]
	}
	if parts == nil {
		return []layoutPart{{field: layout}}, nil
	}
	return append(parts, layoutPart{text: layout[end:]}), nil
}

func dateFormat(env *eval.Env, layout []layoutPart, args []value.Value) value.Value {
	t, mark := goTime(env, args[0]), env.Arena.Mark()
	for _, part := range layout {
		env.Arena.Buf = t.AppendFormat(append(env.Arena.Buf, part.text...), part.field)
	}
	return value.Text(env.Arena.Since(mark))
}
