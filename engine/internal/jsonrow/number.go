package jsonrow

import "github.com/weirsql/weir/engine/internal/value"

func (s *scanner) skipNumber(i int) int {
	if s.at(i) == '-' {
		i++
	}
	if c := s.at(i); c == '0' {
		i++
	} else if c-'1' <= 8 {
		i = s.skipDigits(i + 1)
	} else {
		return s.fail(i, "a value")
	}
	if s.at(i) == '.' {
		if s.at(i+1)-'0' > 9 {
			return s.fail(i+1, "a digit")
		}
		i = s.skipDigits(i + 2)
	}
	if s.at(i)|0x20 == 'e' {
		if i++; s.at(i) == '+' || s.at(i) == '-' {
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

// number converts a validated JSON number. Short ones, which readings
// nearly always are, need one correctly rounded division at most.
func number(text string) value.Value {
	digits, sign := text, int64(1)
	if text[0] == '-' {
		digits, sign = text[1:], -1
	}
	const longestInt = 18
	mantissa, point, short := int64(0), -1, len(digits) <= longestInt
	for i := 0; short && i < len(digits); i++ {
		if c := digits[i]; c-'0' <= 9 {
			mantissa = mantissa*10 + int64(c-'0')
		} else {
			point, short = i, c == '.' && len(digits)-1 <= exactDigits
		}
	}
	if !short {
		v, _ := value.ParseNumber(text) // NULL when it overflows
		return v
	}
	if point < 0 {
		return value.Int(sign * mantissa)
	}
	size := float64(mantissa) / powersOfTen[len(digits)-1-point]
	if digits[len(digits)-1] == '0' || size < 1e-6 {
		return value.Float(float64(sign) * size)
	}
	return value.SpelledFloat(float64(sign)*size, text)
}
