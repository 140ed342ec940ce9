package engine

import (
	"bytes"
	"slices"

	"github.com/weirsql/weir/engine/internal/census"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/logical"
)

// shortcuts says which of the work on a row a pipeline can leave out, or take from a Preparer.
type shortcuts struct {
	// isRepeatable is set if an expression gives the same value for a row in any pipeline of the query, and does nothing else.
	isRepeatable bool
	// isStateless is set if there is one input, and each operator is done with a row before the next comes.
	isStateless bool
	// isPlain is set if time plays no part either.
	isPlain bool
	// onlySteps is set if no live table and no watchdog has work after each row.
	onlySteps bool
	// watched are the fields that an expression looks up and has yet to find. Until it has, it must see every row, to count them.
	watched []*census.Place
}

// findShortcuts follows the building of the operators.
func (p *Pipeline) findShortcuts() {
	if p.share != nil {
		return
	}
	s := &p.shortcuts
	s.onlySteps = len(p.holders) == 0 && p.ctx.Env.Watchdog == nil
	s.isRepeatable = p.plan.Repeatable && !p.plan.MixesCalendars && p.ctx.Env.Watchdog == nil
	s.isStateless = len(p.inputs) == 1 && !p.plan.Batch && !p.plan.HasValues
	for node := range p.plan.Root.All() {
		s.isStateless = s.isStateless && isStateless(node.Op)
		for i, from := range node.From {
			if filter, isFilter := from.Op.(*logical.Filter); isFilter && from.From[0].Scan() != nil {
				in := p.nodes[from.From[0]].input
				in.where, in.afterWhere = filter.Holds, p.nodes[node].entries[i]
			}
		}
	}
	s.isPlain = s.isStateless && p.plan.Clockless && p.ctx.Env.Watchdog == nil && len(p.router.byName) == 1
	for _, place := range p.plan.Census.Places {
		if place.Slots == nil && p.tallyOf(place.Source) == &p.ctx.Env.Census {
			s.watched = append(s.watched, place)
		}
	}
}

func isStateless(op logical.Op) bool {
	switch op := op.(type) {
	case *logical.Scan, *logical.Filter, *logical.Project, *logical.Memos, *logical.Unnest, *logical.UnnestJoin, *logical.Output:
		return true
	case *logical.TableJoin:
		return op.Index != nil
	default:
		return false
	}
}

// trusts reports whether the expressions that were evaluated for prepared rows would do the same here and now.
func (p *Pipeline) trusts(prepared *Prepared) bool {
	s := &p.shortcuts
	if len(s.watched) > 0 {
		s.watched = slices.DeleteFunc(s.watched, func(place *census.Place) bool { return !p.ctx.Env.Census.Awaits(place) })
	}
	for i, table := range prepared.tables {
		if p.plan.Indexes[i].Tally() != table {
			return false
		}
	}
	return s.isRepeatable && len(s.watched) == 0 && p.ctx.Trace == nil
}

// offer gives the row that an input has read to the operators that have yet to see it.
func (p *Pipeline) offer(in *input) flow.Outcome {
	prepared := in.prepared
	if prepared == nil || prepared.progress == decoded || !p.trusts(prepared.of) {
		return in.head.Row(&in.row)
	}
	switch prepared.progress {
	case passed:
		return in.afterWhere.Row(&in.row)
	case filtered:
		return flow.Decline(nil)
	default:
		for output := prepared.of.output[prepared.start:prepared.end]; len(output) > 0; {
			end := bytes.IndexByte(output, '\n')
			p.emit(output[:end:end])
			output = output[end+1:]
		}
		return flow.Use()
	}
}

// pushPlain is Push for a query with neither state nor time, where no operator has work between two rows.
func (p *Pipeline) pushPlain(rows []Row) (taken int, done bool) {
	in, env := p.inputs[0], &p.ctx.Env
	for i := range rows {
		row := &rows[i]
		p.ctx.HasBegun = true
		p.ctx.Source.Enter(row.Partition)
		if in.isUnheard {
			p.hear(in)
		}
		env.Arena.Reset()
		outcome := flow.Decline(in.fill(row, env))
		if outcome.Rejection == nil {
			if len(in.pending) > 0 {
				in.takeCensus(row, &env.Census, &env.Arena)
			}
			outcome = p.offer(in)
		}
		if outcome == flow.Decline(nil) {
			p.stats.In++
			p.stats.Filtered++
		} else {
			p.count(row, i, outcome.Verdict == flow.Used, outcome.Rejection)
		}
		if p.full() {
			p.paused, p.drained = true, false
			return i + 1, false
		}
		p.endWindow()
	}
	return len(rows), true
}
