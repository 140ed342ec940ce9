package analytic

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

const (
	heldRowBytes = 64
	resultBytes  = 32
	// onlySlot serves each partition in turn.
	onlySlot slot = 1
)

// batch holds a whole table, so that each call can read it in its own order. The rows go on in order of arrival.
type batch struct {
	flow.Outlet
	spec    *Spec
	calls   []*call
	rows    []heldRow
	sent    int64
	flushed bool
	// ofWindow is set if it holds the rows of each window. They stand in for its groups, so it has a budget of its own.
	ofWindow bool
	budget   *state.Budget
	charged  int
	current  flow.Row
	scratch  []byte
	// The rest is room that each window uses again. held has the rows' data and the text of their results.
	held    value.Arena
	results []value.Value
	order   []placed
	keys    []byte
	memory  []byte
}

type heldRow struct {
	data    []byte // its time, then its values
	results []value.Value
	failure *flow.Rejection
}

// placed is a row in the order of one call.
type placed struct {
	row        *heldRow
	key, order []byte
	time       int64
}

// NewBatch is NewStream for the rows up to each flush.
func NewBatch(ctx *flow.Context, next flow.Operator, spec *Spec) flow.Operator {
	return newBatch(ctx, next, spec, &ctx.Budget)
}

// NewOfWindow is NewStream for the rows of each window.
func NewOfWindow(ctx *flow.Context, next flow.Operator, spec *Spec) flow.Operator {
	o := newBatch(ctx, next, spec, new(state.Budget))
	o.ofWindow = true
	return o
}

func newBatch(ctx *flow.Context, next flow.Operator, spec *Spec, budget *state.Budget) *batch {
	return &batch{Outlet: flow.Outlet{Operator: next, Ctx: ctx, Layout: spec.Layout}, spec: spec, budget: budget, calls: newCalls(ctx, spec, new(state.Budget))}
}

// finish sends what is left of the last window. One row can fire several windows with no step between them.
func (o *batch) finish() {
	for o.ofWindow && o.flushed {
		o.Step()
	}
}

func (o *batch) Row(row *flow.Row) flow.Outcome {
	o.finish()
	o.Ctx.Env.Row = row.Values
	if rejection := rehearse(&o.Ctx.Env, o.check); rejection != nil {
		return flow.Decline(handOn(rejection))
	}
	o.scratch = binary.AppendVarint(value.Recycle(o.scratch), row.Time)
	for _, v := range row.Values {
		o.scratch = state.AppendValue(o.scratch, v)
	}
	if err := o.budget.Check(0, o.size(o.scratch)); err != nil {
		return flow.Decline(o.Ctx.Refuse(flow.Relay{Next: o.Operator}, flow.LostRow{Time: row.Time}, err))
	}
	if trace := o.Ctx.Trace; trace != nil {
		trace.Hold(o, int64(len(o.rows)))
	}
	o.rows = append(o.rows, heldRow{data: o.hold(o.scratch)})
	o.charge(o.size(o.scratch))
	return flow.Use()
}

// hold copies a row. Those of a whole table are copied one by one, since a buffer that grows would hold them twice.
func (o *batch) hold(data []byte) []byte {
	if !o.ofWindow {
		return bytes.Clone(data)
	}
	start := len(o.held.Buf)
	o.held.Buf = append(o.held.Buf, data...)
	return o.held.Buf[start:]
}

func (o *batch) size(data []byte) int { return heldRowBytes + len(data) + resultBytes*len(o.calls) }

func (o *batch) charge(bytes int) {
	o.charged += bytes
	o.budget.Grow(bytes)
}

// check evaluates what needs no other row, so that a bad row is rejected before any call has seen it.
func (o *batch) check() *flow.Rejection {
	for _, c := range o.calls {
		if len(c.Reads) > 0 {
			continue
		}
		o.keys = value.Recycle(o.keys)
		if _, rejection := o.place(c); rejection != nil {
			return rejection
		}
		if rejection := c.read(); rejection != nil {
			return rejection
		}
	}
	return o.spec.check(o.Ctx)
}

// place returns where the Env's row comes for a call. It appends to o.keys.
func (o *batch) place(c *call) (placed, *flow.Rejection) {
	env, start := &o.Ctx.Env, len(o.keys)
	o.keys = appendKey(o.keys, env, o.spec.Partitionings[c.Partitioning])
	keyEnd := len(o.keys)
	for _, by := range c.SortBy {
		o.keys = state.AppendValue(o.keys, by(env))
	}
	rejection := c.date(0, c.placed)
	if rejection == nil {
		c.placed = c.in.time
	}
	return placed{key: o.keys[start:keyEnd], order: o.keys[keyEnd:], time: c.in.time}, cmp.Or(o.Ctx.Failed(), rejection)
}

func (o *batch) load(row *heldRow) {
	var values []byte
	o.current.Time, values = state.NextInt(row.data)
	o.current.Values = state.Values(o.current.Values[:0], values)
	o.Ctx.Env.Row, o.Ctx.Env.Analytic = o.current.Values, row.results
}

func (o *batch) compute() {
	count := len(o.rows) * len(o.calls)
	o.results = slices.Grow(o.results[:0], count)[:count]
	clear(o.results)
	for i := range o.rows {
		o.rows[i].results = o.results[i*len(o.calls):][:len(o.calls)]
	}
	for _, c := range o.calls {
		for rows := o.sorted(c); len(rows) > 0; {
			n := leading(rows, func(p placed) bool { return bytes.Equal(p.key, rows[0].key) })
			o.runPartition(c, rows[:n])
			rows = rows[n:]
		}
	}
}

