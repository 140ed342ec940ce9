package analytic

import (
	"encoding/binary"
	"fmt"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// call is a Call at work in one pipeline. It gives a row's result in try, and changes its state only in take.
//
// Its memory of a partition is the last time, if it has an order; the last result, if it has WHEN; and its rule's memory.
type call struct {
	*Call
	ctx      *flow.Context
	keeper   keeper
	operands eval.Operands // of args
	in       input
	// placed is the time of the row that a batch placed last, or Dawn.
	placed int64
	// rests is set where WHEN is false.
	rests bool
	// next is the memory that the row would leave.
	next, ruled []byte
}

func newCalls(ctx *flow.Context, spec *Spec, budget *state.Budget) []*call {
	shared := &environment{env: &ctx.Env, budget: budget}
	calls := make([]*call, len(spec.Calls))
	for i, planned := range spec.Calls {
		calls[i] = &call{Call: planned, ctx: ctx, placed: flow.Dawn, in: input{environment: shared, at: planned.at, args: make([]value.Value, len(planned.args))}}
		calls[i].operands = eval.OperandsOf(planned.args)
		if planned.newKeeper != nil {
			calls[i].keeper = planned.newKeeper(shared)
		}
	}
	return calls
}

// IsOrdered reports whether the call needs its rows in order of time.
func (c *Call) IsOrdered() bool { return c.Order != nil || c.Timed }

// date sets the row's time. last is that of the row before, or Dawn.
func (c *call) date(streamTime, last int64) (rejection *flow.Rejection) {
	c.in.time = streamTime
	if c.Order != nil {
		c.in.time, rejection = c.Order.Read(&c.ctx.Env, c.ctx.Env.Now, last)
		if failed := c.ctx.Failed(); failed != nil {
			rejection = failed
		}
	}
	if rejection != nil {
		rejection.Own = true // ORDER BY holds no analytic call
	}
	return rejection
}

// read evaluates what the Env's row gives.
func (c *call) read() *flow.Rejection {
	env := &c.ctx.Env
	c.rests = c.When != nil && !c.When(env)
	if !c.rests {
		for i, arg := range c.operands {
			c.in.args[i] = arg.Read(env)
		}
		c.in.skips = skipping(env, c.counts)
		if c.keeper != nil {
			c.keeper.read(&c.in)
		}
	}
	return c.ctx.Failed()
}

// lastTime returns the time of a partition's last row. It is Dawn if there is none, or the call needs no order.
func (c *call) lastTime(memory []byte) int64 {
	if len(memory) == 0 || !c.IsOrdered() {
		return flow.Dawn
	}
	last, _ := state.NextInt(memory)
	return last
}

// checkOrder rejects a row that is older than the last one.
func (c *call) checkOrder(last int64) *flow.Rejection {
	if c.in.time < last {
		advice := ""
		if c.Order != nil && c.Order.OrdersOnly {
			advice = "; here ORDER BY reads " + c.Order.Field + " as a time, so to rank by a value, add a window or end the query in EMIT CHANGES"
		}
		return flow.TooLate(fmt.Errorf("the row's time is %s, and its partition has had one at %s%s", value.Time(c.in.time).Describe(), value.Time(last).Describe(), advice))
	}
	return nil
}

// try returns the result of the row last read, and sets next.
func (c *call) try(memory []byte, s slot) (result value.Value) {
	c.next = value.Recycle(c.next)
	if c.IsOrdered() {
		_, memory = state.NextInt(memory)
		c.next = binary.AppendVarint(c.next, c.in.time)
	}
	if c.When != nil && len(memory) > 0 {
		result, memory = state.NextValue(memory)
	} else if c.leavesOut {
		result = value.Absent
	}
	switch {
	case c.rests:
	case c.keeper != nil:
		result = c.keeper.result(s)
	default:
		result, c.ruled = c.rule(&c.in, memory, value.Recycle(c.ruled))
		memory = c.ruled
	}
	if c.When != nil {
		c.next = state.AppendValue(c.next, result)
	}
	c.next = append(c.next, memory...)
	return result
}

func (c *call) take(s slot) {
	if c.keeper != nil && !c.rests {
		c.keeper.take(s)
	}
}

func appendKey(key []byte, env *eval.Env, partitioning []eval.Func) []byte {
	for _, part := range partitioning {
		key = env.Keyer.Append(key, part(env))
	}
	return key
}

// rehearse runs work that will be done again, and so must leave no count and draw no number.
func rehearse(env *eval.Env, work func() *flow.Rejection) *flow.Rejection {
	invalid, random, mark := env.Invalid, env.Random, env.Arena.Mark()
	defer env.Arena.Release(mark)
	rejection := work()
	env.Invalid, env.Random = invalid, random
	return rejection
}

func (s *Spec) check(ctx *flow.Context) *flow.Rejection {
	for _, check := range s.Checks {
		check(&ctx.Env)
	}
	return ctx.Failed()
}
