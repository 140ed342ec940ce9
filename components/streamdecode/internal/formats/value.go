package formats

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
)

var errNotBare = errors.New("the payload is an object or an array, which the format json reads")

// valueWords are the words that are not text, in any case. Firmware prints a failed reading as nan or inf.
var valueWords = []struct{ word, json []byte }{
	{[]byte("true"), []byte("true")},
	{[]byte("false"), []byte("false")},
	{[]byte("null"), nil},
	{[]byte("nan"), nil},
	{[]byte("-nan"), nil},
	{[]byte("+nan"), nil},
	{[]byte("inf"), nil},
	{[]byte("-inf"), nil},
	{[]byte("+inf"), nil},
	{[]byte("infinity"), nil},
	{[]byte("-infinity"), nil},
	{[]byte("+infinity"), nil},
}

// Value makes a bare number, boolean or word the one field of a row.
func Value(field string) Func {
	return func(content []byte) (Decoded, error) {
		text, err := plainText(content)
		if err != nil {
			return Decoded{}, err
		}
		text = bytes.Trim(text, " \t\r\n\x00") // firmware in C often sends a string's terminator too
		if len(text) == 0 {
			return Decoded{}, errEmpty
		}
		var w payload.Writer
		w.Open('{')
		w.Name(field)
		writeBare(&w, text)
		w.Close('}')
		return asRows(w.Value())
	}
}

func writeBare(w *payload.Writer, text payload.Value) {
	for _, known := range valueWords {
		if len(text) == len(known.word) && bytes.EqualFold(text, known.word) {
			w.Raw(known.json)
			return
		}
	}
	switch {
	case text.IsObject():
		w.Fail(errNotBare)
	case !json.Valid(text):
		if number := printedNumber(text); number != nil {
			w.Raw(number)
		} else {
			w.Text(text)
		}
	case text.IsArray():
		w.Fail(errNotBare)
	default:
		w.Raw(text)
	}
}

// printed matches a decimal number as firmware prints it. It captures the sign, the whole part, the fraction with its point, and the exponent.
var printed = regexp.MustCompile(`^([+-]?)(\d*)(\.\d*)?([eE][+-]?\d+)?$`)

// printedNumber spells a number such as +21.5, -05.2 or .5 as JSON does. It returns nil for
// other text, and for one with neither a sign nor a point, since 007 is more likely an id.
func printedNumber(text []byte) []byte {
	if !bytes.ContainsAny(text, "+-.") {
		return nil
	}
	parts := printed.FindSubmatch(text)
	if parts == nil {
		return nil
	}
	sign, whole, fraction, exponent := parts[1], parts[2], parts[3], parts[4]
	if len(whole) == 0 && len(fraction) <= 1 || len(sign) == 0 && len(fraction) == 0 {
		return nil
	}
	whole = bytes.TrimLeft(whole, "0")
	if len(whole) == 0 {
		whole = []byte("0")
	}
	if len(fraction) == 1 {
		fraction = []byte(".0")
	}
	return slices.Concat(bytes.TrimPrefix(sign, []byte("+")), whole, fraction, exponent)
}
