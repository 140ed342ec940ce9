package scalar

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	dates "github.com/jinzhu/now"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/value"
)

var ekuiperTimeFunctions = map[string]ekuiperFunction{
	"tstamp":         {"", "The time at which the row is processed, in milliseconds since 1970", strict(nowInMilliseconds)},
	"format_time":    {"time, text", "A time as text, in a layout such as yyyy-MM-dd HH:mm:ss", prepared(1, GoLayout, formatTime)},
	"convert_tz":     {"time, text", "The same instant, shown in a zone such as Asia/Shanghai", prepared(1, loadZoneOrLocal, showInZone)},
	"to_seconds":     {"time", "Whole seconds since 1970", partOfTime("epoch")},
	"from_unix_time": {"integer", "Seconds since 1970 as text; NULL for 0", strict(unlessZero(fromSeconds))},
	"from_days":      {"integer", "The date of that day, where 1970-01-01 is day 1; NULL for 0", strict(unlessZero(fromDays))},
	"date_calc":      {"time, text", "The time that lies a duration such as 1h30m later, as text", orFail(prepared(1, parseDuration, moveToText))},
	"date_diff":      {"time, time", "Nanoseconds from the first to the second", lenient(nanosecondsBetween)},
	"day_name":       {"time", "English name of the day of the week", orFail(strict(dayName))},
	"day_of_week":    {"time", "Day of the week, with Sunday as 0", orFail(partOfTime("weekday"))},
	"day_of_month":   {"time", "Day of the month", orFail(partOfTime("day"))},
	"day_of_year":    {"time", "Day of the year, from 1", orFail(partOfTime("yearday"))},
	"last_day":       {"time", "The date of the last day of the month", orFail(strict(lastDay))},
	"month":          {"time", "Month, from 1", orFail(partOfTime("month"))},
	"month_name":     {"time", "English name of the month", orFail(strict(monthName))},
	"hour":           {"time", "Hour", orFail(partOfTime("hour"))},
	"minute":         {"time", "Minute", orFail(partOfTime("minute"))},
	"second":         {"time", "Second", orFail(partOfTime("second"))},
	"microsecond":    {"time", "Microseconds since the whole second", orFail(strict(microsecond))},
}

// ekuiperTime reads a number as milliseconds, and text in any layout that eKuiper tries. Text with an offset keeps it.
func ekuiperTime(env *eval.Env, v value.Value) value.Value {
	switch v.Kind() {
	case value.KindTime:
		return v
	case value.KindInt, value.KindFloat:
		calendar := value.Calendar{Zone: env.Zone}
		t, _ := calendar.Timestamp(value.Float(math.Trunc(v.Float())), time.Millisecond)
		return t
	case value.KindText:
		location := env.Zone.Location()
		parsed, err := parseAnyLayout(v.Text(), time.Unix(0, env.Now).In(location))
		t, inRange := value.GoTime(parsed)
		switch {
		case err != nil || !inRange:
			return value.Null
		case parsed.Location() == location:
			return value.ZonedTime(t.Int(), env.Zone)
		}
		return t
	default:
		return value.Null
	}
}

const localISO = "2006-01-02T15:04:05"

var (
	anyLayout = &dates.Config{TimeFormats: append([]string{localISO}, dates.TimeFormats...)}
	// fraction finds that of a second. The parser knows a time of day only with three, six or nine such digits.
	fraction = regexp.MustCompile(`:\d+\.\d+`)
)

// parseAnyLayout takes from today what the text lacks, such as the date of 15:04.
func parseAnyLayout(text string, today time.Time) (time.Time, error) {
	const longest = 64
	if len(text) > longest {
		return time.Time{}, value.ErrNotTime
	}
	if len(text) >= len(localISO) { // the usual layouts, which the parser comes to late
		layout := time.RFC3339
		if text[len(time.DateOnly)] == ' ' {
			layout = time.DateTime
		}
		if t, err := time.ParseInLocation(layout, text, today.Location()); err == nil {
			return t, nil
		}
	}
	text = fraction.ReplaceAllStringFunc(text, func(seconds string) string {
		return (seconds + "00000000")[:strings.IndexByte(seconds, '.')+len(".999999999")]
	})
	return anyLayout.With(today).Parse(text)
}

func partOfTime(name string) binding {
	part := parts[name]
	return strict(func(_ *eval.Env, args []value.Value) value.Value { return value.Int(part(args[0].GoTime())) })
}

func unlessZero(run body) body {
	return func(env *eval.Env, args []value.Value) value.Value {
		if args[0].Int() == 0 {
			return value.Null
		}
		return run(env, args)
	}
}

func formatTime(env *eval.Env, layout string, args []value.Value) value.Value {
	return formatted(env, args[0].GoTime(), layout)
}

func moveToText(env *eval.Env, duration time.Duration, args []value.Value) value.Value {
	return formatted(env, args[0].GoTime().Add(duration), time.DateTime)
}

func nanosecondsBetween(env *eval.Env, args []value.Value) value.Value {
	if args[0].IsNull() || args[1].IsNull() {
		return env.Failf("date_diff: an argument is NULL")
	}
	return value.Int(int64(args[1].GoTime().Sub(args[0].GoTime())))
}

// loadZoneOrLocal gives nil for Local, which is the query's own zone.
func loadZoneOrLocal(name string) (*value.Zone, error) {
	if name == "Local" {
		return nil, nil
	}
	zone, err := value.LoadZone(name)
	return &zone, err
}

func showInZone(env *eval.Env, zone *value.Zone, args []value.Value) value.Value {
	if zone == nil {
		zone = &env.Zone
	}
	return value.ZonedTime(args[0].Int(), *zone)
}

// layoutFields gives the field of a Go layout for each run of letters in one of eKuiper's.
var layoutFields = map[string]string{
	"yyyy": "2006", "YYYY": "2006", "yy": "06", "YY": "06", "M": "1", "MM": "01", "MMM": "Jan", "MMMM": "January",
	"d": "2", "dd": "02", "EEE": "Mon", "EEEE": "Monday", "HH": "15", "h": "3", "hh": "03", "m": "4", "mm": "04", "s": "5", "ss": "05",
	"G": "AD", "a": "PM", "z": "MST", "Z": "-0700", "X": "-07", "XX": "-0700", "XXX": "-07:00",
}

// layoutToken finds an escaped character, quoted text, or the letters of a field.
var layoutToken = regexp.MustCompile(`(?s)\\.?|''|'[^']*'?|y+|Y+|M+|d+|E+|H+|h+|m+|s+|S+|X+|[GazZ]`)

// GoLayout turns one of eKuiper's layouts into one for package time. A run of S brings its own point, as in ssSSS.
func GoLayout(layout string) (converted string, err error) {
	converted = layoutToken.ReplaceAllStringFunc(layout, func(token string) string {
		switch {
		case token == "''":
			return "'"
		case token[0] == '\'':
			return strings.Trim(token, "'")
		case token[0] == '\\' && len(token) > 1:
			return token[1:]
		case token[0] == 'S':
			return "." + strings.Repeat("0", len(token))
		case layoutFields[token] == "" && strings.ContainsAny(token, `yYEH\`):
			err = fmt.Errorf("the layout has %.20s, which is no field: write yyyy, yy, EEE, EEEE or HH, and put other text in single quotes", token)
		}
		return layoutFields[token]
	})
	return converted, err
}
