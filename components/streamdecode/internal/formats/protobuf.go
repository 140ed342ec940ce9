//go:build !no_protobuf

package formats

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
	"github.com/weirsql/weir/internal/protofile"
)

// Protobuf reads the file, and returns the decoder of its message.
// With enumNumbers, an enum is its number and not its name.
func Protobuf(file protofile.File, enumNumbers bool) (Func, error) {
	descriptor, err := file.Load()
	if err != nil {
		return nil, err
	}
	return func(content []byte) (Decoded, error) {
		if err := new(protoCost).addMessage(content, descriptor, 1); err != nil {
			return Decoded{}, err
		}
		message := dynamicpb.NewMessage(descriptor)
		if err := proto.Unmarshal(content, message); err != nil {
			return Decoded{}, err
		}
		// Protobuf passes over what it does not know, so another message would read as a row of zeros.
		if len(content) > 0 && len(message.GetUnknown()) == len(content) {
			return Decoded{}, fmt.Errorf("the payload has none of the fields of %s", descriptor.FullName())
		}
		w := protoWriter{enumNumbers: enumNumbers}
		w.message(message)
		return asRows(w.Value())
	}, nil
}

// protoWriter differs from protojson in that 64-bit integers are numbers.
type protoWriter struct {
	payload.Writer
	enumNumbers bool
}

func (w *protoWriter) message(message protoreflect.Message) {
	if w.Failed() || w.wellKnown(message) {
		return
	}
	w.Open('{')
	fields := message.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		w.Name(string(field.Name()))
		switch value := message.Get(field); {
		case field.IsMap():
			w.entries(field, value.Map())
		case field.IsList():
			w.list(field, value.List())
		case field.HasPresence() && !message.Has(field) && !field.HasDefault():
			w.Null()
		default:
			w.value(field, value)
		}
	}
	w.Close('}')
}

// wellKnown writes a message that stands for a plain value, and reports whether it was one.
func (w *protoWriter) wellKnown(message protoreflect.Message) bool {
	descriptor := message.Descriptor()
	if descriptor.FullName().Parent() != "google.protobuf" {
		return false
	}
	switch descriptor.ParentFile().Path() {
	case "google/protobuf/wrappers.proto":
		field := descriptor.Fields().Get(0)
		w.value(field, message.Get(field))
	case "google/protobuf/timestamp.proto", "google/protobuf/duration.proto", "google/protobuf/struct.proto":
		text, err := protojson.Marshal(message.Interface())
		var compact bytes.Buffer // protojson adds spaces at random
		if err == nil {
			err = json.Compact(&compact, text)
		}
		w.Fail(err)
		w.Raw(compact.Bytes())
	default:
		return false
	}
	return true
}

func (w *protoWriter) list(field protoreflect.FieldDescriptor, list protoreflect.List) {
	w.Open('[')
	for i := range list.Len() {
		w.value(field, list.Get(i))
	}
	w.Close(']')
}

func (w *protoWriter) entries(field protoreflect.FieldDescriptor, entries protoreflect.Map) {
	var keys []protoreflect.MapKey
	for key := range entries.Range {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b protoreflect.MapKey) int { return strings.Compare(a.String(), b.String()) })
	w.Open('{')
	for _, key := range keys {
		w.Name(key.String())
		w.value(field.MapValue(), entries.Get(key))
	}
	w.Close('}')
}

func (w *protoWriter) value(field protoreflect.FieldDescriptor, value protoreflect.Value) {
	switch field.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		w.message(value.Message())
	case protoreflect.BoolKind:
		w.Bool(value.Bool())
	case protoreflect.StringKind:
		w.Text([]byte(value.String()))
	case protoreflect.BytesKind:
		w.Bytes(value.Bytes())
	case protoreflect.FloatKind:
		w.Float(value.Float(), 32)
	case protoreflect.DoubleKind:
		w.Float(value.Float(), 64)
	case protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.Fixed32Kind, protoreflect.Fixed64Kind:
		w.Uint(value.Uint())
	case protoreflect.EnumKind:
		if known := field.Enum().Values().ByNumber(value.Enum()); known != nil && !w.enumNumbers {
			w.Text([]byte(known.Name()))
		} else {
			w.Int(int64(value.Enum()))
		}
	default:
		w.Int(value.Int())
	}
}
