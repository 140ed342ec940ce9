package engine

import (
	"cmp"
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/live"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/state"
)

// graph is the running operators.
type graph struct {
	inputs    []*input
	router    router
	shortcuts shortcuts
	// operators runs from upstream down, and steppers the other way: no operator gets more work than it has room for.
	operators []flow.Operator
	steppers  []flow.Stepper
	evictors  []flow.Evictor
	clocked   []flow.Clocked
	// holders runs from upstream down. table is the query's live table, or nil.
	holders []live.Holder
	table   *live.Table
	nodes   map[*logical.Node]*runningNode
	// inlets has one for each exchange, in a key group.
	inlets []inlet
}

// runningNode is a node of the plan at work.
type runningNode struct {
	// input is set for a Scan. Any other has an operator for each node that feeds it, and the entry through which that reaches it.
	input              *input
	operators, entries []flow.Operator
}

// build gives the pipeline operators with no state.
func (p *Pipeline) build() {
	p.graph = graph{nodes: map[*logical.Node]*runningNode{}}
	p.ctx.Budget = state.Budget{MaxKeys: p.ctx.Budget.MaxKeys, MaxBytes: p.ctx.Budget.MaxBytes}
	p.ctx.Evictable, p.ctx.Clocks, p.ctx.Followers, p.ctx.LongestSlide = state.Budget{}, nil, nil, 0
	if p.share == nil {
		p.start(p.plan.Root, nil, nil)
	} else {
		p.startShare()
	}
	slices.Reverse(p.operators)
	slices.Reverse(p.holders)
	if p.table != nil { // it steps last
		p.steppers = append(p.steppers[1:], p.table)
	}
	p.router = newRouter(p.query, p.inputs)
	p.findShortcuts()
}

// start builds a node's operator, and then those that feed it.
func (p *Pipeline) start(node *logical.Node, next flow.Operator, reader live.Reader) {
	running := new(runningNode)
	p.nodes[node] = running
	if x := p.share.exchangeAfter(node); x != nil {
		if x.IsFirst() {
			p.startFirstInlet(x, next)
			return
		}
		next = p.startExchange(x, next)
		node = cmp.Or(x.Partial, node)
	}
	if scan := node.Scan(); scan != nil {
		running.input = newInput(&p.ctx, scan, next)
		running.input.pending = p.plan.Census.Pending(scan.Source)
		p.inputs = append(p.inputs, running.input)
		return
	}
	streams, isJoin := node.Op.(*logical.StreamJoin)
	measuresSpans, outlet := isJoin && streams.OnArrival, next
	if measuresSpans {
		outlet = flow.FromListeningTime(&p.ctx, next)
	}
	running.operators = startOperator(&p.ctx, p.plan.Root, node, outlet, reader)
	for i, operator := range running.operators {
		entry := operator
		if p.plan.MixesCalendars && node.Calendar != nil {
			entry = flow.InCalendar{Operator: operator, Ctx: &p.ctx, Calendar: *node.Calendar}
		}
		p.enlist(operator, entry)
		if measuresSpans {
			entry = flow.ToListeningTime(&p.ctx, entry, next)
		}
		if watchdog := p.ctx.Env.Watchdog; watchdog != nil {
			entry = flow.Watched{Operator: entry, Watchdog: watchdog}
		}
		running.entries = append(running.entries, entry)
		if own, reads := operator.(live.Reader); reads {
			p.start(node.From[i], entry, own)
		} else {
			p.start(node.From[i], entry, reader)
		}
	}
}

// enlist notes what an operator can do. It steps through inCalendar, which may be itself.
func (g *graph) enlist(operator, inCalendar flow.Operator) {
	g.operators = append(g.operators, operator)
	if _, ok := operator.(flow.Stepper); ok {
		g.steppers = append(g.steppers, inCalendar.(flow.Stepper))
	}
	if _, ok := operator.(live.Holder); ok {
		g.holders = append(g.holders, inCalendar.(live.Holder))
	}
	if table, ok := operator.(*live.Table); ok {
		g.table = table
	}
	if evictor, ok := operator.(flow.Evictor); ok {
		g.evictors = append(g.evictors, evictor)
	}
	if clocked, ok := operator.(flow.Clocked); ok {
		g.clocked = append(g.clocked, clocked)
	}
}
