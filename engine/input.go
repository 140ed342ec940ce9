package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirsql/weir/engine/internal/census"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/exchange"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// input is where one reading of a stream enters the operators.
type input struct {
	*logical.Scan
	decoder decoder
	head    flow.Operator
	// where is the condition of a filter that comes first, if one does, and afterWhere the operator that follows it.
	where      func(*eval.Env) bool
	afterWhere flow.Operator
	clock      *flow.Clock
	meta       []metaSlot
	// metaKeys is where allMeta sorts them.
	metaKeys []string
	// dated is set on event time.
	dated bool
	// isUnheard is set from when a source goes away until the next row.
	isUnheard bool
	// pending holds the fields that no row has had yet.
	pending census.Pending
	// given counts the rows of VALUES that have been pushed.
	given int64
	// dealt is set in a key group, whose rows come from an exchange. It holds the one under way.
	dealt *exchange.Row

	// row is the row being taken, and outcome what became of it here.
	row     flow.Row
	outcome flow.Outcome
	// slots hold the row's values, unless it was prepared. Then they lie at offset among those of its stream's inputs.
	slots    []value.Value
	prepared *preparedRow
	offset   int
	query    *Query
}

// metaSlot is where a row holds one value of its metadata.
type metaSlot struct {
	key  string
	slot int
}

func metaSlots(shape *jsonrow.Shape) (slots []metaSlot) {
	for _, name := range shape.Fields() {
		if key, isMeta := syntax.MetaKey(name); isMeta {
			slots = append(slots, metaSlot{key, shape.SlotOf(name)})
		}
	}
	return slots
}

func newInput(ctx *flow.Context, planned *logical.Scan, head flow.Operator) *input {
	slots := make([]value.Value, planned.Shape.Slots())
	return &input{
		Scan: planned, decoder: newDecoder(planned.Shape), head: head,
		clock: flow.NewClock(ctx, planned.Timing, head), meta: metaSlots(planned.Shape), dated: planned.Timing.Field != "",
		slots: slots, row: flow.Row{Values: slots},
	}
}

func decode(row *Row, decoder *decoder, slots []value.Value, env *eval.Env) *flow.Rejection {
	env.Row = slots
	if err := decoder.decode(row, slots, &env.Arena); err != nil {
		return unreadable(err)
	}
	return nil
}

// read decodes and dates a row. counts is false where the row will be read again, or has been.
func (in *input) read(row *Row, env *eval.Env, counts bool) (rejection *flow.Rejection) {
	if in.dealt != nil {
		in.readDealt(env)
		return nil
	}
	rejection = in.fill(row, env)
	if rejection != nil {
		return rejection
	}
	if len(in.pending) > 0 && counts {
		in.takeCensus(row, &env.Census, &env.Arena)
	}
	if known := in.prepared; known != nil && known.time != flow.Undated && !in.clock.TooFar(known.time) {
		in.row.Time = known.time
		return nil
	}
	in.row.Time, rejection = in.clock.Date(env)
	return rejection
}

func (in *input) fill(row *Row, env *eval.Env) *flow.Rejection {
	if known := row.prepared; known != nil && known.of.query == in.query {
		start := int(known.firstSlot) + in.offset
		in.prepared, in.row.Values = known, known.of.slots[start:start+len(in.slots):start+len(in.slots)]
		env.Row = in.row.Values
	} else {
		in.forgetPrepared()
		if rejection := decode(row, &in.decoder, in.slots, env); rejection != nil {
			return rejection
		}
	}
	for _, m := range in.meta {
		if text, found := row.Meta[m.key]; m.key == AllMetaKeys && in.ReadMeta != nil {
			in.row.Values[m.slot] = in.allMeta(row.Meta, env)
		} else if found {
			in.row.Values[m.slot] = in.metaValue(m.key, text, &env.Arena)
		}
	}
	return nil
}

func (in *input) metaValue(key, text string, arena *value.Arena) value.Value {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if in.ReadMeta == nil {
		return value.Text(text)
	}
	return in.ReadMeta(key, text, arena)
}

