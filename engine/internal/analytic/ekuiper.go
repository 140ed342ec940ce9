package analytic

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// ekuiperFunction gives what eKuiper's function of its name gives. A call names it with syntax.EKuiperPrefix.
//
// Where its FILTER is false, the row changes no state but still has a result of its own. That is eKuiper's WHEN.
type ekuiperFunction struct {
	parameters  scalar.Parameters
	description string
	rule        func(*syntax.Call) rule
}

func always(r rule) func(*syntax.Call) rule { return func(*syntax.Call) rule { return r } }

const accumulating = "value [, value, value]"

var ekuiperFunctions = map[string]ekuiperFunction{
	"lag":         {"value [, integer [, value [, boolean]]]", "The value so many rows back, or a default, not counting NULLs unless told to", ekuiperLag},
	"latest":      {"value [, value]", "The newest value that is not NULL, or a default", always(ekuiperLatest)},
	"had_changed": {"boolean, value, …", "Whether any value differs from the one before; true passes over NULL", ekuiperChanges(false)},
	"changed_col": {"boolean, value", "The value if it differs from the one before, and else NULL; true passes over NULL", ekuiperChanges(true)},

	"acc_count": {accumulating, "Running count, from one condition until another", always(accumulate(countOf))},
	"acc_sum":   {accumulating, "Running sum, from one condition until another", always(accumulate(sumOf))},
	"acc_avg":   {accumulating, "Running mean, from one condition until another", always(accumulate(meanOf))},
	"acc_min":   {accumulating, "Running minimum, from one condition until another", always(accumulate(floatExtremeOf(-1)))},
	"acc_max":   {accumulating, "Running maximum, from one condition until another", always(accumulate(floatExtremeOf(1)))},

	"inc_count":      {"value", "Running count of the rows that pass WHERE", always(increment(countOf))},
	"inc_sum":        {"number", "Running sum of the rows that pass WHERE", always(increment(sumOf.ofText()))},
	"inc_avg":        {"number", "Running mean of the rows that pass WHERE", always(increment(meanOf.ofText()))},
	"inc_min":        {"number", "Running minimum of the rows that pass WHERE", always(increment(extremeOf(-1)))},
	"inc_max":        {"number", "Running maximum of the rows that pass WHERE", always(increment(extremeOf(1)))},
	"inc_collect":    {"number", "Array of the values so far", always(increment(arrayOf))},
	"inc_merge_agg":  {"number", "An object with the members of the objects so far", always(increment(objectOf))},
	"inc_last_value": {"value, value", "The value of this row", always(increment(fold{step: func(_ *input, _, x value.Value) value.Value { return x }}))},

	"rule_start": {"", "The time at which the query took its first row, in milliseconds since 1970", always(firstReading)},
}

// EKuiperDocs describes the analytic functions of eKuiper's that this package has, by their names there.
func EKuiperDocs() map[string]scalar.Doc {
	docs := map[string]scalar.Doc{}
	for name, function := range ekuiperFunctions {
		docs[name] = scalar.Doc{Arguments: function.parameters.String(), Description: function.description}
	}
	return docs
}

// bindEKuiper gives the rule the call's arguments, and then whether the row counts.
func (f *Function) bindEKuiper(call *syntax.Call, function ekuiperFunction, names Names) {
	function.parameters.Check(call)
	if function.parameters == accumulating && len(call.Args) == 2 {
		syntax.RefuseWithHint(call.Span, "give it both the condition that starts it and the one that resets it", "%s takes 1 or 3 arguments, not 2", call.WrittenName())
	}
	for _, arg := range scalar.ArgumentsOf(call) {
		if _, isRow := arg.(*syntax.Star); isRow {
			f.args = append(f.args, names.row(arg))
		} else {
			f.args = append(f.args, names.Bind(arg))
		}
	}
	f.rule = function.rule(call)
	if call.Filter != nil {
		f.counts = names.Bind(call.Filter)
	}
	if name := call.WrittenName(); name == "inc_collect" || name == "inc_merge_agg" {
		f.Growth = "the values that " + name + " keeps"
	}
}

