package body

import (
	"cmp"
	"encoding/base64"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/weirsql/weir/internal/rawjson"
	"github.com/weirsql/weir/internal/sink"
)

const (
	edgexBinary = "Binary"
	edgexObject = "Object"
	edgexArray  = "Array"
)

var isEdgeXType = regexp.MustCompile(`^((Bool|String|(Int|Uint)(8|16|32|64)|Float(32|64)|Object)(Array)?|Binary)$`).MatchString

// edgexTypeOf makes each number a float, so that a column's type does not change between 21.5 and 22.
func edgexTypeOf(value []byte) string {
	switch value[0] {
	case 't', 'f':
		return "Bool"
	case '"':
		return "String"
	case '{', 'n':
		return edgexObject
	case '[':
	default:
		return "Float64"
	}
	common := ""
	for element := range rawjson.Elements(value) {
		if element[0] == '[' {
			return edgexObject
		}
		own := edgexTypeOf(element)
		if own == edgexObject || common != "" && own != common {
			return edgexObject
		}
		common = own
	}
	return cmp.Or(common, "String") + edgexArray
}

// set gives the reading a value, and reports whether that fits its type.
func (r *edgexReading) set(value []byte) (fits bool) {
	element, isArray := strings.CutSuffix(r.ValueType, edgexArray)
	switch {
	case !isEdgeXType(r.ValueType) || isArray && value[0] != '[':
		return false
	case element == edgexObject:
		r.ObjectValue = value
		return true
	case element == edgexBinary:
		var err error
		r.BinaryValue, err = base64.StdEncoding.DecodeString(sink.Text(value))
		return err == nil && value[0] == '"'
	case !isArray:
		text, fits := edgexText(element, value)
		r.Value = &text
		return fits
	}
	var texts []string
	for each := range rawjson.Elements(value) {
		text, fits := edgexText(element, each)
		if !fits {
			return false
		}
		texts = append(texts, text)
	}
	text := "[" + strings.Join(texts, ", ") + "]"
	r.Value = &text
	return true
}

// edgexText spells a value of a simple type as EdgeX does. An integer loses any fraction.
func edgexText(valueType string, value []byte) (_ string, fits bool) {
	kind := strings.TrimRight(valueType, "0123456789")
	bits, _ := strconv.Atoi(valueType[len(kind):]) // only numbers have any
	switch kind {
	case "Bool":
		return string(value), value[0] == 't' || value[0] == 'f'
	case "String":
		return sink.Text(value), value[0] == '"'
	case "Float":
		number, err := strconv.ParseFloat(string(value), bits)
		return strconv.FormatFloat(number, 'e', -1, bits), err == nil
	case "Int":
		number, err := strconv.ParseInt(wholePart(string(value)), 10, bits)
		return strconv.FormatInt(number, 10), err == nil
	}
	number, err := strconv.ParseUint(wholePart(string(value)), 10, bits)
	return strconv.FormatUint(number, 10), err == nil
}

// wholePart returns the digits of a number before its point, and any other text as it is.
func wholePart(text string) string {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || !strings.ContainsAny(text, ".eE") {
		return text
	}
	return strconv.FormatFloat(math.Trunc(number)+0, 'f', 0, 64) // the sum has no sign if it is zero
}
