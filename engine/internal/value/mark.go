package value

import (
	"strconv"
	"strings"
)

// A NULL or a number has no zone, so that field holds one of these marks, or 0.
const (
	markSpan   Zone = 1 // on a number
	markAbsent Zone = 1 // on a NULL
	markStated Zone = 2
	markInside Zone = 3
	markArray  Zone = 4
	// markWritten is on a number such as 1E03. The bits below it hold the exponent, and how many digits that had.
	markWritten Zone = 1 << 30
)

const exponentBits, mostExponentDigits = 24, 7

var (
	// Absent is a NULL that leaves its column out of a result, where the column is optional.
	Absent = Value{zone: markAbsent}
	// StatedNull is the NULL of a field that the row has, as in {"a": null}.
	StatedNull = Value{zone: markStated}
	// NoMember is the NULL of the path a.b in a row that has a, but no b inside it.
	NoMember = Value{zone: markInside}
	// MemberOfArray is NoMember where a is an array.
	MemberOfArray = Value{zone: markArray}
)

// IsAbsent reports whether v is Absent.
func (v Value) IsAbsent() bool { return v.kind == KindNull && v.zone == markAbsent }

// IsMissing reports whether v, which was read from a path, shows that the row lacks the path's first name.
func (v Value) IsMissing() bool { return v.kind == KindNull && v.zone <= markAbsent }

// IsFound reports whether v, which was read from a path, shows that the row has the whole path.
func (v Value) IsFound() bool { return !v.IsMissing() && (v.kind != KindNull || v.zone < markInside) }

// IsMemberOfArray reports whether v is MemberOfArray.
func (v Value) IsMemberOfArray() bool { return v.kind == KindNull && v.zone == markArray }

// Span marks a number of seconds as a length of time, which moves a time that it is added to. It is a number otherwise.
func Span(seconds Value) Value {
	if seconds.IsNumber() {
		seconds.zone = markSpan
	}
	return seconds
}

// IsSpan reports whether v is a length of time.
func (v Value) IsSpan() bool { return v.zone == markSpan && v.IsNumber() }

// IsMarked reports whether v differs from v.Plain().
func (v Value) IsMarked() bool { return v.zone != 0 && v.kind != KindTime }

// IsPlainFloat reports whether v is a float without a mark.
func (v Value) IsPlainFloat() bool { return v.kind == KindFloat && v.zone == 0 }

// IsPlainNumber reports whether v is a number without a mark.
func (v Value) IsPlainNumber() bool { return v.kind-KindInt <= KindFloat-KindInt && v.zone == 0 }

// Plain returns v without any mark.
func (v Value) Plain() Value {
	switch v.kind {
	case KindNull:
		return Null
	case KindTime:
		return v
	default:
		v.zone = 0
		return v
	}
}

// JSONNumber returns the value of a number that JSON spells, which is NULL if it overflows.
// One such as 1E03 may be hexadecimal digits from a CSV cell, so it remembers enough for WrittenHex.
func JSONNumber(text string) Value {
	v, ok := ParseNumber(text)
	if !ok {
		v = StatedNull
	}
	letter := strings.IndexAny(text, "eE")
	if letter < 0 || strings.ContainsAny(text, "+-.") {
		return v
	}
	const mostHexDigits = 16
	switch digits := text[letter+1:]; {
	case len(text) > mostHexDigits:
	case !ok:
		v.zone = markWritten
		v.bits, _ = strconv.ParseUint(text, 16, 64)
	case len(digits) <= mostExponentDigits:
		exponent, _ := strconv.Atoi(digits)
		v.zone = markWritten | Zone(len(digits)<<exponentBits|exponent)
	}
	return v
}

// WrittenHex reads a number such as 1E03, which JSONNumber gave, as the hexadecimal digits that it was written with.
func (v Value) WrittenHex() (n uint64, ok bool) {
	if !v.IsMarked() || v.zone < markWritten {
		return 0, false
	}
	if v.kind == KindNull {
		return v.bits, true
	}
	exponent, width := int(v.zone&(1<<exponentBits-1)), int(v.zone&^markWritten>>exponentBits)
	var buffer [320]byte
	mantissa := strconv.AppendFloat(buffer[:0], v.Float(), 'f', -1, 64)
	if v.Float() != 0 {
		mantissa = mantissa[:len(mantissa)-exponent]
	}
	for _, digit := range mantissa {
		n = n<<4 | uint64(digit-'0')
	}
	n = (n<<4 | 0xE) << (4 * width)
	for shift := 0; exponent > 0; shift, exponent = shift+4, exponent/10 {
		n |= uint64(exponent%10) << shift
	}
	return n, true
}

// Writing returns what WrittenHex needs beyond the plain value, for storing it. ok is false if v has none.
func (v Value) Writing() (writing uint64, ok bool) {
	if v.kind == KindNull {
		return v.WrittenHex()
	}
	return uint64(v.zone), v.kind == KindFloat && v.zone >= markWritten
}

// WithWriting restores what Writing returned.
func (v Value) WithWriting(writing uint64) Value {
	if v.kind == KindNull {
		return Value{bits: writing, zone: markWritten}
	}
	v.zone = Zone(writing)
	return v
}
