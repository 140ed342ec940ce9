package syntax

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
	// maxDuration keeps sums of times and durations inside int64.
	maxDuration = 36500 * day
)

var durationUnits = map[string]time.Duration{
	"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond,
	"ms": time.Millisecond, "millisecond": time.Millisecond, "milliseconds": time.Millisecond,
	"s": time.Second, "sec": time.Second, "second": time.Second, "seconds": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute, "minutes": time.Minute,
	"h": time.Hour, "hour": time.Hour, "hours": time.Hour,
	"d": day, "day": day, "days": day,
	"w": week, "week": week, "weeks": week,
}

var calendarUnits = []string{"mo", "month", "months", "y", "year", "years"}

var durationPart = regexp.MustCompile(`^\s*(\d+\.?\d*|\.\d+)\s*(\pL*)\s*`)

const durationHint = "write a duration such as '500ms', '1m30s', '1d' or 10 SECONDS"

// ParseDuration reads '1m30s', '10 SECONDS' or a bare number of seconds, and refuses anything else at the given place.
func ParseDuration(text string, at Span) (total time.Duration) {
	if strings.HasPrefix(text, "-") {
		Refuse(at, "a duration cannot be negative")
	}
	for rest, first := text, true; first || rest != ""; first = false {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			RefuseWithHint(at, durationHint, "%.40q is not a duration", text)
		}
		unit := part[2]
		rest = rest[len(part[0]):]
		if unit == "" && first && rest == "" {
			unit = "s"
		} else if unit == "" {
			RefuseWithHint(at, durationHint, "%.40q is not a duration: %.20s has no unit", text, part[1])
		}
		total += durationOf(part[1], unit, at)
		if total > maxDuration {
			refuseLongDuration(at)
		}
	}
	return total
}

func durationOf(number, unitName string, at Span) time.Duration {
	if (token{kind: tokenWord, text: unitName}).is(calendarUnits...) {
		RefuseWithHint(at, "give the length in days, such as '30d', or use date_add", "months and years differ in length, so only a tumbling or sliding window can count them, whole and alone")
	}
	unit, known := durationUnits[strings.ToLower(unitName)]
	if !known || unitName == "M" { // a capital M is a month to many
		RefuseWithHint(at, durationHint, "%.20q is not a unit of time", unitName)
	}
	whole, fraction, _ := strings.Cut(number, ".")
	count, err := strconv.ParseInt("0"+whole, 10, 64)
	if err != nil || count > int64(maxDuration/unit) {
		refuseLongDuration(at)
	}
	share, _ := strconv.ParseFloat("0."+fraction+"0", 64) // digits only, so it parses
	return time.Duration(count)*unit + time.Duration(share*float64(unit)+0.5)
}

func refuseLongDuration(at Span) {
	Refuse(at, "this duration is longer than the limit of %d days", maxDuration/day)
}

// FormatDuration returns d in the largest unit that divides it.
func FormatDuration(d time.Duration) string {
	for _, name := range []string{"d", "h", "m", "s", "ms", "us"} {
		if unit := durationUnits[name]; d%unit == 0 && (d != 0 || unit == time.Second) {
			return strconv.FormatInt(int64(d/unit), 10) + name
		}
	}
	return strconv.FormatInt(int64(d), 10) + "ns"
}

// durationText reads a duration in any of its forms, as text for ParseDuration.
func (p *parser) durationText() (string, Span) {
	start := p.token.Start
	p.accept("INTERVAL")
	var text string
	if p.accept("-") {
		text = "-"
	}
	if p.token.kind != tokenString && p.token.kind != tokenNumber {
		p.unexpectedWithHint("a duration", durationHint)
	}
	text += p.next().text
	if isUnit(p.token) {
		text = p.intervalUnits(text, start)
	}
	return text, p.since(start)
}

func isUnit(t token) bool {
	return t.kind == tokenWord && durationUnits[strings.ToLower(t.text)] != 0 || t.is(calendarUnits...)
}
