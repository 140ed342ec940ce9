package formats

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
)

type edgexReading struct {
	resourceName, valueType         string
	value, objectValue, binaryValue payload.Value
	origin, units, mediaType, tags  payload.Value
}

func parseReading(object payload.Value) (r edgexReading) {
	for name, value := range object.Members() {
		switch name {
		case "resourceName":
			r.resourceName = value.Text()
		case "valueType":
			r.valueType = value.Text()
		case "value":
			r.value = value
		case "objectValue":
			r.objectValue = value
		case "binaryValue":
			r.binaryValue = value
		case "origin":
			r.origin = value
		case "units":
			r.units = value
		case "mediaType":
			r.mediaType = value
		case "tags":
			r.tags = value
		}
	}
	return r
}

// typed returns the reading's value as its valueType.
func (r *edgexReading) typed() (payload.Value, error) {
	valueType := strings.ToLower(r.valueType)
	elementType, isArray := strings.CutSuffix(valueType, "array")
	write := edgexTypes[elementType]
	switch {
	case r.resourceName == "":
		return nil, errors.New("it has no resourceName")
	case elementType == "object":
		return r.objectValue, nil
	case valueType == "binary":
		return r.binaryValue, nil
	case write == nil:
		return nil, fmt.Errorf("the valueType %.40q is unknown", r.valueType)
	case !r.value.IsText():
		return r.value, nil
	case valueType == "uint8array" && !strings.HasPrefix(r.value.Text(), "["):
		write = edgexBytes
	case isArray:
		write = edgexArray(write, elementType == "string")
	}
	var w payload.Writer
	if text := r.value.Text(); !write(&w, text) {
		return nil, fmt.Errorf("%.40q is no %s", text, r.valueType)
	}
	return w.Value()
}

// edgexType writes the value that text spells, and reports whether it spells one.
type edgexType func(w *payload.Writer, text string) bool

var edgexTypes = map[string]edgexType{
	"int8": edgexInt(8), "int16": edgexInt(16), "int32": edgexInt(32), "int64": edgexInt(64),
	"uint8": edgexUint(8), "uint16": edgexUint(16), "uint32": edgexUint(32), "uint64": edgexUint(64),
	"float32": edgexFloat, "float64": edgexFloat, "bool": edgexBool, "string": edgexString,
}

func edgexInt(bits int) edgexType {
	return func(w *payload.Writer, text string) bool {
		n, err := strconv.ParseInt(text, 10, bits)
		w.Int(n)
		return err == nil
	}
}

func edgexUint(bits int) edgexType {
	return func(w *payload.Writer, text string) bool {
		n, err := strconv.ParseUint(text, 10, bits)
		w.Uint(n)
		return err == nil
	}
}

func edgexFloat(w *payload.Writer, text string) bool {
	f, err := strconv.ParseFloat(text, 64)
	w.Float(f, 64)
	return err == nil
}

func edgexBool(w *payload.Writer, text string) bool {
	b, err := strconv.ParseBool(text)
	w.Bool(b)
	return err == nil
}

func edgexString(w *payload.Writer, text string) bool {
	w.Text([]byte(text))
	return true
}

// edgexBytes reads a Uint8Array that was sent as numbers, which Go writes as base64 in JSON and as bytes in CBOR.
func edgexBytes(w *payload.Writer, text string) bool {
	numbers, err := base64.StdEncoding.DecodeString(text)
	w.Open('[')
	for _, n := range numbers {
		w.Uint(uint64(n))
	}
	w.Close(']')
	return err == nil
}

// edgexArray reads "[1, 2]". EdgeX quotes the strings of an array only in its latest versions.
func edgexArray(element edgexType, ofStrings bool) edgexType {
	return func(w *payload.Writer, text string) bool {
		inside, opens := strings.CutPrefix(text, "[")
		inside, closes := strings.CutSuffix(inside, "]")
		if ofStrings && strings.HasPrefix(inside, `"`) {
			if quoted, err := payload.Parse([]byte(text)); err == nil {
				w.Raw(quoted)
				return true
			}
		}
		w.Open('[')
		for part := range strings.SplitSeq(inside, ",") {
			if inside != "" && !element(w, strings.TrimSpace(part)) {
				return false
			}
		}
		w.Close(']')
		return opens && closes
	}
}
