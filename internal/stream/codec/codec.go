// Package codec writes and reads the fields of a stored record.
//
// A field is a tag byte, a varint length and that many bytes. A zero value is left out.
// A record lists its fields once, in order of their tags, for both directions.
// A new field takes a new tag, and a tag is never used again.
package codec

import "encoding/binary"

// Codec appends fields to Bytes or, when Decoding, takes them from it.
// Bytes that are left after decoding are fields that this release does not know.
type Codec struct {
	Bytes    []byte
	Decoding bool
}

func (c *Codec) start(tag byte, length int) {
	c.Bytes = binary.AppendUvarint(append(c.Bytes, tag), uint64(length))
}

// take returns nil if the next field has another tag.
func (c *Codec) take(tag byte) (content []byte) {
	if len(c.Bytes) == 0 || c.Bytes[0] != tag {
		return nil
	}
	length, n := binary.Uvarint(c.Bytes[1:])
	if n <= 0 || length > uint64(len(c.Bytes)-1-n) {
		return nil
	}
	rest := c.Bytes[1+n:]
	c.Bytes = rest[length:]
	return rest[:length:length]
}

// Text transfers a string, or bytes, which it borrows when decoding.
func Text[T ~string | ~[]byte](c *Codec, tag byte, field *T) {
	if c.Decoding {
		*field = T(c.take(tag))
	} else if len(*field) > 0 {
		c.start(tag, len(*field))
		c.Bytes = append(c.Bytes, *field...)
	}
}

// Integer transfers a number.
func Integer[T ~int | ~int64 | ~uint8 | ~uint32 | ~uint64](c *Codec, tag byte, field *T) {
	if c.Decoding {
		i, _ := binary.Varint(c.take(tag))
		*field = T(i)
	} else if *field != 0 {
		start := len(c.Bytes)
		c.Bytes = binary.AppendVarint(append(c.Bytes, tag, 0), int64(*field))
		c.Bytes[start+1] = byte(len(c.Bytes) - start - 2)
	}
}

// Flag transfers a boolean.
func Flag(c *Codec, tag byte, field *bool) {
	if c.Decoding {
		*field = c.take(tag) != nil
	} else if *field {
		c.start(tag, 0)
	}
}

// Texts transfers a list, by repeating its tag.
func Texts(c *Codec, tag byte, field *[]string) {
	if !c.Decoding {
		for _, text := range *field {
			c.element(tag, text)
		}
		return
	}
	for text := c.take(tag); text != nil; text = c.take(tag) {
		*field = append(*field, string(text))
	}
}

func (c *Codec) element(tag byte, text string) {
	c.start(tag, len(text))
	c.Bytes = append(c.Bytes, text...)
}

// Pairs transfers a map, by repeating its tag for each key and then its value.
// It writes only the keys that wanted accepts, or all of them if wanted is nil.
func Pairs(c *Codec, tag byte, field *map[string]string, wanted func(key string) bool) {
	if !c.Decoding {
		for key, value := range *field {
			if wanted == nil || wanted(key) {
				c.element(tag, key)
				c.element(tag, value)
			}
		}
		return
	}
	for key := c.take(tag); key != nil; key = c.take(tag) {
		if *field == nil {
			*field = map[string]string{}
		}
		(*field)[string(key)] = string(c.take(tag))
	}
}

// List transfers a slice of records. Each starts with an empty field of this tag, since all else may be left out.
func List[T any](c *Codec, tag byte, field *[]T, transfer func(*T)) {
	for i := 0; ; i++ {
		follows := i < len(*field)
		Flag(c, tag, &follows)
		if !follows {
			return
		}
		if c.Decoding {
			*field = append(*field, *new(T))
		}
		transfer(&(*field)[i])
	}
}
