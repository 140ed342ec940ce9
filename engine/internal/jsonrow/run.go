package jsonrow

import (
	"unicode/utf8"
	"unsafe"

	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/internal/rawjson"
)

// run holds the start of a row against a template's program, and fills the captures, of which there must be enough.
// It takes no string with an escape, and no number with an exponent or over longestNumber bytes.
func run(program, row []byte, captures []capture) verdict {
	if hasVectors && mayReadPast(row) {
		return runByVectors(program, row, captures)
	}
	return runByWords(program, row, captures)
}

// longestNumber leaves out the sign, and so does longestParsed.
const longestNumber, longestParsed = 32, 16

// mayReadPast reports whether the bytes that a vector may load after a row are there: in its array, or on the
// same page of memory. They decide nothing, since a program that goes past its end differs.
func mayReadPast(row []byte) bool {
	const reach, smallestPage = 80, 4096
	last := uintptr(unsafe.Pointer(unsafe.SliceData(row))) + uintptr(len(row)) - 1
	return len(row) > 0 && (cap(row)-len(row) >= reach || last%smallestPage < smallestPage-reach)
}

// runByWords is run on any processor.
func runByWords(program, row []byte, captures []capture) verdict {
	result, i := fits, 0
	for {
		length, then := int(program[1]), program[2]
		if length > len(row)-i || !startsWith(row[i:], program[stepHead:], length) {
			return differs
		}
		program, i = program[stepHead+length:], i+length
		switch {
		case then == finish:
			captures[0].start = uint32(i)
			return result
		case then == goOn:
			continue
		case then == capturePlace:
			captures[0].start, captures = uint32(i), captures[1:]
			continue
		case i == len(row):
			return differs
		}
		start, mantissa, decimals := i, int64(0), 0
		switch c := row[i]; {
		case c == '"':
			i = rawjson.SkipPlain(row, i+1)
			for i < len(row) && row[i] >= utf8.RuneSelf {
				result, i = fitsIfUTF8, rawjson.SkipPlain(row, i+1)
			}
			if i == len(row) || row[i] != '"' {
				return differs
			}
			i++
		case c <= '9':
			mantissa, decimals, i = plainNumber(row, i)
		default:
			_, i = literal(row, i)
		}
		if i == failed {
			return differs
		}
		if then == captureScalar {
			captures[0], captures = capture{uint32(start), uint32(i), mantissa, int64(decimals)}, captures[1:]
		}
	}
}

// startsWith reports whether text starts with so many bytes of a program. It must have that many.
func startsWith(text, program []byte, length int) bool {
	switch {
	case length > 2*word || len(text) < word:
		return value.View(text[:length]) == value.View(program[:length])
	case length > word:
		return wordAt(text, 0) == wordAt(program, 0) && wordAt(text, length-word) == wordAt(program, length-word)
	default:
		return (wordAt(text, 0)^wordAt(program, 0))<<(uint(word-length)*8) == 0
	}
}

// plainNumber reads a number up to any exponent. end is failed if there is none, or it is too long.
func plainNumber(row []byte, first int) (mantissa int64, decimals, end int) {
	if row[first] == '-' {
		first++
	}
	mantissa, end = appendDigits(0, row, first)
	if end == first || row[first] == '0' && end > first+1 {
		return 0, 0, failed
	}
	if point := end; point < len(row) && row[point] == '.' {
		mantissa, end = appendDigits(mantissa, row, point+1)
		decimals = end - point - 1
		if decimals == 0 {
			return 0, 0, failed
		}
	}
	switch {
	case end-first > longestNumber:
		return 0, 0, failed
	case end-first > longestParsed:
		return 0, unparsed, end
	default:
		return mantissa, decimals, end
	}
}
