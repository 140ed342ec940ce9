package scalar

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/x448/float16"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

const numberArguments = "data, encoding, offset, bits [, order]"

var binaryFunctions = map[string]native{
	"read_int": {
		Doc{numberArguments, "Signed integer at an offset, from 0, in 'base64', 'hex', 'bytes' or 'registers'. order is 'big', 'little', 'CDAB' or 'BADC'"},
		4, 5, readsNumber(integerWidth, signed),
	},
	"read_uint":   {Doc{numberArguments, "As read_int, for an unsigned integer"}, 4, 5, readsNumber(integerWidth, unsigned)},
	"read_float":  {Doc{numberArguments, "As read_int, for an IEEE 754 float of 16, 32 or 64 bits"}, 4, 5, readsNumber(floatWidth, ieeeFloat)},
	"read_bits":   {Doc{"data, encoding, first, count", "Unsigned integer in count bits of data, where bit 0 is the highest of the first byte"}, 4, 4, readsBits},
	"byte_length": {Doc{"data, encoding", "Number of bytes in 'base64', 'hex', 'bytes' or 'registers'"}, 2, 2, readsLength},
	"bit_field":   {Doc{"n, lowest [, count]", "One bit of an integer, or count bits from lowest up, where bit 0 is the least significant"}, 2, 3, strict(bitField)},
}

const (
	byteBits = 8
	mostBits = 64
	// wordBytes is the size of a Modbus register.
	wordBytes = 2
)

// byteReader is the body of a function whose first two arguments are data and its encoding. content lasts only for the call.
type byteReader func(env *eval.Env, content []byte, from *encoding, args []value.Value) (value.Value, error)

func withBytes(call *syntax.Call, args []eval.Func, read byteReader) eval.Func {
	return prepared(1, encodingNamed, func(env *eval.Env, from *encoding, args []value.Value) value.Value {
		mark := env.Arena.Mark()
		defer env.Arena.Release(mark)
		content, err := from.decode(env, args[0])
		if err != nil {
			return env.Failf("%s: %v", call.Name, err)
		}
		result, err := read(env, content, from, args)
		if err != nil {
			return env.Failf("%s: %v", call.Name, err)
		}
		return result
	})(call, args)
}

func readsLength(call *syntax.Call, args []eval.Func) eval.Func {
	return withBytes(call, args, func(_ *eval.Env, content []byte, _ *encoding, _ []value.Value) (value.Value, error) {
		return value.Int(int64(len(content))), nil
	})
}

// readsNumber binds a function that takes whole bytes from the data, puts them in order and interprets them.
func readsNumber(parseWidth func(string) (int, error), interpret func(raw uint64, bits int) (value.Value, error)) binding {
	return func(call *syntax.Call, args []eval.Func) eval.Func {
		widthOf := eval.Prepare(call.Args[3], parseWidth)
		orderOf := func(*eval.Env, value.Value) (byteOrder, bool) { return byteOrder{}, true }
		if len(call.Args) > 4 {
			orderOf = eval.Prepare(call.Args[4], orderNamed)
		}
		return withBytes(call, args, func(env *eval.Env, content []byte, from *encoding, args []value.Value) (value.Value, error) {
			bits, hasWidth := widthOf(env, args[3])
			order, hasOrder := orderOf(env, args[len(args)-1])
			if !hasWidth || !hasOrder {
				return value.Null, nil // env has the error
			}
			field, err := fieldAt(content, from, args[2], bits)
			if err != nil {
				return value.Null, err
			}
			raw, err := order.read(field)
			if err != nil {
				return value.Null, err
			}
			return interpret(raw, bits)
		})
	}
}

func fieldAt(content []byte, from *encoding, at value.Value, bits int) ([]byte, error) {
	offset, isWhole := at.Whole()
	size, units := bits/byteBits, len(content)/from.unitBytes
	switch {
	case !isWhole || offset < 0:
		return nil, fmt.Errorf("the offset is %s, and must be a whole number from 0", at.Describe())
	case size%from.unitBytes != 0:
		return nil, fmt.Errorf("%d bits are not a whole number of %s; use read_bits for a part of one", bits, from.units)
	case offset > int64(units-size/from.unitBytes):
		return nil, fmt.Errorf("%d bits at offset %d pass the end of the data, which has %d %s", bits, offset, units, from.units)
	}
	return content[int(offset)*from.unitBytes:][:size], nil
}

func integerWidth(text string) (int, error) {
	bits, err := strconv.Atoi(text)
	if err != nil || bits < byteBits || bits > mostBits || bits%byteBits != 0 {
		return 0, fmt.Errorf("an integer has 8, 16, 24, 32, 40, 48, 56 or 64 bits, not %.20s", text)
	}
	return bits, nil
}

