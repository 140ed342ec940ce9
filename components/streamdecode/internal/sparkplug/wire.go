package sparkplug

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// field is one field of a protobuf message. It has bits or, borrowed from the message, bytes.
type field struct {
	number protowire.Number
	bits   uint64
	bytes  []byte
}

// layout has a letter for the wire type of each of a message's fields, from the first:
// v for a varint, b for bytes, 4 or 8 for a number of so many bytes, and r for repeated varints, packed or not.
type layout string

var errNotProtobuf = errors.New("the payload is cut short, or is not protobuf")

// each visits the fields in order, and passes over those beyond the layout, which are extensions.
func (l layout) each(message []byte, visit func(field) error) error {
	for len(message) > 0 {
		f, letter, size := nextField(message)
		if size < 0 {
			return errNotProtobuf
		}
		message = message[size:]
		if int(f.number) > len(l) {
			continue
		}
		var err error
		switch expected := l[f.number-1]; {
		case letter == expected, expected == 'r' && letter == 'v':
			err = visit(f)
		case expected == 'r' && letter == 'b':
			err = eachPacked(f, visit)
		default:
			err = fmt.Errorf("the payload is not Sparkplug B: a field numbered %d has the wrong wire type", f.number)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// nextField returns a negative size if the message does not start with a field.
func nextField(message []byte) (f field, letter byte, size int) {
	number, wireType, tagSize := protowire.ConsumeTag(message)
	if tagSize < 0 {
		return f, 0, tagSize
	}
	f.number, size = number, -1
	switch rest := message[tagSize:]; wireType {
	case protowire.VarintType:
		letter = 'v'
		f.bits, size = protowire.ConsumeVarint(rest)
	case protowire.BytesType:
		letter = 'b'
		f.bytes, size = protowire.ConsumeBytes(rest)
	case protowire.Fixed32Type:
		var bits uint32
		bits, size = protowire.ConsumeFixed32(rest)
		letter, f.bits = '4', uint64(bits)
	case protowire.Fixed64Type:
		letter = '8'
		f.bits, size = protowire.ConsumeFixed64(rest)
	}
	if size < 0 {
		return f, 0, size
	}
	return f, letter, tagSize + size
}

func eachPacked(f field, visit func(field) error) error {
	for rest := f.bytes; len(rest) > 0; {
		bits, size := protowire.ConsumeVarint(rest)
		if size < 0 {
			return errNotProtobuf
		}
		rest = rest[size:]
		if err := visit(field{number: f.number, bits: bits}); err != nil {
			return err
		}
	}
	return nil
}
