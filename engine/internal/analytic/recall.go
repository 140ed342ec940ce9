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
// It keeps a partition's values in registers, which it changes in place. A partition with a value that fits none is run by
// the calls' rules, as in stream. For that, for a snapshot and for an edit, appendMemory gives the bytes that the rules would have left.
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
	// fallback is nil if there is no default.
	fallback eval.Func
	// first is its first register, which has the oldest value.
	first  int
	result *value.Value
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
		recall := recallAtWork{recall: c.recall, x: c.operands[0], first: r.registers, result: &o.results[c.Result]}
		if len(c.args) > 1 {
			recall.fallback = c.args[1]
		}
		r.recalls = append(r.recalls, recall)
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
	rejection, fit := o.read(k.registers())
	outcome := flow.Outcome{Verdict: flow.Used, Rejection: rejection}
	if rejection == nil {
		outcome = o.next.Row(row)
	} else if rejection.Own {
		return flow.Decline(handOn(rejection))
	}
	if outcome.IsTakenBack() {
		var isTaken bool
		outcome, isTaken = afterNext(outcome, false)
		if !isTaken {
			return outcome
		}
	}
	ctx.Sequence++
	k.used = uint32(ctx.Sequence)
	if p.TTL == 0 {
		p.Touch(entry, entry.Seen())
	} else {
		p.Advance(row.Time)
		p.Use(entry, nil)
	}
	if fit {
		o.remember(k.registers())
	} else {
		o.rememberByRules(entry)
	}
	return outcome
}

// read sets the results, and reports whether the values to remember fit registers. It returns a failure that is the row's own, or else the first.
func (o *recalling) read(registers []register) (rejection *flow.Rejection, fit bool) {
	env := &o.ctx.Env
	fit = true
	for i := range o.recalls {
		c := &o.recalls[i]
		c.value = c.x.Read(env)
		c.rests = c.ignoreNull && c.value.IsNull()
		switch oldest := &registers[c.first]; {
		case c.isLatest && !c.rests:
			*c.result = c.value
		case oldest.isVacant():
			*c.result = value.Null
		default:
			*c.result = oldest.get()
		}
		if c.fallback != nil {
			c.readFallback(env, registers[c.first].isVacant())
		}
		if env.HasFailed() {
			failure := o.ctx.Failed()
			if failure.Own {
				return failure, false
			}
			*c.result, c.rests, rejection = value.Null, true, cmp.Or(rejection, failure)
		}
		fit = fit && (fitsRegister(c.value) || c.rests)
	}
	return rejection, fit
}

// readFallback evaluates the default, as the rule does for every row, and gives it if the call has no value.
func (c *recallAtWork) readFallback(env *eval.Env, isVacant bool) {
	v := c.fallback(env)
	if isVacant && (!c.isLatest || c.rests) {
		*c.result = v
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
		if oldest := &registers[c.first]; oldest.kind() != value.KindFloat || c.value.Kind() != value.KindFloat || c.depth > 1 {
			growth += c.shift(registers[c.first : c.first+c.depth])
		} else { // the stored forms of all floats are as long
			oldest.set(&c.value)
		}
	}
	o.ctx.Evictable.Grow(growth)
}

func (c *recallAtWork) shift(own []register) (growth int) {
	newest := &own[len(own)-1]
	if newest.isVacant() && !c.isLatest {
		growth++ // for the count
	}
	growth -= own[0].storedBytes()
	for i := 1; i < len(own); i++ {
		own[i-1] = own[i]
	}
	newest.set(&c.value)
	return growth + newest.storedBytes()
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
			registers[at].set(&v)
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
