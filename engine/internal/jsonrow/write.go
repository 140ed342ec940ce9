package jsonrow

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/internal/rawjson"
)

// Writer appends values as compact JSON, with numbers in their shortest form
// and no name twice in an object. It keeps scratch space between calls.
type Writer struct {
	// MarksFloats writes a whole float as 21.0, except in AppendObject.
	MarksFloats bool

	members []member // of the objects that are open, innermost last
	text    value.Arena
	moved   []byte
	sorted  bool
}

// member locates `"name":value,` in the output.
type member struct {
	start, nameEnd, end int
	precedence          int
}

// Append appends v.
func (w *Writer) Append(dst []byte, v value.Value) []byte {
	switch v.Kind() {
	case value.KindNull:
		return append(dst, "null"...)
	case value.KindText:
		return AppendText(dst, v.Text())
	case value.KindFloat:
		if w.MarksFloats {
			return appendMarked(dst, v)
		}
		if shortest := v.Text(); shortest != "" {
			return append(dst, shortest...)
		}
		return v.AppendScalar(dst)
	case value.KindTime:
		return append(v.AppendScalar(append(dst, '"')), '"')
	case value.KindArray, value.KindObject:
		c := Open(v, &w.text)
		c.at = 0
		dst = w.copy(dst, &c)
		w.text.Reset()
		return dst
	default:
		return v.AppendScalar(dst)
	}
}

func appendMarked(dst []byte, float value.Value) []byte {
	start := len(dst)
	dst = float.AppendScalar(dst)
	if rawjson.IsWhole(dst[start:]) {
		dst = append(dst, ".0"...)
	}
	return dst
}

// AppendCanonical appends v with names sorted, so that equal values give equal bytes.
func (w *Writer) AppendCanonical(dst []byte, v value.Value) []byte {
	w.sorted = true
	dst = w.Append(dst, v)
	w.sorted = false
	return dst
}

// copy rewrites the value under the cursor in one pass, however deep it is.
func (w *Writer) copy(dst []byte, c *Cursor) []byte {
	switch c.scan.at(c.at) {
	case '{':
		first := len(w.members)
		return w.closeObject(w.copyMembers(append(dst, '{'), c, 0), first)
	case '[':
		dst = append(dst, '[')
		for c.at++; c.More() && c.scan.at(c.at) != ']'; {
			dst = append(w.copy(dst, c), ',')
		}
		c.at++
		return CloseList(dst, ']')
	default:
		return w.Append(dst, c.Value())
	}
}

func (w *Writer) copyMembers(dst []byte, c *Cursor, precedence int) []byte {
	for c.at++; c.More() && c.scan.at(c.at) != '}'; {
		m := member{start: len(dst), precedence: precedence}
		dst = append(AppendText(dst, c.Name()), ':')
		m.nameEnd = len(dst)
		dst = append(w.copy(dst, c), ',')
		m.end = len(dst)
		w.members = append(w.members, m)
	}
	c.at++
	return dst
}

// Put appends one member to the object that the caller opened with '{'.
// Of members with one name the highest precedence stays, and among those the last.
func (w *Writer) Put(dst []byte, nameAndColon string, v value.Value, precedence int) []byte {
	start := len(dst)
	dst = append(w.Append(append(dst, nameAndColon...), v), ',')
	w.members = append(w.members, member{start, start + len(nameAndColon), len(dst), precedence})
	return dst
}

// Spread is Put for each member of an object.
func (w *Writer) Spread(dst []byte, object value.Value, precedence int) []byte {
	c := Open(object, &w.text)
	c.at = 0
	dst = w.copyMembers(dst, &c, precedence)
	w.text.Reset()
	return dst
}

// Close ends the object that Put and Spread built.
func (w *Writer) Close(dst []byte) []byte { return w.closeObject(dst, 0) }

func (w *Writer) closeObject(dst []byte, first int) []byte {
	if members := w.members[first:]; len(members) > 1 && (w.sorted || mayRepeat(dst, members)) {
		dst = w.dropRepeats(dst, members)
	}
	w.members = w.members[:first]
	if first == 0 {
		w.members = value.Recycle(w.members)
	}
	return CloseList(dst, '}')
}

func (m member) name(out []byte) []byte { return out[m.start:m.nameEnd] }

func mayRepeat(out []byte, members []member) bool {
	const fewEnoughToPair = 32
	if len(members) > fewEnoughToPair {
		return true
	}
	for i, m := range members {
		for _, earlier := range members[:i] {
			if string(m.name(out)) == string(earlier.name(out)) {
				return true
			}
		}
	}
	return false
}

func (w *Writer) dropRepeats(dst []byte, members []member) []byte {
	start := members[0].start
	slices.SortFunc(members, func(a, b member) int {
		return cmp.Or(bytes.Compare(a.name(dst), b.name(dst)), b.precedence-a.precedence, b.start-a.start)
	})
	members = slices.CompactFunc(members, func(a, b member) bool { return bytes.Equal(a.name(dst), b.name(dst)) })
	if !w.sorted {
		slices.SortFunc(members, func(a, b member) int { return a.start - b.start })
	}
	for _, m := range members {
		w.moved = append(w.moved, dst[m.start:m.end]...)
	}
	dst = append(dst[:start], w.moved...)
	w.moved = value.Recycle(w.moved)
	return dst
}

// CloseList ends an array or object whose every entry was followed by a comma.
func CloseList(dst []byte, bracket byte) []byte {
	if last := len(dst) - 1; dst[last] == ',' {
		dst = dst[:last]
	}
	return append(dst, bracket)
}

var quoter = rawjson.NewQuoter(rawjson.Spelling{ShortEscapes: "\b\f\n\r\t", RepairUTF8: true})

// AppendText appends s as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func AppendText(dst []byte, s string) []byte { return quoter.Append(dst, value.Bytes(s)) }
