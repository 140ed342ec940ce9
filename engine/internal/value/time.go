package value

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Instants stop just short of the ends of int64, which stand for "never" and "always".
const (
	maxSeconds = math.MaxInt64/int64(time.Second) - 1
	maxNanos   = maxSeconds * int64(time.Second)
)

// ByMagnitude is the unit to pass when a number's size should tell what it counts.
const ByMagnitude time.Duration = 0

// The reasons why a value is no instant.
var (
	ErrNotTime  = errors.New("write a number, RFC 3339, or a date with the year first, such as 2015-08-31 18:22:00; TIMEFORMAT reads any other, such as one with the day or the month first")
	ErrTooEarly = errors.New("it lies before the year 1678")
	ErrTooLate  = errors.New("it lies after the year 2262")
)

// Calendar says how text is read as a time, and where a time is shown. The zero Calendar is UTC.
type Calendar struct {
	Layout *Layout
	Zone   Zone
	// StreamTime is the event time that the stream has reached, if HasStreamTime.
	HasStreamTime bool
	StreamTime    int64
}

// Instant reads v as nanoseconds since the epoch. A number, or text that spells one, counts
// units. Text without an offset is in the zone. If its clocks show that time twice, it is the occurrence
// nearer to StreamTime, the later one on a tie, and the first if the stream has no time.
func (c *Calendar) Instant(v Value, unit time.Duration) (int64, error) {
	if v.kind == KindTime {
		return v.Int(), nil
	}
	if v.kind == KindInt && c.Layout == nil {
		return scaleWhole(v.Int(), unit)
	}
	if f := v.Float(); v.kind == KindFloat && c.Layout == nil && math.Abs(f) < 1<<53 && f == math.Trunc(f) {
		return scaleWhole(int64(f), unit)
	}
	if c.Layout != nil {
		if t, fits, err := c.byLayout(v); fits {
			return t, err
		}
	}
	if n, ok := v.Number(); ok {
		return scale(n, unit)
	}
	d := dateText{rest: strings.TrimSpace(v.text)}
	if wall, ok := d.date(); ok && v.kind == KindText {
		return c.place(wall, &d)
	}
	if c.Layout != nil {
		return 0, fmt.Errorf("it does not have the layout %q of TIMEFORMAT", c.Layout)
	}
	return 0, ErrNotTime
}

func (c *Calendar) byLayout(v Value) (t int64, fits bool, _ error) {
	switch c.Layout.text {
	case serialLayout:
		return c.bySerial(v)
	case filetimeLayout:
		return byFiletime(v)
	}
	wall, d, fits := c.Layout.readValue(v)
	if !fits {
		return 0, false, nil
	}
	if d.bad {
		return 0, true, fmt.Errorf("in the layout %q of TIMEFORMAT, there is no such date or time", c.Layout)
	}
	t, err := c.place(wall, &d)
	return t, true, err
}

// bySerial rounds to milliseconds, since the digits that a spreadsheet saves can fall just short of a window's edge.
func (c *Calendar) bySerial(v Value) (t int64, fits bool, err error) {
	const serialOf1970, beyondAnySerial, millisPerDay = 25569, 1e6, 24 * 60 * 60 * 1000
	n, isNumber := v.Number()
	if !isNumber || math.Abs(n.Float()) >= beyondAnySerial {
		return 0, false, nil
	}
	t, err = c.place(time.UnixMilli(int64(math.Round((n.Float()-serialOf1970)*millisPerDay))), new(dateText))
	return t, true, err
}

// byFiletime reads tenths of a microsecond since 1601, in UTC. A smaller or larger number is left to be read by its size.
func byFiletime(v Value) (t int64, fits bool, err error) {
	const filetimeOf1970, nanosPerTick, beyondAnyFiletime = 116444736000000000, 100, 1e18
	n, isWhole := v.Whole()
	if !isWhole || n < filetimeOf1970 || n >= beyondAnyFiletime {
		return 0, false, nil
	}
	t, err = scale(Int(n-filetimeOf1970), nanosPerTick)
	return t, true, err
}

func (c *Calendar) place(wall time.Time, d *dateText) (int64, error) {
	v, ok := GoTime(wall.Add(-d.east))
	if !ok {
		return 0, outOfRange(wall.Unix() > 0)
	}
	if d.zoned || c.Zone == 0 && d.abbreviation == "" || d.isUniversal() {
		return v.Int(), nil
	}
	t, skipped := c.Zone.Reach(v.Int())
	t += skipped
	switch {
	case t > maxNanos || t < -maxNanos:
		return 0, outOfRange(t > 0)
	case d.abbreviation != "":
		return c.byLetters(v.Int(), t, d.abbreviation)
	case c.HasStreamTime && c.StreamTime > t:
		if again := c.Zone.Again(v.Int(), t); c.StreamTime >= t+(again-t)/2 {
			return again, nil
		}
	}
	return t, nil
}

// Timestamp is Instant as a value, which is shown in the calendar's zone unless v has one of its own.
func (c *Calendar) Timestamp(v Value, unit time.Duration) (Value, error) {
	nanos, err := c.Instant(v, unit)
	if err != nil {
		return Null, err
	}
	return ZonedTime(nanos, cmp.Or(v.Zone(), c.Zone)), nil
}

