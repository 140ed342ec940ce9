package diff

import (
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/typed"
)

// likeness tells apart the stages whose state means the same, as those of a union's branches that differ only in WHERE.
type likeness struct {
	of func(*logical.Node) identity
	// byPlace is set where it leaves that to their places, which only count if none has come or gone.
	byPlace bool
}

// pairStages prefers the stages that have changed least. One that may be any of several gets the state of none.
func (d *Diff) pairStages() {
	before, after := d.stagesOf(d.former), d.stagesOf(d.next)
	labels := map[*logical.Node]identity{}
	d.label(d.former, 0, labels)
	d.label(d.next, 0, labels)
	parts := func(node *logical.Node) identity { return d.of(d.parts(PartsOf(node))) }
	// Stages with no label must not pass for ones with the same label.
	labelOr := func(node *logical.Node, other identity) identity {
		if labels[node] == 0 {
			return other
		}
		return labels[node]
	}
	for _, like := range []likeness{
		{func(n *logical.Node) identity { return d.of(labels[n], d.filtering(n), parts(n)) }, false},
		{func(n *logical.Node) identity { return d.of(labels[n], d.filtering(n)) }, false},
		{func(n *logical.Node) identity { return d.of(labelOr(n, d.filtering(n)), parts(n)) }, true},
		{func(n *logical.Node) identity { return labelOr(n, d.filtering(n)) }, true},
		{func(n *logical.Node) identity { return d.of(d.filtering(n), parts(n)) }, false},
		{d.filtering, false},
		{func(n *logical.Node) identity { return d.of(labels[n], parts(n)) }, true},
		{func(n *logical.Node) identity { return labels[n] }, true},
	} {
		d.pairAlike(before, after, like)
	}
	formers := d.group(before, d.state)
	for state, stages := range d.group(after, d.state) {
		if len(stages) == 1 && len(formers[state]) == 1 {
			d.pairAlike(formers[state], stages, likeness{of: d.state})
		}
	}
	d.pairJoinsByKeys(before, after)
}

func (*Diff) group(stages []*logical.Node, by func(*logical.Node) identity) map[identity][]*logical.Node {
	groups := map[identity][]*logical.Node{}
	for _, stage := range stages {
		key := by(stage)
		groups[key] = append(groups[key], stage)
	}
	return groups
}

func (d *Diff) isPaired(stage *logical.Node) bool {
	return d.Former[stage] != nil || d.successor[stage] != nil
}

func (d *Diff) unpaired(stages []*logical.Node) []*logical.Node {
	return slices.DeleteFunc(slices.Clone(stages), d.isPaired)
}

func (d *Diff) pair(former, next *logical.Node) { d.Former[next], d.successor[former] = former, next }

func (d *Diff) pairAlike(before, after []*logical.Node, like likeness) {
	key := func(stage *logical.Node) identity { return d.of(d.state(stage), like.of(stage)) }
	formers := d.group(d.unpaired(before), key)
	for id, stages := range d.group(d.unpaired(after), key) {
		// Stages that share no call with any on the other side are no rivals.
		free := slices.DeleteFunc(formers[id], func(former *logical.Node) bool {
			return !slices.ContainsFunc(stages, func(stage *logical.Node) bool { return d.canFollow(former, stage) })
		})
		stages = slices.DeleteFunc(stages, func(stage *logical.Node) bool {
			return !slices.ContainsFunc(free, func(former *logical.Node) bool { return d.canFollow(former, stage) })
		})
		if like.byPlace && len(free) != len(stages) {
			continue
		}
		for _, stage := range stages {
			if at := slices.IndexFunc(free, func(former *logical.Node) bool { return d.canFollow(former, stage) }); at >= 0 {
				d.pair(free[at], stage)
				free = slices.Delete(free, at, at+1)
			}
		}
	}
}

// label gives each node the constant columns that its rows go on to get in their branch, such as 'high' AS level. It is 0 if there are none.
func (d *Diff) label(node *logical.Node, label identity, labels map[*logical.Node]identity) {
	if project, ok := node.Op.(*logical.Project); ok {
		if constants := slices.DeleteFunc(logical.ValuesOf(project.Columns), func(e *typed.Expr) bool { return !isConstant(e) }); len(constants) > 0 {
			label = d.of("label", label, d.list(constants))
		}
	}
	labels[node] = label
	if _, isUnion := node.Op.(*logical.Union); isUnion {
		label = 0
	}
	for _, from := range node.From {
		d.label(from, label, labels)
	}
}

func isConstant(e *typed.Expr) bool {
	return e.Kind == typed.Operation && len(e.Args) == 0 && !strings.HasSuffix(e.Op, ")")
}

// pairJoinsByKeys lets a join whose span or further conditions have changed follow the former one after its flush.
// It then knows which keys have lost rows, and does not take those for keys with no match.
func (d *Diff) pairJoinsByKeys(before, after []*logical.Node) {
	keys := func(stage *logical.Node) identity {
		op, isJoin := stage.Op.(*logical.StreamJoin)
		if !isJoin {
			return 0
		}
		sides := op.Pairing.KeyParts
		return d.of(d.origin(stage.From[join.Left]), d.origin(stage.From[join.Right]),
			d.parts(sides[join.Left]), d.parts(sides[join.Right]), calendarText(&op.Pairing.Calendar))
	}
	formers := d.group(d.unpaired(before), keys)
	for id, stages := range d.group(d.unpaired(after), keys) {
		for i := 0; id != 0 && i < min(len(stages), len(formers[id])); i++ {
			d.pair(formers[id][i], stages[i])
			d.Flushed[formers[id][i]] = whyGone(formers[id][i])
		}
	}
}

// canFollow reports whether there is anything for a stage to take from one of the same identity.
func (d *Diff) canFollow(former, next *logical.Node) bool {
	switch op := next.Op.(type) {
	case *logical.Analyze:
		kept := d.setOf(PartsOf(former))
		return slices.ContainsFunc(d.parts(op.Calls), func(call identity) bool { return kept[call] })
	case *logical.Rank:
		return hasRowsFor(former.Op.(*logical.Rank).Spec, op.Spec)
	case *logical.Distinct:
		kept := d.setOf(PartsOf(former))
		return !slices.ContainsFunc(d.parts(op.Parts), func(column identity) bool { return !kept[column] })
	default:
		return true
	}
}

func (d *Diff) setOf(parts []*typed.Part) map[identity]bool {
	set := map[identity]bool{}
	for _, id := range d.parts(parts) {
		set[id] = true
	}
	return set
}
