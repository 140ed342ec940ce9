package rawjson

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// IsBare reports whether text, which need not be JSON, looks like a lone number, boolean or word.
// It serves to give advice when such a payload is refused.
func IsBare(text []byte) bool {
	const longest = 64
	text = bytes.TrimSpace(text)
	if len(text) == 0 || len(text) > longest || !utf8.Valid(text) {
		return false
	}
	return !bytes.ContainsAny(text, "{}[],;=") && !bytes.ContainsFunc(text, unicode.IsControl)
}
