// Package value defines the values that SQL computes with.
package value

import (
	"math"
	"time"
	"unsafe"
)

// MaxBytes is the size limit of a message, and so of any one value.
const MaxBytes = 16 << 20

// Kind is the type of a Value. Snapshots store these numbers.
type Kind uint8

// The kinds, in the order in which ORDER BY ranks values of different types.
const (
	KindNull Kind = iota
	KindBool
	KindInt
	KindFloat
	KindText
	KindTime
	KindArray
	KindObject
)

func (k Kind) String() string {
	return [...]string{"NULL", "a boolean", "a number", "a number", "text", "a timestamp", "an array", "an object"}[k]
}

// Value is one SQL value; the zero Value is NULL. Text, arrays and objects
// borrow their bytes from the input row or an Arena: copy them (see Held)
// to keep them past the current row.
//
// Four fields in four words is the most that the compiler keeps in registers.
type Value struct {
	// text holds text, the JSON of an array or object, or a float's shortest spelling when known.
	text string
	bits uint64
	zone Zone // of a timestamp; on a NULL or a number, one of the marks of mark.go
	kind Kind
}

// Null is the SQL NULL.
var Null Value

// Bool returns b as a Value.
func Bool(b bool) Value {
	if b {
		return Value{kind: KindBool, bits: 1}
	}
	return Value{kind: KindBool}
}

// Int returns i as a Value.
func Int(i int64) Value { return Value{kind: KindInt, bits: uint64(i)} }

// Float returns f as a Value, or NULL for NaN and infinity.
func Float(f float64) Value {
	if f-f != 0 {
		return Value{}
	}
	return Value{kind: KindFloat, bits: math.Float64bits(f)}
}

// SpelledFloat returns a finite f with its shortest form, which spares formatting it again, or with none.
func SpelledFloat(f float64, shortest string) Value {
	return Value{kind: KindFloat, bits: math.Float64bits(f), text: shortest}
}

// Text returns s as a Value.
func Text(s string) Value { return Value{kind: KindText, text: s} }

// Time returns the instant at nanos since the epoch, shown in UTC.
func Time(nanos int64) Value { return Value{kind: KindTime, bits: uint64(nanos)} }

// ZonedTime returns an instant that is shown in a zone.
func ZonedTime(nanos int64, zone Zone) Value {
	return Value{kind: KindTime, bits: uint64(nanos), zone: zone}
}

// GoTime returns t as a Value; ok is false outside the years 1678 to 2262.
func GoTime(t time.Time) (v Value, ok bool) {
	nanos, ok := Nanos(t)
	if !ok {
		return Value{}, false
	}
	_, offset := t.Zone()
	return ZonedTime(nanos, Zone(offset)), true
}

// Nanos is GoTime without the zone.
func Nanos(t time.Time) (nanos int64, ok bool) {
	if s := t.Unix(); s < -maxSeconds || s > maxSeconds {
		return 0, false
	}
	return t.UnixNano(), true
}

// Array returns the array that validJSON spells.
func Array(validJSON string) Value { return Value{kind: KindArray, text: validJSON} }

// Object returns the object that validJSON spells.
func Object(validJSON string) Value { return Value{kind: KindObject, text: validJSON} }

// Kind returns the type of v.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return v.kind == KindNull }

// IsTrue reports whether v is the boolean true.
func (v Value) IsTrue() bool { return v.kind == KindBool && v.bits != 0 }

// IsNumber reports whether v is an integer or a float.
func (v Value) IsNumber() bool { return v.kind == KindInt || v.kind == KindFloat }

// IsCompound reports whether v is an array or an object.
func (v Value) IsCompound() bool { return v.kind >= KindArray }

// Int returns an integer, or a timestamp's nanoseconds since the epoch.
func (v Value) Int() int64 { return int64(v.bits) }

// Float returns a number of either kind as a float64.
func (v Value) Float() float64 {
	if v.kind == KindInt {
		return float64(int64(v.bits))
	}
	return math.Float64frombits(v.bits)
}

// Text returns text, or the JSON of an array or object.
func (v Value) Text() string { return v.text }

// Zone returns a timestamp's zone, and UTC for any other value.
func (v Value) Zone() Zone {
	if v.kind != KindTime {
		return 0
	}
	return v.zone
}

// GoTime returns a timestamp as a time.Time.
func (v Value) GoTime() time.Time { return time.Unix(0, v.Int()).In(v.zone.Location()) }

// View returns b as a string without copying. The string changes when b does.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Bytes returns s as bytes without copying. They must not be written to.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
