package sparkplug

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
)

// The messages of Sparkplug B's schema that make up data sets and property sets.
const (
	dataSetLayout     layout = "vbrb"
	cellLayout        layout = "vv48vbb"
	propertySetLayout layout = "bb"
	propertyLayout    layout = "vvvv48vbbbb"
	// listLayout is that of a data set's row, and of a list of property sets.
	listLayout layout = "b"
)

var (
	cellCarriers     = [...]carrier{1: inInt, inLong, inFloat, inDouble, inBoolean, inString, inExtension}
	propertyCarriers = [...]carrier{3: inInt, inLong, inFloat, inDouble, inBoolean, inString, inPropertySet, inPropertySetList, inExtension}

	errRaggedDataSet    = errors.New("a DataSet's columns, types and cells differ in number")
	errRaggedProperties = errors.New("a PropertySet's keys and values differ in number")
)

// writeMember writes a cell of a data set, or a property.
func writeMember(w *payload.Writer, name []byte, t datatype, v wireValue) {
	if t == typeUnknown {
		t = evidentTypes[v.carrier]
	}
	if !v.fits(t) {
		w.Fail(fmt.Errorf("the value of %.100q is not of its datatype, %v", name, t))
		return
	}
	if !v.isReadable(t) {
		v.bytes = mended(v.bytes)
	}
	w.Name(string(mended(name)))
	writeValue(w, t, v)
}

// mended puts U+FFFD in place of what is not UTF-8. A unit such as °C in Latin-1 must not cost a birth all its metrics.
func mended(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	return bytes.ToValidUTF8(text, []byte(string(utf8.RuneError)))
}

// writeDataSet writes an array with an object for each row.
func writeDataSet(w *payload.Writer, encoded []byte) {
	const columnsField, typesField, rowsField = 2, 3, 4
	var columns [][]byte
	var types []datatype
	w.Fail(dataSetLayout.each(encoded, func(f field) error {
		switch f.number {
		case columnsField:
			columns = append(columns, f.bytes)
		case typesField:
			types = append(types, datatype(f.bits))
		}
		if max(len(columns), len(types)) > payload.MaxFields {
			return payload.ErrTooWide
		}
		return nil
	}))
	if len(columns) != len(types) {
		w.Fail(errRaggedDataSet)
	}
	w.Open('[')
	w.Fail(dataSetLayout.each(encoded, func(f field) error {
		if f.number == rowsField && !w.Failed() {
			writeDataSetRow(w, columns, types, f.bytes)
		}
		return w.Err()
	}))
	w.Close(']')
}

func writeDataSetRow(w *payload.Writer, columns [][]byte, types []datatype, encoded []byte) {
	written := 0
	w.Open('{')
	w.Fail(listLayout.each(encoded, func(cell field) error {
		if written == len(columns) {
			return errRaggedDataSet
		}
		var v wireValue
		w.Fail(cellLayout.each(cell.bytes, func(f field) error {
			v = wireValue{cellCarriers[f.number], f.bits, f.bytes}
			return nil
		}))
		writeMember(w, columns[written], types[written], v)
		written++
		return w.Err()
	}))
	if written != len(columns) {
		w.Fail(errRaggedDataSet)
	}
	w.Close('}')
}

// writeProperties writes an object. The writer's limit on depth ends the recursion.
func writeProperties(w *payload.Writer, encoded []byte) {
	const keysField, valuesField = 1, 2
	var keys [][]byte
	w.Open('{')
	w.Fail(propertySetLayout.each(encoded, func(f field) error {
		if f.number == keysField {
			keys = append(keys, f.bytes)
		}
		if len(keys) > payload.MaxFields {
			return payload.ErrTooWide
		}
		return w.Err()
	}))
	w.Fail(propertySetLayout.each(encoded, func(f field) error {
		if f.number != valuesField || w.Failed() {
			return w.Err()
		}
		if len(keys) == 0 {
			return errRaggedProperties
		}
		writeProperty(w, keys[0], f.bytes)
		keys = keys[1:]
		return nil
	}))
	if len(keys) > 0 {
		w.Fail(errRaggedProperties)
	}
	w.Close('}')
}

func writeProperty(w *payload.Writer, key, encoded []byte) {
	const typeField, nullField = 1, 2
	var t datatype
	var v wireValue
	isNull := false
	w.Fail(propertyLayout.each(encoded, func(f field) error {
		switch f.number {
		case typeField:
			t = datatype(f.bits)
		case nullField:
			isNull = f.bits != 0
		default:
			v = wireValue{propertyCarriers[f.number], f.bits, f.bytes}
		}
		return nil
	}))
	if isNull {
		v = wireValue{}
	}
	writeMember(w, key, t, v)
}

func writePropertyList(w *payload.Writer, encoded []byte) {
	w.Open('[')
	w.Fail(listLayout.each(encoded, func(f field) error {
		writeProperties(w, f.bytes)
		return w.Err()
	}))
	w.Close(']')
}
