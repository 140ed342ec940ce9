package body

import (
	"encoding/base64"
	"errors"
	"net/url"

	"github.com/weirsql/weir/internal/rawjson"
	"github.com/weirsql/weir/internal/sink"
)

// urlEncoded writes a form, in which an array is its name repeated.
func urlEncoded(row *sink.Row) ([]byte, error) {
	form := url.Values{}
	for name, value := range rawjson.Members(row.JSON) {
		if value[0] != '[' {
			form.Set(name, plainText(value))
		}
		for element := range rawjson.Elements(value) {
			form.Add(name, plainText(element))
		}
	}
	return []byte(form.Encode()), nil
}

// binary writes the bytes that the field self holds in base64, or else its text.
func binary(row *sink.Row) ([]byte, error) {
	value := row.Field("self")
	if value == nil || value[0] != '"' {
		return nil, errors.New("the format binary needs text in the field self")
	}
	text := sink.Text(value)
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
		return decoded, nil
	}
	return []byte(text), nil
}
