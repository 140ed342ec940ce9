//go:build !no_protobuf

package formats

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
)

// Two bytes of payload can make the library allocate a whole message, so what it
// will take is estimated first, by these sizes.
const (
	protoBudget  = 32 << 20
	messageBytes = 512
	valueBytes   = 64
)

var errProtoBudget = payload.LimitError(fmt.Sprintf("the payload has so many values that decoding it would pass the limit of %d MiB", protoBudget>>20))

// protoCost adds up the memory that a payload would take. It leaves a corrupt one to the library.
type protoCost struct{ bytes int }

func (c *protoCost) addMessage(wire []byte, message protoreflect.MessageDescriptor, depth int) error {
	if depth > payload.MaxDepth {
		return payload.ErrTooDeep
	}
	c.bytes += messageBytes
	for len(wire) > 0 && c.bytes <= protoBudget {
		number, kind, tagLength := protowire.ConsumeTag(wire)
		if tagLength < 0 {
			break
		}
		length := protowire.ConsumeFieldValue(number, kind, wire[tagLength:])
		if length < 0 {
			break
		}
		if field := message.Fields().ByNumber(number); field != nil {
			if !fitsWireType(field, kind) { // the library would pass over it, and leave a zero that looks like a reading
				return fmt.Errorf("the field %s was not sent as the %s that the .proto file declares", field.FullName(), field.Kind())
			}
			if err := c.addField(wire[tagLength:tagLength+length], kind, field, depth); err != nil {
				return err
			}
		}
		wire = wire[tagLength+length:]
	}
	if c.bytes > protoBudget {
		return errProtoBudget
	}
	return nil
}

func (c *protoCost) addField(wire []byte, kind protowire.Type, field protoreflect.FieldDescriptor, depth int) error {
	c.bytes += valueBytes
	switch kind {
	case protowire.BytesType:
		wire, _ = protowire.ConsumeBytes(wire)
	case protowire.StartGroupType:
		wire, _ = protowire.ConsumeGroup(field.Number(), wire)
	default:
		return nil
	}
	if field.Message() != nil {
		return c.addMessage(wire, field.Message(), depth+1)
	}
	if field.IsList() {
		c.bytes += packedCount(wire, field.Kind()) * valueBytes
	}
	return nil
}

func packedCount(wire []byte, kind protoreflect.Kind) (count int) {
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind:
		return 0
	case protoreflect.FloatKind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		return len(wire) / 4
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return len(wire) / 8
	}
	for _, c := range wire {
		if c < 0x80 { // the last byte of a varint
			count++
		}
	}
	return count
}

func fitsWireType(field protoreflect.FieldDescriptor, kind protowire.Type) bool {
	if field.IsList() && kind == protowire.BytesType && field.Kind() != protoreflect.GroupKind { // packed
		return true
	}
	switch field.Kind() {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return kind == protowire.BytesType
	case protoreflect.FloatKind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		return kind == protowire.Fixed32Type
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return kind == protowire.Fixed64Type
	case protoreflect.GroupKind:
		return kind == protowire.StartGroupType
	default:
		return kind == protowire.VarintType
	}
}
