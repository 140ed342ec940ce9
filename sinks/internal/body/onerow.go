package body

import (
	"encoding/base64"
	"errors"
	"net/url"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/weirsql/weir/internal/protofile"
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

// newProtobuf reads a row by protobuf's mapping of JSON, and passes over the fields that the message lacks.
func newProtobuf(c Config, host sink.Host) (func([]*sink.Row) []byte, error) {
	if c.ProtoFile == "" {
		return nil, errors.New("the format protobuf needs the key protoFile")
	}
	descriptor, err := protofile.File{Path: c.ProtoFile, Message: c.SchemaID, Properties: host.Config.Properties}.Load()
	return ofOneRow(func(row *sink.Row) ([]byte, error) {
		message := dynamicpb.NewMessage(descriptor)
		if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(row.JSON, message); err != nil {
			return nil, err
		}
		return proto.MarshalOptions{Deterministic: true}.Marshal(message)
	}), err
}
