package jsonrow

import (
	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/internal/rawjson"
)

func (s *scanner) skipNumber(start int) int {
	i := start
	if s.at(i) == '-' {
		i++
	}
	if c := s.at(i); c == '0' {
		i++
	} else if c-'1' <= 8 {
		i = s.skipDigits(i + 1)
	} else {
		return s.nonFinite(start, i)
	}
	if s.at(i) == '.' {
		if s.at(i+1)-'0' > 9 {
			return s.fail(i+1, "a digit")
		}
		i = s.skipDigits(i + 2)
	}
	if s.at(i)|0x20 == 'e' {
		i++
		if s.at(i) == '+' || s.at(i) == '-' {
			i++
		}
		if s.at(i)-'0' > 9 {
			return s.fail(i, "a digit")
		}
		i = s.skipDigits(i + 1)
	}
	return i
}

func (s *scanner) skipDigits(i int) int {
	data := s.data
	for uint(i) < uint(len(data)) && data[i]-'0' <= 9 {
		i++
	}
	return i
}

// exactDigits is how many decimal digits a float64 always holds and gives back.
const exactDigits = 15

var powersOfTen = [exactDigits]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14}

func (s *scanner) number(start int) (value.Value, int) {
	if mantissa, decimals, end := shortNumber(s.data, start); end != failed {
		return Decimal(mantissa, decimals, value.View(s.data[start:end])), end
	}
	end := s.skipNumber(start)
	if end == failed {
		return value.Null, failed
	}
	return longNumber(s.data[start:end]), end
}

// Number returns the value of a number that JSON spells.
func Number(text []byte) value.Value {
	if n, ok := rawjson.LongWhole(text); ok {
		return value.Int(n)
	}
	if mantissa, decimals, end := shortNumber(text, 0); end == len(text) {
		return Decimal(mantissa, decimals, value.View(text))
	}
	return longNumber(text)
}

// longNumber keeps all the digits of an integer that has been marked as a float, such as a 64-bit id that passes from rule to rule.
func longNumber(text []byte) value.Value {
	number := value.JSONNumber(value.View(text))
	if whole := rawjson.Unmarked(text); len(whole) < len(text) && value.JSONNumber(value.View(whole)).Kind() == value.KindInt {
		return value.SpelledFloat(number.Float(), value.View(whole))
	}
	return number
}

// shortNumber reads, without its sign, a number that has no exponent and few digits, as nearly all readings do. For any other text, end is failed.
func shortNumber(data []byte, first int) (mantissa int64, decimals, end int) {
	if uint(first) < uint(len(data)) && data[first] == '-' {
		first++
	}
	const longestInt = 18
	mantissa, end = appendDigits(0, data, first)
	whole := end - first
	if whole == 0 || whole > longestInt || data[first] == '0' && whole > 1 {
		return 0, 0, failed
	}
	if point := end; uint(point) < uint(len(data)) && data[point] == '.' {
		mantissa, end = appendDigits(mantissa, data, point+1)
		decimals = end - point - 1
		if decimals == 0 || whole+decimals > exactDigits {
			return 0, 0, failed
		}
	}
	if uint(end) < uint(len(data)) && data[end]|0x20 == 'e' {
		return 0, 0, failed
	}
	return mantissa, decimals, end
}

// Decimal returns the value of a short number, given its digits and its text. That takes one correctly rounded division at most.
func Decimal(mantissa int64, decimals int, text string) value.Value {
	sign := int64(1)
	if text[0] == '-' {
		sign = -1
	}
	if decimals == 0 {
		return value.Int(sign * mantissa)
	}
	size := float64(mantissa) / powersOfTen[decimals]
	if text[len(text)-1] == '0' || size < 1e-6 {
		text = ""
	}
	return value.SpelledFloat(float64(sign)*size, text)
}

// appendDigits continues n with the digits from i on, and returns where they end. It may overflow.
func appendDigits(n int64, data []byte, i int) (int64, int) {
	for ; uint(i) < uint(len(data)) && data[i]-'0' <= 9; i++ {
		n = n*10 + int64(data[i]-'0')
	}
	return n, i
}
