package formats

import (
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
)

// InField decodes a field of each JSON row, and puts what it holds in its place. Several rows in it give as many rows.
// With a list, the field is in each element of that array, and all of them are merged into the one row.
func InField(field, list string, decode Func) Func {
	n := nested{field, list, decode}
	return func(content []byte) (Decoded, error) {
		outer, err := JSON(content)
		if err != nil {
			return Decoded{}, err
		}
		var w payload.Writer
		w.Open('[')
		count := 0
		for row := range outer.Rows.Rows() {
			if w.Failed() {
				break
			}
			count += n.expand(&w, row)
		}
		w.Close(']')
		rows, err := w.Value()
		if err == nil && count == 1 && outer.Rows.IsObject() {
			rows = rows[1 : len(rows)-1]
		}
		return asRows(rows, err)
	}
}

// nested is where a row has a payload of its own.
type nested struct {
	field, list string
	decode      Func
}

// expand writes the rows that one comes to, and counts them.
func (n nested) expand(w *payload.Writer, row payload.Value) (count int) {
	write := func(merged *payload.Row) {
		value, err := merged.Value()
		w.Fail(err)
		w.Raw(value)
		count++
	}
	if n.list != "" {
		merged, err := n.mergeList(row)
		w.Fail(err)
		write(merged)
		return count
	}
	inner, err := n.open(row)
	w.Fail(err)
	for part := range inner.Rows() {
		if w.Failed() {
			break
		}
		merged := new(payload.Row)
		setAllBut(merged, row, n.field)
		merged.SetAll(part)
		write(merged)
	}
	return count
}

func (n nested) mergeList(row payload.Value) (*payload.Row, error) {
	merged := new(payload.Row)
	setAllBut(merged, row, n.list)
	if !row.Get(n.list).IsArray() {
		return merged, fmt.Errorf("the row has no array in %s", n.list)
	}
	size := 0
	for element := range row.Get(n.list).Elements() {
		inner, err := n.open(element)
		size += len(inner)
		if size > payload.MaxBytes {
			err = payload.ErrTooLong
		}
		if err != nil {
			return merged, err
		}
		setAllBut(merged, element, n.field)
		for part := range inner.Rows() {
			merged.SetAll(part)
		}
	}
	return merged, nil
}

// open takes text for base64 if it can be that, and otherwise for the payload itself.
func (n nested) open(row payload.Value) (payload.Value, error) {
	field := row.Get(n.field)
	if !field.IsText() {
		return nil, fmt.Errorf("the row has no text in %s", n.field)
	}
	content, err := base64.StdEncoding.DecodeString(field.Text())
	if err != nil {
		content = []byte(field.Text())
	}
	decoded, err := n.decode(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", n.field, err)
	}
	for part := range decoded.Rows.Rows() {
		if !part.IsObject() {
			return nil, errors.New(n.field + " holds an array of other things than rows")
		}
	}
	return decoded.Rows, nil
}

func setAllBut(row *payload.Row, object payload.Value, except string) {
	for name, value := range object.Members() {
		if name != except {
			row.Set(name, value)
		}
	}
}
