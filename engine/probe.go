package engine

import (
	"iter"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/plan"
	"github.com/weirsql/weir/engine/internal/value"
)

// probe runs the operators before one lookup, none of which remembers anything, to see which keys reach it.
type probe struct {
	ctx    flow.Context
	router router
	// inputs has all of the query's, so that rows are routed as in a pipeline. Those that do not feed the lookup have no head.
	inputs []*input
	asked  flow.Answered
	text   value.Arena
}

func newProbe(q *Query, lookup *plan.Lookup) *probe {
	p := new(probe)
	p.ctx.RejectResult = func(*flow.Rejection, []byte) {} // the pipeline will report it
	heads := map[*logical.Scan]flow.Operator{}
	asker := join.NewAsker(&p.ctx, lookup.Remote, p.ask)
	p.start(lookup.Feed, flow.InCalendar{Operator: asker, Ctx: &p.ctx, Calendar: lookup.Pairing.Calendar}, heads)
	for _, planned := range q.plan.Inputs {
		p.inputs = append(p.inputs, newInput(&p.ctx, &planned.Scan, heads[&planned.Scan]))
	}
	p.router = newRouter(q, p.inputs)
	return p
}

func (p *probe) start(node *logical.Node, next flow.Operator, heads map[*logical.Scan]flow.Operator) {
	if scan := node.Scan(); scan != nil {
		heads[scan] = next
		return
	}
	for i, operator := range startOperator(&p.ctx, node, node, next, nil) {
		if node.Calendar != nil {
			operator = flow.InCalendar{Operator: operator, Ctx: &p.ctx, Calendar: *node.Calendar}
		}
		p.start(node.From[i], operator, heads)
	}
}

func (p *probe) ask(key string) {
	if _, found := p.asked.Places[key]; !found && len(p.asked.Keys) < join.MostKeys && len(p.text.Buf)+len(key) <= value.MaxBytes {
		key = p.text.Keep(value.Text(key)).Text()
		p.asked.Places[key], p.asked.Keys = int32(len(p.asked.Keys)), append(p.asked.Keys, key)
	}
}

func (p *probe) run(now int64, rows iter.Seq[Row], earlier []flow.Answered) flow.Answered {
	// Messages tend to be alike, so the last one's sizes spare this one the growing.
	const mostGuessedKeys, mostGuessedBytes = 4096, 64 << 10
	keys := min(len(p.asked.Keys), mostGuessedKeys)
	p.asked = flow.Answered{Keys: make([]string, 0, keys), Places: make(map[string]int32, keys)}
	p.text.Buf = make([]byte, 0, min(len(p.text.Buf), mostGuessedBytes))

	env := &p.ctx.Env
	env.Now, p.ctx.Answered = now, earlier
	for row := range rows {
		env.Arena.Reset()
		inputs, _ := p.router.route(&row, env)
		for _, in := range inputs {
			if in.head != nil && in.fill(&row, env) == nil {
				in.head.Row(&in.row)
			}
		}
	}
	for _, in := range p.inputs {
		clear(in.row.Values)
	}
	p.ctx.Answered = nil
	return p.asked
}
