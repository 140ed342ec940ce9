package payload

import (
	"bytes"
	"encoding/base64"
	"errors"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/weirsql/weir/internal/rawjson"
)

// Writer builds one JSON value. Its first error sticks, and it then grows no more.
type Writer struct {
	text  []byte
	depth int
	err   error
}

// Fail records an error, if it is the first.
func (w *Writer) Fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// Failed tells a loop that it can stop.
func (w *Writer) Failed() bool { return w.err != nil }

// Err returns the first error.
func (w *Writer) Err() error { return w.err }

// Value returns what was written.
func (w *Writer) Value() (Value, error) {
	if !w.fits(0) {
		return nil, w.err
	}
	return w.text, nil
}

// fits makes room by doubling, since append would copy a large text many times over.
func (w *Writer) fits(more int) bool {
	const least, slack = 128, 64
	switch needed := len(w.text) + more; {
	case needed > MaxBytes:
		w.Fail(ErrTooLong)
	case w.err == nil && needed > cap(w.text):
		w.text = append(make([]byte, 0, min(max(needed, 2*cap(w.text), least), MaxBytes)+slack), w.text...)
	}
	return w.err == nil
}

// begin starts a value of at least that size.
func (w *Writer) begin(size int) bool {
	if last := len(w.text) - 1; last >= 0 && w.err == nil && w.text[last] != '[' && w.text[last] != '{' && w.text[last] != ':' {
		w.text = append(w.text, ',')
	}
	return w.fits(size)
}

// Open starts an array or an object.
func (w *Writer) Open(bracket byte) {
	w.depth++
	if w.depth > MaxDepth {
		w.Fail(ErrTooDeep)
	}
	if w.begin(1) {
		w.text = append(w.text, bracket)
	}
}

// Close ends an array or an object.
func (w *Writer) Close(bracket byte) {
	w.depth--
	w.mark(bracket)
}

func (w *Writer) mark(c byte) {
	if w.fits(1) {
		w.text = append(w.text, c)
	}
}

// Name starts a member.
func (w *Writer) Name(name string) {
	w.Text([]byte(name))
	w.mark(':')
}

var errBadName = errors.New("a map's key is an array or a map, which cannot name a field")

// NameBy starts a member whose name is the text of the one value that write writes.
func (w *Writer) NameBy(write func()) {
	start := len(w.text)
	write()
	if w.err != nil {
		return
	}
	switch name := Value(bytes.TrimPrefix(w.text[start:], []byte{','})); {
	case name.IsText():
		w.mark(':')
	case name.IsArray(), name.IsObject():
		w.Fail(errBadName)
	default:
		w.text = w.text[:start]
		w.Name(name.Text())
	}
}

// Raw writes a value as it is.
func (w *Writer) Raw(v Value) {
	if v == nil {
		v = null
	}
	if v.IsArray() || v.IsObject() {
		if _, depth := rawjson.Skip(v, 0); w.depth+depth > MaxDepth {
			w.Fail(ErrTooDeep)
		}
	}
	if w.begin(len(v)) {
		w.text = append(w.text, v...)
	}
}

var null = Value("null")

// Null and the methods after it write one value each.
func (w *Writer) Null() { w.Raw(null) }

func (w *Writer) Bool(b bool) {
	if w.begin(1) {
		w.text = strconv.AppendBool(w.text, b)
	}
}

func (w *Writer) Int(n int64) {
	if w.begin(1) {
		w.text = strconv.AppendInt(w.text, n, 10)
	}
}

func (w *Writer) Uint(n uint64) {
	if w.begin(1) {
		w.text = strconv.AppendUint(w.text, n, 10)
	}
}

// Float writes the shortest text for a float of so many bits that SQL still
// reads as a float. NaN and infinity are null, as they are in SQL.
func (w *Writer) Float(f float64, bits int) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		w.Null()
		return
	}
	if !w.begin(1) {
		return
	}
	if size := math.Abs(f); size != 0 && (size < 1e-6 || size >= 1e21) {
		w.text = strconv.AppendFloat(w.text, f, 'e', -1, bits)
		return
	}
	w.text = strconv.AppendFloat(w.text, f, 'f', -1, bits)
	if f == math.Trunc(f) {
		w.text = append(w.text, ".0"...)
	}
}

// Time writes RFC 3339, in UTC.
func (w *Writer) Time(t time.Time) {
	if w.begin(1) {
		w.text = append(t.UTC().AppendFormat(append(w.text, '"'), time.RFC3339Nano), '"')
	}
}

// Bytes writes base64.
func (w *Writer) Bytes(content []byte) {
	if w.begin(base64.StdEncoding.EncodedLen(len(content)) + len(`""`)) {
		w.text = append(base64.StdEncoding.AppendEncode(append(w.text, '"'), content), '"')
	}
}

var errBadText = errors.New("a string is not UTF-8")

var quoter = rawjson.NewQuoter(rawjson.Spelling{ShortEscapes: "\n\r\t"})

// Text writes a string, and fails if it is not UTF-8.
func (w *Writer) Text(content []byte) {
	if !utf8.Valid(content) {
		w.Fail(errBadText)
	}
	if w.begin(quoter.EscapedLength(content) + len(`""`)) {
		w.text = quoter.Append(w.text, content)
	}
}
