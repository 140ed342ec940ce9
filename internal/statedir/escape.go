package statedir

import (
	"crypto/sha256"
	"fmt"
)

const longestName = 100

// Escape turns any text into one element of a path, which no other text gives.
func Escape(text string) string {
	var name []byte
	for _, c := range []byte(text) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_' {
			name = append(name, c)
		} else {
			name = fmt.Appendf(name, "%%%02X", c)
		}
	}
	switch {
	case len(name) == 0:
		return "%"
	case len(name) > longestName:
		return fmt.Sprintf("%s~%.16x", name[:longestName/2], sha256.Sum256([]byte(text)))
	}
	return string(name)
}
