package analytic

import (
	"cmp"
	"encoding/binary"
	"unsafe"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// recall describes a rule that only remembers the last few values of its first argument, and gives the oldest of them. Its second is the default.
type recall struct {
	depth      int
	ignoreNull bool
	// isLatest is set if the row's own value comes first. The rule's memory then has no count before the values.
	isLatest bool
}

// mostRegisters keeps what a partition holds close to what it is charged, which is its stored form.
const mostRegisters = 4

// recalling is the operator for plain calls that are all recalls, as lag usually is.
//
// It keeps a partition's values in registers, which it changes in place. While it has a value that fits none, it goes
// the general way. That, a snapshot and an edit all see the memory that the rules would have left.
type recalling struct {
	*stream
	p       *partitions
	recalls []recallAtWork
	// registers is the number in a partition.
	registers int
}

type recallAtWork struct {
	recall
	x eval.Operand
	// fallback is empty if there is no default.
	fallback eval.Operands
	// first is its first register, which has the oldest value.
	first, result int
	// value is that of the row under way, which is not remembered if the call rests.
	value value.Value
	rests bool
}

// withRecalls returns the operator itself, unless it can keep its state in registers.
func withRecalls(o *stream) flow.Operator {
	if !o.isPlain {
		return o
	}
	r := &recalling{stream: o, p: o.partitions[0]}
	for _, c := range o.calls {
		if c.recall.depth == 0 || r.registers+c.recall.depth > mostRegisters {
			return o
		}
		r.recalls = append(r.recalls, recallAtWork{recall: c.recall, x: c.operands[0], fallback: c.operands[1:], first: r.registers, result: c.Result})
		r.registers += c.recall.depth
	}
	r.p.recalling = r
	return r
}

func (k *partition) registers() []register {
	return unsafe.Slice((*register)(unsafe.Pointer(unsafe.SliceData(k.memory))), len(k.memory)/registerBytes)
}

func (o *recalling) Row(row *flow.Row) flow.Outcome {
	ctx, env, p := o.ctx, &o.ctx.Env, o.p
	if ctx.HasUnknown() || ctx.Trace != nil {
		return o.stream.Row(row)
	}
	env.Row, env.Analytic = row.Values, o.results
	p.by.ReadKey(&p.key, env)
	entry := p.Get(&p.key)
	if entry == nil || env.HasFailed() || p.TTL != 0 && p.Lapses(entry, row.Time) || entry.State.slot != inRegisters && !o.load(&entry.State) {
		rejection, isOwn := o.runPlain(p.enter(entry, row.Time), row.Time)
		return o.finish(row, rejection, isOwn, false)
	}
	k := &entry.State
	outcome, isTaken, fit := flow.Use(), true, true
	for i := range o.recalls {
		c := &o.recalls[i]
		o.results[c.result] = c.read(env, &k.registers()[c.first])
		if env.HasFailed() {
			failure := ctx.Failed()
			if failure.Own {
				return flow.Decline(handOn(failure))
			}
			o.results[c.result], c.rests, outcome.Rejection = value.Null, true, cmp.Or(outcome.Rejection, failure)
		}
		fit = fit && (c.rests || fitsRegister(c.value))
	}
	if outcome.Rejection == nil {
		outcome, isTaken = afterNext(o.next.Row(row), false)
	}
	if !isTaken {
		return outcome
	}
	ctx.Sequence++
	if p.TTL != 0 {
		p.Advance(row.Time)
	}
	p.Use(entry, nil)
	k.used = uint32(ctx.Sequence)
	if fit {
		o.remember(k.registers())
	} else {
		o.rememberByRules(entry)
	}
	return outcome
}

// read returns the result of the Env's row, given the call's first register.
func (c *recallAtWork) read(env *eval.Env, oldest *register) (result value.Value) {
	x := c.x.Read(env)
	c.value, c.rests = x, c.ignoreNull && x.IsNull()
	for _, fallback := range c.fallback {
		result = fallback.Read(env)
	}
	switch {
	case c.isLatest && !x.IsNull():
		return x
	case oldest.isVacant():
		return result
	default:
		return oldest.get()
	}
}

// remember shifts the row's values into the registers, and charges what their stored form grows by.
func (o *recalling) remember(registers []register) {
	growth := 0
	for i := range o.recalls {
		c := &o.recalls[i]
		if c.rests {
			continue
		}
		own := registers[c.first : c.first+c.depth]
		newest := &own[len(own)-1]
		if newest.isVacant() && !c.isLatest {
			growth++ // for the count
		}
		growth -= own[0].storedBytes()
		for j := 1; j < len(own); j++ {
			own[j-1] = own[j]
		}
		newest.set(c.value)
		growth += newest.storedBytes()
	}
	o.ctx.Evictable.Grow(growth)
}

// rememberByRules is remember for a row with a value that fits no register.
func (o *recalling) rememberByRules(entry *state.Entry[partition]) {
	p := o.p
	p.setEntry(entry)
	for i, c := range o.calls {
		var memory []byte
		memory, p.unread = state.NextBytes(p.unread)
		if !o.recalls[i].rests {
			c.in.args[0] = o.recalls[i].value
			_, c.ruled = c.rule(&c.in, memory, value.Recycle(c.ruled))
			memory = c.ruled
		}
		p.next = state.AppendBytes(p.next, memory)
	}
	p.store()
}

// load moves a partition's memory into registers, and reports whether it fits.
func (o *recalling) load(k *partition) (fits bool) {
	var registers [mostRegisters]register
	unread := k.memory
	for _, c := range o.recalls {
		var memory []byte
		memory, unread = state.NextBytes(unread)
		count := int64(min(1, len(memory)))
		if !c.isLatest {
			count, memory = state.NextInt(memory)
		}
		for at := c.first + c.depth - int(count); len(memory) > 0; at++ {
			var v value.Value
			v, memory = state.NextValue(memory)
			if !fitsRegister(v) {
				return false
			}
			registers[at].set(v)
		}
	}
	size := o.registers * registerBytes
	if cap(k.memory) < size {
		k.memory = make([]byte, size)
	}
	k.memory, k.slot = k.memory[:size], inRegisters
	copy(k.registers(), registers[:])
	return true
}

// appendMemory appends the memory that the rules would have in the place of these registers.
func (o *recalling) appendMemory(dst []byte, registers []register) []byte {
	for _, c := range o.recalls {
		var room [1 + mostRegisters*(1+registerBytes)]byte
		own, memory, count := registers[c.first:c.first+c.depth], room[:0], int64(0)
		for i := range own {
			if !own[i].isVacant() {
				count++
			}
		}
		if count > 0 && !c.isLatest {
			memory = binary.AppendVarint(memory, count)
		}
		for i := range own {
			memory = own[i].appendStored(memory)
		}
		dst = state.AppendBytes(dst, memory)
	}
	return dst
}