// allMeta returns the metadata as an object, in order of its keys.
func (in *input) allMeta(meta map[string]string, env *eval.Env) value.Value {
	for key := range meta {
		in.metaKeys = append(in.metaKeys, key)
	}
	slices.Sort(in.metaKeys)
	draft := append(env.Draft(), '{')
	for _, key := range in.metaKeys {
		draft = append(jsonrow.AppendText(draft, key), ':')
		draft = append(env.JSON.Append(draft, in.metaValue(key, meta[key], &env.Arena)), ',')
	}
	clear(in.metaKeys)
	in.metaKeys = value.Recycle(in.metaKeys)
	return env.KeepObject(draft)
}

func (in *input) forgetPrepared() {
	if in.prepared != nil {
		in.prepared, in.row.Values = nil, in.slots
	}
}

// router finds the inputs that read a row's stream.
type router struct {
	query  *Query
	byName map[string][]*input
	// only holds the inputs of a query of one stream, whose name does not matter.
	only []*input
	// isDirected is set in a key group, which sets only for each row.
	isDirected bool
	// These read the field that names a row's stream.
	decoder decoder
	slots   []value.Value
	// mostSlots is how many the inputs of one stream have, at most.
	mostSlots int
}

func newRouter(query *Query, inputs []*input) router {
	r := router{query: query, byName: map[string][]*input{}}
	for _, in := range inputs {
		in.query = query
		if in.Rows == nil {
			for _, earlier := range r.byName[in.Name] {
				in.offset += len(earlier.slots)
			}
			r.mostSlots = max(r.mostSlots, in.offset+len(in.slots))
			r.byName[in.Name] = append(r.byName[in.Name], in)
		}
	}
	for _, name := range query.streamTables {
		if r.byName[name] == nil {
			r.byName[name] = []*input{} // the query does not join it, which filters its rows
		}
	}
	if streams := query.plan.Streams(); len(streams) == 1 {
		r.only = r.byName[streams[0]]
	}
	if query.streamShape != nil {
		r.decoder, r.slots = newDecoder(query.streamShape), make([]value.Value, query.streamShape.Slots())
	}
	return r
}

// isDecided reports whether the next row goes to only, whatever it holds.
func (r *router) isDecided() bool { return len(r.byName) == 1 || r.isDirected }

func (r *router) route(row *Row, env *eval.Env) ([]*input, *flow.Rejection) {
	if r.isDecided() {
		return r.only, nil
	}
	name := row.Stream
	if name == "" && r.slots != nil {
		if rejection := decode(row, &r.decoder, r.slots, env); rejection != nil {
			return nil, rejection
		}
		if v := r.query.streamField(env); !v.IsNull() {
			name = env.Text(v)
		}
	}
	if inputs := r.byName[name]; inputs != nil {
		return inputs, nil
	}
	if r.only != nil {
		return r.only, nil
	}
	if len(r.byName) == 0 {
		return nil, flow.Reject(flow.UnknownStream, errors.New("the query reads only VALUES, and no stream"))
	}
	problem := "the row does not say which stream it belongs to"
	if name != "" {
		problem = "the row belongs to the stream " + value.Text(name).Describe()
	} else if r.slots != nil {
		problem += " in its field " + r.query.streamPath
	}
	return nil, flow.Reject(flow.UnknownStream, fmt.Errorf("%s, and the query reads %s", problem, strings.Join(r.query.Streams(), ", ")))
}

// EventTime returns the time that TIMESTAMP gives a row, for merging several sources
// in order. It is false on arrival time, and for a row that would be rejected for its time.
func (p *Pipeline) EventTime(row Row) (time.Time, bool) {
	defer p.letGo()
	inputs, _ := p.router.route(&row, &p.ctx.Env)
	if len(inputs) == 0 || p.plan.Batch || inputs[0].Timing.Timestamp == nil || inputs[0].read(&row, &p.ctx.Env, false) != nil {
		return time.Time{}, false
	}
	if inputs[0].row.Time == flow.Undated {
		return time.Time{}, false
	}
	return time.Unix(0, inputs[0].row.Time), true
}

// Reach moves every stream's event time on to t, as a row at that time would. A source that
// merges streams in order calls it, so that one which has ended or has a gap holds nothing up.
func (p *Pipeline) Reach(t time.Time) (done bool) {
	if p.paused && !p.drain() {
		return false
	}
	for _, in := range p.inputs {
		if in.Timing.Timestamp != nil && !in.clock.TooFar(nanos(t)) {
			in.clock.Observe(nanos(t))
			p.signalWatermark(in)
		}
	}
	p.ctx.Source.Rose, p.ctx.Source.Jumped = false, false
	return p.drain()
}

