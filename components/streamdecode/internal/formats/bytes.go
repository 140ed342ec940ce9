package formats

import "github.com/weirsql/weir/components/streamdecode/internal/payload"

// Bytes makes the whole payload, as base64, the one field of a row.
func Bytes(field string) Func {
	return func(content []byte) (Decoded, error) {
		var w payload.Writer
		w.Open('{')
		w.Name(field)
		w.Bytes(content)
		w.Close('}')
		return asRows(w.Value())
	}
}
