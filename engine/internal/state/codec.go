// Package state holds what operators remember: its encoding, its keys, its size and its snapshots.
package state

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/value"
)

// These bits are set in the stored kind of a value that has a mark. Format 1 has only the first.
const (
	spanOrAbsent = 0x80 // a number that is a length of time, or value.Absent
	stated       = 0x40 // a NULL that is not missing
	written      = 0x20 // Value.Writing follows the content
	marks        = spanOrAbsent | stated | written

	memberOfArray = spanOrAbsent | stated
)

// oneByte is the first length that takes more than a byte. Most text is shorter, and has a fast path.
const oneByte = 0x80

// IsShortText reports whether AppendShortText takes v.
func IsShortText(v value.Value) bool { return v.Kind() == value.KindText && len(v.Text()) < oneByte }

// AppendShortText is AppendValue and Keyer.Append for such a value, and is small enough to be inlined.
func AppendShortText(dst []byte, v value.Value) []byte {
	return append(append(dst, byte(value.KindText), byte(len(v.Text()))), v.Text()...)
}

// AppendPlainFloat is AppendValue for a value that IsPlainFloat, and is small enough to be inlined.
func AppendPlainFloat(dst []byte, v value.Value) []byte {
	return binary.LittleEndian.AppendUint64(append(dst, byte(value.KindFloat)), uint64(v.Int()))
}

// AppendValue appends the stored form of v: its kind, then its content.
func AppendValue(dst []byte, v value.Value) []byte {
	switch {
	case v.IsPlainFloat():
		return AppendPlainFloat(dst, v)
	case IsShortText(v):
		return AppendShortText(dst, v)
	case v.IsMarked():
		return appendMarked(dst, v)
	}
	dst = append(dst, byte(v.Kind()))
	switch v.Kind() {
	case value.KindNull:
		return dst
	case value.KindBool, value.KindInt:
		return binary.AppendVarint(dst, v.Int())
	case value.KindTime:
		_, offset := v.GoTime().Zone()
		return AppendValue(binary.AppendVarint(binary.AppendVarint(dst, v.Int()), int64(offset)), value.Text(v.Zone().Name()))
	default:
		return append(binary.AppendUvarint(dst, uint64(len(v.Text()))), v.Text()...)
	}
}

func appendMarked(dst []byte, v value.Value) []byte {
	start := len(dst)
	dst = AppendValue(dst, v.Plain())
	switch writing, isWritten := v.Writing(); {
	case isWritten:
		dst[start] |= written
		return binary.AppendUvarint(dst, writing)
	case v.IsSpan() || v.IsAbsent():
		dst[start] |= spanOrAbsent
	case v.IsMemberOfArray():
		dst[start] |= memberOfArray
	default:
		dst[start] |= stated
	}
	return dst
}

// StartsWithShortText reports whether NextShortText takes src.
func StartsWithShortText(src []byte) bool {
	return value.Kind(src[0]) == value.KindText && src[1] < oneByte
}

// NextShortText is NextValue for such bytes, and is small enough to be inlined.
func NextShortText(src []byte) (v value.Value, rest []byte) {
	end := 2 + int(src[1])
	return value.Text(value.View(src[2:end])), src[end:]
}

// StartsWithPlainFloat reports whether NextPlainFloat takes src.
func StartsWithPlainFloat(src []byte) bool { return value.Kind(src[0]) == value.KindFloat }

// NextPlainFloat is NextValue for such bytes, and is small enough to be inlined.
func NextPlainFloat(src []byte) (v value.Value, rest []byte) {
	return value.SpelledFloat(math.Float64frombits(binary.LittleEndian.Uint64(src[1:])), ""), src[9:]
}

// NextValue reads what AppendValue or Keyer.Append wrote. The value borrows from src.
func NextValue(src []byte) (v value.Value, rest []byte) {
	switch {
	case StartsWithShortText(src):
		return NextShortText(src)
	case value.Kind(src[0]) == value.KindFloat:
		return value.Float(math.Float64frombits(binary.LittleEndian.Uint64(src[1:]))), src[9:]
	case src[0]&marks != 0:
		return nextMarked(src)
	default:
		return nextOfKind(value.Kind(src[0]), src[1:])
	}
}

