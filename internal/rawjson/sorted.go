package rawjson

import (
	"bytes"
	"encoding/json"
	"iter"
	"math"
	"slices"
	"strconv"
)

// Sorter rewrites JSON as encoding/json writes a map: with no space, the members in the order of their names, the
// last of two with one name, and Go's spelling of text and fractions. A whole number keeps all its digits.
// Its zero value is ready, and allocates nothing for plain text once it has seen the largest object.
type Sorter struct {
	// members is a stack, with those of the innermost object on top.
	members []Member
}

// Member is one of an object. Name lacks the quotes and escapes that Quoted has.
type Member struct{ Name, Quoted, Value []byte }

// RawMembers is [Members] with no copy of a name, unless that has an escape.
func RawMembers(object []byte) iter.Seq[Member] {
	return func(yield func(Member) bool) {
		for i := firstEntry(object, '{'); startsEntry(object, i); {
			nameEnd := SkipText(object, i)
			start := SkipColon(object, nameEnd)
			end, _ := Skip(object, start)
			name := object[i+1 : nameEnd-1]
			if bytes.IndexByte(name, '\\') >= 0 {
				name = AppendUnescaped(nil, name)
			}
			if !yield(Member{name, object[i:nameEnd], object[start:end]}) {
				return
			}
			i = SkipComma(object, end)
		}
	}
}

// Append appends a valid value, which must not start or end with space.
func (s *Sorter) Append(dst, value []byte) []byte {
	switch value[0] {
	case '{':
		return s.appendObject(dst, value)
	case '[':
		dst = append(dst, '[')
		start := len(dst)
		for i := firstEntry(value, '['); startsEntry(value, i); {
			if len(dst) > start {
				dst = append(dst, ',')
			}
			end, _ := Skip(value, i)
			dst = s.Append(dst, value[i:end])
			i = SkipComma(value, end)
		}
		return append(dst, ']')
	case '"':
		return appendText(dst, value)
	case 't', 'f', 'n':
		return append(dst, value...)
	}
	return appendNumber(dst, value)
}

func (s *Sorter) appendObject(dst, object []byte) []byte {
	bottom := len(s.members)
	for m := range RawMembers(object) {
		s.members = append(s.members, m)
	}
	members := s.members[bottom:]
	slices.SortStableFunc(members, func(a, b Member) int { return bytes.Compare(a.Name, b.Name) })
	dst = append(dst, '{')
	for i := range members {
		if i+1 < len(members) && bytes.Equal(members[i].Name, members[i+1].Name) {
			continue
		}
		dst = append(appendText(dst, members[i].Quoted), ':')
		dst = append(s.Append(dst, members[i].Value), ',')
	}
	if len(members) > 0 {
		dst = dst[:len(dst)-1]
	}
	clear(s.members[bottom:])
	s.members = s.members[:bottom]
	return append(dst, '}')
}

// respelled marks the bytes that encoding/json may write otherwise. 0xE2 starts U+2028 and U+2029.
var respelled = [256]bool{'\\': true, '<': true, '>': true, '&': true, 0xE2: true}

func appendText(dst, quoted []byte) []byte {
	for _, c := range quoted {
		if respelled[c] {
			text, _ := json.Marshal(Unquote(quoted)) // which cannot fail for text
			return append(dst, text...)
		}
	}
	return append(dst, quoted...)
}

func appendNumber(dst, number []byte) []byte {
	// Up to this length, a fraction with no zero at its end is the shortest spelling of its float.
	const mostPlain = 16
	number = Unmarked(number)
	hasPoint, hasExponent := false, false
	for _, c := range number {
		hasPoint = hasPoint || c == '.'
		hasExponent = hasExponent || c == 'e' || c == 'E'
	}
	isPlain := len(number) <= mostPlain && number[len(number)-1] != '0' && !bytes.Contains(number, []byte(".000000"))
	if !hasExponent && (!hasPoint || isPlain) {
		return append(dst, number...)
	}
	f, err := strconv.ParseFloat(string(number), 64)
	if err != nil {
		return append(dst, number...)
	}
	if size := math.Abs(f); size == 0 || size >= 1e-6 && size < 1e21 {
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	text, _ := json.Marshal(f) // it is finite
	return append(dst, text...)
}
