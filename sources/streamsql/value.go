package streamsql

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
)

// value is one of a cursor's, exactly as its database holds it: int:7, real:0.5, text:"a" or blob:ff00.
type value string

func valueOf(scanned any) value {
	switch v := scanned.(type) {
	case int64:
		return value("int:" + strconv.FormatInt(v, 10))
	case float64:
		return value("real:" + strconv.FormatFloat(v, 'g', -1, 64))
	case []byte:
		return value("blob:" + hex.EncodeToString(v))
	}
	return value("text:" + strconv.Quote(fmt.Sprint(scanned)))
}

// argument is the value to bind.
func (v value) argument() (any, error) {
	switch kind, text, _ := strings.Cut(string(v), ":"); kind {
	case "int":
		return strconv.ParseInt(text, 10, 64)
	case "real":
		return strconv.ParseFloat(text, 64)
	case "blob":
		return hex.AppendDecode([]byte{}, []byte(text))
	default:
		return strconv.Unquote(text)
	}
}

func spell(values []value) string {
	var parts []string
	for _, v := range values {
		_, text, _ := strings.Cut(string(v), ":")
		parts = append(parts, fmt.Sprintf("%.100s", text))
	}
	return strings.Join(parts, ", ")
}

// text returns the value with no kind and no quotes.
func (v value) text() string {
	kind, text, _ := strings.Cut(string(v), ":")
	if kind == "text" {
		text, _ = strconv.Unquote(text) // valueOf has quoted it
	}
	return text
}

// whole returns the bits of a whole number, signed or not, so that differences come out right for both.
func (v value) whole() (uint64, bool) {
	text := v.text()
	if strings.HasPrefix(text, "-") {
		signed, err := strconv.ParseInt(text, 10, 64)
		return uint64(signed), err == nil
	}
	unsigned, err := strconv.ParseUint(text, 10, 64)
	return unsigned, err == nil && !strings.HasPrefix(string(v), "blob:")
}
