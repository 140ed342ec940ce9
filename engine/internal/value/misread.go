package value

import (
	"errors"
	"math"
	"time"
)

// MisreadBefore is 1986. A number that is a date in another spelling lands before it when it is read by its size.
const MisreadBefore = 504921600 * int64(time.Second)

// The spreadsheet's serial numbers and the Windows FILETIMEs of the years 2000 and 2050.
const (
	serialOf2000, serialOf2050     = 36526, 54789
	filetimeOf2000, filetimeOf2050 = 125911584000000000, 141690816000000000
)

func looksLike(what, format, unit string) error {
	return errors.New("it looks like " + what + ", which TIMEFORMAT='" + format + "' reads; if it counts from 1970 or from a start-up, set TIMEUNIT='" + unit + "'")
}

var (
	errSerial   = looksLike("a spreadsheet's date", serialLayout, "ms")
	errFiletime = looksLike("a Windows FILETIME", filetimeLayout, "ns")
	errDay      = looksLike("a date", "yyyyMMdd", "ms")
	errMinute   = looksLike("a date and a time", "yyyyMMddHHmm", "ms")
	errSecond   = looksLike("a date and a time", "yyyyMMddHHmmss", "ms")
	errShort    = looksLike("a date and a time", "yyMMddHHmmss", "ms")
	errEither   = looksLike("a date and a time", "yyyyMMddHHmm' or 'yyMMddHHmmss", "ms")
)

// Misread returns an error if v is a number that Instant would read by its size, but which
// looks like a date from 2000 to 2049 in another spelling. The error names the option that reads it.
func (c *Calendar) Misread(v Value) error {
	number, isNumber := v.Number()
	if !isNumber {
		return nil
	}
	if c.Layout != nil {
		if _, fits, _ := c.byLayout(v); fits {
			return nil
		}
	}
	size := number.Float()
	switch n := int64(math.Min(math.Max(size, 0), filetimeOf2050)); {
	case n >= serialOf2000 && n < serialOf2050:
		return errSerial
	case n >= filetimeOf2000 && n < filetimeOf2050:
		return errFiletime
	case spellsDay(n):
		return errDay
	case spellsSecond(n):
		return errSecond
	default:
		return misreadTwelveDigits(n)
	}
}

func misreadTwelveDigits(n int64) error {
	const century, leastOfTwelve = 20_00_00_00_00_00_00, 1e11
	hasMinutes := n < century && spellsSecond(n*100)
	hasShortYear := n >= leastOfTwelve && spellsSecond(century+n)
	switch {
	case hasMinutes && hasShortYear:
		return errEither
	case hasMinutes:
		return errMinute
	case hasShortYear:
		return errShort
	default:
		return nil
	}
}

// spellsDay reports whether the digits of n are yyyyMMdd.
func spellsDay(n int64) bool {
	year, month, day := n/10000, n/100%100, n%100
	return year >= 2000 && year < 2050 && month >= 1 && month <= 12 && day >= 1 && day <= 31
}

// spellsSecond reports whether the digits of n are yyyyMMddHHmmss.
func spellsSecond(n int64) bool {
	return spellsDay(n/1_00_00_00) && n/1_00_00%100 < 24 && n/100%100 < 60 && n%100 < 60
}