func nextMarked(src []byte) (value.Value, []byte) {
	v, rest := nextOfKind(value.Kind(src[0]&^marks), src[1:])
	switch {
	case src[0]&written != 0:
		writing, n := binary.Uvarint(rest)
		return v.WithWriting(writing), rest[n:]
	case src[0]&marks == memberOfArray:
		return value.MemberOfArray, rest
	case src[0]&stated != 0:
		return value.StatedNull, rest
	case v.IsNull():
		return value.Absent, rest
	default:
		return value.Span(v), rest
	}
}

// AppendValues appends the stored form of each value.
func AppendValues(dst []byte, values []value.Value) []byte {
	for _, v := range values {
		dst = AppendValue(dst, v)
	}
	return dst
}

// Values appends every value that src holds.
func Values(dst []value.Value, src []byte) []value.Value {
	for len(src) > 0 {
		var v value.Value
		if StartsWithShortText(src) {
			v, src = NextShortText(src)
		} else {
			v, src = NextValue(src)
		}
		dst = append(dst, v)
	}
	return dst
}

func nextOfKind(kind value.Kind, src []byte) (value.Value, []byte) {
	switch kind {
	case value.KindNull:
		return value.Null, src
	case value.KindBool:
		return value.Bool(src[0] != 0), src[1:]
	case value.KindInt:
		i, src := NextInt(src)
		return value.Int(i), src
	case value.KindFloat:
		return value.Float(math.Float64frombits(binary.LittleEndian.Uint64(src))), src[8:]
	case value.KindTime:
		nanos, src := NextInt(src)
		offset, src := NextInt(src)
		name, src := NextValue(src)
		zone, _ := value.LoadZone(name.Text()) // the offset stands in for a zone that this machine lacks
		return value.ZonedTime(nanos, cmp.Or(zone, value.Zone(offset))), src
	default:
	}
	size, n := binary.Uvarint(src)
	text, rest := value.View(src[n:][:size]), src[n:][size:]
	switch kind {
	case value.KindArray:
		return value.Array(text), rest
	case value.KindObject:
		return value.Object(text), rest
	default:
		return value.Text(text), rest
	}
}

// NextInt reads what binary.AppendVarint wrote.
func NextInt(src []byte) (i int64, rest []byte) {
	if len(src) > 0 && src[0] < oneByte {
		return int64(src[0]>>1) ^ -int64(src[0]&1), src[1:]
	}
	i, n := binary.Varint(src)
	return i, src[n:]
}

// AppendBytes appends b after its length.
func AppendBytes(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// NextBytes reads what AppendBytes wrote, and nothing from an empty src.
func NextBytes(src []byte) (b, rest []byte) {
	if len(src) > 0 && src[0] < oneByte {
		end := 1 + int(src[0])
		return src[1:end:end], src[end:]
	}
	size, n := binary.Uvarint(src)
	return src[n:][:size:size], src[n:][size:]
}

// Keyer encodes values so that those of one group give the same bytes:
// 1 and 1.0 do, 1 and '1' do not, and the order of an object's names does not matter.
type Keyer struct {
	json    jsonrow.Writer
	scratch []byte
}

// Append appends the key form of v.
func (k *Keyer) Append(dst []byte, v value.Value) []byte {
	switch v.Kind() {
	case value.KindFloat:
		if whole, ok := v.Whole(); ok {
			v = value.Int(whole)
		}
	case value.KindArray, value.KindObject:
		k.scratch = k.json.AppendCanonical(value.Recycle(k.scratch), v)
		return append(binary.AppendUvarint(append(dst, byte(v.Kind())), uint64(len(k.scratch))), k.scratch...)
	default:
	}
	return AppendValue(dst, v.Plain())
}