// leading counts the rows at the start for which same holds.
func leading(rows []placed, same func(placed) bool) int {
	if n := slices.IndexFunc(rows, func(p placed) bool { return !same(p) }); n >= 0 {
		return n
	}
	return len(rows)
}

func (c *call) compare(a, b placed) int {
	return cmp.Or(cmp.Compare(a.time, b.time), flow.CompareStored(c.SortKeys, a.order, b.order))
}

func (o *batch) sorted(c *call) []placed {
	arena, rows := &o.Ctx.Env.Arena, slices.Grow(o.order[:0], len(o.rows))
	o.keys, c.placed = value.Recycle(o.keys), flow.Dawn
	for i := range o.rows {
		if row := &o.rows[i]; row.failure == nil {
			mark := arena.Mark()
			o.load(row)
			var p placed
			p, row.failure = o.place(c)
			if row.failure == nil {
				p.row = row
				rows = append(rows, p)
			}
			arena.Release(mark)
		}
	}
	o.order, c.placed = rows, flow.Dawn
	slices.SortStableFunc(rows, func(a, b placed) int { return cmp.Or(bytes.Compare(a.key, b.key), c.compare(a, b)) })
	return rows
}

func (o *batch) runPartition(c *call, rows []placed) {
	o.memory = value.Recycle(o.memory)
	var previous *placed
	for len(rows) > 0 {
		n := 1
		c.in.ties = previous != nil && c.compare(*previous, rows[0]) == 0
		previous = &rows[0]
		if c.Peers != NoPeers {
			n = leading(rows, func(p placed) bool { return c.Peers == WholePartition || c.compare(p, rows[0]) == 0 })
		}
		o.runPeers(c, rows[:n])
		rows = rows[n:]
	}
	if c.keeper != nil {
		c.keeper.release(onlySlot)
	}
}

// runPeers gives rows the result of the last of them.
func (o *batch) runPeers(c *call, peers []placed) {
	arena := &o.Ctx.Env.Arena
	var result value.Value
	var failure *flow.Rejection
	for i, p := range peers {
		mark := arena.Mark()
		o.load(p.row)
		c.in.time = p.time
		p.row.failure = c.read()
		if p.row.failure != nil {
			failure = p.row.failure
		} else {
			if i == len(peers)-1 {
				result = o.held.Keep(c.try(o.memory, onlySlot))
				o.memory, failure = append(o.memory[:0], c.next...), cmp.Or(o.Ctx.Failed(), failure)
			}
			c.take(onlySlot)
		}
		arena.Release(mark)
	}
	if err := o.budget.Check(0, result.Size()); err != nil {
		result, failure = value.Null, flow.Reject(flow.StateFull, err)
	}
	o.charge(result.Size())
	for _, p := range peers {
		p.row.results[c.Result], p.row.failure = result, failure
	}
}

func (o *batch) Signal(signal flow.Signal) {
	o.finish()
	switch {
	case !o.ofWindow:
		o.flushed = o.flushed || signal.Kind == flow.Flush
		if signal.Kind == flow.Loss {
			o.Outlet.Signal(flow.LossAt(signal.Time))
		}
	case signal.Kind == flow.WindowEnd:
		o.flushed = true
	default:
		signal.Group = nil // a missing row changes the ranks of the others
		o.Outlet.Signal(signal)
	}
}

func (o *batch) Step() bool {
	switch {
	case !o.flushed:
		return false
	case o.sent < int64(len(o.rows)):
		if o.sent == 0 {
			o.compute()
		}
		if trace := o.Ctx.Trace; trace != nil {
			defer trace.Release(o, o.sent)()
		}
		o.send(&o.rows[o.sent])
		o.sent++
	default:
		o.empty()
		o.Outlet.Signal(flow.Signal{Kind: flow.WindowEnd})
		if !o.ofWindow {
			o.Outlet.Signal(flow.Signal{Kind: flow.Flush})
		}
	}
	return true
}

func (o *batch) empty() {
	clear(o.rows)
	clear(o.results)
	clear(o.order[:cap(o.order)])
	o.rows, o.results, o.order, o.keys = value.Recycle(o.rows), value.Recycle(o.results), value.Recycle(o.order), value.Recycle(o.keys)
	o.held.Reset()
	o.sent, o.flushed = 0, false
	o.charge(-o.charged)
}

func (o *batch) send(row *heldRow) {
	arena, rejection := &o.Ctx.Env.Arena, row.failure
	defer arena.Release(arena.Mark())
	o.load(row)
	if rejection == nil {
		rejection = o.Operator.Row(&o.current).Rejection
	} else if rejection.Reason == flow.StateFull {
		o.Outlet.Signal(flow.LossAt(o.current.Time))
	}
	if rejection != nil {
		o.Report(&flow.Row{Values: row.results}, rejection)
	}
}

func (o *batch) Transfer(a *state.Archive) {
	a.Section("analyze a batch", 1)
	a.Bool(&o.flushed)
	a.Int(&o.sent)
	state.List(a, &o.rows, func(row *heldRow) {
		a.Bytes(&row.data)
		if a.Restoring() {
			o.charge(o.size(row.data))
		}
	})
	if a.Restoring() && !a.Failed() && o.sent > 0 {
		o.compute() // results are not saved
	}
}
