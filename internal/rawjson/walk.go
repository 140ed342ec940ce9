// Package rawjson walks JSON without decoding it, and quotes and unquotes its text.
//
// It validates nothing. Check input first, with engine.NormalizeJSON or encoding/json.
package rawjson

import (
	"bytes"
	"iter"
	"unsafe"
)

// Source is JSON in either of Go's types for text. What is cut from it has the same type, and is not copied.
type Source interface{ ~string | ~[]byte }

// bytesOf returns the bytes of source without a copy, so they must only be read.
// A string and a slice both start with the pointer to their bytes.
func bytesOf[S Source](source S) []byte {
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&source)), len(source))
}

// Members yields the names and values of a valid object, in order, and nothing for any other value.
// A name that occurs twice is yielded twice.
func Members[S Source](object S) iter.Seq2[string, S] {
	return func(yield func(string, S) bool) {
		data := bytesOf(object)
		for i := firstEntry(data, '{'); startsEntry(data, i); {
			nameEnd := SkipText(data, i)
			start := SkipColon(data, nameEnd)
			end, _ := Skip(data, start)
			if !yield(Unquote(object[i:nameEnd]), object[start:end]) {
				return
			}
			i = SkipComma(data, end)
		}
	}
}

// Elements yields the elements of a valid array, in order, and nothing for any other value.
func Elements[S Source](array S) iter.Seq[S] {
	return func(yield func(S) bool) {
		data := bytesOf(array)
		for i := firstEntry(data, '['); startsEntry(data, i); {
			end, _ := Skip(data, i)
			if !yield(array[i:end]) {
				return
			}
			i = SkipComma(data, end)
		}
	}
}

// firstEntry returns the position after the opening bracket and any space, or len(data) if data opens otherwise.
func firstEntry(data []byte, bracket byte) int {
	i := SkipSpace(data, 0)
	if i == len(data) || data[i] != bracket {
		return len(data)
	}
	return SkipSpace(data, i+1)
}

func startsEntry(data []byte, i int) bool {
	return i < len(data) && data[i] != '}' && data[i] != ']'
}

// SkipSpace returns the position of the first byte from i on that is not JSON's white space.
func SkipSpace(data []byte, i int) int {
	for uint(i) < uint(len(data)) {
		if c := data[i]; c > ' ' || (c != ' ' && c != '\n' && c != '\t' && c != '\r') {
			break
		}
		i++
	}
	return i
}

// SkipComma goes from the end of an element or member to the start of the next, or to the closing bracket.
func SkipComma(data []byte, i int) int {
	for uint(i) < uint(len(data)) && (data[i] == ',' || data[i] <= ' ') {
		i++
	}
	return i
}

// SkipColon goes from the end of a member's name to the start of its value.
func SkipColon(data []byte, i int) int {
	for uint(i) < uint(len(data)) && (data[i] == ':' || data[i] <= ' ') {
		i++
	}
	return i
}

// delimiters marks the bytes that can start or end a value.
var delimiters = [256]bool{
	'"': true, '{': true, '}': true, '[': true, ']': true, ',': true,
	' ': true, '\t': true, '\r': true, '\n': true,
}

// Skip returns the position after the value that starts at i, and how deeply that value nests arrays and objects.
// It goes by brackets and quotes alone, so it takes any input. A value that is never closed ends with data.
func Skip(data []byte, i int) (end, deepest int) {
	depth := 0
	for uint(i) < uint(len(data)) {
		c := data[i]
		i++
		if !delimiters[c] {
			continue
		}
		switch {
		case c == '"':
			i = SkipText(data, i-1)
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case depth == 0:
			return i - 1, 0 // the byte that ends a number or a literal is not part of it
		case c == '}' || c == ']':
			depth--
		}
		if depth == 0 {
			return i, deepest
		}
	}
	return len(data), deepest
}

// SkipText returns the position after the string whose opening quote is at i, or len(data) if it is never closed.
func SkipText(data []byte, i int) int {
	for {
		distance := bytes.IndexByte(data[i+1:], '"')
		if distance < 0 {
			return len(data)
		}
		i += 1 + distance
		backslashes := 0
		for data[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i + 1
		}
	}
}
