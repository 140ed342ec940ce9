package engine

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// mover is the row that last raised a stream's time. It is for the messages about late rows.
type mover struct {
	// input is the row's, from 1. It is 0 if the row was not kept, as one that makes a small step is not until a row has been late.
	input     int64
	values    []byte
	described string
	isWanted  bool
}

// noteMover keeps the short values that the query reads of the row under way.
func (p *Pipeline) noteMover(in *input) {
	if m := &p.mover; p.ctx.Source.Jumped || m.isWanted || m.input != 0 || m.described != "" {
		p.replaceMover(in)
	}
	p.ctx.Source.Rose = false
}

func (p *Pipeline) replaceMover(in *input) {
	const longest = 64
	m, source := &p.mover, &p.ctx.Source
	m.input, m.values, m.described = 0, m.values[:0], ""
	if p.plan.Timed && (source.Jumped || m.isWanted) {
		m.input = int64(1 + slices.Index(p.inputs, in))
		for _, v := range in.row.Values {
			if v.Size() > longest {
				v = value.Value{}
			}
			m.values = state.AppendValue(m.values, v)
		}
	}
	source.Jumped = false
}

// describeMover is [flow.Context.Mover].
func (p *Pipeline) describeMover() string {
	p.mover.isWanted = true
	return p.spellMover()
}

func (p *Pipeline) spellMover() string {
	const mostFields = 8
	m := &p.mover
	if m.input == 0 || m.described != "" {
		return m.described
	}
	values := state.Values(nil, m.values)
	var columns []flow.Column
	var shown []value.Value
	for path, slot := range p.inputs[m.input-1].Shape.Paths() {
		if slot < len(values) && !values[slot].IsNull() && len(shown) < mostFields {
			columns, shown = append(columns, flow.Column{Name: path, Role: flow.Named}), append(shown, values[slot])
		}
	}
	m.described = ", moved there by the row " + string(flow.NewLayout(columns).Append(nil, &p.ctx.Env.JSON, shown))
	return m.described
}

func (m *mover) transfer(a *state.Archive, inputs int) {
	a.Int(&m.input)
	a.Bytes(&m.values)
	a.Text(&m.described)
	a.Bool(&m.isWanted)
	if m.input < 0 || m.input > int64(inputs) {
		a.Fail(state.ErrDamaged)
	}
}