func outOfRange(late bool) error {
	if late {
		return ErrTooLate
	}
	return ErrTooEarly
}

// scaleWhole is scale for the usual event time.
func scaleWhole(n int64, unit time.Duration) (int64, error) {
	if unit == ByMagnitude {
		unit = unitOf(math.Abs(float64(n)))
	}
	nanos, fits := MultiplyExact(n, int64(unit))
	if !fits || nanos > maxNanos || nanos < -maxNanos {
		return 0, outOfRange(n > 0)
	}
	return nanos, nil
}

func scale(n Value, unit time.Duration) (int64, error) {
	f := n.Float()
	if unit == ByMagnitude {
		unit = unitOf(math.Abs(f))
	}
	if math.Abs(f) >= 0x1p63 {
		return 0, outOfRange(f > 0)
	}
	whole, fraction := n.Int(), int64(0)
	if n.kind == KindFloat {
		whole, fraction = int64(f), int64(math.Round(decimalFraction(f)*float64(unit)))
	}
	nanos, fits := MultiplyExact(whole, int64(unit))
	nanos, stillFits := AddExact(nanos, fraction)
	if !fits || !stillFits || nanos > maxNanos || nanos < -maxNanos {
		return 0, outOfRange(f > 0)
	}
	return nanos, nil
}

func unitOf(size float64) time.Duration {
	switch {
	case size < 1e9:
		return time.Millisecond
	case size < 1e11:
		return time.Second
	case size < 1e14:
		return time.Millisecond
	case size < 1e17:
		return time.Microsecond
	default:
		return time.Nanosecond
	}
}

// decimalFraction returns the fraction of f as it was typed. Subtracting the
// whole part would turn 1700000000.1 into .0999999, and miss a window's edge.
func decimalFraction(f float64) float64 {
	if math.Abs(f) < 1 {
		return f
	}
	var buffer [32]byte
	digits := View(strconv.AppendFloat(buffer[:0], f, 'f', -1, 64))
	point := strings.IndexByte(digits, '.')
	if point < 0 {
		return 0
	}
	numerator, denominator := 0.0, 1.0
	for _, digit := range []byte(digits[point+1:]) {
		numerator, denominator = numerator*10+float64(digit-'0'), denominator*10
	}
	return math.Copysign(numerator/denominator, f)
}

// dateText reads the parts of a date from left to right. Trying layouts with
// time.Parse would allocate an error for each one that does not fit.
type dateText struct {
	rest string
	bad  bool
	// zoned is set once an offset has been read.
	zoned bool
	east  time.Duration
	// abbreviation holds a zone's letters, which count only where there is no offset.
	abbreviation string
}

func (d *dateText) number(fewest, most, limit int) int {
	n, i := 0, 0
	for ; i < most && i < len(d.rest) && d.rest[i]-'0' <= 9; i++ {
		n = n*10 + int(d.rest[i]-'0')
	}
	d.rest, d.bad = d.rest[i:], d.bad || i < fewest || n > limit
	return n
}

func (d *dateText) skip(oneOf string) bool {
	found := d.rest != "" && strings.IndexByte(oneOf, d.rest[0]) >= 0
	if found {
		d.rest = d.rest[1:]
	}
	return found
}

func (d *dateText) exactly(text string) bool {
	found := len(d.rest) >= len(text) && (d.rest[:len(text)] == text || text[0] < utf8.RuneSelf && strings.EqualFold(d.rest[:len(text)], text))
	if found {
		d.rest = d.rest[len(text):]
	}
	return found
}

func (d *dateText) word(word string) bool {
	found := d.exactly(word)
	if found {
		d.rest = strings.TrimLeft(d.rest, " ")
	}
	return found
}

func (d *dateText) expect(oneOf string) { d.bad = !d.skip(oneOf) || d.bad }

// date reads one with the year first, and returns its wall time.
func (d *dateText) date() (time.Time, bool) {
	year := d.number(4, 4, 9999)
	d.expect("-/.")
	if d.bad {
		return time.Time{}, false
	}
	month := d.number(1, 2, 12)
	d.expect("-/.")
	day := d.number(1, 2, 31)
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if month == 0 || t.Day() != day {
		return t, false
	}
	if d.skip("Tt ") {
		t = t.Add(d.timeOfDay())
		d.zone()
		d.zoneName()
	}
	return t, !d.bad && d.rest == ""
}

func (d *dateText) timeOfDay() time.Duration {
	d.rest = strings.TrimLeft(d.rest, " ")
	hour := d.number(1, 2, 23)
	d.expect(":")
	rest := time.Duration(d.number(2, 2, 59)) * time.Minute
	if d.skip(":") {
		rest += time.Duration(d.number(2, 2, 60)) * time.Second
		if d.skip(".,") {
			for place := time.Second / 10; d.rest != "" && d.rest[0]-'0' <= 9; place /= 10 {
				rest += time.Duration(d.number(1, 1, 9)) * place
			}
		}
	}
	d.rest = strings.TrimLeft(d.rest, " ")
	if afternoon := d.word("PM"); afternoon || d.word("AM") {
		d.bad = d.bad || hour < 1 || hour > 12
		hour %= 12
		if afternoon {
			hour += 12
		}
	}
	return time.Duration(hour)*time.Hour + rest
}
