package formats

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
)

// A trace header is this mark, a trace id and a span id.
const (
	neuronTraceMark  = "\x0a\xce"
	neuronTraceBytes = 2 + 16 + 8
)

// Neuron makes one row of an upload in the values, tags or ECP format, or of a message of the eKuiper plugin.
func Neuron(content []byte) (Decoded, error) {
	if len(content) >= neuronTraceBytes && bytes.HasPrefix(content, []byte(neuronTraceMark)) {
		content = content[neuronTraceBytes:]
	}
	decoded, err := JSON(content)
	if err != nil {
		return Decoded{}, err
	}
	var upload neuronUpload
	if err := upload.read(decoded.Rows); err != nil {
		return Decoded{}, err
	}
	return asRows(upload.flatten())
}

// neuronUpload has what is said of the whole group, and by tag the values, error codes and further details.
type neuronUpload struct{ group, values, errors, metas payload.Row }

func (u *neuronUpload) read(object payload.Value) error {
	hasTags := false
	for name, value := range object.Members() {
		switch name {
		case "node_name":
			u.group.Set("node", value)
		case "group_name":
			u.group.Set("group", value)
		case "values":
			hasTags = hasTags || value.IsObject()
			u.values.SetAll(value)
		case "errors":
			u.errors.SetAll(value)
		case "metas":
			u.metas.SetAll(value)
		case "tags":
			hasTags = hasTags || value.IsArray()
			for tag := range value.Elements() {
				if err := u.readTag(tag); err != nil {
					return err
				}
			}
		default:
			u.group.Set(name, value)
		}
	}
	if !hasTags {
		return errors.New("the payload is not Neuron's: it has neither values nor tags")
	}
	return u.values.Err()
}

func (u *neuronUpload) readTag(tag payload.Value) error {
	var name, value, code payload.Value
	var details payload.Row
	for key, member := range tag.Members() {
		switch key {
		case "name", "tag_name":
			name = member
		case "value":
			value = member
		case "error":
			code = member
		case "type": // which the value shows
		default:
			details.Set(key, member)
		}
	}
	switch {
	case !name.IsText():
		return errors.New("a tag has no name")
	case !code.IsNull() && code.Text() != "0":
		u.errors.Set(name.Text(), code)
	default:
		u.values.Set(name.Text(), value)
	}
	return setUnlessEmpty(&u.metas, name.Text(), &details)
}

func setUnlessEmpty(row *payload.Row, name string, inner *payload.Row) error {
	if inner.Len() == 0 {
		return nil
	}
	object, err := inner.Value()
	row.Set(name, object)
	return err
}

func (u *neuronUpload) flatten() (payload.Value, error) {
	row := &u.group
	for tag, value := range u.values.Fields() {
		column := tag
		if tag == "errors" || tag == "metas" || row.Has(tag) {
			column = "tag_" + tag
			if row.Has(column) || u.values.Has(column) {
				return nil, fmt.Errorf("the tag %.100q has the name of a column, and so does %.100q", tag, column)
			}
		}
		row.Set(column, value)
	}
	if err := errors.Join(setUnlessEmpty(row, "errors", &u.errors), setUnlessEmpty(row, "metas", &u.metas)); err != nil {
		return nil, err
	}
	return row.Value()
}
