package rawjson

import "bytes"

// AppendAsFloats appends JSON with ".0" after each whole number, which tells it from an integer. The text need not be valid.
func AppendAsFloats(dst, text []byte) []byte {
	copied, inText := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inText = !inText
		case c == '\\':
			i++
		case !inText && isDigit(c):
			start := i
			for i+1 < len(text) && (isDigit(text[i+1]) || bytes.IndexByte([]byte(".eE+-"), text[i+1]) >= 0) {
				i++
			}
			if IsWhole(text[start : i+1]) {
				dst = append(append(dst, text[copied:i+1]...), ".0"...)
				copied = i + 1
			}
		}
	}
	return append(dst, text[copied:]...)
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// IsWhole reports whether a value is a number with no point and no exponent.
func IsWhole(value []byte) bool {
	digits := bytes.TrimPrefix(value, []byte("-"))
	for _, c := range digits {
		if !isDigit(c) {
			return false
		}
	}
	return len(digits) > 0
}

// Unmarked returns a whole number without the ".0" that marks it as a float, and any other value as it is.
func Unmarked(value []byte) []byte {
	if whole, isMarked := bytes.CutSuffix(value, []byte(".0")); isMarked && IsWhole(whole) {
		return whole
	}
	return value
}
