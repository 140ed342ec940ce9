package formats

import (
	"errors"

	"github.com/tinylib/msgp/msgp"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
)

// MessagePack decodes one value. Nothing is allocated by a length that the payload claims.
func MessagePack(content []byte) (Decoded, error) {
	if len(content) == 0 {
		return Decoded{}, errEmpty
	}
	r := msgpackReader{rest: content}
	r.value()
	if len(r.rest) > 0 {
		r.Fail(errTrailing)
	}
	return asRows(r.Value())
}

// msgpackReader writes MessagePack as JSON.
type msgpackReader struct {
	payload.Writer
	rest []byte
}

// read returns the zero value after an error.
func read[T any](r *msgpackReader, next func([]byte) (T, []byte, error)) (zero T) {
	value, rest, err := next(r.rest)
	if err != nil {
		r.Fail(err)
		return zero
	}
	r.rest = rest
	return value
}

var errMsgpackType = errors.New("a value is of no known type, or is an extension other than a timestamp")

func (r *msgpackReader) value() {
	if len(r.rest) == 0 {
		r.Fail(msgp.ErrShortBytes)
	}
	if r.Failed() {
		return
	}
	switch msgp.NextType(r.rest) {
	case msgp.NilType:
		r.rest = r.rest[1:]
		r.Null()
	case msgp.BoolType:
		r.Bool(read(r, msgp.ReadBoolBytes))
	case msgp.IntType:
		r.Int(read(r, msgp.ReadInt64Bytes))
	case msgp.UintType:
		r.Uint(read(r, msgp.ReadUint64Bytes))
	case msgp.Float32Type:
		r.Float(float64(read(r, msgp.ReadFloat32Bytes)), 32)
	case msgp.Float64Type:
		r.Float(read(r, msgp.ReadFloat64Bytes), 64)
	case msgp.StrType:
		r.Text(read(r, msgp.ReadStringZC))
	case msgp.BinType:
		r.Bytes(read(r, msgp.ReadBytesZC))
	case msgp.ArrayType:
		r.Open('[')
		for left := read(r, msgp.ReadArrayHeaderBytes); left > 0 && !r.Failed(); left-- {
			r.value()
		}
		r.Close(']')
	case msgp.MapType:
		r.Open('{')
		for left := read(r, msgp.ReadMapHeaderBytes); left > 0 && !r.Failed(); left-- {
			r.name()
			r.value()
		}
		r.Close('}')
	case msgp.TimeType, msgp.ExtensionType: // the library takes a timestamp at the very end for any extension
		r.timestamp()
	default:
		r.Fail(errMsgpackType)
	}
}

func (r *msgpackReader) name() {
	if msgp.NextType(r.rest) == msgp.BinType {
		nameByBytes(&r.Writer, read(r, msgp.ReadBytesZC))
	} else {
		r.NameBy(r.value)
	}
}

func (r *msgpackReader) timestamp() {
	t, rest, err := msgp.ReadTimeBytes(r.rest)
	if err != nil {
		r.Fail(errMsgpackType)
		return
	}
	r.rest = rest
	r.Time(t)
}
