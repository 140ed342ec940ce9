package value

import (
	"encoding/binary"
	"math"
	"math/bits"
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
		return appendInt(dst, v.Int())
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
		return appendInt(dst, int64(f))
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
	dst = append(appendInt(dst, int64(n/1e6)), '.')
	fraction := eightDigits(n % 1e6 * 100)
	return appendDigits(dst, fraction, 8-bits.LeadingZeros64(fraction)/8)
}

func appendInt(dst []byte, n int64) []byte {
	switch {
	case uint64(n) < 10:
		return append(dst, '0'+byte(n))
	case uint64(n) < 100:
		return append(dst, '0'+byte(n)/10, '0'+byte(n)%10)
	case uint64(n) < 1e8:
		digits := eightDigits(uint64(n))
		zeros := bits.TrailingZeros64(digits) / 8
		return appendDigits(dst, digits>>(8*zeros), 8-zeros)
	default:
		return strconv.AppendInt(dst, n, 10)
	}
}

// eightDigits returns the decimal digits of an n below 1e8, one in each byte, with the first in the lowest.
// It halves all the groups of digits at once, and multiplies where it would divide by 100 and by 10.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	high := fours * 10486 >> 20 & 0x0000007f_0000007f
	twos := high | (fours-100*high)<<16
	high = twos * 103 >> 10 & 0x000f_000f_000f_000f
	return high | (twos-10*high)<<8
}

// appendDigits appends the first few of such digits.
func appendDigits(dst []byte, digits uint64, count int) []byte {
	return binary.LittleEndian.AppendUint64(dst, digits|0x30303030_30303030)[:len(dst)+count]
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
