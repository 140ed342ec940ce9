package engine

import (
	"slices"
	"strings"
	"time"

	"github.com/weirsql/weir/engine/internal/diff"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/typed"
)

// Fate is what an edit does to a piece of state.
type Fate string

const (
	// FateKept is state that the new query goes on with.
	FateKept = Fate(diff.Kept)
	// FateFresh is state that the new query starts afresh.
	FateFresh = Fate(diff.Fresh)
	// FateFlushed is state whose results the former query gives first, as [Pipeline.FlushPartial] does.
	FateFlushed = Fate(diff.Flushed)
	// FateDropped is state that the new query has no use for, and that owes no result.
	FateDropped = Fate(diff.Dropped)
)

// Change is the fate of a piece of state, such as a window or one of its aggregates.
type Change struct {
	Fate Fate
	// State names the piece, and Note, which may be empty, says why or what follows. Both are for people, and may change.
	State, Note string
}

func (c Change) String() string {
	if c.Note == "" {
		return c.State
	}
	return c.State + " (" + c.Note + ")"
}

// Edit says what becomes of the state when one query takes the place of another.
type Edit struct {
	Changes []Change
	// Stages numbers the former query's stages that are flushed, for [Pipeline.FlushStages].
	Stages []int
	// Tables names those that the flushed results are still to be joined with. The former query must have their rows.
	Tables []string
}

// KeepsAll reports whether all the state goes on as it is, and nothing starts afresh.
func (e Edit) KeepsAll() bool {
	return !slices.ContainsFunc(e.Changes, func(c Change) bool { return c.Fate != FateKept })
}

// String describes the edit in one line.
func (e Edit) String() string {
	if len(e.Changes) == 0 {
		return "has no state to keep"
	}
	parts := make([]string, len(e.Changes))
	for i, change := range e.Changes {
		parts[i] = string(change.Fate) + " " + shorten(change.String())
	}
	return strings.Join(parts, "; ")
}

// EditFrom tells what [Pipeline.Edit] does to the state of a former query.
func (q *Query) EditFrom(former *Query) Edit { return describeEdit(former, compare(former, q, nil)) }

// PlanEdit is [Query.EditFrom] for the pipeline as it is now. It also knows which of the
// aggregates that an earlier edit added are still NULL, and so cannot serve HAVING yet.
func (p *Pipeline) PlanEdit(next *Query) Edit { return describeEdit(p.query, p.compare(next)) }

func (p *Pipeline) compare(next *Query) *diff.Diff {
	incomplete := map[*typed.Part]bool{}
	for _, operator := range p.operators {
		if covered, ok := operator.(flow.Covered); ok {
			covered.AddIncomplete(incomplete)
		}
	}
	return compare(p.query, next, incomplete)
}

// compare takes a batch query for one with no state, since it keeps none from one table to the next.
func compare(former, next *Query, incomplete map[*typed.Part]bool) *diff.Diff {
	rootOf := func(q *Query) *logical.Node {
		if q.plan.Batch {
			return &logical.Node{Op: new(logical.Scan)}
		}
		return q.plan.Root
	}
	return diff.Compare(rootOf(former), rootOf(next), incomplete)
}

func describeEdit(former *Query, d *diff.Diff) (edit Edit) {
	for _, change := range d.Changes() {
		edit.Changes = append(edit.Changes, Change{Fate(change.Fate), change.State, change.Note})
	}
	edit.Stages = flushedStages(former, d)
	for node := range former.plan.Root.All() {
		if join, ok := node.Op.(*logical.TableJoin); ok && d.FollowsFlush(node) && !slices.Contains(edit.Tables, join.Partner) {
			edit.Tables = append(edit.Tables, join.Partner)
		}
	}
	return edit
}

// holders returns the stages that hold rows. Their order is that of a snapshot, so a log can store their numbers.
func (q *Query) holders() []*logical.Node {
	return slices.DeleteFunc(slices.Collect(q.plan.Root.All()), func(node *logical.Node) bool { return !node.HoldsRows() })
}

func flushedStages(former *Query, d *diff.Diff) (stages []int) {
	for i, stage := range former.holders() {
		if d.Flushed[stage] != "" {
			stages = append(stages, i)
		}
	}
	return stages
}

