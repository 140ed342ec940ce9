package javascript

import (
	"fmt"
	"reflect"
	"runtime/metrics"

	"github.com/dop251/goja"
)

const (
	// mostGrowth bounds what the live heap grows by during one call, and mostKept what a script's variables hold between calls.
	mostGrowth = 32 << 20
	mostKept   = 16 << 20
	// mostUnweighed is the most calls between two measurements of what is kept.
	mostUnweighed = 1 << 14
)

var (
	errGrows = fmt.Errorf("memory grew by the limit of about %d MiB while it ran", mostGrowth>>20)
	errKeeps = fmt.Errorf("its global variables passed the limit of %d MiB, and start afresh", mostKept>>20)
)

func heapMetric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// heapCeiling returns the live heap at which a call that is under way has taken too much. A large heap needs more room, since other work moves it too.
func heapCeiling() uint64 {
	heap := heapMetric("/memory/classes/heap/objects:bytes")
	return heap + max(mostGrowth, heap/2)
}

// liveHeap is as of the last collection, so it counts no garbage.
func liveHeap() uint64 { return heapMetric("/gc/heap/live:bytes") }

// scale weighs a runtime now and then: the faster that grows, the more often.
type scale struct{ bytes, calls, interval int }

// isOver counts a call, and reports whether the runtime was found to keep too much.
func (s *scale) isOver(runtime *goja.Runtime) bool {
	s.calls++
	if s.calls < s.interval {
		return false
	}
	bytes := weigh(runtime)
	s.interval = min(2*s.calls, mostUnweighed)
	if growth := (bytes - s.bytes) / s.calls; growth > 0 {
		s.interval = min(s.interval, (mostKept-bytes+mostKept/8)/growth)
	}
	s.bytes, s.calls = bytes, 0
	return bytes > mostKept
}

var (
	gojaPackage = reflect.TypeFor[goja.Runtime]().PkgPath()
	programType = reflect.TypeFor[goja.Program]()
)

// weigher adds up what a runtime can reach. goja has no count of that, and no script can list the variables of its closures.
type weigher struct {
	bytes   int
	seen    map[uintptr]bool
	pending []reflect.Value
}

// weigh returns about how many bytes an idle runtime holds, and stops soon after mostKept.
func weigh(runtime *goja.Runtime) int {
	w := weigher{seen: map[uintptr]bool{}}
	w.visit(reflect.ValueOf(runtime))
	for len(w.pending) > 0 && w.bytes <= mostKept {
		next := w.pending[len(w.pending)-1]
		w.pending = w.pending[:len(w.pending)-1]
		w.visit(next)
	}
	return w.bytes
}

// claim counts the bytes at an address, and reports whether they had not been counted.
func (w *weigher) claim(v reflect.Value, bytes int) bool {
	if bytes == 0 || w.seen[v.Pointer()] {
		return false
	}
	w.seen[v.Pointer()] = true
	w.bytes += bytes
	return w.bytes <= mostKept
}

// visit enters only goja's own structures, and not the program, since other goroutines may be using anything else.
func (w *weigher) visit(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		w.claim(v, v.Len())
	case reflect.Pointer:
		target := v.Type().Elem()
		if !v.IsNil() && target.PkgPath() == gojaPackage && target != programType && w.claim(v, int(target.Size())) {
			w.pending = append(w.pending, v.Elem())
		}
	case reflect.Interface:
		if !v.IsNil() {
			w.visit(v.Elem())
		}
	case reflect.Struct:
		for i := 0; i < v.NumField() && v.Type().PkgPath() == gojaPackage; i++ {
			w.visit(v.Field(i))
		}
	case reflect.Slice:
		element := v.Type().Elem()
		isNew := w.claim(v, v.Cap()*int(element.Size()))
		for i := 0; isNew && element.Kind() >= reflect.Array && i < v.Len(); i++ { // the kinds before Array are numbers
			w.visit(v.Index(i))
		}
	case reflect.Map:
		if w.claim(v, 2*v.Len()*int(v.Type().Key().Size()+v.Type().Elem().Size())) {
			for entry := v.MapRange(); entry.Next(); {
				w.visit(entry.Key())
				w.visit(entry.Value())
			}
		}
	default:
	}
}
