package formats

import (
	"bytes"
	"encoding/json"
	"errors"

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
	{[]byte("inf"), nil},
	{[]byte("-inf"), nil},
	{[]byte("infinity"), nil},
	{[]byte("-infinity"), nil},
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
		w.Text(text)
	case text.IsArray():
		w.Fail(errNotBare)
	default:
		w.Raw(text)
	}
}