// take returns false if the pipeline paused before the row was settled.
func (p *Pipeline) take(row *Row, index int) bool {
	env := &p.ctx.Env
	env.Arena.Reset()
	invalid, random := env.Invalid, env.Random
	inputs, rejection := p.router.only, (*flow.Rejection)(nil)
	if !p.router.isDecided() {
		inputs, rejection = p.router.route(row, env)
	}
	again, used, deferred := p.hasDeferred, false, false
	p.ctx.MayDefer = len(inputs) == 1 && !again
	p.ctx.MayRetry, p.ctx.Redated, p.ctx.HasBegun = true, false, true
	p.ctx.Source.Enter(row.Partition)
	for _, in := range inputs {
		if in.isUnheard {
			p.hear(in)
		}
		in.outcome = flow.Decline(in.read(row, env, !again))
		if in.outcome.Verdict != flow.Rejected {
			env.StreamTime, env.HasStreamTime = in.row.Time, in.dated && in.row.Time != flow.Undated
			in.clock.Begin(in.row.Time)
			in.outcome = p.offer(in)
			env.HasStreamTime, p.ctx.TimeLimit = false, flow.Never
			used, deferred = used || in.outcome.Verdict == flow.Used, in.outcome.Verdict == flow.Deferred
		}
		if rejection == nil {
			rejection = in.outcome.Rejection
		}
	}
	mayRetry := p.ctx.MayRetry
	p.ctx.MayDefer, p.ctx.MayRetry, p.hasDeferred = false, false, deferred
	moved := (used || rejection == nil || rejection.Reason == flow.StateFull) && p.observe(inputs)
	if deferred || moved && !used && rejection != nil && mayRetry {
		// The results that this row causes come before it, or may make room for it.
		env.Invalid, env.Random = invalid, random
		p.ctx.CancelRefusals()
		return p.drain() && p.take(row, index)
	}
	p.ctx.ConfirmRefusals()
	if rejection != nil { // which ends no silence
		for _, in := range inputs {
			p.signalWatermark(in)
		}
		if !used {
			env.Random = random
		}
	}
	p.count(row, index, used, rejection)
	return true
}

// count ends a row.
func (p *Pipeline) count(row *Row, index int, used bool, rejection *flow.Rejection) {
	p.stats.In++
	switch {
	case used:
		p.stats.Used++
		if rejection != nil { // by another reading of the same stream
			p.rejectResult(rejection, p.asJSON(row))
		}
	case rejection != nil:
		p.stats.Rejected[Reason(rejection.Reason)]++
		p.reject(rejection, p.asJSON(row), index)
	default:
		p.stats.Filtered++
	}
}

// observe moves the time of the inputs where the row counts, and reports whether a watermark moved.
func (p *Pipeline) observe(inputs []*input) (moved bool) {
	for _, in := range inputs {
		if in.outcome.Rejection != nil && in.outcome.Rejection.Reason != flow.StateFull {
			continue
		}
		in.clock.Observe(in.row.Time)
		if p.ctx.Source.Rose {
			p.noteMover(in)
		}
		moved = p.signalWatermark(in) || moved
	}
	return moved || p.ctx.Redated
}

// signalWatermark reports whether the watermark had moved. Only a plan that waits for it needs to hear.
func (p *Pipeline) signalWatermark(in *input) bool { return p.plan.Timed && in.clock.Announce() }

// letGo drops what the last row left behind, which may be as large as a message.
func (p *Pipeline) letGo() {
	p.ctx.Env.Arena.Reset()
	if len(p.ctx.Answered) > 0 {
		clear(p.ctx.Answered)
		p.ctx.Answered = p.ctx.Answered[:0]
	}
	for _, in := range p.inputs {
		in.forgetPrepared()
		slots := in.slots
		for i := range slots { // for a few slots, clear costs more
			slots[i].Forget()
		}
	}
}

func (p *Pipeline) asJSON(row *Row) []byte {
	if p.router.isDirected {
		return p.inlets[p.router.only[0].dealt.Exchange].entry.Describe()
	}
	switch {
	case row.Map != nil:
	case row.Record != nil:
		return row.Record.appendJSON(&p.ctx.Env.Arena)
	default:
		return row.JSON
	}
	object, _ := jsonrow.FromGo(row.Map, &p.ctx.Env.Arena) // a map that has no JSON gives none
	return value.Bytes(object.Text())
}
