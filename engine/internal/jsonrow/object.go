package jsonrow

import (
	"encoding/binary"
	"slices"

	"github.com/weirsql/weir/engine/internal/value"
)

// Most names and values are so short that a call to copy them would cost more than the copying. They are moved as whole words.
const shortText = 2 * word

// Names are those of an object's members, ready to be written.
type Names []prefix

// prefix is what comes before a member's value, such as `,"name":`.
type prefix struct {
	text string
	// head has the first bytes of text.
	head [shortText]byte
}

// NewNames takes names that differ.
func NewNames(names []string) Names {
	all, before := make(Names, len(names)), byte('{')
	for i, name := range names {
		all[i].text, before = string(append(AppendText([]byte{before}, name), ':')), ','
		copy(all[i].head[:], all[i].text)
	}
	return all
}

// AppendObject appends an object with those names, and the first values. It may write to the spare capacity of dst.
func (w *Writer) AppendObject(dst []byte, names Names, values []value.Value) []byte {
	if len(names) == 0 {
		return append(dst, "{}"...)
	}
	values = values[:len(names)]
	for i := range names {
		if cap(dst)-len(dst) < len(memberRoom{}) {
			dst = slices.Grow(dst, len(memberRoom{}))
		}
		written, isWhole := (*memberRoom)(dst[len(dst):cap(dst)]).put(&names[i], &values[i])
		dst = dst[:len(dst)+written]
		if isWhole {
			continue
		}
		if written == 0 {
			dst = append(dst, names[i].text...)
		}
		if v := &values[i]; v.IsNumber() {
			dst = v.AppendScalar(dst)
		} else {
			dst = w.Append(dst, *v)
		}
	}
	return append(dst, '}')
}

// memberRoom takes a short name and a short value.
type memberRoom [3 * shortText]byte

// put writes the name if it is short, and then the value if it is short text that needs no escape, or a float whose spelling is known.
// It returns how many bytes that took, and whether it wrote both.
func (room *memberRoom) put(name *prefix, v *value.Value) (written int, isWhole bool) {
	const half, everyByte = word / 2, 0x0101010101010101
	start, text := uint(len(name.text)), v.Text()
	if start > shortText {
		return 0, false
	}
	*(*[shortText]byte)(room[:]) = name.head
	n, quotes := uint(len(text)), uint(0)
	if v.Kind() == value.KindText {
		quotes = 1
	} else if v.Kind() != value.KindFloat {
		return int(start), false
	}
	if n == 0 || n > shortText {
		return int(start), false
	}
	// head and tail have each byte of the text, and no other.
	var head, tail uint64
	to := (*[shortText + 1]byte)(room[start+quotes:])
	switch {
	case n >= word:
		head, tail = value.WordOf(text), value.WordOf(text[n-word:])
		binary.LittleEndian.PutUint64(to[:], head)
		binary.LittleEndian.PutUint64(to[n-word:n], tail)
	case n >= half:
		first, last := value.HalfWordOf(text), value.HalfWordOf(text[n-half:])
		binary.LittleEndian.PutUint32(to[:], first)
		binary.LittleEndian.PutUint32(to[n-half:n], last)
		head = uint64(first)<<32 | uint64(last)
		tail = head
	default:
		to[0], to[n/2], to[n-1] = text[0], text[n/2], text[n-1]
		head, tail = uint64(text[0])*everyByte, uint64(text[n/2])*everyByte<<8|uint64(text[n-1])
	}
	switch {
	case quotes == 0:
		return int(start + n), true
	case !isPlain(head, tail):
		return int(start), false
	default:
		room[start], to[n] = '"', '"'
		return int(start + n + 2), true
	}
}

// isPlain reports whether all the bytes of two words are ASCII that a JSON string has as it is.
func isPlain(head, tail uint64) bool { return special(head)|special(tail) == 0 }

func special(w uint64) uint64 {
	const ones = 0x0101010101010101
	return (w | (w - ' '*ones) | (w ^ '"'*ones - ones) | (w ^ '\\'*ones - ones)) & (0x80 * ones)
}
