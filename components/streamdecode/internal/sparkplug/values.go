package sparkplug

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
)

// writeValue writes v, which must fit t, as JSON.
func writeValue(w *payload.Writer, t datatype, v wireValue) {
	switch {
	case v.carrier == absent:
		w.Null()
	case t.isSigned():
		n, _ := v.signed(t)
		w.Int(n)
	case t.isUnsigned():
		n, _ := v.unsigned(t)
		w.Uint(n)
	case t == typeDateTime:
		writeTime(w, some(v.bits))
	case t.isArray():
		writeArray(w, t, v.bytes)
	case t == typeDataSet:
		writeDataSet(w, v.bytes)
	case t == typePropertySet:
		writeProperties(w, v.bytes)
	case t == typePropertySetList:
		writePropertyList(w, v.bytes)
	default:
		writeRaw(w, v)
	}
}

// writeRaw writes v as protobuf has it, with no datatype.
func writeRaw(w *payload.Writer, v wireValue) {
	switch v.carrier {
	case absent:
		w.Null()
	case inInt, inLong:
		w.Uint(v.bits)
	case inFloat:
		w.Float(float64(math.Float32frombits(uint32(v.bits))), 32)
	case inDouble:
		w.Float(math.Float64frombits(v.bits), 64)
	case inBoolean:
		w.Bool(v.bits != 0)
	case inString:
		w.Text(v.bytes)
	default:
		w.Bytes(v.bytes)
	}
}

// writeTime writes null for the least int64, which is Eclipse Tahu's mark for no time.
func writeTime(w *payload.Writer, milliseconds optional) {
	if !milliseconds.isSet || int64(milliseconds.n) == math.MinInt64 {
		w.Null()
		return
	}
	w.Time(time.UnixMilli(int64(milliseconds.n)))
}

func writeArray(w *payload.Writer, t datatype, packed []byte) {
	w.Open('[')
	switch t.element() {
	case typeBoolean:
		writeBooleans(w, packed)
	case typeString:
		for len(packed) > 0 && !w.Failed() {
			var text []byte
			text, packed, _ = bytes.Cut(packed, []byte{0})
			w.Text(text)
		}
	default:
		writeNumbers(w, t.element(), packed)
	}
	w.Close(']')
}

var errBooleansCutShort = errors.New("a BooleanArray is cut short")

// writeBooleans reads a little-endian count, and then a bit for each, from the highest of a byte.
func writeBooleans(w *payload.Writer, packed []byte) {
	const countBytes = 4
	if len(packed) < countBytes {
		w.Fail(errBooleansCutShort)
		return
	}
	count, bits := binary.LittleEndian.Uint32(packed), packed[countBytes:]
	if uint64(count) > uint64(len(bits))*8 {
		w.Fail(errBooleansCutShort)
	}
	for i := uint32(0); i < count && !w.Failed(); i++ {
		w.Bool(bits[i/8]>>(7-i%8)&1 != 0)
	}
}

// writeNumbers reads little-endian numbers or times.
func writeNumbers(w *payload.Writer, t datatype, packed []byte) {
	size := t.bits() / 8
	if len(packed)%size != 0 {
		w.Fail(fmt.Errorf("an array of %v has %d bytes, which is not a multiple of %d", t, len(packed), size))
	}
	in := inLong
	switch t {
	case typeFloat:
		in = inFloat
	case typeDouble:
		in = inDouble
	}
	for element := range slices.Chunk(packed, size) {
		if w.Failed() {
			return
		}
		var wide [8]byte
		copy(wide[:], element)
		writeValue(w, t, wireValue{carrier: in, bits: binary.LittleEndian.Uint64(wide[:])})
	}
}
