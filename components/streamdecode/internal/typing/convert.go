package typing

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rulego/streamsql/schema"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
	"github.com/weirsql/weir/engine"
)

// convert returns a value that is not null as JSON of the type, and as what the validator
// takes for it. The JSON is nil unless the value can be converted with nothing lost.
func convert(v payload.Value, to schema.DataType) (converted payload.Value, native any) {
	isCompound := v.IsArray() || v.IsObject()
	switch {
	case to == schema.TypeAny:
		return v, v
	case to == schema.TypeArray && v.IsArray():
		return v, []any(nil)
	case to == schema.TypeMap && v.IsObject():
		return v, map[string]any(nil)
	case isCompound:
		return nil, nil
	case to == schema.TypeString && v.IsText():
		return v, ""
	}
	var w payload.Writer
	native = writeScalar(&w, v, to)
	if native == nil {
		return nil, nil
	}
	converted, _ = w.Value() // nil if a number is too long to be text
	return converted, native
}

func writeScalar(w *payload.Writer, v payload.Value, to schema.DataType) any {
	switch text := strings.TrimSpace(v.Text()); to {
	case schema.TypeString:
		w.Text(v)
		return text
	case schema.TypeInt64:
		if n, ok := wholeNumber(text); ok {
			w.Int(n)
			return n
		}
	case schema.TypeFloat:
		if f, ok := decimal(text); ok {
			w.Float(f, 64)
			return f
		}
	case schema.TypeBool:
		if b, err := strconv.ParseBool(text); err == nil {
			w.Bool(b)
			return b
		}
	case schema.TypeTime:
		if t, ok := instant(v); ok {
			w.Time(t)
			return t
		}
	}
	return nil
}

// decimal refuses the spellings that only Go has, and NaN and infinity.
func decimal(text string) (float64, bool) {
	if strings.Trim(text, "+-.0123456789eE") != "" {
		return 0, false
	}
	f, err := strconv.ParseFloat(text, 64)
	return f, err == nil
}

// wholeNumber also takes 42.0 and 4.2e1, exactly.
func wholeNumber(text string) (int64, bool) {
	const longest = 64
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, true
	}
	// The float rules out an exponent that would make exact arithmetic slow.
	switch f, ok := decimal(text); {
	case !ok, len(text) > longest, math.Abs(f) > 0x1p63:
		return 0, false
	case f == 0:
		mantissa, _, _ := strings.Cut(strings.ToLower(text), "e")
		return 0, !strings.ContainsAny(mantissa, "123456789")
	}
	exact, ok := new(big.Rat).SetString(text)
	if !ok || !exact.IsInt() || !exact.Num().IsInt64() {
		return 0, false
	}
	return exact.Num().Int64(), true
}

// clocks are queries that are never run. They read a time exactly as TIMESTAMP does.
var clocks = sync.Pool{New: func() any {
	query, err := engine.Compile("SELECT count(*) FROM s GROUP BY TumblingWindow('1s') WITH (TIMESTAMP = 't')")
	if err != nil {
		panic(err)
	}
	return query.Start(engine.Sink{}, engine.Limits{})
}}

func instant(v payload.Value) (time.Time, bool) {
	clock := clocks.Get().(*engine.Pipeline)
	defer clocks.Put(clock)
	return clock.EventTime(engine.Row{JSON: append(append([]byte(`{"t":`), v...), '}')})
}
