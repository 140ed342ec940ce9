package payload

import (
	"bytes"
	"encoding/json"
	"errors"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func rewrite(w *Writer, v Value) {
	switch {
	case v.IsObject():
		w.Open('{')
		for name, member := range v.Members() {
			w.Name(name)
			rewrite(w, member)
		}
		w.Close('}')
	case v.IsArray():
		w.Open('[')
		for element := range v.Elements() {
			rewrite(w, element)
		}
		w.Close(']')
	case v.IsText():
		w.Text([]byte(v.Text()))
	default:
		w.Raw(v)
	}
}

func FuzzAgainstEncodingJSON(f *testing.F) {
	for _, seed := range []string{`{ "a" : [ 1 , {} , [ ] ] , "\u00e9\\" :"]\"" }`, `[1,null]`, `[ ]`, `{"a":1}`, `"\ud800"`, `[`, `-1e5`} {
		f.Add([]byte(seed))
	}
	read := func(t *testing.T, text []byte) (tree any) {
		t.Helper()
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		require.True(t, json.Valid(text), "%s", text)
		require.NoError(t, decoder.Decode(&tree))
		return tree
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := Parse(text)
		if errors.Is(err, ErrTooDeep) {
			return
		}
		require.Equal(t, json.Valid(text) && utf8.Valid(text), err == nil)
		if err == nil {
			var w Writer
			rewrite(&w, v)
			rewritten, err := w.Value()
			require.NoError(t, err)
			require.Equal(t, read(t, text), read(t, rewritten))
		}
	})
}
