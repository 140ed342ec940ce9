package sparkplug

import (
	"math"
	"strconv"
	"unicode/utf8"
)

// datatype is a type by Sparkplug's number for it.
type datatype uint32

const (
	typeUnknown datatype = iota
	typeInt8
	typeInt16
	typeInt32
	typeInt64
	typeUInt8
	typeUInt16
	typeUInt32
	typeUInt64
	typeFloat
	typeDouble
	typeBoolean
	typeString
	typeDateTime
	typeText
	typeUUID
	typeDataSet
	typeBytes
	typeFile
	typeTemplate
	typePropertySet
	typePropertySetList
	// The arrays from here on are in the order of their elements' types, from Int8 to DateTime.
	typeInt8Array
	typeDateTimeArray = typeInt8Array + typeDateTime - typeInt8
)

var typeNames = [...]string{
	"Unknown", "Int8", "Int16", "Int32", "Int64", "UInt8", "UInt16", "UInt32", "UInt64", "Float", "Double", "Boolean", "String",
	"DateTime", "Text", "UUID", "DataSet", "Bytes", "File", "Template", "PropertySet", "PropertySetList",
	"Int8Array", "Int16Array", "Int32Array", "Int64Array", "UInt8Array", "UInt16Array", "UInt32Array", "UInt64Array",
	"FloatArray", "DoubleArray", "BooleanArray", "StringArray", "DateTimeArray",
}

func (t datatype) String() string {
	if t > typeDateTimeArray {
		return strconv.FormatUint(uint64(t), 10)
	}
	return typeNames[t]
}

func (t datatype) isSigned() bool   { return typeInt8 <= t && t <= typeInt64 }
func (t datatype) isUnsigned() bool { return typeUInt8 <= t && t <= typeUInt64 }
func (t datatype) isArray() bool    { return typeInt8Array <= t && t <= typeDateTimeArray }

// element returns the type of an array's elements.
func (t datatype) element() datatype { return t - typeInt8Array + typeInt8 }

// bits returns the width of a number or a time.
func (t datatype) bits() int {
	switch t {
	case typeInt8, typeUInt8:
		return 8
	case typeInt16, typeUInt16:
		return 16
	case typeInt32, typeUInt32, typeFloat:
		return 32
	default:
		return 64
	}
}

// carrier is the protobuf field in which a value came. Those up to inExtension are in the order that a metric has them.
type carrier uint8

const (
	absent carrier = iota
	inInt
	inLong
	inFloat
	inDouble
	inBoolean
	inString
	inBytes
	inDataSet
	inTemplate
	inExtension
	inPropertySet
	inPropertySetList
)

// wireValue is a value as protobuf has it. Its integers are all unsigned, so only a datatype tells -5 from 4294967291.
type wireValue struct {
	carrier carrier
	bits    uint64
	bytes   []byte
}

func (v wireValue) isInteger() bool { return v.carrier == inInt || v.carrier == inLong }

// evidentTypes has the type of each carrier whose values can be read in only one way.
var evidentTypes = [inPropertySetList + 1]datatype{
	inFloat: typeFloat, inDouble: typeDouble, inBoolean: typeBoolean, inString: typeString, inDataSet: typeDataSet,
	inTemplate: typeTemplate, inPropertySet: typePropertySet, inPropertySetList: typePropertySetList,
}

// fits reports whether v can be read as a t.
func (v wireValue) fits(t datatype) bool {
	switch {
	case v.carrier == absent:
		return true
	case t.isSigned():
		_, inRange := v.signed(t)
		return v.isInteger() && inRange
	case t.isUnsigned():
		_, inRange := v.unsigned(t)
		return v.isInteger() && inRange
	case t == typeDateTime:
		return v.carrier == inLong
	case t == typeFloat, t == typeDouble:
		return v.carrier == inFloat || v.carrier == inDouble
	case t == typeText, t == typeUUID:
		return v.carrier == inString
	case t == typeBytes, t == typeFile, t.isArray():
		return v.carrier == inBytes
	default:
		return t != typeUnknown && t == evidentTypes[v.carrier]
	}
}

// isReadable is false for text, or an array of texts, that is not UTF-8.
func (v wireValue) isReadable(t datatype) bool {
	isText := v.carrier == inString || t.isArray() && t.element() == typeString
	return !isText || utf8.Valid(v.bytes)
}

// signed reads two's complement. Senders differ in how far they extend the sign: an Int8 of -5 comes as 251, 2³² - 5 or 2⁶⁴ - 5.
func (v wireValue) signed(t datatype) (n int64, inRange bool) {
	unused := 64 - t.bits()
	n = int64(v.bits<<unused) >> unused
	if t == typeInt64 {
		return n, v.carrier == inLong || v.bits <= math.MaxInt32 // in 32 bits, more could be either sign
	}
	return n, v.bits>>t.bits() == 0 || v.bits == uint64(uint32(n)) || v.bits == uint64(n)
}

func (v wireValue) unsigned(t datatype) (n uint64, inRange bool) {
	n = v.bits
	if v.carrier == inInt {
		n = uint64(uint32(n)) // as protobuf reads a uint32
	}
	return n, n>>t.bits() == 0
}
