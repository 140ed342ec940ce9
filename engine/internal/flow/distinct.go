package flow

import (
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

type distinct struct {
	next      Operator
	ctx       *Context
	selected  *Layout
	parts     []*typed.Part
	budget    *state.Budget
	seen      *Expiring[struct{}]
	perWindow bool
	limit     *limit // when it is next
	key       []byte
	rendered  []byte
}

// NewDistinct passes each row once, judging by the selected columns, for each of which it has a part.
// With perWindow it starts afresh after each window.
func NewDistinct(ctx *Context, next Operator, selected *Layout, parts []*typed.Part, perWindow bool, idleness Idleness, budget *state.Budget) Operator {
	d := &distinct{next: next, ctx: ctx, selected: selected, parts: parts, budget: budget, perWindow: perWindow}
	if perWindow {
		idleness = Idleness{}
	}
	d.seen = NewExpiring(ctx, d.budget, idleness, func(*struct{}) {})
	d.limit, _ = next.(*limit)
	return d
}

func (d *distinct) Row(row *Row) Outcome {
	if d.limit != nil && d.limit.exhausted() {
		return Decline(nil) // no need to remember more
	}
	d.encode(row)
	d.seen.Advance(row.Time)
	entry := d.seen.Find(d.key)
	if entry != nil {
		d.seen.Use(entry, d.key)
		return Decline(nil)
	}
	if err := d.budget.Check(1, d.seen.KeyBytes(len(d.key))); err != nil {
		return Decline(d.ctx.Refuse(Relay{d.next}, LostRow{Time: row.Time}, err))
	}
	entry = d.seen.Use(nil, d.key)
	outcome := d.next.Row(row)
	if outcome.IsTakenBack() {
		d.seen.Delete(entry)
	}
	return outcome
}

func (d *distinct) encode(row *Row) {
	env := &d.ctx.Env
	d.key = value.Recycle(d.key)
	if d.selected.spreads {
		// A field that another column hides must not make two rows differ.
		d.rendered = d.selected.Append(value.Recycle(d.rendered), &env.JSON, row.Values)
		d.key = env.Keyer.Append(d.key, value.Object(value.View(d.rendered)))
		return
	}
	for _, v := range row.Values[:len(d.selected.columns)] {
		d.key = env.Keyer.Append(d.key, v)
	}
}

func (d *distinct) Signal(signal Signal) {
	switch signal.Kind {
	case Watermark:
		d.seen.Reach(signal.Time)
	case WindowEnd:
		if d.perWindow {
			d.seen.Clear()
		}
	default:
	}
	d.next.Signal(signal)
}

func (d *distinct) Due() int64 { return min(d.seen.Due(), d.next.Due()) }

func (d *distinct) Transfer(a *state.Archive) {
	a.Section("distinct", 1)
	d.seen.Transfer(a, func(*state.Entry[struct{}]) {})
}

// Inherit leaves out of each row the columns that are gone, after which several may be one.
func (d *distinct) Inherit(former Operator, sources typed.Sources) {
	before, env := former.(*distinct), &d.ctx.Env
	d.seen.Inherit(before.seen)
	rewriter := NewRewriter(env, before.parts, d.parts, sources)
	if d.selected.spreads || rewriter.LeavesAlone(len(before.parts)) {
		return
	}
	rows := d.seen.Keyed
	d.seen.Keyed = state.NewKeyed[struct{}](d.budget)
	var values []value.Value
	for row := range rows.All() {
		values = state.Values(values[:0], row.Key())
		d.encode(&Row{Values: rewriter.Rewrite(values)})
		d.seen.Keyed.Use(state.KeyOf(d.key), row.Seen())
		rows.Delete(row)
	}
}
