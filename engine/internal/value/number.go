package value

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// Number returns v if it is a number, or the number that its text spells.
func (v Value) Number() (Value, bool) {
	switch v.kind {
	case KindInt, KindFloat:
		return v, true
	case KindText:
		return ParseNumber(v.text)
	default:
		return Value{}, false
	}
}

// Whole returns v as an int64 if it is, or spells, a whole number that fits one.
func (v Value) Whole() (int64, bool) {
	n, ok := v.Number()
	if !ok || n.kind == KindInt {
		return n.Int(), ok
	}
	f := n.Float()
	if f != math.Trunc(f) || f < -0x1p63 || f >= 0x1p63 {
		return 0, false
	}
	return int64(f), true
}

// ParseNumber reads a decimal number with an optional sign, fraction and
// exponent, and any space around it. Hexadecimal, "NaN" and "Inf" are not numbers.
func ParseNumber(s string) (Value, bool) {
	s = strings.TrimSpace(s)
	start := skipSign(s, 0)
	i := skipDigits(s, start)
	digits, whole := i-start, i == len(s)
	if i < len(s) && s[i] == '.' {
		end := skipDigits(s, i+1)
		digits, i = digits+end-i-1, end
	}
	if digits > 0 && i < len(s) && s[i]|0x20 == 'e' {
		exponent := skipSign(s, i+1)
		if end := skipDigits(s, exponent); end > exponent {
			i = end
		}
	}
	if digits == 0 || i < len(s) {
		return Value{}, false
	}
	if whole {
		if n, err := strconv.ParseInt(s, 10, 64); err == nil {
			return Int(n), true
		}
	}
	f, err := strconv.ParseFloat(s, 64)
	return Float(f), err == nil
}

func skipSign(s string, i int) int {
	if i < len(s) && (s[i] == '-' || s[i] == '+') {
		return i + 1
	}
	return i
}

func skipDigits(s string, i int) int {
	for i < len(s) && s[i]-'0' <= 9 {
		i++
	}
	return i
}

// AppendScalar appends the text of a boolean, number, text or timestamp.
func (v Value) AppendScalar(dst []byte) []byte {
	switch v.kind {
	case KindBool:
		return strconv.AppendBool(dst, v.bits != 0)
	case KindInt:
		return strconv.AppendInt(dst, v.Int(), 10)
	case KindFloat:
		if v.text == "" {
			return appendFloat(dst, v.Float())
		}
	case KindTime:
		return v.GoTime().AppendFormat(dst, time.RFC3339Nano)
	default:
	}
	return append(dst, v.text...)
}

// appendFloat writes the shortest form that reads back as f, with an exponent where JavaScript uses one.
func appendFloat(dst []byte, f float64) []byte {
	size := math.Abs(f)
	if size < 1<<53 && f == float64(int64(f)) {
		return strconv.AppendInt(dst, int64(f), 10)
	}
	// Up to 15 digits, no two decimals give one float. So a short one that gives f is its shortest form.
	if millionths := int64(size*1e6 + 0.5); size < 1e9 && float64(millionths)/1e6 == size {
		return appendMillionths(dst, f < 0, uint64(millionths))
	}
	if size >= 1e-6 && size < 1e21 {
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	dst = strconv.AppendFloat(dst, f, 'e', -1, 64)
	if n := len(dst); dst[n-3] == '-' && dst[n-2] == '0' {
		return append(dst[:n-2], dst[n-1])
	}
	return dst
}

// appendMillionths writes a number that is not whole.
func appendMillionths(dst []byte, negative bool, n uint64) []byte {
	if negative {
		dst = append(dst, '-')
	}
	dst = append(strconv.AppendUint(dst, n/1e6, 10), '.')
	for rest := uint32(n % 1e6); rest > 0; rest = rest % 1e5 * 10 {
		dst = append(dst, '0'+byte(rest/1e5))
	}
	return dst
}

// Describe returns a short rendering of v for a message.
func (v Value) Describe() string {
	switch {
	case v.kind == KindText:
		const most = 40
		if len(v.text) > most {
			return strconv.Quote(strings.ToValidUTF8(v.text[:most], "")) + "…"
		}
		return strconv.Quote(v.text)
	case v.IsNull() || v.IsCompound():
		return v.kind.String()
	default:
		return string(v.AppendScalar(nil))
	}
}
