package javascript

import (
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/dop251/goja"
)

const (
	mostValues = 1 << 20
	mostDepth  = 128
	mostText   = 16 << 20
)

var errTooLarge = fmt.Errorf("its result passes the limit of %d values, %d levels or %d MiB of text", mostValues, mostDepth, mostText>>20)

var timeType = reflect.TypeFor[time.Time]()

// export converts a result to Go values. goja's own Export has no limit, and new Array(1e9) would take all memory.
func export(v goja.Value) (any, error) {
	e := exporter{values: mostValues, text: mostText}
	return e.export(v, 0)
}

// exporter holds what is left of the limits.
type exporter struct{ values, text int64 }

func (e *exporter) export(v goja.Value, depth int) (any, error) {
	e.values--
	if e.values < 0 || e.text < 0 || depth > mostDepth {
		return nil, errTooLarge
	}
	object, isObject := v.(*goja.Object)
	switch {
	case v == nil: // a hole in an array
		return nil, nil
	case !isObject:
		native := v.Export()
		if text, isText := native.(string); isText {
			e.text -= int64(len(text))
		}
		return native, nil
	case object.ClassName() == "Array":
		return e.array(object, depth)
	case object.ClassName() == "Date", object.ExportType() == timeType:
		return object.Export(), nil
	default:
		return e.object(object, depth)
	}
}

func (e *exporter) array(array *goja.Object, depth int) (_ any, err error) {
	length := array.Get("length").ToInteger()
	if length > e.values {
		return nil, errTooLarge
	}
	elements := make([]any, length)
	for i := range elements {
		elements[i], err = e.export(array.Get(strconv.Itoa(i)), depth+1)
		if err != nil {
			return nil, err
		}
	}
	return elements, nil
}

func (e *exporter) object(object *goja.Object, depth int) (_ any, err error) {
	members := map[string]any{}
	for _, key := range object.Keys() {
		e.text -= int64(len(key))
		members[key], err = e.export(object.Get(key), depth+1)
		if err != nil {
			return nil, err
		}
	}
	return members, nil
}
