package formats

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
)

// The numbers of RFC 8949.
const (
	cborUint, cborNegative, cborBytes, cborText = 0, 1, 2, 3
	cborArray, cborMap, cborTag, cborSimple     = 4, 5, 6, 7

	cborFalse, cborTrue          = 20, 21
	cborOneByte, cborHalfFloat   = 24, 25
	cborIndefinite, cborBreak    = 31, 0xff
	tagEpoch, tagDecimalFraction = 1, 4
	tagBignum, tagNegativeBignum = 2, 3
	tagStringRef, tagSharedRef   = 25, 29
)

// mostNumberBytes bounds a tagged number, since writing it in decimal takes more than linear time.
const mostNumberBytes = 128

// The options are within the library's ranges, so there is no error.
var cborMode, _ = cbor.DecOptions{MaxNestedLevels: payload.MaxDepth, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32}.DecMode()

// CBOR decodes one item. The library checks it and reads its harder values. It does
// not build the tree, which would lose the keys' order and take a hundred times the payload's size.
func CBOR(content []byte) (Decoded, error) {
	if len(content) == 0 {
		return Decoded{}, errEmpty
	}
	if err := cborMode.Wellformed(content); errors.As(err, new(*cbor.MaxNestedLevelError)) {
		return Decoded{}, payload.ErrTooDeep
	} else if err != nil {
		return Decoded{}, err
	}
	r := cborReader{rest: content}
	r.item()
	return asRows(r.Value())
}

// cborReader writes well-formed CBOR as JSON.
type cborReader struct {
	payload.Writer
	rest []byte
}

func (r *cborReader) take(n uint64) (taken []byte) {
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

func (r *cborReader) head() (major, info byte, argument uint64) {
	first := r.take(1)[0]
	major, info = first>>5, first&0x1f
	if info < cborOneByte || info == cborIndefinite {
		return major, info, uint64(info)
	}
	for _, c := range r.take(1 << (info - cborOneByte)) {
		argument = argument<<8 | uint64(c)
	}
	return major, info, argument
}

func (r *cborReader) item() {
	if r.Failed() {
		return
	}
	whole := r.rest
	switch major, info, argument := r.head(); major {
	case cborUint:
		r.Uint(argument)
	case cborNegative:
		if argument <= math.MaxInt64 {
			r.Int(-1 - int64(argument))
		} else {
			r.bignum(whole)
		}
	case cborBytes:
		r.Bytes(r.content(info, argument))
	case cborText:
		r.Text(r.content(info, argument))
	case cborArray:
		r.Open('[')
		r.repeat(info, argument, r.item)
		r.Close(']')
	case cborMap:
		r.Open('{')
		r.repeat(info, argument, func() { r.name(); r.item() })
		r.Close('}')
	case cborTag:
		r.tagged(argument, whole)
	case cborSimple:
		r.simple(info, whole)
	}
}

func (r *cborReader) name() {
	if r.rest[0]>>5 != cborBytes {
		r.NameBy(r.item)
		return
	}
	_, info, length := r.head()
	nameByBytes(&r.Writer, r.content(info, length))
}

func (r *cborReader) repeat(info byte, count uint64, read func()) {
	if info != cborIndefinite {
		for ; count > 0 && !r.Failed(); count-- {
			read()
		}
		return
	}
	for !r.Failed() {
		if r.rest[0] == cborBreak {
			r.take(1)
			return
		}
		read()
	}
}

func (r *cborReader) content(info byte, length uint64) (joined []byte) {
	if info != cborIndefinite {
		return r.take(length)
	}
	r.repeat(info, 0, func() {
		_, _, length := r.head()
		joined = append(joined, r.take(length)...)
	})
	return joined
}

func (r *cborReader) simple(info byte, whole []byte) {
	switch {
	case info == cborFalse, info == cborTrue:
		r.Bool(info == cborTrue)
	case info >= cborHalfFloat:
		var f float64
		r.number(whole, &f)
		r.Float(f, 64) // an encoder may have narrowed it, so the width says nothing of its precision
	default:
		r.Null()
	}
}

// tagged passes over any tag that does not make a number or a time of its content.
func (r *cborReader) tagged(tag uint64, whole []byte) {
	switch tag {
	case tagEpoch:
		var t time.Time
		r.number(whole, &t)
		if t.IsZero() { // NaN or infinity
			r.Null()
		} else {
			r.Time(t)
		}
	case tagBignum, tagNegativeBignum:
		r.bignum(whole)
	case tagDecimalFraction:
		var fraction struct {
			_        struct{} `cbor:",toarray"`
			Exponent int64
			Mantissa big.Int
		}
		r.number(r.rest, &fraction)
		r.Raw(fmt.Appendf(nil, "%se%d", &fraction.Mantissa, fraction.Exponent))
	case tagStringRef, tagSharedRef: // whose content is an index, which would pass for the value
		r.Fail(fmt.Errorf("the tag %d refers to an earlier value; encode the payload without string references or shared values", tag))
	default:
		r.item()
	}
}

func (r *cborReader) bignum(whole []byte) {
	var n big.Int
	r.number(whole, &n)
	r.Raw(n.Append(nil, 10))
}

// number has the library read the item that whole starts with.
func (r *cborReader) number(whole []byte, into any) {
	start := whole[:min(len(whole), mostNumberBytes)]
	rest, err := cborMode.UnmarshalFirst(start, into)
	if err != nil {
		r.Fail(fmt.Errorf("a number or a time is invalid, or longer than %d bytes: %w", mostNumberBytes, err))
		return
	}
	r.rest = whole[len(start)-len(rest):]
}