func floatWidth(text string) (int, error) {
	bits, err := strconv.Atoi(text)
	if err != nil || bits != 16 && bits != 32 && bits != 64 {
		return 0, fmt.Errorf("a float has 16, 32 or 64 bits, not %.20s", text)
	}
	return bits, nil
}

// byteOrder says how a number's bytes differ from big-endian.
type byteOrder struct{ lowWordFirst, lowByteFirst bool }

func orderNamed(name string) (byteOrder, error) {
	switch strings.ToLower(name) {
	case "big", "abcd":
		return byteOrder{}, nil
	case "little", "dcba":
		return byteOrder{lowWordFirst: true, lowByteFirst: true}, nil
	case "cdab":
		return byteOrder{lowWordFirst: true}, nil
	case "badc":
		return byteOrder{lowByteFirst: true}, nil
	}
	return byteOrder{}, fmt.Errorf("the order is %.20q, and must be 'big' or 'ABCD', 'little' or 'DCBA', 'CDAB', or 'BADC'", name)
}

// read returns the number in field, whose bytes it rearranges.
func (o byteOrder) read(field []byte) (raw uint64, err error) {
	if o.lowWordFirst {
		slices.Reverse(field) // which also swaps the bytes of each word
	}
	if o.lowWordFirst != o.lowByteFirst && len(field) > 1 {
		if len(field)%wordBytes != 0 {
			return 0, fmt.Errorf("CDAB and BADC order words of 16 bits, and %d bits are not whole words", len(field)*byteBits)
		}
		for word := range slices.Chunk(field, wordBytes) {
			slices.Reverse(word)
		}
	}
	for _, b := range field {
		raw = raw<<byteBits | uint64(b)
	}
	return raw, nil
}

func signed(raw uint64, bits int) (value.Value, error) {
	unused := mostBits - bits
	return value.Int(int64(raw<<unused) >> unused), nil
}

func unsigned(raw uint64, _ int) (value.Value, error) {
	if raw > math.MaxInt64 {
		return value.Null, fmt.Errorf("%d is too large for an integer", raw)
	}
	return value.Int(int64(raw)), nil
}

func ieeeFloat(raw uint64, bits int) (value.Value, error) {
	switch bits {
	case 16:
		return value.Float(float64(float16.Frombits(uint16(raw)).Float32())), nil
	case 32:
		// By way of the shortest decimal, so that a device's 21.3 is not 21.299999237060547.
		var digits [32]byte
		shortest := strconv.AppendFloat(digits[:0], float64(math.Float32frombits(uint32(raw))), 'e', -1, 32)
		f, err := strconv.ParseFloat(string(shortest), 64)
		return value.Float(f), err
	default:
		return value.Float(math.Float64frombits(raw)), nil
	}
}

func readsBits(call *syntax.Call, args []eval.Func) eval.Func {
	return withBytes(call, args, func(_ *eval.Env, content []byte, _ *encoding, args []value.Value) (value.Value, error) {
		first, count, err := bitRange(args[2], args[3], int64(len(content))*byteBits)
		if err != nil {
			return value.Null, err
		}
		var raw uint64
		for bit := first; bit < first+count; bit++ {
			raw = raw<<1 | uint64(content[bit/byteBits]>>(byteBits-1-bit%byteBits)&1)
		}
		return unsigned(raw, int(count))
	})
}

func bitField(env *eval.Env, args []value.Value) value.Value {
	n, isWhole := args[0].Whole()
	if !isWhole {
		return env.Failf("bit_field: %s is not an integer", args[0].Describe())
	}
	width := value.Int(1)
	if len(args) > 2 {
		width = args[2]
	}
	lowest, count, err := bitRange(args[1], width, mostBits)
	if err != nil {
		return env.Failf("bit_field: %v", err)
	}
	return value.Int(int64(uint64(n) >> lowest & (1<<count - 1)))
}

// bitRange checks that so many bits from the first lie within those available.
func bitRange(from, width value.Value, available int64) (first, count int64, err error) {
	first, hasFirst := from.Whole()
	count, hasCount := width.Whole()
	switch {
	case !hasFirst || first < 0:
		err = fmt.Errorf("the first bit is %s, and must be a whole number from 0", from.Describe())
	case !hasCount || count < 1 || count > mostBits:
		err = fmt.Errorf("the count of bits is %s, and must be from 1 to %d", width.Describe(), mostBits)
	case first > available-count:
		err = fmt.Errorf("%d bits from bit %d pass the end of the data, which has %d bits", count, first, available)
	}
	return first, count, err
}
