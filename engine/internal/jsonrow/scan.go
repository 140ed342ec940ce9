// Package jsonrow reads and writes rows as JSON without building maps.
package jsonrow

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/internal/rawjson"
)

// MaxDepth is how deeply a row may nest arrays and objects.
const MaxDepth = 128

// The limits that input can pass.
var (
	ErrTooDeep  = fmt.Errorf("the JSON is nested deeper than the limit of %d", MaxDepth)
	ErrTooLarge = fmt.Errorf("the message is larger than the limit of %d MiB", value.MaxBytes>>20)
)

// failed is the position that a scanner returns once it has set err.
const failed = -1

// trusted is the starting depth for JSON that was validated before, which no limit should stop.
const trusted = -1 << 30

// scanner validates JSON as RFC 8259 defines it, UTF-8 included, and also takes NaN and infinity. Each method
// takes the position of a value's first byte and returns the one after its last.
type scanner struct {
	data  []byte
	arena *value.Arena // receives text that had escapes
	err   error
	// sawNonFinite is set once it has read a NaN or an infinity.
	sawNonFinite bool

	// For a Decoder: what it expects, and how many members have been read.
	leads  []lead
	member int
	learns bool
}

func (s *scanner) fail(i int, want string) int {
	if i >= len(s.data) {
		s.err = errors.New("invalid JSON: it ends where " + want + " should follow")
	} else {
		s.err = fmt.Errorf("invalid JSON at byte %d: expected %s, found %q", i+1, want, s.data[i:i+1])
	}
	return failed
}

// at returns the byte at i, or 0, which no token starts with, past the end.
func (s *scanner) at(i int) byte {
	if uint(i) < uint(len(s.data)) {
		return s.data[i]
	}
	return 0
}

func (s *scanner) space(i int) int { return rawjson.SkipSpace(s.data, i) }

func (s *scanner) finish(i int) error {
	if i != failed && s.space(i) < len(s.data) {
		s.fail(s.space(i), "the end")
	}
	return s.err
}

func (s *scanner) skip(i, depth int) int {
	switch c := s.at(i); {
	case c == '"':
		end, _ := s.skipText(i)
		return end
	case c <= '9':
		return s.skipNumber(i)
	default:
		_, end := s.value(i, depth)
		return end
	}
}

func (s *scanner) value(i, depth int) (v value.Value, end int) {
	switch c := s.at(i); {
	case c == '"':
		text, end := s.text(i)
		return value.Text(text), end
	case c <= '9':
		return s.number(i)
	case c == '{':
		end = s.object(i, depth, nil, nil)
		if end != failed {
			v = value.Object(value.View(s.data[i:end]))
		}
	case c == '[':
		end = s.array(i, depth)
		if end != failed {
			v = value.Array(value.View(s.data[i:end]))
		}
	default:
		v, end = literal(s.data, i)
		if end == failed {
			return value.StatedNull, s.nonFinite(i, i)
		}
	}
	return v, end
}

func literal(data []byte, i int) (v value.Value, end int) {
	switch rest := value.View(data[i:]); {
	case strings.HasPrefix(rest, "true"):
		return value.Bool(true), i + len("true")
	case strings.HasPrefix(rest, "false"):
		return value.Bool(false), i + len("false")
	case strings.HasPrefix(rest, "null"):
		return value.StatedNull, i + len("null")
	default:
		return value.Null, failed
	}
}

// object fills the slots that shape names. A nil shape only validates.
func (s *scanner) object(i, depth int, shape *Shape, slots []value.Value) int {
	if depth >= MaxDepth {
		s.err = ErrTooDeep
		return failed
	}
	for opens := true; i != failed; opens = false {
		if shape != nil {
			end := s.familiar(i, shape, opens, slots)
			i, opens = end, opens && end == i
		}
		if s.at(i) == '}' {
			return i + 1
		}
		field, start, ended := s.name(i, shape, opens)
		switch {
		case ended:
			return start
		case field == nil:
			i = s.skip(start, depth+1)
		default:
			i = s.field(start, depth+1, field, slots)
		}
	}
	return failed
}

// name reads from an object's brace, or the end of a value, up to the next value. It reports whether the object ended instead, or failed.
func (s *scanner) name(start int, object *Shape, opens bool) (field *Shape, end int, ended bool) {
	i := s.space(start)
	switch {
	case s.at(i) == '}':
		return nil, i + 1, true
	case !opens && s.at(i) != ',':
		return nil, s.fail(i, "a comma or }"), true
	}
	i = s.space(i + 1)
	if opens && s.at(i) == '}' {
		return nil, i + 1, true
	}
	if s.at(i) != '"' {
		return nil, s.fail(i, "a quoted name"), true
	}
	end, escaped := s.skipText(i)
	if end == failed {
		return nil, failed, true
	}
	if object != nil {
		name := s.data[i+1 : end-1]
		if escaped {
			name = value.Bytes(s.unescape(name))
		}
		field = object.find(value.View(name))
	}
	i = s.space(end)
	if s.at(i) != ':' {
		return nil, s.fail(i, "a colon"), true
	}
	i = s.space(i + 1)
	if s.learns && object != nil {
		s.learn(start, i, object, field, opens)
	}
	return field, i, false
}

func (s *scanner) field(i, depth int, shape *Shape, slots []value.Value) (end int) {
	var v value.Value
	// Of duplicate keys the last wins, so nothing of an earlier one may remain.
	for _, slot := range shape.below {
		slots[slot] = value.NoMember
		if s.at(i) == '[' {
			slots[slot] = value.MemberOfArray
		}
	}
	if len(shape.below) == 0 || s.at(i) != '{' {
		v, end = s.value(i, depth)
	} else {
		end = s.object(i, depth, shape, slots)
		if end != failed {
			v = value.Object(value.View(s.data[i:end]))
		}
	}
	if shape.slot != noSlot {
		slots[shape.slot] = v
	}
	return end
}

func (s *scanner) array(i, depth int) int {
	if depth >= MaxDepth {
		s.err = ErrTooDeep
		return failed
	}
	i = s.space(i + 1)
	if s.at(i) == ']' {
		return i + 1
	}
	for {
		i = s.skip(i, depth+1)
		if i == failed {
			return failed
		}
		i = s.space(i)
		switch s.at(i) {
		case ',':
			i = s.space(i + 1)
		case ']':
			return i + 1
		default:
			return s.fail(i, "a comma or ]")
		}
	}
}

func (s *scanner) skipText(i int) (end int, escaped bool) {
	for i++; ; {
		i = rawjson.SkipPlain(s.data, i)
		switch c := s.at(i); {
		case c == '"':
			return i + 1, escaped
		case c == '\\':
			length := rawjson.EscapeLength(s.data[i:])
			if length == 0 {
				return s.fail(i+1, "an escape"), false
			}
			i += length
			escaped = true
		case c < ' ':
			return s.fail(i, "a closing quote"), false
		default:
			_, size := utf8.DecodeRune(s.data[i:])
			if size == 1 {
				return s.fail(i, "UTF-8"), false
			}
			i += size
		}
	}
}

func (s *scanner) text(i int) (string, int) {
	switch end, escaped := s.skipText(i); {
	case end == failed:
		return "", failed
	case escaped:
		return s.unescape(s.data[i+1 : end-1]), end
	default:
		return value.View(s.data[i+1 : end-1]), end
	}
}

// unescape decodes the content of a validated string into the arena.
func (s *scanner) unescape(content []byte) string {
	mark := s.arena.Mark()
	s.arena.Buf = rawjson.AppendUnescaped(s.arena.Buf, content)
	return s.arena.Since(mark)
}
