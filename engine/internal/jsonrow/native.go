package jsonrow

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weirsql/weir/engine/internal/value"
)

// FromGo converts a Go value. A type that is not JSON's own converts as encoding/json would write it.
func FromGo(native any, arena *value.Arena) (value.Value, error) {
	switch native.(type) {
	case map[string]any, []any, []float64:
		mark := arena.Mark()
		out, err := appendGo(arena.Buf, native, 0)
		if err != nil {
			return value.Null, err
		}
		arena.Buf = out
		if out[mark] == '[' {
			return value.Array(arena.Since(mark)), nil
		}
		return value.Object(arena.Since(mark)), nil
	default:
		return leafFromGo(native)
	}
}

// plainFromGo converts the commonest values, which cannot fail.
func plainFromGo(native any) (_ value.Value, isPlain bool) {
	switch v := native.(type) {
	case float64:
		return value.Float(v), true
	case string:
		return value.Text(v), len(v) <= value.MaxBytes
	case int:
		return value.Int(int64(v)), true
	case int64:
		return value.Int(v), true
	case bool:
		return value.Bool(v), true
	default:
		return value.Null, native == nil
	}
}

func leafFromGo(native any) (value.Value, error) {
	if v, isPlain := plainFromGo(native); isPlain {
		return v, nil
	}
	switch v := native.(type) {
	case string:
		return value.Text(v), nil // too long, which the caller judges
	case []byte:
		return value.Text(string(v)), nil
	case int32:
		return value.Int(int64(v)), nil
	case float32:
		if f := float64(v); math.IsNaN(f) || math.IsInf(f, 0) {
			return value.Null, nil
		}
	case time.Time:
		if instant, ok := value.GoTime(v); ok {
			return instant, nil
		}
	}
	return marshal(native)
}

func marshal(native any) (v value.Value, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("converting a %T panicked: %v", native, cause)
		}
	}()
	text, err := json.Marshal(native)
	if err != nil {
		return value.Null, err
	}
	return Parse(value.View(text), new(value.Arena))
}

func appendGo(dst []byte, native any, depth int) (_ []byte, err error) {
	if depth > MaxDepth {
		return nil, ErrTooDeep
	}
	switch compound := native.(type) {
	case map[string]any:
		dst = append(dst, '{')
		for _, name := range slices.Sorted(maps.Keys(compound)) {
			dst, err = appendGo(append(AppendText(dst, name), ':'), compound[name], depth+1)
			if err != nil {
				return nil, err
			}
			dst = append(dst, ',')
		}
		return CloseList(dst, '}'), nil
	case []any:
		return appendElements(dst, compound, depth)
	case []float64: // in which encoding/json would refuse NaN
		return appendElements(dst, compound, depth)
	default:
		v, err := leafFromGo(native)
		return new(Writer).Append(dst, v), err
	}
}

func appendElements[T any](dst []byte, elements []T, depth int) (_ []byte, err error) {
	dst = append(dst, '[')
	for _, element := range elements {
		dst, err = appendGo(dst, element, depth+1)
		if err != nil {
			return nil, err
		}
		dst = append(dst, ',')
	}
	return CloseList(dst, ']'), nil
}

// ToGo converts v to Go values that borrow nothing. Numbers are float64, as
// encoding/json gives them, except integers that only an int64 holds exactly.
func ToGo(v value.Value, arena *value.Arena) any {
	switch v.Kind() {
	case value.KindBool:
		return v.IsTrue()
	case value.KindInt:
		if i := v.Int(); i > 1<<53 || i < -1<<53 {
			return i
		}
		return v.Float()
	case value.KindFloat:
		return v.Float()
	case value.KindText:
		return strings.Clone(v.Text())
	case value.KindTime:
		return v.GoTime()
	case value.KindArray:
		array := []any{}
		for c := Open(v, arena); c.More(); {
			array = append(array, ToGo(c.Value(), arena))
		}
		return array
	case value.KindObject:
		object := map[string]any{}
		for c := Open(v, arena); c.More(); {
			name := strings.Clone(c.Name())
			object[name] = ToGo(c.Value(), arena)
		}
		return object
	default:
		return nil
	}
}
