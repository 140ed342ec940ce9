package secret

import (
	"strings"
	"unicode/utf8"
)

// longestSecret is how far past a cut Start looks, so that it does not show the first part of a secret.
const longestSecret = 8 << 10

// Start returns a copy of at most so many bytes of a text, with its secrets hidden. Its cost does not grow with the text.
func Start[T string | []byte](text T, most int) (start string, isCut bool) {
	read := min(len(text), most+longestSecret)
	hidden := Hide(string(text[:read]))
	if read < len(text) { // a secret may run on from the last part
		most = min(most, max(len(hidden)-longestSecret, 0))
	} else if len(hidden) <= most {
		return hidden, false
	}
	for most > 0 && !utf8.RuneStart(hidden[most]) {
		most--
	}
	return strings.Clone(hidden[:most]), true
}
