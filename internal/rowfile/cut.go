package rowfile

import "unicode/utf8"

// What a line has, apart from delimiters.
const (
	seenQuote = 1 << iota
	seenNonASCII
)

// cutLine stores in ends the position of each delimiter in the first line of text, and then that of its end.
// It returns how many those are, or 0 if the line does not end or has too many.
func cutLine(text []byte, delimiter byte, ends []uint32) (count, seen int) {
	if hasVectors {
		count, seen = cutByVectors(text, delimiter, ends)
		if count > 0 {
			return count, seen
		}
	}
	return cutByBytes(text, delimiter, ends)
}

// cutByBytes is cutLine on any processor.
func cutByBytes(text []byte, delimiter byte, ends []uint32) (count, seen int) {
	for i, c := range text {
		switch c {
		case delimiter, '\n':
			if count == len(ends) {
				return 0, 0
			}
			ends[count] = uint32(i)
			count++
			if c == '\n' {
				return count, seen
			}
		case '"':
			seen |= seenQuote
		}
		if c >= utf8.RuneSelf {
			seen |= seenNonASCII
		}
	}
	return 0, 0
}
