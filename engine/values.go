package engine

import "github.com/weirsql/weir/engine/internal/flow"

// giveValues pushes the rows of any VALUES that stands in FROM, once. It returns false if the sink filled first.
func (p *Pipeline) giveValues() (done bool) {
	for _, in := range p.inputs {
		for in.Rows != nil && in.given < int64(in.Rows.Len()) {
			p.give(in, Row{JSON: in.Rows.At(int(in.given))})
			in.given++
			if !p.drain() {
				return false
			}
		}
	}
	return true
}

// give takes a row that no caller answers for, so a failure is that of a result.
func (p *Pipeline) give(in *input, row Row) {
	env := &p.ctx.Env
	env.Arena.Reset()
	p.ctx.HasBegun = true
	rejection := in.read(&row, env, true)
	if rejection == nil {
		in.clock.Begin(in.row.Time)
		rejection = in.head.Row(&in.row).Rejection
		p.ctx.TimeLimit = flow.Never
	}
	if rejection != nil {
		p.rejectResult(rejection, row.JSON)
		return
	}
	in.clock.Observe(in.row.Time)
	p.signalWatermark(in)
}

// rewindValues makes the next table of a batch query have them too.
func (p *Pipeline) rewindValues() {
	for _, in := range p.inputs {
		in.given = 0
	}
}
