package analytic

import (
	"cmp"
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// isPlain reports whether the calls share one PARTITION BY, and each is only a rule over its arguments, as lag usually is.
func (s *Spec) isPlain() bool {
	needsMore := func(c *Call) bool {
		return c.newKeeper != nil || c.IsOrdered() || c.When != nil || c.counts != nil || c.Irrevocable || len(c.Reads) > 0
	}
	return len(s.Partitionings) == 1 && len(s.KeyReads[0]) == 0 && !slices.ContainsFunc(s.Calls, needsMore)
}

// runPlain is runAll for such calls, while no value of the row is unknown. It is given what finding the row's partition returned.
func (o *stream) runPlain(rejection *flow.Rejection, time int64) (_ *flow.Rejection, isOwn bool) {
	env, p := &o.ctx.Env, o.partitions[0]
	if rejection != nil && rejection.Own {
		return rejection, true
	}
	if o.spec.Idleness.OnArrival {
		time += o.ctx.Rewound
	}
	unread, next := p.unread, p.next
	for _, c := range o.calls {
		var memory []byte
		memory, unread = state.NextBytes(unread)
		result := value.Null
		if !p.failed {
			for i, arg := range c.operands {
				c.in.args[i] = arg.Read(env)
			}
		}
		if !p.failed && !env.HasFailed() {
			c.in.time, c.in.ties = time, true
			result, c.ruled = c.rule(&c.in, memory, value.Recycle(c.ruled))
			memory = c.ruled
		}
		o.results[c.Result], next = result, state.AppendBytes(next, memory)
		if failure := o.ctx.Failed(); failure != nil {
			if failure.Own {
				return failure, true
			}
			rejection = cmp.Or(rejection, failure)
		}
	}
	p.next = next
	return rejection, false
}
