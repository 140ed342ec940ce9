package eval

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// Site is where an expression stands in the SQL text.
type Site struct{ Start, End int32 }

// SiteOf returns the site of e.
func SiteOf(e syntax.Expr) Site { return Site{int32(e.Pos().Start), int32(e.Pos().End)} }

// Fault is an expression that has met values of the wrong type, or divided by zero.
type Fault struct {
	Site
	Count int64
	// Example describes the first such operands.
	Example string
}

// mostFaults bounds the expressions that are told apart. Env.Invalid counts the others too.
const mostFaults = 64

// faults breaks Env.Invalid down by expression. An operator that evaluates a row twice
// takes the first count back by lowering Env.Invalid, so the latest counts can be undone.
type faults struct {
	all []Fault
	// counted is Env.Invalid as of the last count.
	counted int64
	// latest holds, for count n at n modulo its length, 1 plus the index of the fault that took it, or 0.
	latest [256]uint8
}

// Mismatch gives the NULL of an operator that cannot take its operands, and counts it against the expression at Env.At, unless one was NULL.
// Inlined, it would slow the operators that call it even when they do not.
//
//go:noinline
func (e *Env) Mismatch(a, b value.Value) value.Value {
	if !a.IsNull() && !b.IsNull() {
		e.count(a, b)
	}
	return value.Null
}

// MismatchAt is Mismatch for an expression with one operand.
func (e *Env) MismatchAt(at Site, v value.Value) value.Value {
	e.At = at
	return e.Mismatch(v, v)
}

// Faults returns the expressions that Invalid has counted, in order of their first count.
func (e *Env) Faults() []Fault {
	if e.faults == nil {
		return nil
	}
	e.faults.undoTo(e.Invalid)
	return slices.DeleteFunc(slices.Clone(e.faults.all), func(f Fault) bool { return f.Count <= 0 })
}

func (e *Env) count(a, b value.Value) {
	if e.faults == nil {
		e.faults = new(faults)
	}
	f := e.faults
	f.undoTo(e.Invalid)
	e.Invalid++
	f.counted = e.Invalid
	i := slices.IndexFunc(f.all, func(fault Fault) bool { return fault.Site == e.At })
	if i < 0 && len(f.all) < mostFaults {
		i = len(f.all)
		f.all = append(f.all, Fault{Site: e.At, Example: example(a, b)})
	}
	f.latest[f.counted%int64(len(f.latest))] = uint8(i + 1)
	if i >= 0 {
		f.all[i].Count++
	}
}

func (f *faults) undoTo(count int64) {
	for ; f.counted > count; f.counted-- {
		entry := &f.latest[f.counted%int64(len(f.latest))]
		if *entry > 0 {
			f.all[*entry-1].Count--
		}
		*entry = 0
	}
}

// example leaves out a number beside a value that is none, since the other is then the one at fault.
func example(a, b value.Value) string {
	left, right := a.Describe(), b.Describe()
	switch {
	case b.IsNumber() && !a.IsNumber() && a.Kind() != value.KindTime, left == right && !a.IsNumber():
		return left
	case a.IsNumber() && !b.IsNumber() && b.Kind() != value.KindTime:
		return right
	default:
		return left + " and " + right
	}
}
