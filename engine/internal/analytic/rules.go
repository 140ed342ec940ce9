package analytic

import (
	"encoding/binary"
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// rule is a function whose state is a few bytes: its memory, which is empty
// at first. It appends the memory that the row would leave to next, and changes nothing.
type rule func(in *input, memory, next []byte) (result value.Value, _ []byte)

// input is what one row gives one call.
type input struct {
	*environment
	at   eval.Site // of the call
	args []value.Value
	time int64
	// ties is set if the row has the same place in the order as the one before it.
	ties bool
	// skips is set if the rule must not remember the row.
	skips bool
}

// environment is what the calls of one operator share.
type environment struct {
	env    *eval.Env
	budget *state.Budget
	fields fields
}

// optional returns an argument, or NULL if it was left out.
func (in *input) optional(index int) value.Value {
	if index < len(in.args) {
		return in.args[index]
	}
	return value.Null
}

// lag remembers a count, then that many values from the oldest on.
func lag(offset int64, ignoreNull bool) rule {
	return func(in *input, memory, next []byte) (value.Value, []byte) {
		if offset == 0 {
			return in.args[0], next
		}
		count, kept := state.NextInt(memory)
		result := in.optional(1)
		if count == offset {
			result, kept = state.NextValue(kept)
			count--
		}
		if ignoreNull && in.args[0].IsNull() {
			return result, append(next, memory...)
		}
		return result, state.AppendValue(append(binary.AppendVarint(next, count+1), kept...), in.args[0])
	}
}

func latest(in *input, memory, next []byte) (value.Value, []byte) {
	switch x := in.args[0]; {
	case !x.IsNull():
		return x, state.AppendValue(next, x)
	case len(memory) == 0:
		return in.optional(1), next
	default:
		x, _ = state.NextValue(memory)
		return x, append(next, memory...)
	}
}

func rowNumber(_ *input, memory, next []byte) (value.Value, []byte) {
	n, _ := state.NextInt(memory)
	return value.Int(n + 1), binary.AppendVarint(next, n+1)
}

// rank remembers the count of rows, and the last result.
func rank(isDense bool) rule {
	return func(in *input, memory, next []byte) (value.Value, []byte) {
		rows, rest := state.NextInt(memory)
		last, _ := state.NextInt(rest)
		switch {
		case in.ties && rows > 0:
		case isDense:
			last++
		default:
			last = rows + 1
		}
		return value.Int(last), binary.AppendVarint(binary.AppendVarint(next, rows+1), last)
	}
}

func remember(on bool, next []byte) (value.Value, []byte) {
	return value.Bool(on), append(next, byte(value.Bool(on).Int()))
}

func hysteresis(in *input, memory, next []byte) (value.Value, []byte) {
	on := len(memory) > 0 && memory[0] != 0 || len(memory) == 0 && in.env.Truth(in.at, in.optional(3)).IsTrue()
	var numbers [3]value.Value
	for i := range numbers {
		var ok bool
		numbers[i], ok = in.number(i)
		if !ok {
			return remember(on, next)
		}
	}
	x, enter, exit := numbers[0], numbers[1], numbers[2]
	upwards := 1
	if value.CompareNumbers(enter, exit) < 0 {
		upwards = -1
	}
	return remember(upwards*value.CompareNumbers(x, enter) >= 0 || on && upwards*value.CompareNumbers(x, exit) > 0, next)
}

func latch(setWins bool) rule {
	return func(in *input, memory, next []byte) (value.Value, []byte) {
		set, reset := in.args[0].IsTrue(), in.args[1].IsTrue()
		if set || reset {
			return remember(set && (setWins || !reset), next)
		}
		return remember(len(memory) > 0 && memory[0] != 0, next)
	}
}

// held returns how long the condition has been true, and the memory after the time at which that began.
func held(in *input, memory, next []byte) (nanos int64, rest, _ []byte) {
	since := in.time
	if len(memory) > 0 {
		since, rest = state.NextInt(memory)
	}
	return value.AddClamped(in.time, -since), rest, binary.AppendVarint(next, since)
}

func heldFor(in *input, memory, next []byte) (value.Value, []byte) {
	if !in.args[0].IsTrue() {
		return value.Null, next
	}
	nanos, _, next := held(in, memory, next)
	return value.Divide(value.Int(nanos), value.Int(int64(time.Second))), next
}

// sustained adds a byte to its memory once it has fired.
func sustained(span time.Duration) rule {
	return func(in *input, memory, next []byte) (value.Value, []byte) {
		if !in.args[0].IsTrue() {
			return value.Bool(false), next
		}
		nanos, fired, next := held(in, memory, next)
		if nanos < int64(span) {
			return value.Bool(false), next
		}
		return value.Bool(len(fired) == 0), append(next, 1)
	}
}
