package engine

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/exchange"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/split"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/window"
)

// share says which part of a split query a pipeline runs: what comes before the first exchanges, or what comes after them.
type share struct {
	split  *Split
	outbox *exchange.Outbox
	// reading is set for a dealer.
	reading *exchange.Reading
}

// inlet is where the rows of one exchange enter the operators of a key group.
type inlet struct {
	entry *exchange.Entry
	// input is set for a first exchange.
	input []*input
	// senders has, for a later exchange, the operator that takes what each key group sends. held are all of its operators with state.
	senders []flow.Outlet
	held    []flow.Stateful
}

// exchangeAfter returns the exchange that a key group has after a node, or nil.
func (s *share) exchangeAfter(node *logical.Node) *split.Exchange {
	if s == nil || s.reading != nil {
		return nil
	}
	return s.split.after[node]
}

func (p *Pipeline) startShare() {
	exchanges := p.share.split.plan.Exchanges
	if p.share.reading == nil {
		p.inlets = make([]inlet, len(exchanges))
		p.start(p.plan.Root, nil, nil)
		return
	}
	for _, x := range exchanges {
		if x.IsFirst() {
			p.start(x.From, p.newSender(x), nil)
		}
	}
}

// newSender reads the keys in the calendar of the operator that they are for.
func (p *Pipeline) newSender(x *split.Exchange) flow.Operator {
	sender := exchange.NewSender(&p.ctx, x, p.share.outbox, p.share.reading)
	if p.plan.MixesCalendars && x.To.Calendar != nil {
		return flow.InCalendar{Operator: sender, Ctx: &p.ctx, Calendar: *x.To.Calendar}
	}
	return sender
}

// startFirstInlet adds an input that stands for a stream, and for all that the dealers do with its rows.
func (p *Pipeline) startFirstInlet(x *split.Exchange, next flow.Operator) {
	scan := *x.Scan.Scan()
	scan.Timing = x.Timing
	if x.Source != x.Scan || x.HasSet || x.HasElement {
		scan.Shape = jsonrow.NewShape() // its slots do not say what the values are
	}
	entry := exchange.NewEntry(&p.ctx, next, x)
	in := newInput(&p.ctx, &scan, entry)
	in.dealt = new(exchange.Row)
	p.inputs = append(p.inputs, in)
	p.nodes[x.Scan] = &runningNode{input: in}
	p.inlets[x.Number] = inlet{entry: entry, input: []*input{in}}
}

// startExchange adds the operators that take the rows of a later exchange, and returns the one that sends them.
func (p *Pipeline) startExchange(x *split.Exchange, next flow.Operator) flow.Operator {
	in := &p.inlets[x.Number]
	hold := func(operator flow.Operator) flow.Operator {
		p.enlist(operator, operator)
		in.held = append(in.held, operator.(flow.Stateful))
		return operator
	}
	outlet := func(operator flow.Operator) flow.Outlet {
		return flow.Outlet{Operator: operator, Ctx: &p.ctx, Layout: flow.NewLayout(nil)}
	}
	if x.Partial == nil {
		next = exchange.NewEntry(&p.ctx, next, x)
	} else {
		next = hold(window.NewSecondStep(&p.ctx, next, x.From.Op.(*logical.Window).Spec))
	}
	if x.Order != split.AsTheyCome {
		next = hold(flow.NewInOrder(outlet(next), flow.InOrderSpec{GroupsTies: x.Order == split.ByWindow}))
	}
	for _, sender := range flow.NewUnion(next, p.share.outbox.Groups()) {
		in.senders = append(in.senders, outlet(hold(sender)))
	}
	return p.newSender(x)
}

// inheritInlets takes over what the exchanges of the query before an edit held. The two have the same exchanges.
func (p *Pipeline) inheritInlets(former graph) {
	for i, in := range p.inlets {
		for j, held := range in.held {
			_ = state.Copy(former.inlets[i].held[j].Transfer, held.Transfer) // none of them holds what cannot be saved
		}
	}
}

// readDealt is read for a row that a dealer has decoded and dated.
func (in *input) readDealt(env *eval.Env) {
	in.row.Values = state.Values(in.row.Values[:0], in.dealt.Values)
	env.Row, in.row.Time = in.row.Values, in.dealt.Time
	if in.Timing.Timestamp == nil {
		in.row.Time, _ = in.clock.Date(env) // its arrival here, which cannot fail
	}
}

// clockOf returns the clock that dates the rows of a first exchange, in a dealer.
func (p *Pipeline) clockOf(x *split.Exchange) *flow.Clock {
	return p.ctx.Clocks[slices.IndexFunc(p.ctx.Clocks, func(c *flow.Clock) bool { return c.ID == x.Timing.ID })]
}
