package state

import (
	"reflect"
	"slices"
	"sync"
	"unsafe"
)

// SizeOf returns the bytes that a T takes on a 64-bit machine, whatever this machine is, for use in a charge.
func SizeOf[T any]() int {
	t := reflect.TypeFor[T]()
	if size, found := sizes.Load(t); found {
		return size.(int)
	}
	size, _ := layout(t)
	sizes.Store(t, size)
	return size
}

// sizes spares each new pipeline the reflection.
var sizes sync.Map

func layout(t reflect.Type) (size, alignment int) {
	const word = 8
	switch t.Kind() {
	case reflect.Struct:
		alignment = 1
		for i := range t.NumField() {
			fieldSize, fieldAlignment := layout(t.Field(i).Type)
			size, alignment = roundUp(size, fieldAlignment)+fieldSize, max(alignment, fieldAlignment)
		}
		return roundUp(size, alignment), alignment
	case reflect.Array:
		size, alignment = layout(t.Elem())
		return size * t.Len(), alignment
	case reflect.Slice:
		return 3 * word, word
	case reflect.String, reflect.Interface:
		return 2 * word, word
	case reflect.Int, reflect.Uint, reflect.Uintptr, reflect.Pointer, reflect.Map, reflect.Func, reflect.Chan:
		return word, word
	default:
		return int(t.Size()), int(t.Size())
	}
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

// Grow returns a list with room for n more elements. Where append would double
// its room, it adds a quarter, so that the heap stays close to what is charged.
func Grow[T any](list []T, n int) []T {
	if cap(list)-len(list) >= n {
		return list
	}
	return grown(list, max(n, len(list)/4))
}

// GrowFast is Grow for a list that is filled anew again and again. It adds a half.
func GrowFast[T any](list []T, n int) []T {
	if cap(list)-len(list) >= n {
		return list
	}
	return grown(list, max(n, len(list)/2))
}

// grown returns a copy of a list with room for at least n more elements. A small one doubles.
func grown[T any](list []T, n int) []T {
	const smallBytes = 32
	if uintptr(len(list))*unsafe.Sizeof(list[0]) <= smallBytes {
		n = max(n, len(list))
	}
	return append(slices.Grow([]T(nil), len(list)+n), list...)
}
