package value

import "unsafe"

// keptCapacity is the largest scratch buffer worth keeping between rows.
const keptCapacity = 256 << 10

// Recycle empties a scratch buffer, and lets go of one that a large message blew up.
func Recycle[T any](buffer []T) []T {
	var element T
	if uintptr(cap(buffer))*unsafe.Sizeof(element) > keptCapacity {
		return nil
	}
	return buffer[:0]
}

// Arena holds the text computed for one row. Append to Buf, then call Since.
// Growing Buf leaves earlier text where it was, so that text stays valid.
type Arena struct {
	Buf []byte
}

// Reset invalidates all text in the arena.
func (a *Arena) Reset() {
	a.Buf = a.Buf[:0]
	if cap(a.Buf) > keptCapacity {
		a.Buf = nil
	}
}

// Mark returns the position at which the next text will start.
func (a *Arena) Mark() int { return len(a.Buf) }

// Release invalidates the text appended since mark.
func (a *Arena) Release(mark int) { a.Buf = a.Buf[:mark] }

// Since returns the text appended since mark.
func (a *Arena) Since(mark int) string { return View(a.Buf[mark:]) }

// Join returns left + right. It extends left in place when left is the
// newest text, which keeps a long chain of || linear.
func (a *Arena) Join(left, right string) string {
	mark := len(a.Buf) - len(left)
	if left == "" || mark < 0 || &a.Buf[mark] != unsafe.StringData(left) {
		mark = len(a.Buf)
		a.Buf = append(a.Buf, left...)
	}
	a.Buf = append(a.Buf, right...)
	return a.Since(mark)
}

// Size returns the number of bytes that v borrows.
func (v Value) Size() int {
	if v.kind < KindText {
		return 0
	}
	return len(v.text)
}

// Forget lets go of the bytes that v borrows. It must not be read afterwards.
func (v *Value) Forget() { v.text = "" }

// Keep returns a copy of v whose bytes live in the arena.
func (a *Arena) Keep(v Value) Value {
	mark := a.Mark()
	a.Buf = append(a.Buf, v.text...)
	v.text = a.Since(mark)
	return v
}

// Held is a Value that owns its bytes, and reuses them for the next one. The zero Held is NULL.
type Held struct {
	text *[]byte // behind a pointer, because most held values are numbers
	bits uint64
	zone Zone
	kind Kind
}

// Set replaces the held value with a copy of v.
func (h *Held) Set(v Value) {
	h.bits, h.zone, h.kind = v.bits, v.zone, v.kind
	size := v.Size()
	if h.text == nil {
		if size == 0 {
			return
		}
		h.text = new([]byte)
	}
	const slack = 256
	if cap(*h.text) > 2*size+slack {
		*h.text = nil
	}
	*h.text = append((*h.text)[:0], v.text[:size]...)
}

// Get returns the value, which is valid until the next Set.
func (h *Held) Get() Value {
	v := Value{bits: h.bits, zone: h.zone, kind: h.kind}
	if h.text != nil {
		v.text = View(*h.text)
	}
	return v
}

// AsFloat returns an integer as a float, and any other value as it is. One that a float cannot hold is still written with all its digits.
func (a *Arena) AsFloat(v Value) Value {
	const exact = 1 << 53
	switch {
	case v.kind != KindInt:
		return v
	case v.Int() > -exact && v.Int() < exact:
		return SpelledFloat(float64(v.Int()), "")
	}
	mark := a.Mark()
	a.Buf = v.AppendScalar(a.Buf)
	return SpelledFloat(v.Float(), a.Since(mark))
}

// WordOf returns the first eight bytes of text, with the first in the lowest. It compiles to one load.
func WordOf(text string) uint64 {
	_ = text[7]
	return uint64(text[0]) | uint64(text[1])<<8 | uint64(text[2])<<16 | uint64(text[3])<<24 |
		uint64(text[4])<<32 | uint64(text[5])<<40 | uint64(text[6])<<48 | uint64(text[7])<<56
}

// HalfWordOf is WordOf for four bytes.
func HalfWordOf(text string) uint32 {
	_ = text[3]
	return uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
}
