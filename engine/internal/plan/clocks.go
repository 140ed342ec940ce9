package plan

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
)

// dateByColumn gives a subquery's rows the time in the column that TIMESTAMP names, if the subquery computes that.
// The results of windows and patterns keep their time.
func (b *block) dateByColumn(r *relation, results *rows) {
	timestamp := b.options[optionTimestamp]
	if timestamp == nil || b.Batch || results.grouped || results.matched || !r.onEventTime() {
		return
	}
	path := *timestamp.path
	if len(path.Steps) > 1 && path.Steps[0].Name == r.sources[0].alias && path.Steps[1].Index == nil {
		path.Steps = path.Steps[1:]
	} else if owner, _ := b.owner(&path); owner != "" && len(path.Steps) > 1 {
		return
	}
	if _, follows := r.trailing(&path); follows || !results.computes(path.Steps[0].Name) {
		return
	}
	b.options.heed(optionTimestamp)
	input := &Input{Scan: logical.Scan{Timing: b.timeField(r, &path)}, options: b.options, superseded: withSuperseded(r.inputs)}
	joined := false
	for _, former := range r.inputs {
		former.Timing.Superseded, former.Timing.Optional = true, !former.isMeasured
		joined = joined || former.joined
	}
	b.redate(r, input, &path, flow.Redating{Computed: true, Joined: joined})
	r.sources[0].trails = nil
	r.inputs, r.followers, r.recomputed = []*Input{input}, nil, true
	b.computed = append(b.computed, input)
}

func withSuperseded(inputs []*Input) []*Input {
	all := slices.Clone(inputs)
	for _, input := range inputs {
		all = append(all, input.superseded...)
	}
	return all
}

// computes reports whether a column of the block's results is, or may be, other than the field of that name in a stream or a subquery.
func (b *block) computes(name string) bool {
	if i, isItem := b.byName[name]; isItem {
		path, isField := fieldPath(b.items[i].Expr)
		if !isField || len(path.Steps) != 1 || path.Steps[0].Name != name || b.items[i].role == flow.Element {
			return true
		}
		from := b.find(path.Source)
		return !from.isStream && !from.isSubquery || path.Source == "" && b.joinsElements()
	}
	if slices.ContainsFunc(b.items, func(it item) bool { return it.replaces(name) }) {
		return true
	}
	selectsAll := slices.ContainsFunc(b.items, func(it item) bool { return it.role == flow.Star })
	return selectsAll && b.joinsElements() || slices.ContainsFunc(b.items, func(it item) bool { return it.role == flow.Element })
}

func (b *block) joinsElements() bool {
	return slices.ContainsFunc(b.Joins, func(j syntax.Join) bool { return j.Source.Unnest != nil })
}

// allowGrace gives a time window on event time the default disorder, unless the query sets its own.
func (g *groups) allowGrace() {
	isSet := func(o options) bool { return o[optionDisorder] != nil || o[optionLateness] != nil }
	switch {
	case !g.onEventTime() || isSet(g.options):
	case g.perKey != nil:
		if !g.grouped && !g.matched {
			g.perKey.Grace = flow.DefaultGrace
		}
	default:
		for _, input := range g.inputs {
			input.isWindowed = input.isWindowed || !isSet(input.options) && !input.inOrder && !g.afterTimeWindow
		}
	}
	g.afterTimeWindow = true
}

// finishClocks settles what only the whole query decides. None of it is in the canonical text.
func (p *planner) finishClocks() {
	all := slices.Concat(p.Inputs, p.redated, p.computed)
	for i, input := range all {
		input.Timing.ID = i
	}
	for _, input := range all {
		if input.wantTime != nil && !input.Timing.Optional {
			input.wantTime()
		}
		for _, partner := range input.partners {
			input.Timing.Partners = append(input.Timing.Partners, partner.Timing.ID)
		}
		if input.isWindowed && !input.joined {
			input.Timing.Grace = flow.DefaultGrace
		}
	}
}
