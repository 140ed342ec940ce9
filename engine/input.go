package engine

import (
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
	return in.date(env)
}

// date gives the row that has been read its time.
func (in *input) date(env *eval.Env) (rejection *flow.Rejection) {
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
		env.Row = in.slots
		var err error
		if row.Map == nil && row.Record == nil {
			err = in.decoder.Decode(row.JSON, in.slots, &env.Arena)
		} else {
			err = in.decoder.decode(row, in.slots, &env.Arena)
		}
		if err != nil {
			return unreadable(err)
		}
	}
	if len(in.meta) > 0 {
		in.fillMeta(row, env)
	}
	return nil
}

func (in *input) fillMeta(row *Row, env *eval.Env) {
	for _, m := range in.meta {
		if m.key == AllMetaKeys && in.ReadMeta != nil {
			in.row.Values[m.slot] = in.allMeta(row.Meta, env)
		} else if text, found := row.Meta[m.key]; found {
			in.row.Values[m.slot] = in.metaValue(m.key, text, &env.Arena)
		}
	}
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
