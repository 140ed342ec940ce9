package analytic

import (
	"encoding/binary"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// ties follows a stream of calls whose rows come sorted, with the end of a window after those of each time.
// It holds such rows, and gives each the results of the last in its partition, for the calls whose frames take in all that tie.
type ties struct {
	flow.Outlet
	spec   *Spec
	calls  []*Call
	passes bool
	// held has the rows, each after its length: its time, its key for each of calls, its results, then its values.
	held []byte
	// sent is how much of held has gone on, once hasEnded.
	sent     int64
	hasEnded bool
	// last has the results of the last row of each key, for each of calls. It is empty while there is one row.
	last         []map[string][]byte
	scratch, key []byte
	results      []value.Value
	out          flow.Row
}

// NewTies returns that operator for some of a spec's calls. With passes, the rows are not sorted, and go straight on.
func NewTies(next flow.Outlet, spec *Spec, calls []*Call, passes bool) flow.Operator {
	return &ties{Outlet: next, spec: spec, calls: calls, passes: passes, results: make([]value.Value, len(spec.Calls))}
}

func (o *ties) Row(row *flow.Row) flow.Outcome {
	if o.passes {
		return o.Operator.Row(row)
	}
	env, before := &o.Ctx.Env, len(o.held)
	env.Row = row.Values
	o.scratch = binary.AppendVarint(value.Recycle(o.scratch), row.Time)
	for _, c := range o.calls {
		o.key = appendKey(value.Recycle(o.key), env, o.spec.Partitionings[c.Partitioning])
		o.scratch = state.AppendBytes(o.scratch, o.key)
	}
	o.scratch = state.AppendValues(state.AppendValues(o.scratch, env.Analytic), row.Values)
	if rejection := o.Ctx.Failed(); rejection != nil {
		return flow.Decline(rejection)
	}
	if trace := o.Ctx.Trace; trace != nil {
		trace.Hold(o, int64(before))
	}
	o.held = state.AppendBytes(o.held, o.scratch)
	o.Ctx.Budget.Grow(len(o.held) - before)
	return flow.Use()
}

func (o *ties) Signal(signal flow.Signal) {
	if signal.Kind != flow.WindowEnd {
		o.Outlet.Signal(signal)
		return
	}
	o.hasEnded = len(o.held) > 0
	o.findLast()
}

// split returns a held row's time, its keys, and what follows them.
func (o *ties) split(row []byte) (t int64, keys, rest []byte) {
	t, keys = state.NextInt(row)
	rest = keys
	for range o.calls {
		_, rest = state.NextBytes(rest)
	}
	return t, keys, rest
}

func (o *ties) findLast() {
	o.last = o.last[:0]
	if _, others := state.NextBytes(o.held); len(others) == 0 {
		return
	}
	for range o.calls {
		o.last = append(o.last, map[string][]byte{})
	}
	for row, rows := []byte(nil), o.held; len(rows) > 0; {
		row, rows = state.NextBytes(rows)
		_, keys, results := o.split(row)
		for _, last := range o.last {
			var key []byte
			key, keys = state.NextBytes(keys)
			last[value.View(key)] = results
		}
	}
}

func (o *ties) Step() bool {
	if !o.hasEnded {
		return false
	}
	if trace := o.Ctx.Trace; trace != nil {
		defer trace.Release(o, o.sent)()
	}
	row, rest := state.NextBytes(o.held[o.sent:])
	o.sent = int64(len(o.held) - len(rest))
	o.send(row)
	if len(rest) == 0 {
		o.Ctx.Budget.Grow(-len(o.held))
		clear(o.last)
		o.held, o.sent, o.hasEnded = value.Recycle(o.held), 0, false
	}
	return true
}

func (o *ties) send(row []byte) {
	t, keys, stored := o.split(row)
	for i := range o.results {
		o.results[i], stored = state.NextValue(stored)
	}
	for i, last := range o.last {
		var key []byte
		key, keys = state.NextBytes(keys)
		results := last[value.View(key)]
		for range o.calls[i].Result + 1 {
			o.results[o.calls[i].Result], results = state.NextValue(results)
		}
	}
	o.out.Time, o.out.Values, o.Ctx.Env.Analytic = t, state.Values(o.out.Values[:0], stored), o.results
	o.Emit(&o.out)
}

func (o *ties) Transfer(a *state.Archive) {
	if a.Format() < 2 { // which did not sort these rows
		return
	}
	a.Section("ties", 1)
	a.Bytes(&o.held)
	a.Int(&o.sent)
	a.Bool(&o.hasEnded)
	if a.Restoring() && !a.Failed() {
		o.Ctx.Budget.Grow(len(o.held))
		o.findLast()
	}
}
