package eval

import (
	"reflect"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// Most operands are a slot or a constant, and a call costs more than reading either. All the Funcs that Slot
// returns share their code, and so do those of constant. That tells them from the rest, whoever has bound them.
// Neither function may be inlined, which would copy that code.

// Slot reads one slot of the row.
//
//go:noinline
func Slot(index int) Func {
	return func(env *Env) value.Value {
		if env == nil { // OperandOf asks
			return value.Int(int64(index))
		}
		return env.Row[index]
	}
}

//go:noinline
func constant(v value.Value) Func { return func(*Env) value.Value { return v } }

//go:noinline
func slotOrElse(index int, otherwise Func) Func {
	return func(env *Env) value.Value {
		if env == nil { // FirstChoiceOf asks
			return value.Int(int64(index))
		}
		if v := env.Row[index]; !v.IsMissing() {
			return v
		}
		return otherwise(env)
	}
}

var slotOrElseCode = codeOf(slotOrElse(0, nil))

// FirstChoiceOf returns the slot that f gives unless it is missing, as for a bare name after a join. It is negative if there is none.
func FirstChoiceOf(f Func) (slot int) {
	if codeOf(f) != slotOrElseCode {
		return -1
	}
	return int(f(nil).Int())
}

func codeOf(f Func) uintptr { return reflect.ValueOf(f).Pointer() }

var slotCode, constantCode = codeOf(Slot(0)), codeOf(constant(value.Null))

// constantOf returns the value of a Func that constant made.
func constantOf(f Func) (v value.Value, isConstant bool) {
	if codeOf(f) != constantCode {
		return value.Null, false
	}
	return f(nil), true
}

// Operand is a Func that is read without a call if it is a slot.
type Operand struct {
	compute Func
	// Slot is negative if it is none.
	Slot int
}

// OperandOf returns f as an Operand.
func OperandOf(f Func) Operand {
	if codeOf(f) != slotCode {
		return Operand{f, -1}
	}
	return Operand{f, int(f(nil).Int())}
}

// Read returns the operand's value for the Env's row.
func (o Operand) Read(env *Env) value.Value {
	if o.Slot < 0 {
		return o.compute(env)
	}
	return env.Row[o.Slot]
}

// Operands is a list of them.
type Operands []Operand

// OperandsOf returns each Func as an Operand.
func OperandsOf(list []Func) Operands {
	operands := make(Operands, len(list))
	for i, f := range list {
		operands[i] = OperandOf(f)
	}
	return operands
}

// AppendKey appends the key that the operands make of the Env's row.
func (list Operands) AppendKey(key []byte, env *Env) []byte {
	for _, operand := range list {
		if v := operand.Read(env); state.IsShortText(v) {
			key = state.AppendShortText(key, v)
		} else {
			key = env.Keyer.Append(key, v)
		}
	}
	return key
}
