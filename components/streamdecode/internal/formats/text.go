package formats

import "github.com/weirsql/weir/components/streamdecode/internal/payload"

// Text makes the whole payload the one field of a row.
func Text(field string) Func {
	return func(content []byte) (Decoded, error) {
		text, err := plainText(content)
		if err != nil {
			return Decoded{}, err
		}
		var w payload.Writer
		w.Open('{')
		w.Name(field)
		w.Text(text)
		w.Close('}')
		return asRows(w.Value())
	}
}
