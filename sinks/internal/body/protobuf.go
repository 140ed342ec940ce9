//go:build !no_protobuf

package body

import (
	"errors"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/weirsql/weir/internal/protofile"
	"github.com/weirsql/weir/internal/sink"
)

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
