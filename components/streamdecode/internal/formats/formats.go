// Package formats turns payloads into JSON objects and arrays.
package formats

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
	"github.com/weirsql/weir/internal/rowfile"
)

// Decoded is what a payload held.
type Decoded struct {
	// Rows is an object or an array. It may borrow from the payload.
	Rows payload.Value
	// Metadata is what the payload said about its rows.
	Metadata map[string]string
}

// Func decodes a payload. It is safe for concurrent use.
type Func func(content []byte) (Decoded, error)

var (
	errEmpty    = errors.New("the payload is empty")
	errNoRows   = errors.New("the payload is a single value, and must be an object or an array")
	errTrailing = errors.New("more bytes follow the payload's value")
)

func asRows(v payload.Value, err error) (Decoded, error) {
	if err == nil && !v.IsObject() && !v.IsArray() {
		err = errNoRows
	}
	return Decoded{Rows: v}, err
}

// unmarked returns text as UTF-8 with no byte-order mark.
func unmarked(content []byte) ([]byte, error) {
	if len(content) == 0 || content[0] < utf8.RuneSelf {
		return content, nil
	}
	text, err := io.ReadAll(io.LimitReader(rowfile.Decode(bytes.NewReader(content)), payload.MaxBytes+1))
	if len(text) > payload.MaxBytes {
		return nil, payload.ErrTooLong
	}
	return text, err
}

func plainText(content []byte) ([]byte, error) {
	text, err := unmarked(content)
	if err == nil && !utf8.Valid(text) {
		err = payload.ErrNotUTF8
	}
	return text, err
}

// nameByBytes reads a map's key as text where it can, since some languages have one type for text and bytes.
func nameByBytes(w *payload.Writer, key []byte) {
	w.NameBy(func() {
		if utf8.Valid(key) {
			w.Text(key)
		} else {
			w.Bytes(key)
		}
	})
}