// ekuiperLag keeps the default of the partition's first row, ahead of what our lag remembers.
func ekuiperLag(call *syntax.Call) rule {
	offset, ignoreNull := lagOffset(call), len(call.Args) < 4 || flag(call, 3, "ignoreNull")
	return func(in *input, memory, next []byte) (value.Value, []byte) {
		result := in.optional(2)
		if len(in.args) > 2 {
			if len(memory) > 0 {
				result, memory = state.NextValue(memory)
			}
			next = state.AppendValue(next, result)
		}
		count, kept := state.NextInt(memory)
		switch {
		case offset == 0:
			return value.Null, next
		case count == offset:
			result, kept = state.NextValue(kept)
			count--
		}
		if in.skips || ignoreNull && in.args[0].IsNull() {
			return result, append(next, memory...)
		}
		return result, state.AppendValue(append(binary.AppendVarint(next, count+1), kept...), in.args[0])
	}
}

func ekuiperLatest(in *input, memory, next []byte) (value.Value, []byte) {
	if in.skips {
		in.args[0] = value.Null
	}
	return latest(in, memory, next)
}

// ekuiperChanges takes each value to have been NULL before the first row.
func ekuiperChanges(givesValue bool) func(*syntax.Call) rule {
	return func(call *syntax.Call) rule {
		ignoreNull := flag(call, 0, "ignoreNull")
		return func(in *input, memory, next []byte) (value.Value, []byte) {
			changed, f := false, &in.fields
			for _, x := range in.args[1:] {
				var before, now []byte
				before, memory = state.NextBytes(memory)
				switch {
				case in.skips || ignoreNull && x.IsNull():
					now = before
				case !x.IsNull():
					f.key = in.env.Keyer.Append(value.Recycle(f.key), x)
					now = f.key
				}
				changed, next = changed || !bytes.Equal(before, now), state.AppendBytes(next, now)
			}
			switch {
			case !givesValue:
				return value.Bool(changed), next
			case changed:
				return in.args[1], next
			default:
				return value.Null, next
			}
		}
	}
}

// fold is a running aggregate whose state is one value, which is NULL at first, and a count.
type fold struct {
	step func(in *input, before, x value.Value) value.Value
	// finish, if set, gives the result in place of the value itself.
	finish func(folded value.Value, count int64) value.Value
	// skipsNull is unset where NULL is an error to the acc_ function.
	skipsNull bool
}

func (f fold) result(folded value.Value, count int64) value.Value {
	if f.finish == nil {
		return folded
	}
	return f.finish(folded, count)
}

// ofText makes the fold read a number from text.
func (f fold) ofText() fold {
	step := f.step
	f.step = func(in *input, before, x value.Value) value.Value {
		if n, isNumber := x.Number(); isNumber {
			x = n
		}
		return step(in, before, x)
	}
	return f
}

func (in *input) float(x value.Value) float64 {
	if !x.IsNumber() {
		in.env.Failf("%s is not a number, so it cannot be accumulated", x.Describe())
	}
	return x.Float()
}

func addFloat(in *input, before, x value.Value) value.Value {
	return value.Float(before.Float() + in.float(x))
}

func floatOrZero(folded value.Value, _ int64) value.Value { return value.Float(folded.Float()) }

