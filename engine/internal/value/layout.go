package value

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// Layout is a TIMEFORMAT.
type Layout struct {
	text  string
	parts []layoutPart
}

const longestLayout = 256

// serialLayout names the dates of spreadsheets, which count days from 30 December 1899 on the local clock.
const serialLayout = "excel"

// layoutPart is a field, or literal text.
type layoutPart struct {
	field        dateField
	fewest, most int // digits; 0 for a name
	literal      string
}

type dateField uint8

const (
	literal dateField = iota
	year
	month
	day
	hour
	minute
	second
	fraction
	halfDay
	weekday
	zoneOffset
	fieldCount
)

var fieldLetters = map[byte]dateField{
	'y': year, 'Y': year, 'M': month, 'd': day, 'D': day, 'H': hour, 'h': hour, 'm': minute, 's': second, 'S': fraction,
	'a': halfDay, 'E': weekday, 'X': zoneOffset, 'Z': zoneOffset,
}

var fieldNames = [fieldCount]string{"", "year (yyyy)", "month (MM)", "day (dd)", "hour (HH)", "minute (mm)", "second (ss)", "fraction (SSS)", "AM or PM (a)", "weekday (EEE)", "offset (XXX)"}

// ParseLayout reads a layout such as dd/MM/yyyy HH:mm, and refuses one that cannot give a time.
func ParseLayout(text string) (*Layout, error) {
	if strings.EqualFold(text, serialLayout) {
		return &Layout{text: serialLayout}, nil
	}
	if len(text) > longestLayout {
		return nil, fmt.Errorf("it is longer than the limit of %d bytes", longestLayout)
	}
	l := &Layout{text: text}
	var has [fieldCount]bool
	for rest := text; rest != ""; {
		part, length, err := nextPart(rest, has[second])
		if err != nil {
			return nil, err
		}
		if has[part.field] && part.field != literal {
			return nil, fmt.Errorf("it has the %s twice; MM is the month, and mm the minute", fieldNames[part.field])
		}
		// With no separator after it, only its width tells where a number ends.
		if last := len(l.parts) - 1; last >= 0 && part.most > 0 && l.parts[last].most > 0 {
			l.parts[last].fewest, part.fewest = l.parts[last].most, min(part.most, max(2, length))
		}
		has[part.field], l.parts, rest = true, append(l.parts, part), rest[length:]
	}
	for _, need := range [][2]dateField{{year, year}, {month, month}, {day, day}, {minute, hour}, {second, minute}, {fraction, second}, {halfDay, hour}} {
		if (has[need[0]] || need[0] == need[1]) && !has[need[1]] {
			return nil, fmt.Errorf("it has no %s", fieldNames[need[1]])
		}
	}
	return l, nil
}

func nextPart(rest string, hasSecond bool) (part layoutPart, length int, _ error) {
	letter := rest[0]
	length = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
	switch part = (layoutPart{field: fieldLetters[letter], fewest: 1, most: 2}); {
	case letter == '\'':
		text, _, closed := strings.Cut(rest[1:], "'")
		if !closed {
			return part, 0, errors.New("a quote is never closed")
		}
		return layoutPart{literal: text}, len(text) + 2, nil
	case letter == '%' || letter-'0' <= 9 || part.field == literal && letter != 'T' && letter|0x20-'a' < 26:
		return part, 0, fmt.Errorf("%q is no field: use yyyy, MM, dd, HH, mm, ss, SSS, a, EEE and XXX, and put other letters in quotes", letter)
	case part.field == literal:
		return layoutPart{literal: rest[:1]}, 1, nil
	case part.field == year && length == 2:
		part.fewest = 2
	case part.field == year:
		part.fewest, part.most = 4, 4
	case part.field == fraction && length == 2 && !hasSecond: // as date_format takes it
		part.field = second
	case part.field == fraction:
		part.most = 9
	case part.field >= halfDay || part.field == month && length > 2:
		part.fewest, part.most = 0, 0
	}
	return part, length, nil
}

func (l *Layout) String() string {
	if l == nil {
		return ""
	}
	return l.text
}

// read returns the time that s spells. fits is false when s has another shape; when it has only impossible values, d.bad is set.
func (l *Layout) read(d *dateText) (wall time.Time, fits bool) {
	var n [fieldCount]int
	afternoon, hasHalf := false, false
	for _, part := range l.parts {
		switch digits := len(d.rest); {
		case part.literal == " ":
			d.rest = strings.TrimLeft(d.rest, " ")
		case part.field == literal:
			d.bad = d.bad || !d.exactly(part.literal)
		case part.most > 0:
			n[part.field] = d.number(part.fewest, part.most, 1e9)
			n[part.field] = part.scale(n[part.field], digits-len(d.rest))
		case part.field == halfDay:
			afternoon, hasHalf = d.exactly("PM"), true
			d.bad = d.bad || !afternoon && !d.exactly("AM")
		case part.field == zoneOffset:
			d.offset()
			d.bad = d.bad || !d.zoned
		case part.field == weekday:
			n[weekday] = d.name(7, func(i int) string { return time.Weekday(i - 1).String() })
		default:
			n[month] = d.name(12, func(i int) string { return time.Month(i).String() })
		}
	}
	if d.bad || d.rest != "" {
		return wall, false
	}
	if hasHalf {
		d.bad = n[hour] < 1 || n[hour] > 12
		if n[hour] %= 12; afternoon {
			n[hour] += 12
		}
	}
	wall = time.Date(n[year], time.Month(n[month]), n[day], n[hour], n[minute], 0, n[fraction], time.UTC)
	d.bad = d.bad || int(wall.Month()) != n[month] || wall.Day() != n[day] || n[minute] > 59 || n[second] > 60
	d.bad = d.bad || n[weekday] != 0 && n[weekday] != int(wall.Weekday())+1
	return wall.Add(time.Duration(n[second]) * time.Second), true
}

// scale gives a fraction in nanoseconds, and a year of two digits as package time does.
func (p layoutPart) scale(n, digits int) int {
	switch {
	case p.field == fraction:
		for ; digits < p.most; digits++ {
			n *= 10
		}
	case p.field == year && digits == 2:
		n = 1969 + (n+31)%100
	}
	return n
}

// name reads one of so many English names, whole or as three letters, and returns its number from 1.
func (d *dateText) name(count int, nameOf func(int) string) int {
	for i := 1; i <= count; i++ {
		if name := nameOf(i); d.exactly(name) || d.exactly(name[:3]) {
			return i
		}
	}
	d.bad = true
	return 0
}
