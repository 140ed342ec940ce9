package value

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Layout is a TIMEFORMAT.
type Layout struct {
	text  string
	parts []layoutPart
	// splitsZone is set when the offset and the letters each have a field. Otherwise one field reads both.
	splitsZone bool
}

const longestLayout = 256

// serialLayout names the dates of spreadsheets, which count days from 30 December 1899 on the local clock.
const serialLayout = "excel"

// filetimeLayout names the FILETIME of Windows.
const filetimeLayout = "filetime"

// layoutPart is a field, or literal text.
type layoutPart struct {
	text         string // as the layout has it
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
	zoneLetters
	fieldCount
)

var fieldLetters = map[byte]dateField{
	'y': year, 'Y': year, 'M': month, 'd': day, 'D': day, 'H': hour, 'h': hour, 'm': minute, 's': second, 'S': fraction,
	'a': halfDay, 'E': weekday, 'X': zoneOffset, 'Z': zoneOffset, 'z': zoneLetters,
}

var fieldNames = [fieldCount]string{"", "year (yyyy)", "month (MM)", "day (dd)", "hour (HH)", "minute (mm)", "second (ss)", "fraction (SSS)", "AM or PM (a)", "weekday (EEE)", "offset (XXX)", "zone's letters (z)"}

// ParseLayout reads a layout such as dd/MM/yyyy HH:mm, and refuses one that cannot give a time.
func ParseLayout(text string) (*Layout, error) {
	if name := strings.ToLower(text); name == serialLayout || name == filetimeLayout {
		return &Layout{text: name}, nil
	}
	if len(text) > longestLayout {
		return nil, fmt.Errorf("it is longer than the limit of %d bytes", longestLayout)
	}
	l := &Layout{text: text}
	var has [fieldCount]bool
	for rest := text; rest != ""; {
		part := nextPart(rest, has[second])
		if err := part.check(); err != nil {
			return nil, err
		}
		length := len(part.text)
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
	l.splitsZone = has[zoneOffset] && has[zoneLetters]
	return l, nil
}

// nextPart returns the part that rest starts with. It is the one reader of a layout's letters, for reading and writing times alike.
func nextPart(rest string, hasSecond bool) layoutPart {
	letter := rest[0]
	length := 1
	for fieldLetters[letter] != literal && length < len(rest) && rest[length] == letter {
		length++
	}
	part := layoutPart{text: rest[:length], field: fieldLetters[letter], fewest: 1, most: 2}
	switch {
	case letter == '\'' && strings.Contains(rest[1:], "'"):
		quoted, _, _ := strings.Cut(rest[1:], "'")
		return layoutPart{text: rest[:len(quoted)+2], literal: quoted}
	case strings.HasPrefix(rest, "MI") || strings.HasPrefix(rest, "mi"): // as in HH:MI:SS
		part.text, part.field = rest[:2], minute
	case part.field == literal:
		return layoutPart{text: rest[:1], literal: rest[:1]}
	case part.field == year && length == 2:
		part.fewest = 2
	case part.field == year:
		part.fewest, part.most = 4, 4
	case part.field == fraction && length == 2 && !hasSecond:
		part.field = second
	case part.field == fraction:
		part.most = 9
	case part.field >= halfDay || part.field == month && length > 2:
		part.fewest, part.most = 0, 0
	}
	return part
}

// check refuses literal text that was probably meant as a field.
func (p layoutPart) check() error {
	switch letter := p.text[0]; {
	case p.field != literal || len(p.text) > 1:
		return nil
	case letter == '\'':
		return errors.New("a quote is never closed")
	case letter == '%' || letter-'0' <= 9 || letter != 'T' && letter|0x20-'a' < 26:
		return fmt.Errorf("%q is no field: use yyyy, MM, dd, HH, mm, ss, SSS, a, EEE, XXX and z, and put other letters in quotes", letter)
	default:
		return nil
	}
}

func (l *Layout) String() string {
	if l == nil {
		return ""
	}
	return l.text
}

// Local returns the time that v spells, on the clock of zone if v has an offset, and else as it is written.
func (l *Layout) Local(v Value, zone Zone) (t time.Time, fits bool) {
	wall, d, fits := l.readValue(v)
	if d.zoned || d.isUniversal() {
		wall = wall.Add(-d.east).In(zone.Location())
	}
	return wall, fits && !d.bad && l.parts != nil
}

// readValue is read for text, and for a whole number too, since 20260102 is one in JSON and in CSV.
func (l *Layout) readValue(v Value) (wall time.Time, d dateText, fits bool) {
	var padded dateText
	if v.kind == KindText {
		d.rest = strings.TrimSpace(v.text)
	} else if n, isWhole := v.Whole(); isWhole {
		digits := [21]byte{'0'} // declared here because it is allocated, which text has no need of
		padded.rest = View(strconv.AppendInt(digits[:1], n, 10))
		d.rest = padded.rest[1:]
	}
	wall, fits = l.read(&d)
	if (!fits || d.bad) && padded.rest != "" { // a number has lost the 0 of 01022026
		if whole, fitsPadded := l.read(&padded); fitsPadded && !padded.bad {
			return whole, padded, true
		}
	}
	return wall, d, fits
}

// read returns the time that d spells. fits is false when it has another shape; when it has only impossible values, d.bad is set.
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
			d.zone()
			d.bad = d.bad || !d.zoned && !d.isUniversal()
		case part.field == zoneLetters && l.splitsZone:
			d.bad = d.bad || !d.letters()
		case part.field == zoneLetters:
			d.zone()
			d.bad = d.bad || !d.zoned && d.abbreviation == ""
		case part.field == weekday:
			n[weekday] = d.name(7, func(i int) string { return time.Weekday(i - 1).String() })
		default:
			n[month] = d.name(12, func(i int) string { return time.Month(i).String() })
		}
	}
	d.zoneName()
	if d.bad || d.rest != "" {
		return wall, false
	}
	if hasHalf {
		d.bad = n[hour] < 1 || n[hour] > 12
		n[hour] %= 12
		if afternoon {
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
