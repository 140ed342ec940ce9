package jsonrow

import (
	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/internal/rawjson"
)

// Cursor walks the elements of an array or the members of an object.
// While More is true, call Name (for an object), then Value or Raw.
type Cursor struct {
	scan scanner
	at   int
}

// Open returns a cursor over an array or object. Text with escapes is decoded into arena.
func Open(compound value.Value, arena *value.Arena) Cursor {
	return Cursor{scan: scanner{data: value.Bytes(compound.Text()), arena: arena}, at: 1}
}

// More moves to the next element or member and reports whether there is one.
func (c *Cursor) More() bool {
	c.at = rawjson.SkipComma(c.scan.data, c.at)
	return c.at < len(c.scan.data)-1
}

// Name reads a member's name.
func (c *Cursor) Name() string {
	name, end := c.scan.text(c.at)
	c.at = rawjson.SkipColon(c.scan.data, end)
	return name
}

// Value reads an element, or a member's value.
func (c *Cursor) Value() (v value.Value) {
	v, c.at = c.scan.value(c.at, trusted)
	return v
}

// Raw passes over what Value would read, and returns its JSON.
func (c *Cursor) Raw() []byte {
	start := c.at
	c.at, _ = rawjson.Skip(c.scan.data, start)
	return c.scan.data[start:c.at]
}

// Member returns the last member of that name, or NULL if v is no object or has none.
func Member(v value.Value, name string, arena *value.Arena) (member value.Value, found bool) {
	if v.Kind() != value.KindObject {
		return value.Null, false
	}
	for c := Open(v, arena); c.More(); {
		if c.Name() == name {
			member, found = c.Value(), true
		} else {
			c.Raw()
		}
	}
	return member, found
}

// Element returns the element at index, counted from the end when negative,
// or NULL if v is no array or is too short.
func Element(v value.Value, index int64, arena *value.Arena) value.Value {
	if v.Kind() != value.KindArray {
		return value.Null
	}
	if index < 0 {
		index += int64(Length(v, arena))
	}
	for c := Open(v, arena); index >= 0 && c.More(); index-- {
		if index == 0 {
			return c.Value()
		}
		c.Raw()
	}
	return value.Null
}

// Length counts an array's elements or an object's distinct names.
func Length(compound value.Value, arena *value.Arena) (n int) {
	c := Open(compound, arena)
	if compound.Kind() == value.KindObject {
		names := map[string]bool{}
		for ; c.More(); c.Raw() {
			names[c.Name()] = true
		}
		return len(names)
	}
	for ; c.More(); c.Raw() {
		n++
	}
	return n
}