var (
	countOf = fold{
		step:   func(*input, value.Value, value.Value) value.Value { return value.Null },
		finish: func(_ value.Value, count int64) value.Value { return value.Int(count) }, skipsNull: true,
	}
	sumOf  = fold{step: addFloat, finish: floatOrZero, skipsNull: true}
	meanOf = fold{step: addFloat, finish: func(sum value.Value, count int64) value.Value {
		return value.Float(sum.Float() / float64(max(1, count)))
	}}
	arrayOf = fold{step: func(in *input, before, x value.Value) value.Value {
		out := append(in.env.Draft(), '[')
		for elements := jsonrow.Open(before, &in.env.Arena); !before.IsNull() && elements.More(); {
			out = append(append(out, elements.Raw()...), ',')
		}
		return in.env.KeepArray(in.env.JSON.Append(out, x))
	}}
	objectOf = fold{step: func(in *input, before, x value.Value) value.Value {
		if x.Kind() != value.KindObject {
			return in.env.Failf("inc_merge_agg: %s is not an object", x.Describe())
		}
		out := append(in.env.Draft(), '{')
		if !before.IsNull() {
			out = in.env.JSON.Spread(out, before, 0)
		}
		return in.env.KeepObject(in.env.JSON.Spread(out, x, 0))
	}}
)

func extremeOf(direction int) fold {
	return fold{step: func(in *input, best, x value.Value) value.Value {
		switch {
		case !scalar.AreAlike(x, x) || !best.IsNull() && !scalar.AreAlike(x, best):
			return in.env.Failf("the values must be all numbers or all text, and one is %s", x.Describe())
		case best.IsNull() || value.Rank(x, best) == direction:
			return x
		default:
			return best
		}
	}}
}

func floatExtremeOf(direction int) fold {
	choose := extremeOf(direction).step
	return fold{finish: floatOrZero, step: func(in *input, best, x value.Value) value.Value {
		return choose(in, best, value.Float(in.float(x)))
	}}
}

func nextFold(memory []byte) (folded value.Value, count int64) {
	if len(memory) > 0 {
		count, memory = state.NextInt(memory)
		folded, _ = state.NextValue(memory)
	}
	return folded, count
}

func appendFold(next []byte, folded value.Value, count int64) []byte {
	return state.AppendValue(binary.AppendVarint(next, count), folded)
}

// accumulate counts the row that resets it, and remembers nothing while it is stopped.
func accumulate(f fold) rule {
	return func(in *input, memory, next []byte) (value.Value, []byte) {
		runs, resets := true, false
		if len(in.args) == 3 {
			if in.args[1].Kind() != value.KindBool || in.args[2].Kind() != value.KindBool {
				return in.env.Failf("the conditions that start and reset an accumulation must be true or false"), append(next, memory...)
			}
			runs, resets = len(memory) > 0 || in.args[1].IsTrue(), in.args[2].IsTrue()
		}
		folded, count := nextFold(memory)
		if x := in.args[0]; runs && !in.skips && (!f.skipsNull || !x.IsNull()) {
			stepped := f.step(in, folded, x)
			if in.env.HasFailed() {
				return value.Null, append(next, memory...)
			}
			folded, count = stepped, count+1
		}
		if runs && !resets {
			next = appendFold(next, folded, count)
		}
		return f.result(folded, count), next
	}
}

// increment gives NULL for a row whose value is NULL or empty.
func increment(f fold) rule {
	return func(in *input, memory, next []byte) (value.Value, []byte) {
		x := in.args[0]
		if in.skips || x.IsNull() || scalar.IsEmpty(x) {
			return value.Null, append(next, memory...)
		}
		folded, count := nextFold(memory)
		folded = f.step(in, folded, x)
		if in.env.HasFailed() {
			return value.Null, append(next, memory...)
		}
		return f.result(folded, count+1), appendFold(next, folded, count+1)
	}
}

func firstReading(in *input, memory, next []byte) (value.Value, []byte) {
	first := time.Unix(0, in.env.Now).UnixMilli()
	if len(memory) > 0 {
		first, _ = state.NextInt(memory)
	}
	return value.Int(first), binary.AppendVarint(next, first)
}

// skipping reports whether a FILTER leaves the Env's row out. Only false does, and not NULL.
func skipping(env *eval.Env, counts eval.Func) bool {
	if counts == nil {
		return false
	}
	v := counts(env)
	return v.Kind() == value.KindBool && !v.IsTrue()
}
