package rawjson

import (
	"bytes"
	"encoding/hex"
	"unicode/utf16"
	"unicode/utf8"
)

// unescaped maps the letter of a short escape to the byte that it stands for.
var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

const shortEscapeLength, unicodeEscapeLength = len(`\n`), len(`\u000a`)

// Unquote returns the text of a valid JSON string. A Go string without escapes is not copied.
func Unquote[S Source](quoted S) string {
	content := quoted[1 : len(quoted)-1]
	if bytes.IndexByte(bytesOf(content), '\\') < 0 {
		return string(content)
	}
	return string(AppendUnescaped(make([]byte, 0, len(content)), bytesOf(content)))
}

// AppendUnescaped appends the text that the content of a valid JSON string, without its quotes, stands for.
// Half a surrogate pair becomes U+FFFD, as in encoding/json.
func AppendUnescaped(dst, content []byte) []byte {
	for len(content) > 0 {
		switch {
		case content[0] != '\\':
			dst = append(dst, content[0])
			content = content[1:]
		case content[1] != 'u':
			dst = append(dst, unescaped[content[1]])
			content = content[shortEscapeLength:]
		default:
			r := codeUnit(content)
			content = content[unicodeEscapeLength:]
			if pair := utf16.DecodeRune(r, codeUnit(content)); pair != utf8.RuneError {
				r = pair
				content = content[unicodeEscapeLength:]
			}
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

// EscapeLength returns the length of the escape whose backslash starts data, or 0 if JSON has no such escape.
func EscapeLength(data []byte) int {
	switch {
	case len(data) >= shortEscapeLength && unescaped[data[1]] != 0:
		return shortEscapeLength
	case codeUnit(data) >= 0:
		return unicodeEscapeLength
	default:
		return 0
	}
}

// codeUnit reads a leading \uXXXX, or returns -1.
func codeUnit(data []byte) rune {
	if len(data) < unicodeEscapeLength || data[0] != '\\' || data[1] != 'u' {
		return -1
	}
	var unit [2]byte
	if _, err := hex.Decode(unit[:], data[2:unicodeEscapeLength]); err != nil {
		return -1
	}
	return rune(unit[0])<<8 | rune(unit[1])
}