// Edit makes the pipeline run another query from the next row on. It keeps the state whose meaning has not changed, without
// copying it. What cannot be kept is flushed first by the former query, as by FlushPartial; unfinished counting and global windows
// then give a result too. It leaves the time as it is, so windows that are due but have not fired are the new query's.
//
// [Stats] go on counting, but what they say of fields and expressions starts again.
func (p *Pipeline) Edit(next *Query) (done bool) {
	if (p.paused || p.isDue) && !p.drain() {
		return false
	}
	d := p.compare(next)
	if stages := flushedStages(p.query, d); len(stages) > 0 && !p.flushStages(stages) {
		return false
	}
	p.switchTo(next, d)
	return true
}

// SetSink sends what the pipeline gives from now on to another sink, as a host may need after an edit.
func (p *Pipeline) SetSink(sink Sink) { p.sink = sink }

// FlushStages is Advance, and then the first half of Edit. It is for a host that logs each call which gives results: after it, Edit gives none.
func (p *Pipeline) FlushStages(now time.Time, stages []int) (done bool) {
	if p.flushing {
		return p.drain()
	}
	return p.advance(now) && p.flushStages(stages)
}

// flushStages sends a flush into the stages, and into all that come after them.
func (p *Pipeline) flushStages(stages []int) (done bool) {
	holders := p.query.holders()
	if len(stages) == len(holders) && !p.endGrace() {
		return false
	}
	flushed := map[*logical.Node]bool{}
	for i, stage := range holders {
		flushed[stage] = slices.Contains(stages, i)
	}
	p.flushing, p.ctx.Stopping, p.ctx.Editing = true, true, true
	for node := range p.plan.Root.All() {
		flushed[node] = flushed[node] || slices.ContainsFunc(node.From, func(from *logical.Node) bool { return flushed[from] })
		for i, from := range node.From {
			if flushed[node] && !flushed[from] {
				p.nodes[node].entries[i].Signal(flow.Signal{Kind: flow.Flush})
			}
		}
	}
	return p.drain()
}

// switchTo builds the operators of the next query, and hands them the state.
func (p *Pipeline) switchTo(next *Query, d *diff.Diff) {
	former := p.graph
	p.mover = mover{described: p.spellMover(), isWanted: p.mover.isWanted}
	p.adopt(next)
	p.ctx.Env.ForgetExpressions()
	p.ctx.ForgetUnknown()
	p.suggestions = nil
	p.build()
	p.inheritClocks(former, d)
	for node := range next.plan.Root.All() {
		if before := former.nodes[d.Former[node]]; before != nil && p.nodes[node] != nil {
			for i, operator := range p.nodes[node].operators {
				if heir, ok := operator.(flow.Heir); ok {
					heir.Inherit(before.operators[i], d.Sources)
				}
			}
		}
	}
	p.inheritInlets(former)
	for _, clock := range p.ctx.Clocks {
		clock.Repeat()
	}
	p.commit()
	p.drained, p.isDue = false, true
	p.noteUse()
}

func (p *Pipeline) inheritClocks(former graph, d *diff.Diff) {
	awaitsRows := p.absence.unheard > 0
	p.absence.unheard = 0
	if !slices.ContainsFunc(former.inputs, (*input).isOnArrival) || !slices.ContainsFunc(p.inputs, (*input).isOnArrival) {
		p.ctx.Skipped, p.ctx.Rewound = 0, 0
	}
	for node, running := range p.nodes {
		in := running.input
		if in == nil {
			continue
		}
		before, isKept := former.nodes[d.Former[node]]
		switch arrival := slices.IndexFunc(former.inputs, (*input).isOnArrival); {
		case isKept:
			in.clock.Follow(before.input.clock)
			in.setUnheard(before.input.isUnheard, &p.absence)
			in.given = before.input.given
			continue
		case in.isOnArrival() && arrival >= 0: // all streams share that time
			in.clock.Follow(former.inputs[arrival].clock)
		}
		in.setUnheard(awaitsRows && !in.IsTable, &p.absence)
	}
	p.followSource()
}

func (in *input) isOnArrival() bool { return in.Timing.Timestamp == nil }
